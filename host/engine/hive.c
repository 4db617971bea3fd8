#include "host/engine/hive.h"

#include <limits.h>
#include <math.h>
#include <strings.h>

#include "host/format/csv/scan.h"
#include "host/table/value_parse.h"
#include "host/table/value_print.h"

#define NULL_NAME "__HIVE_DEFAULT_PARTITION__"

// `month=01` and `day=001` are numbers, but `zip=01234` is text.
enum { MOST_PADDED_DIGITS = 3 };

static bool text_is(Text text, const char *word) {
    return text_compare(text, text_of(word)) == 0;
}

// Some writers spell NULL so.
static bool is_null_word(Text text) {
    return text.size == strlen("NULL") && strncasecmp(text.data, "NULL", text.size) == 0;
}

// ---- Reading

// A `%` that starts no escape stands for itself. The result ends in a NUL.
static bool percent_decode(Text text, Arena *arena, Text *decoded, Error *error) {
    char *out = arena_allocate(arena, text.size + 1, 1, error);
    TRY(decoded->data = out);
    for (size_t at = 0; at < text.size; out++) {
        bool is_escape = text.data[at] == '%' && text.size - at > 2 &&
                         parse_hex((Text){text.data + at + 1, 2}, out);
        if (!is_escape)
            *out = text.data[at];
        at += is_escape ? 3 : 1;
    }
    *out = '\0';
    decoded->size = (size_t)(out - decoded->data);
    return true;
}

static bool add_folder(Text folder, Arena *arena, PathValue *values, size_t *count, Error *error) {
    const char *sign = memchr(folder.data, '=', folder.size);
    if (!sign || sign == folder.data)
        return true;
    size_t key_size = (size_t)(sign - folder.data);
    Text key, text = {sign + 1, folder.size - key_size - 1};
    PathValue value = {.may_be_null = !text.size || is_null_word(text)};
    TRY(percent_decode((Text){folder.data, key_size}, arena, &key, error) &&
        (text_is(text, NULL_NAME) || percent_decode(text, arena, &value.text, error)));
    value.key = key.data;
    size_t place = 0;
    while (place < *count && strcmp(values[place].key, value.key) != 0)
        place++;
    values[place] = value;
    *count += place == *count;
    return true;
}

bool hive_split_path(const char *path, Arena *arena, PathValue **values, size_t *count,
                     Error *error) {
    *count = 0;
    if (!strchr(path, '='))
        return true;
    size_t slashes = 0, depth = 0;
    for (const char *at = path; *at; at++)
        slashes += *at == '/';
    Text *folders = ARENA_ARRAY(arena, Text, slashes, error);
    TRY(folders);
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
        Text folder = {path, (size_t)(slash - path)};
        if (text_is(folder, ".."))
            depth -= depth > 0;
        else if (folder.size && !text_is(folder, "."))
            folders[depth++] = folder;
    }
    TRY(*values = ARENA_ARRAY(arena, PathValue, depth, error));
    for (size_t i = 0; i < depth; i++)
        TRY(add_folder(folders[i], arena, *values, count, error));
    return true;
}

static const Type candidates[] = {
    {.kind = TYPE_BOOL},
    {.kind = TYPE_INT64},
    {.kind = TYPE_UINT64},
    {.kind = TYPE_DECIMAL, .precision = DECIMAL_MAX_DIGITS},
    {.kind = TYPE_FLOAT64},
    {.kind = TYPE_DATE},
    {.kind = TYPE_TIME, .scale = 6},
    {.kind = TYPE_TIME, .scale = 9},
    {.kind = TYPE_TIMESTAMP, .scale = 6},
    {.kind = TYPE_TIMESTAMP, .scale = 9},
    {.kind = TYPE_TIMESTAMP, .scale = 6, .label = "UTC"},
    {.kind = TYPE_TIMESTAMP, .scale = 9, .label = "UTC"},
    {.kind = TYPE_STRING},
    {.kind = TYPE_BINARY},
};

