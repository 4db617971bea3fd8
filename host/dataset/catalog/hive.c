#include "host/dataset/catalog/hive.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "host/base/utf8.h"
#include "host/io/url.h"
#include "host/table/schema.h"
#include "host/table/value_parse.h"
#include "host/table/value_print.h"

#define NULL_NAME "__HIVE_DEFAULT_PARTITION__"

// `month=01` is a number, but `store=007` is text.
enum { MOST_PADDED_DIGITS = 2 };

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
    char *copy = arena_copy(arena, text, error);
    TRY(copy);
    *decoded = (Text){copy, url_unescape(copy, text.size)};
    copy[decoded->size] = '\0';
    return true;
}

static bool add_folder(Text folder, Arena *arena, PathValue *values, size_t *count, Error *error) {
    const char *sign = memchr(folder.data, '=', folder.size);
    if (!sign || sign == folder.data)
        return true;
    size_t key_size = (size_t)(sign - folder.data);
    Text key, text = {sign + 1, folder.size - key_size - 1};
    PathValue value = {.column = NO_COLUMN, .may_be_null = !text.size || is_null_word(text)};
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
    {.kind = TYPE_DECIMAL, .precision = DECIMAL_MAX_DIGITS, .scale = 1}, // or that of the values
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
           (type.kind == TYPE_STRING && utf8_kernels()->valid_prefix(text) == text.size);
}

typedef struct Printed {
    char text[VALUE_TEXT_MAX + 1];
} Printed;

static Printed printed_value(Type type, Scalar value) {
    Printed printed;
    *print_value(printed.text, type, value) = '\0';
    return printed;
}

// `text` ends in a NUL. A plus starts a phone number, and `12e34` is more likely a code.
static bool looks_like_number(Type type, Text text, Scalar value) {
    const char *first = text.data + (text.data[0] == '-');
    size_t digits = strspn(first, "0123456789");
    TRY(*first != '+' && (*first != '0' || digits <= MOST_PADDED_DIGITS));
    if (type.kind != TYPE_FLOAT64)
        return type.scale ? text_is(text, printed_value(type, value).text) : !first[digits];
    if (!digits && *first != '.')
        return true; // NaN or an infinity
    size_t fraction = first[digits] == '.' ? strspn(first + digits + 1, "0123456789") : 0;
    TRY(isfinite(value.real));
    // No writer of floats pads them, as in `1.50` and `01.5`, or leaves out the 0 of `0.5`.
    TRY(digits && (digits == 1 || *first != '0') &&
        (fraction < 2 || first[digits + fraction] != '0'));
    if (digits + fraction <= DBL_DIG && (fraction || !first[digits]))
        return true;
    // A longer one must be a float's own text. Java writes `1.2345678901234567E10`.
    return text_is(text, printed_value(type, value).text) ||
           (digits == 1 && fraction <= DBL_DECIMAL_DIG && first[digits + 1 + fraction] == 'E' &&
            fraction);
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

static bool all_look_like(Type type, const PathValue *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        TRY(!values[i]->text.data || values[i]->may_be_null || looks_like(type, values[i]->text));
    return true;
}

typedef struct Spelling {
    Printed meaning; // empty for NULL
    Text text;
} Spelling;

static int compare_meanings(const void *a, const void *b) {
    return strcmp(((const Spelling *)a)->meaning.text, ((const Spelling *)b)->meaning.text);
}

static bool would_merge(Type type, const PathValue *const *values, size_t count,
                        Spelling *spellings) {
    for (size_t i = 0; i < count; i++) {
        PathValue value = *values[i];
        spellings[i] = (Spelling){.text = value.text.data ? value.text : text_of(NULL_NAME)};
        if (!hive_parse(&value, type) || value.is_null)
            continue;
        if (type.kind == TYPE_FLOAT64 && value.value.real == 0)
            value.value.real = 0; // and not -0.0
        spellings[i].meaning = printed_value(type, value.value);
    }
    qsort(spellings, count, sizeof *spellings, compare_meanings);
    for (const Spelling *next = spellings + 1; next < spellings + count; next++)
        if (compare_meanings(next - 1, next) == 0 && text_compare(next[-1].text, next->text) != 0)
            return true;
    return false;
}

bool hive_type(const PathValue *const *values, size_t count, Memory *memory, Type *type,
               Error *error) {
    bool has_values = false, has_null_words = false;
    uint8_t scale = 1;
    for (size_t i = 0; i < count; i++) {
        const char *point = values[i]->text.data ? strchr(values[i]->text.data, '.') : NULL;
        if (point)
            scale = (uint8_t)MAX(scale, MIN(strlen(point + 1), (size_t)DECIMAL_MAX_DIGITS));
        has_values |= values[i]->text.data && !values[i]->may_be_null;
        has_null_words |= values[i]->may_be_null;
    }
    *type = type_of(has_null_words ? TYPE_STRING : TYPE_NULL);
    if (!has_values)
        return true;
    Spelling *spellings = memory_allocate(memory, count * sizeof *spellings, error);
    TRY(spellings);
    const Type *candidate = candidates;
    do {
        *type = *candidate++;
        if (type->kind == TYPE_DECIMAL && type->scale)
            type->scale = scale;
    } while (!all_look_like(*type, values, count) ||
             (type_domain(*type) != DOMAIN_TEXT && would_merge(*type, values, count, spellings)));
    memory_free(memory, spellings, count * sizeof *spellings);
    return true;
}

bool hive_parse(PathValue *value, Type type) {
    value->is_null = !value->text.data || (value->may_be_null && type_domain(type) != DOMAIN_TEXT);
    return value->is_null || read_as(type, value->text, &value->value);
}

// ---- Writing

// Spark's list. It leaves spaces and letters of any script as they are.
static bool is_reserved(unsigned char byte) {
    return byte < ' ' || byte == 0x7f || strchr("\"#%'*/:=?\\{[]^", byte);
}

// With `disguise`, the first byte is escaped whatever it is.
static char *percent_encode(char *out, Text text, bool disguise) {
    static const char digits[] = "0123456789ABCDEF";
    bool is_utf8 = utf8_kernels()->valid_prefix(text) == text.size;
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (!is_reserved(byte) && (is_utf8 || byte < 0x80) && !(disguise && at == 0)) {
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
                        bool is_padded, Error *error) {
    char printed[VALUE_TEXT_MAX];
    Text text = text_of(NULL_NAME);
    if (value && type_domain(type) == DOMAIN_TEXT)
        text = value->text;
    else if (value)
        text = (Text){printed, (size_t)(print_value(printed, type, *value) - printed)};
    if (is_padded && text.data == printed && text.size == 1) {
        printed[text.size++] = printed[0];
        printed[0] = '0';
    }
    // Spark and pyarrow put a space between the day and the time.
    char *time_mark = value && type.kind == TYPE_TIMESTAMP ? memchr(printed, 'T', text.size) : NULL;
    if (time_mark)
        *time_mark = ' ';
    char *start = buffer_reserve(path, 3 * (strlen(key) + text.size) + 2, error);
    TRY(start);
    // Readers pass over a name that starts with a dot.
    char *end = percent_encode(start, text_of(key), key[0] == '.');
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
