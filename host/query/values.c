#include "host/query/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <strings.h>

#include "host/table/value_parse.h"

bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count, Error *error) {
    Int128 number;
    if (!parse_integer(text_of(text), &number) || number < least)
        return FAIL(error, "'%.200s' should be a whole number, %" PRIu64 " or more", text, least);
    if (number > most)
        return FAIL(error, "%.200s is too large; the most is %" PRIu64, text, most);
    *count = (uint64_t)number;
    return true;
}

bool parse_allowance(const char *text, Allowance *allowance, Error *error) {
    enum { DECIMALS = 15 };
    *allowance = (Allowance){.rows.given = true};
    Text number = text_of(text);
    if (!number.size || text[number.size - 1] != '%')
        return parse_count(text, 0, UINT64_MAX, &allowance->rows.value, error);
    number.size--;
    Int128 share, whole = 100 * power_of_ten(DECIMALS);
    if (!parse_decimal(number, DECIMALS, &share) || share < 0 || share > whole)
        return FAIL(error, "'%.200s' should be from 0%% to 100%%, with at most %d decimals", text,
                    DECIMALS);
    allowance->rows.value = (uint64_t)share;
    allowance->out_of = (uint64_t)whole;
    return true;
}

// 0 if it is none.
static double unit_bytes(const char *unit) {
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefixes = "KMGT";
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit++));
    if (!prefix || (*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0))
        return 0;
    return (double)(KIB << 10 * (prefix - prefixes));
}

bool parse_size(const char *text, size_t *size, Error *error) {
    Text digits = {text, strspn(text, "0123456789.")};
    const char *unit = text + digits.size;
    double number;
    double bytes = parse_float64(digits, &number) ? number * unit_bytes(unit + (*unit == ' ')) : 0;
    if (bytes < 1 || bytes >= (double)INT64_MAX)
        return FAIL(error, "'%.200s' is no size; write one like 512M or 2GiB", text);
    *size = (size_t)bytes;
    return true;
}

bool parse_delimiter(const char *text, char *delimiter, Error *error) {
    const char *character = strcmp(text, "\\t") == 0 || strcasecmp(text, "tab") == 0 ? "\t" : text;
    if (strlen(character) != 1 || !isascii(*character))
        return FAIL(error, "'%.200s' should be one ASCII character, or '\\t' for a tab", text);
    if (strchr("\"\r\n", *character))
        return FAIL(error, "a double quote or a line end cannot separate fields");
    *delimiter = *character;
    return true;
}

bool parse_character(const char *text, char *character, Error *error) {
    bool is_none = strcasecmp(text, "none") == 0;
    if (!is_none && (strlen(text) != 1 || !isascii(*text) || !isgraph((unsigned char)*text)))
        return FAIL(error, "'%.200s' should be one visible ASCII character, or none", text);
    *character = (char)(is_none ? NO_CHARACTER : *text);
    return true;
}

bool parse_device(const char *text, DeviceKind *device, int *gpu_number, Error *error) {
    const char *const names[] = {
        [DEVICE_AUTO] = "auto", [DEVICE_CPU] = "cpu", [DEVICE_GPU] = "gpu"};
    *gpu_number = 0;
    for (*device = 0; *device < COUNT_OF(names); ++*device)
        if (strcasecmp(text, names[*device]) == 0)
            return true;
    const char *prefix = "gpu:";
    uint64_t number;
    if (strncasecmp(text, prefix, strlen(prefix)) != 0 ||
        !parse_count(text + strlen(prefix), 0, INT_MAX, &number, error))
        return FAIL(error, "unknown device '%.200s'; use auto, cpu, gpu, or gpu:N from 0", text);
    *device = DEVICE_GPU;
    *gpu_number = (int)number;
    return true;
}

bool parse_shard(const char *text, Shard *shard, Error *error) {
    const char *slash = strchr(text, '/');
    Int128 number, count;
    if (!slash || !parse_integer((Text){text, (size_t)(slash - text)}, &number) ||
        !parse_integer(text_of(slash + 1), &count) || number < 1 || number > count ||
        count > UINT32_MAX)
        return FAIL(error, "'%.200s' should be K/N, with K from 1 to N, such as 1/8", text);
    *shard = (Shard){(uint32_t)number, (uint32_t)count};
    return true;
}

bool format_goes(const Format *format, Direction direction) {
    return direction == FOR_READING ? format->open_reader != NULL : format->open_writer != NULL;
}

const Format *parse_format(const char *text, Direction direction, Error *error) {
    const Format *format = format_named(text);
    if (format && format_goes(format, direction))
        return format;
    error_set(error, "'%.200s' is no %s format; use one of", text,
              direction == FOR_READING ? "input" : "output");
    const char *separator = " ";
    for (const Format *const *other = formats; *other; other++) {
        if (!format_goes(*other, direction))
            continue;
        error_append(error, "%s%s", separator, (*other)->name);
        separator = ", ";
    }
    return NULL;
}
