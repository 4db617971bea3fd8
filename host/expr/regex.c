// PCRE2 is only ever given valid UTF-8. Its own mode for invalid text, PCRE2_MATCH_INVALID_UTF, is
// wrong in 10.42, which Debian 12 ships: the JIT's \S, \D and \W miss every character outside
// ASCII, and the interpreter's \z matches before an invalid byte. So a vector's bytes are checked
// in one pass, and in a row with invalid bytes each valid run is searched by itself.
#include "host/expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "host/base/utf8.h"
#include "host/expr/excerpt.h"
#include "host/expr/number.h"

// Only the pages that a match touches take memory.
#define JIT_STACK_START (32 * KIB)
#define JIT_STACK_LIMIT (64 * MIB)

typedef struct Code {
    pcre2_code *code;
    __typeof__(pcre2_match) *match;
} Code;

struct Regex {
    Text pattern;
    uint32_t kept_groups; // of a match, with the whole of it
    Code for_rows;
    Code for_runs; // it has callouts if the pattern has anchors that NOTBOL and NOTEOL do not stop
};

typedef struct Reason {
    PCRE2_UCHAR text[160];
} Reason;

static Reason reason_for(int status) {
    Reason reason = {""};
    pcre2_get_error_message(status, reason.text, sizeof reason.text);
    return reason;
}

static void release_code(void *code) {
    pcre2_code_free(code);
}

static bool compile(Text pattern, uint32_t options, Arena *arena, Code *out, size_t *fault,
                    Error *error) {
    int status = 0;
    out->code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, options | PCRE2_UTF, &status,
                              fault, NULL);
    if (!out->code)
        return FAIL(error, "bad regular expression: %s", reason_for(status).text);
    TRY(arena_adopt(arena, out->code, release_code, error));
    // A pattern may opt out of the JIT, and a system may forbid executable memory.
    size_t machine_code_size = 0;
    if (pcre2_jit_compile(out->code, PCRE2_JIT_COMPLETE) == 0)
        pcre2_pattern_info(out->code, PCRE2_INFO_JITSIZE, &machine_code_size);
    out->match = machine_code_size ? pcre2_jit_match : pcre2_match;
    return true;
}

// If `item` starts with an anchor to the subject's start or end: PCRE2_NOTBOL or PCRE2_NOTEOL.
static uint32_t anchor_at(Text item) {
    TRY(item.size >= 2 && item.data[0] == '\\');
    char letter = item.data[1];
    if (letter == 'A' || letter == 'G')
        return PCRE2_NOTBOL;
    return letter == 'z' || letter == 'Z' ? PCRE2_NOTEOL : 0;
}

static bool may_have_anchor(Text pattern) {
    for (size_t at = 0; at < pattern.size; at++)
        if (anchor_at((Text){pattern.data + at, pattern.size - at}))
            return true;
    return false;
}

// The letters are DuckDB's. As there, `$` then matches only at the very end.
static bool read_options(const char *letters, uint32_t *options, Error *error) {
    *options = PCRE2_NEVER_BACKSLASH_C | (letters ? PCRE2_DOLLAR_ENDONLY : 0);
    for (const char *letter = letters; letter && *letter; letter++) {
        if (!strchr("cilsmnpg", *letter))
            return FAIL(error, "the options of a regular expression are i (ignore case), s (a dot "
                               "matches a newline), l (literal text) and g (replace all)");
        uint32_t option = strchr("ci", *letter)     ? PCRE2_CASELESS
                          : strchr("smnp", *letter) ? PCRE2_DOTALL
                                                    : 0;
        *options = strchr("is", *letter) ? *options | option : *options & ~option;
    }
    if (letters && strchr(letters, 'l'))
        *options = PCRE2_LITERAL | (*options & PCRE2_CASELESS);
    return true;
}

const Regex *regex_compile(Text pattern, const char *letters, Arena *arena, size_t *fault,
                           Error *error) {
    Regex *regex = ARENA_ARRAY(arena, Regex, 1, error);
    uint32_t options = 0;
    TRY(regex && read_options(letters, &options, error) &&
        (pattern.data = arena_copy(arena, pattern, error)) &&
        compile(pattern, options, arena, &regex->for_rows, fault, error));
    regex->pattern = pattern;
    regex->kept_groups = letters ? REGEX_LAST_GROUP + 1 : 1;
    regex->for_runs = regex->for_rows;
    TRY(options & PCRE2_LITERAL || !may_have_anchor(pattern) ||
        compile(pattern, options | PCRE2_AUTO_CALLOUT, arena, &regex->for_runs, fault, error));
    return regex;
}

struct Searcher {
    const Regex *regex;
    const Utf8Kernels *utf8;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    bool are_rows_valid; // so that each is one run
    uint32_t inner_ends; // PCRE2_NOTBOL and PCRE2_NOTEOL, for the ends of a run within its row
};

