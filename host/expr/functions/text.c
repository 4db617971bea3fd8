// Functions of strings and binary. Those that give a number or a slice of their argument run in the
// kernels, and those that make new text on the host.
#include "host/base/utf8.h"
#include "host/expr/binder.h"
#include "host/expr/function_ops.h"
#include "host/expr/functions/function.h"
#include "host/expr/functions/letter_case.h"
#include "host/expr/functions/text_routines.h"
#include "host/expr/regex.h"

// More bytes than any memory holds.
#define LONGEST_TEXT ((int64_t)1 << 48)

static const Type STRING = {.kind = TYPE_STRING}, BOOL = {.kind = TYPE_BOOL},
                  INT64 = {.kind = TYPE_INT64};

static bool need_text(Binder *binder, const Call *call) {
    const BoundTerm *text = call->arguments;
    if (term_family(text) == FAMILY_TEXT)
        return true;
    const char *requirement = arena_format(binder->scratch, binder->error,
                                           "%s takes a string or binary", call->function->name);
    return requirement &&
           (wrong_type(binder, text, requirement) || fail_unless_widened(binder, text));
}

static bool need_strings(Binder *binder, const BoundTerm *arguments, size_t count) {
    for (size_t i = 0; i < count; i++)
        TRY(need_string(binder, &arguments[i]));
    return true;
}

// An overflow outside 32 bits.
static const Expr *place_argument(Binder *binder, const BoundTerm *place) {
    TRY(term_is_whole(place) || wrong_type(binder, place, "a whole number is needed here"));
    return node_within(&binder->nodes, term_whole(binder, *place), INT32_MIN, INT32_MAX);
}

// ---- In the kernels

static bool bind_length(Binder *binder, const Call *call, BoundTerm *result) {
    static const Function of_binary = {"length", .op = OP_BYTE_COUNT, .greatest = LONGEST_TEXT};
    const BoundTerm *text = call->arguments;
    if (term_is(text, TYPE_OPAQUE))
        return (result->expr = list_length(binder, text->expr));
    TRY(need_text(binder, call));
    const Function *function = term_is(text, TYPE_STRING) ? call->function : &of_binary;
    return (result->expr = node_call(&binder->nodes, function, INT64, text->expr));
}

static bool bind_substr(Binder *binder, const Call *call, BoundTerm *result) {
    const BoundTerm *arguments = call->arguments;
    TRY(need_string(binder, arguments));
    const Expr *span = times_constant(binder, place_argument(binder, &arguments[1]), SPAN_UNIT);
    TRY(span);
    span = call->count < 3
               ? plus_constant(binder, span, SPAN_TO_THE_END)
               : integer_arithmetic(binder, EXPR_ADD, span, place_argument(binder, &arguments[2]));
    span = plus_constant(binder, span, -(Int128)INT32_MIN);
    return (result->expr =
                node_binary_call(&binder->nodes, call->function, STRING, arguments->expr, span));
}

static bool bind_pair(Binder *binder, const Call *call, BoundTerm *result) {
    const BoundTerm *arguments = call->arguments;
    Type type = call->function->op == OP_POSITION ? INT64 : BOOL;
    return need_strings(binder, arguments, 2) &&
           (result->expr = node_binary_call(&binder->nodes, call->function, type, arguments[0].expr,
                                            arguments[1].expr));
}

