#include "host/expr/text_functions.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <utf8proc.h>

#include "host/expr/excerpt.h"

// ---- Regular expressions

// Only the pages that a match touches take memory.
#define JIT_STACK_START (32 * KIB)
#define JIT_STACK_LIMIT (64 * MIB)

struct Regex {
    pcre2_code *code;
    bool has_machine_code;
    Excerpt pattern;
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

const Regex *regex_compile(Text pattern, Arena *arena, size_t *fault, Error *error) {
    Regex *regex = ARENA_ARRAY(arena, Regex, 1, error);
    TRY(regex);
    int status = 0;
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C;
    regex->code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, options, &status, fault, NULL);
    if (!regex->code)
        TRY(FAIL(error, "bad regular expression: %s", reason_for(status).text));
    TRY(arena_adopt(arena, regex->code, release_code, error));
    // A pattern may opt out of the JIT, and a system may forbid executable memory.
    size_t machine_code_size = 0;
    if (pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0)
        pcre2_pattern_info(regex->code, PCRE2_INFO_JITSIZE, &machine_code_size);
    regex->has_machine_code = machine_code_size > 0;
    regex->pattern = excerpt_of(pattern);
    return regex;
}

static bool search_rows(const Regex *regex, const Vector *text, pcre2_match_data *match,
                        pcre2_match_context *context, uint8_t *found, Error *error) {
    __typeof__(pcre2_match) *search = regex->has_machine_code ? pcre2_jit_match : pcre2_match;
    for (uint32_t row = 0; row < text->rows; row++) {
        found[row] = false;
        if (!vector_is_valid(text, row))
            continue;
        Text value = vector_text(text, row);
        PCRE2_SPTR subject = (PCRE2_SPTR)(value.size ? value.data : "");
        int status = search(regex->code, subject, value.size, 0, 0, match, context);
        if (status < PCRE2_ERROR_NOMATCH)
            return FAIL(error, "the regular expression '%s' gave up on '%s': %s; simplify it",
                        regex->pattern.text, excerpt_of(value).text, reason_for(status).text);
        found[row] = status >= 0;
    }
    return true;
}

bool text_search(const Regex *regex, const Vector *text, Arena *arena, Vector *out, Error *error) {
    Vector result;
    uint8_t *found = vector_allocate(type_of(TYPE_BOOL), text->rows, arena, &result, error);
    TRY(found);
    result.validity = text->validity;
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    pcre2_jit_stack *stack = pcre2_jit_stack_create(JIT_STACK_START, JIT_STACK_LIMIT, NULL);
    pcre2_jit_stack_assign(context, NULL, stack);
    bool searched = match && context ? search_rows(regex, text, match, context, found, error)
                                     : FAIL(error, "out of memory for a regular expression");
    pcre2_jit_stack_free(stack);
    pcre2_match_context_free(context);
    pcre2_match_data_free(match);
    *out = result;
    return searched;
}

// ---- Letter case

// Maps the ASCII letters, and says whether every byte was ASCII.
static bool map_ascii(ExprKind kind, const uint8_t *restrict in, size_t size,
                      uint8_t *restrict out) {
    uint8_t first = kind == EXPR_LOWER ? 'A' : 'a', seen = 0;
    for (size_t i = 0; i < size; i++) {
        out[i] = in[i] ^ ((uint8_t)(in[i] - first) < 26 ? 0x20 : 0);
        seen |= in[i];
    }
    return seen < 0x80;
}

// Returns how many bytes it wrote.
static size_t map_unicode(ExprKind kind, const uint8_t *in, size_t size, uint8_t *out) {
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        int32_t point = 0;
        ssize_t length =
            in[at] < 0x80 ? 1 : utf8proc_iterate(in + at, (ssize_t)(size - at), &point);
        if (length <= 1) {
            map_ascii(kind, in + at++, 1, out + written++);
            continue;
        }
        point = kind == EXPR_LOWER ? utf8proc_tolower(point) : utf8proc_toupper(point);
        written += (size_t)utf8proc_encode_char(point, out + written);
        at += (size_t)length;
    }
    return written;
}

bool text_map_case(ExprKind kind, const Vector *text, Arena *arena, Vector *out, Error *error) {
    const uint64_t *from = text->data;
    const uint8_t *in = (const uint8_t *)text->bytes;
    uint32_t rows = text->rows;
    size_t size = from[rows] - from[0];
    Vector result;
    uint64_t *offsets = vector_allocate(text->type, rows, arena, &result, error);
    // The most that a character grows is from two bytes to three.
    uint8_t *bytes = offsets ? arena_allocate(arena, size + size / 2, 1, error) : NULL;
    TRY(bytes);
    offsets[0] = 0;
    if (!size || map_ascii(kind, in + from[0], size, bytes))
        for (size_t row = 1; row <= rows; row++)
            offsets[row] = from[row] - from[0];
    else
        for (uint32_t row = 0; row < rows; row++)
            offsets[row + 1] =
                offsets[row] +
                map_unicode(kind, in + from[row], from[row + 1] - from[row], bytes + offsets[row]);
    result.bytes = (const char *)bytes;
    result.validity = text->validity;
    *out = result;
    return true;
}