// Called before each item of the pattern. Returning 1 fails the item.
static int refuse_inner_anchor(pcre2_callout_block *next, void *context) {
    const Searcher *searcher = context;
    Text item = {searcher->regex->pattern.data + next->pattern_position, next->next_item_length};
    return (anchor_at(item) & searcher->inner_ends) != 0;
}

ALWAYS_INLINE int search_valid(const Searcher *searcher, Code code, Text text, size_t from,
                               uint32_t options) {
    return code.match(code.code, (PCRE2_SPTR)text.data, text.size, from,
                      options | PCRE2_NO_UTF_CHECK, searcher->match, searcher->context);
}

// The valid bytes of a row from `at` on.
static Text enter_run(Searcher *searcher, Text row, size_t at) {
    Text run = {row.data + at, row.size - at};
    run.size = searcher->are_rows_valid ? run.size : searcher->utf8->valid_prefix(run);
    searcher->inner_ends = (at ? PCRE2_NOTBOL : 0) | (at + run.size < row.size ? PCRE2_NOTEOL : 0);
    return run;
}

static int search_runs(Searcher *searcher, Text row) {
    int status = PCRE2_ERROR_NOMATCH;
    for (size_t at = 0; at <= row.size && status == PCRE2_ERROR_NOMATCH;) {
        Text run = enter_run(searcher, row, at);
        status = search_valid(searcher, searcher->regex->for_runs, run, 0, searcher->inner_ends);
        at += run.size + 1;
    }
    searcher->inner_ends = 0;
    return status;
}

static bool fail_search(const Searcher *searcher, Text row, int status, Error *error) {
    return FAIL(error, "the regular expression '%s' gave up on '%s': %s; simplify it",
                excerpt_of(searcher->regex->pattern).text, excerpt_of(row).text,
                reason_for(status).text);
}

// The first row from `row` on that is not valid by itself, where the bytes are valid up to
// `valid_end`. Two rows may each have a half of one character.
static uint32_t end_of_valid_rows(const Vector *text, uint32_t row, uint64_t valid_end) {
    const uint64_t *offsets = text->data;
    // The search stops at the last offset, if not before.
    uint32_t end = row;
    while (offsets[end] < valid_end && !utf8_continues(text->bytes[offsets[end]]))
        end++;
    while (offsets[end] == valid_end && end < text->rows && offsets[end + 1] == valid_end)
        end++;
    return offsets[end] == valid_end || end == row ? end : end - 1;
}

static bool search_valid_rows(const Searcher *searcher, const Vector *text, size_t row, size_t end,
                              uint8_t *restrict found, Error *error) {
    const Searcher own = *searcher;
    const Code code = searcher->regex->for_rows;
    const uint64_t *offsets = text->data, *validity = text->validity;
    const char *bytes = text->bytes ? text->bytes : "";
    for (; row < end; row++) {
        if (validity && !bitmap_get(validity, row))
            continue;
        Text value = {bytes + offsets[row], offsets[row + 1] - offsets[row]};
        int status = search_valid(&own, code, value, 0, 0);
        if (status >= 0)
            found[row] = true;
        else if (status != PCRE2_ERROR_NOMATCH)
            return fail_search(searcher, value, status, error);
    }
    return true;
}

static bool search_rows(Searcher *searcher, const Vector *text, uint8_t *found, Error *error) {
    const uint64_t *offsets = text->data, size = offsets[text->rows];
    memset(found, false, text->rows);
    uint64_t valid_end = offsets[0];
    for (uint32_t row = 0; row < text->rows; row++) {
        uint64_t start = offsets[row];
        if (start >= valid_end)
            valid_end = start + (start < size ? searcher->utf8->valid_prefix(
                                                    (Text){text->bytes + start, size - start})
                                              : 0);
        uint32_t end = end_of_valid_rows(text, row, valid_end);
        TRY(search_valid_rows(searcher, text, row, end, found, error));
        row = end;
        if (row == text->rows || !vector_is_valid(text, row))
            continue;
        int status = search_runs(searcher, vector_text(text, row));
        if (status < PCRE2_ERROR_NOMATCH)
            return fail_search(searcher, vector_text(text, row), status, error);
        found[row] = status >= 0;
    }
    return true;
}