static bool read_as(Type type, Text text, Scalar *value) {
    if (type_domain(type) != DOMAIN_TEXT)
        return parse_value(type, text, value);
    value->text = text;
    return type.kind == TYPE_BINARY ||
           (type.kind == TYPE_STRING && scan_kernels()->find_invalid_utf8(text) == text.size);
}

// `text` ends in a NUL.
static bool looks_like_number(Type type, Text text, Scalar value) {
    const char *first = text.data + (text.data[0] == '-' || text.data[0] == '+');
    size_t digits = strspn(first, "0123456789");
    TRY(*first != '0' || digits <= MOST_PADDED_DIGITS);
    bool is_whole = !first[digits];
    if (type.kind != TYPE_FLOAT64)
        return is_whole;
    // Long integers are not rounded, and `12e3456` is more likely a code than infinity.
    Int128 integer = 0;
    return is_whole ? parse_integer(text, &integer) && fabs(value.real) < 0x1p53
                    : !digits || isfinite(value.real);
}

static bool looks_like(Type type, Text text) {
    Scalar value;
    TRY(read_as(type, text, &value));
    if (type_is_number(type))
        return looks_like_number(type, text, value);
    Moment moment;
    return !type_is_temporal(type) ||
           (parse_moment(text, &moment) && !(type.kind == TYPE_DATE && moment.has_time) &&
            (type.label || !moment.has_offset));
}

void hive_weigh(PathEvidence *evidence, const PathValue *value) {
    evidence->has_null_words |= value->may_be_null;
    if (!value->text.data || value->may_be_null)
        return;
    evidence->has_values = true;
    for (unsigned i = 0; i < COUNT_OF(candidates); i++)
        if (!(evidence->ruled_out >> i & 1) && !looks_like(candidates[i], value->text))
            evidence->ruled_out |= 1U << i;
}

Type hive_type(PathEvidence evidence) {
    if (!evidence.has_values)
        return type_of(evidence.has_null_words ? TYPE_STRING : TYPE_NULL);
    return candidates[__builtin_ctz(~evidence.ruled_out)];
}

bool hive_parse(PathValue *value, Type type) {
    value->is_null = !value->text.data || (value->may_be_null && type_domain(type) != DOMAIN_TEXT);
    return value->is_null || read_as(type, value->text, &value->value);
}

// ---- Writing

static bool is_unreserved(unsigned char byte) {
    return (byte >= '0' && byte <= '9') || ((byte | ' ') >= 'a' && (byte | ' ') <= 'z') ||
           byte == '-' || byte == '_' || byte == '.' || byte == '~';
}

// With `disguise`, the first byte is escaped whatever it is.
static char *percent_encode(char *out, Text text, bool disguise) {
    static const char digits[] = "0123456789ABCDEF";
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (is_unreserved(byte) && !(disguise && at == 0)) {
            *out++ = (char)byte;
            continue;
        }
        *out++ = '%';
        *out++ = digits[byte >> 4];
        *out++ = digits[byte & 15];
    }
    return out;
}

bool hive_append_folder(Buffer *path, const char *key, Type type, const Scalar *value,
                        Error *error) {
    char printed[VALUE_TEXT_MAX];
    Text text = text_of(NULL_NAME);
    if (value && type_domain(type) == DOMAIN_TEXT)
        text = value->text;
    else if (value)
        text = (Text){printed, (size_t)(print_value(printed, type, *value) - printed)};
    char *start = buffer_reserve(path, 3 * (strlen(key) + text.size) + 2, error);
    TRY(start);
    // Readers pass over names that start with these.
    char *end = percent_encode(start, text_of(key), key[0] == '_' || key[0] == '.');
    *end++ = '=';
    end = percent_encode(end, text, value && (text_is(text, NULL_NAME) || is_null_word(text)));
    size_t size = (size_t)(end - start);
    if (size > NAME_MAX)
        return FAIL(
            error,
            "--partition-by: a value of \"%s\" makes a folder name of %zu bytes (%.40s...), "
            "and the limit is %d; partition by a column with shorter values",
            key, size, start, NAME_MAX);
    *end = '/';
    path->size += size + 1;
    return true;
}