// A constant part makes it a LIKE, which statistics, dictionaries and the readers can help with.
static bool bind_has_part(Binder *binder, const Call *call, BoundTerm *result) {
    const BoundTerm *part = &call->arguments[1];
    ValueOp op = call->function->op;
    TRY(need_strings(binder, call->arguments, 2));
    Text text = term_is_constant(part) ? part->expr->low.text : text_of("");
    if (!text.size || utf8_kernels()->valid_prefix(text) < text.size) {
        TRY(bind_pair(binder, call, result));
        return op != OP_POSITION ||
               (result->expr = node_range(&binder->nodes, result->expr, (Scalar){.integer = 1},
                                          (Scalar){.integer = LONGEST_TEXT}));
    }
    char *pattern = arena_allocate(binder->nodes.arena, text.size + 2, 1, binder->error);
    TRY(pattern);
    memset(pattern, LIKE_ANY_RUN, text.size + 2);
    memcpy(pattern + (op != OP_STARTS_WITH), text.data, text.size);
    Scalar like = {.text = {pattern, text.size + 1 + (op == OP_POSITION)}};
    return (result->expr = match_pattern(binder, call->arguments->expr, like));
}

// ---- On the host

static bool bind_letter_case(Binder *binder, const Call *call, BoundTerm *result) {
    return need_string(binder, call->arguments) &&
           (result->expr = bind_case_mapping(binder, call->function, call->arguments->expr));
}

static bool lower_rows(HostCall *call, Vector *out) {
    return text_to_lower(call->arguments, call->arena, out, call->error);
}

static bool upper_rows(HostCall *call, Vector *out) {
    return text_to_upper(call->arguments, call->arena, out, call->error);
}

static bool bind_concat(Binder *binder, const Call *call, BoundTerm *result) {
    const Expr **parts = ARENA_ARRAY(binder->scratch, const Expr *, call->count, binder->error);
    TRY(parts);
    for (size_t i = 0; i < call->count; i++)
        TRY(parts[i] = folded(binder, as_string(binder, &call->arguments[i])));
    return (result->expr =
                node_host_call(&binder->nodes, call->function, STRING, parts, call->count));
}

static bool bind_strings(Binder *binder, const Call *call, BoundTerm *result) {
    return need_strings(binder, call->arguments, call->count) && bind_concat(binder, call, result);
}

static bool bind_sha256(Binder *binder, const Call *call, BoundTerm *result) {
    return need_text(binder, call) &&
           (result->expr =
                node_host_call(&binder->nodes, call->function, STRING, &call->arguments->expr, 1));
}

static bool bind_split_part(Binder *binder, const Call *call, BoundTerm *result) {
    const BoundTerm *given = call->arguments;
    TRY(need_strings(binder, given, 2));
    const Expr *arguments[] = {given[0].expr, given[1].expr, place_argument(binder, &given[2])};
    return (result->expr = node_host_call(&binder->nodes, call->function, STRING, arguments,
                                          COUNT_OF(arguments)));
}

static bool bind_rewrite(Binder *binder, const Call *call, bool extracts, const Expr *replacement,
                         const BoundTerm *options, BoundTerm *result) {
    Text written = text_of("");
    TRY(need_string(binder, call->arguments) &&
        (!options || need_constant_text(binder, options, "the options", &written)));
    const char *letters = arena_copy(binder->scratch, written, binder->error);
    TRY(letters);
    const Regex *regex = bind_pattern(binder, &call->arguments[1], letters);
    TRY(regex && replacement);
    TRY(regex_check_replacement(regex, replacement->low.text, binder->error) ||
        blame(binder, &call->arguments[2]));
    Expr *node = node_host_call(&binder->nodes, call->function, STRING,
                                (const Expr *[]){call->arguments->expr, replacement}, 2);
    TRY(result->expr = node);
    node->regex = regex;
    node->low.integer = extracts               ? REWRITE_MATCH_ONLY
                        : strchr(letters, 'g') ? REWRITE_ALL
                                               : REWRITE_FIRST;
    return true;
}

static bool bind_regexp_replace(Binder *binder, const Call *call, BoundTerm *result) {
    const BoundTerm *replacement = &call->arguments[2];
    return need_constant_text(binder, replacement, "a replacement", &(Text){0}) &&
           bind_rewrite(binder, call, false, replacement->expr,
                        call->count > 3 ? replacement + 1 : NULL, result);
}