Searcher *regex_open(const Regex *regex, Arena *arena, Error *error) {
    Searcher *searcher = ARENA_ARRAY(arena, Searcher, 1, error);
    TRY(searcher);
    *searcher = (Searcher){.regex = regex,
                           .utf8 = utf8_kernels(),
                           .match = pcre2_match_data_create(regex->kept_groups, NULL),
                           .context = pcre2_match_context_create(NULL),
                           .stack = pcre2_jit_stack_create(JIT_STACK_START, JIT_STACK_LIMIT, NULL)};
    if (!searcher->match || !searcher->context) {
        regex_close(searcher);
        TRY(FAIL(error, "out of memory for a regular expression"));
    }
    pcre2_jit_stack_assign(searcher->context, NULL, searcher->stack);
    pcre2_set_callout(searcher->context, refuse_inner_anchor, searcher);
    return searcher;
}

void regex_close(Searcher *searcher) {
    pcre2_jit_stack_free(searcher->stack);
    pcre2_match_context_free(searcher->context);
    pcre2_match_data_free(searcher->match);
}

bool regex_search(const Regex *regex, const Vector *text, Arena *arena, Vector *out, Error *error) {
    Vector result;
    uint8_t *found = vector_allocate(type_of(TYPE_BOOL), text->rows, arena, &result, error);
    Searcher *searcher = found ? regex_open(regex, arena, error) : NULL;
    TRY(searcher);
    result.validity = text->validity;
    bool searched = search_rows(searcher, text, found, error);
    regex_close(searcher);
    *out = result;
    return searched;
}

// ---- Rewriting

void regex_prepare_rows(Searcher *searcher, const Vector *text) {
    const uint64_t *offsets = text->data, start = offsets[0], end = offsets[text->rows];
    searcher->are_rows_valid =
        start < end &&
        searcher->utf8->valid_prefix((Text){text->bytes + start, end - start}) == end - start &&
        end_of_valid_rows(text, 0, end) == text->rows;
}

bool regex_check_replacement(const Regex *regex, Text replacement, Error *error) {
    uint32_t groups = 0;
    pcre2_pattern_info(regex->for_rows.code, PCRE2_INFO_CAPTURECOUNT, &groups);
    for (size_t at = 0; at < replacement.size; at++) {
        if (replacement.data[at] != '\\')
            continue;
        char next = ++at < replacement.size ? replacement.data[at] : '\0';
        if (next != '\\' && !is_digit(next))
            return FAIL(error, "in a replacement, \\0 is the match, \\1 to \\9 are its groups, and "
                               "\\\\ is a backslash");
        if (next != '\\' && (uint32_t)(next - '0') > groups)
            return FAIL(error, "the pattern has no group %c; a group goes in parentheses", next);
    }
    return true;
}

// `status` is that of the match: how many groups are set, or 0 if all that are kept.
static bool append_replacement(const Searcher *searcher, int status, Text run, Text replacement,
                               Buffer *out, Error *error) {
    const size_t *ends = pcre2_get_ovector_pointer(searcher->match);
    const char *at = replacement.data, *end = at + replacement.size;
    for (const char *mark; (mark = memchr(at, '\\', (size_t)(end - at))); at = mark + 2) {
        bool is_group = mark[1] != '\\';
        size_t group = (size_t)(mark[1] - '0');
        TRY(buffer_append(out, at, (size_t)(mark - at) + !is_group, error));
        if (is_group && (!status || group < (size_t)status) && ends[2 * group] != PCRE2_UNSET)
            TRY(buffer_append(out, run.data + ends[2 * group],
                              ends[2 * group + 1] - ends[2 * group], error));
    }
    return buffer_append(out, at, (size_t)(end - at), error);
}

// As in RE2, an empty match does not count at the end of the match before it.
bool regex_rewrite(Searcher *searcher, Text row, Text replacement, RewriteMode how, Buffer *out,
                   Error *error) {
    const size_t *ends = pcre2_get_ovector_pointer(searcher->match);
    size_t copied = 0;
    bool is_done = false;
    for (size_t at = 0; at <= row.size && !is_done;) {
        Text run = enter_run(searcher, row, at);
        Code code = searcher->inner_ends ? searcher->regex->for_runs : searcher->regex->for_rows;
        for (size_t from = 0, last_end = SIZE_MAX; from <= run.size && !is_done;) {
            int status = search_valid(searcher, code, run, from, searcher->inner_ends);
            if (status == PCRE2_ERROR_NOMATCH)
                break;
            TRY(status >= 0 || fail_search(searcher, row, status, error));
            if (ends[1] == last_end) {
                for (from++; from < run.size && utf8_continues(run.data[from]);)
                    from++;
                continue;
            }
            TRY((how == REWRITE_MATCH_ONLY ||
                 buffer_append(out, row.data + copied, at + ends[0] - copied, error)) &&
                append_replacement(searcher, status, run, replacement, out, error));
            from = last_end = ends[1];
            copied = at + from;
            is_done = how != REWRITE_ALL;
        }
        at += run.size + 1;
    }
    return how == REWRITE_MATCH_ONLY ||
           buffer_append(out, row.data + copied, row.size - copied, error);
}