static bool bind_regexp_extract(Binder *binder, const Call *call, BoundTerm *result) {
    static const char references[] = "\\0\\1\\2\\3\\4\\5\\6\\7\\8\\9";
    const BoundTerm *next = call->arguments + 2, *end = call->arguments + call->count;
    int64_t group = 0;
    if (next < end && (call->count > 3 || !term_is(next, TYPE_STRING)))
        TRY(need_constant_integer(binder, next++, "a group", 0, REGEX_LAST_GROUP, &group));
    Scalar reference = {.text = {references + 2 * group, 2}};
    return bind_rewrite(binder, call, true, node_constant(&binder->nodes, STRING, reference),
                        next < end ? next : NULL, result);
}

#define WRITTEN_BY(writer) .on_host = map_to_text, .write_text = writer

const Function TEXT_FUNCTIONS[] = {
    {"length", "s", "Code points of a string, bytes of binary, elements of a list", 1, 1,
     bind_length, .alias = "len", .op = OP_CODE_POINTS, .greatest = LONGEST_TEXT},
    {"lower", "s", "Each code point in lower case, by itself, whatever the locale", 1, 1,
     bind_letter_case, .op = OP_ASCII_LOWER, .on_host = lower_rows, .maps_case = true},
    {"upper", "s", "The same in upper case", 1, 1, bind_letter_case, .op = OP_ASCII_UPPER,
     .on_host = upper_rows, .maps_case = true},
    {"substr", "s, start [, count]", "Code points from start on; 1 is the first, and -1 the last",
     2, 3, bind_substr, .alias = "substring", .op = OP_SUBSTRING},
    {"strpos", "s, part", "The code point at which part first starts, from 1, or else 0", 2, 2,
     bind_pair, .alias = "instr", .op = OP_POSITION, .greatest = LONGEST_TEXT},
    {"starts_with", "s, part", "Whether it starts with part", 2, 2, bind_has_part,
     .op = OP_STARTS_WITH, .greatest = 1},
    {"ends_with", "s, part", "Whether it ends with part", 2, 2, bind_has_part, .op = OP_ENDS_WITH,
     .greatest = 1},
    {"contains", "s, part", "Whether part is in it", 2, 2, bind_has_part, .op = OP_POSITION,
     .greatest = LONGEST_TEXT},
    {"trim", "s [, characters]", "Without spaces, or those characters, at its ends", 1, 2,
     bind_strings, WRITTEN_BY(write_trimmed)},
    {"ltrim", "s [, characters]", "The same at its start", 1, 2, bind_strings,
     WRITTEN_BY(write_left_trimmed)},
    {"rtrim", "s [, characters]", "The same at its end", 1, 2, bind_strings,
     WRITTEN_BY(write_right_trimmed)},
    {"concat", "a, b, ...", "Values of any type as one string, leaving NULL out", 1, ANY_NUMBER,
     bind_concat, .takes_null = true, WRITTEN_BY(write_concatenated)},
    {"replace", "s, old, new", "With new in the place of each old", 3, 3, bind_strings,
     WRITTEN_BY(write_replaced)},
    {"split_part", "s, separator, n", "Part n, or an empty string; 1 is the first, and -1 the last",
     3, 3, bind_split_part, WRITTEN_BY(write_part)},
    {"regexp_extract", "s, pattern [, group] [, options]",
     "The first match or a group of it, or an empty string", 2, 4, bind_regexp_extract,
     .on_host = rewrite_rows, .write_text = write_rewritten},
    {"regexp_replace", "s, pattern, new [, options]",
     "With new in the place of the first match, or with the option g of each", 3, 4,
     bind_regexp_replace, .on_host = rewrite_rows, .write_text = write_rewritten},
    {"sha256", "s", "The hash of a string or binary, as 64 hexadecimal digits", 1, 1, bind_sha256,
     WRITTEN_BY(write_sha256)},
    {0},
};
