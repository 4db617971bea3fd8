#include "host/dataset/input.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "host/dataset/logged_input.h"
#include "host/format/choice.h"
#include "host/io/url.h"

// A slow pipe's header and first row may be shorter than a magic number, which has no two lines.
static bool peek_at_start(Source *source, Text *start, Error *error) {
    size_t size = source_is_repeatable(source) ? FORMAT_MAGIC_BYTES : 1;
    for (size_t lines = 0; size <= FORMAT_MAGIC_BYTES && lines < 2; size++) {
        TRY(source_peek(source, size, start, error));
        lines += start->size == size && start->data[size - 1] == '\n';
    }
    return true;
}

static const Format *find_format(Input *input, const ReadOptions *options, Error *error) {
    Text start = {0};
    TRY(peek_at_start(input->source, &start, error));
    // No keys at all could empty a table.
    if (start.size == 0 &&
        (options->key_names || !format_may_be_empty(options->format, input->path))) {
        error_set(error, "it is empty, as a failed export leaves it; even a table without rows has "
                         "a header");
        return NULL;
    }
    return format_of_input(options->format, start, input->path, error);
}

// `format` is NULL if it is still to be found.
static Reader *open_reader(Input *input, const Format *format, const ReadOptions *options,
                           Error *error) {
    TRY(format || (format = find_format(input, options, error)));
    ReaderCache *cache = options->cache;
    return cache ? cache->open_reader(cache, format, input->source, options, error)
                 : format->open_reader(input->source, options, error);
}

// What may have been meant by a path that names nothing.
static const char *advice_on_missing(const char *path, bool is_key_file) {
    if (strstr(path, "://"))
        return "; of URLs, only s3://, http:// and https:// are read";
    if (*path == '~')
        return "; the shell did not expand the ~, so write $HOME";
    if (strchr(path, '*'))
        return "; only the shell expands a *, outside quotes; or name the folder";
    if (is_key_file)
        return strchr(path, ',') ? "; for a list of values, write -p 'COL IN (...)'" : "";
    return strpbrk(path, "<>=") && !strchr(path, '/') ? "; a predicate needs -p before it" : "";
}

static Source *open_source(const Input *input, const ReadOptions *options, Error *error) {
    Error absent;
    bool is_copied =
        options->copies.count && given_files_find(&options->copies, input->path, &absent);
    const GivenFiles *given = is_copied ? &options->copies : options->given;
    Source *source =
        format_open_source(options->format, input->path, given, options->memory, error);
    if (!source && !given && !is_url(input->path) && access(input->path, F_OK) != 0 &&
        errno == ENOENT)
        error_append(error, "%s",
                     input->logged ? "; its table's log lists it, so VACUUM may have removed it"
                                   : advice_on_missing(input->path, options->key_names));
    return source;
}

// An object that ends as its name promises is spared a request for its first bytes. Any other is
// left closed.
static bool open_at_footer(Input *input, const ReadOptions *options, const Format **format,
                           Error *error) {
    const Format *expected = format_with_footer(options->format, input->path);
    if (!expected || options->given || !is_url(input->path))
        return true;
    TRY(input->source = source_open_at_footer(input->path, options->memory, error));
    char end[FORMAT_MAGIC_BYTES] = {0};
    size_t size = strlen(expected->closing_magic);
    uint64_t length = source_size(input->source);
    TRY(length < size || source_read_at(input->source, length - size, end, size, error));
    if (memcmp(end, expected->closing_magic, size) == 0)
        return (*format = expected);
    source_close(input->source);
    input->source = NULL;
    return true;
}

bool input_open(Input *input, const ReadOptions *options, Error *error) {
    const Format *format = NULL;
    return ((!input->logged || logged_input_begin(input, &options, error)) &&
            open_at_footer(input, options, &format, error) &&
            (format || (input->source = open_source(input, options, error))) &&
            (input->reader = open_reader(input, format, options, error)) &&
            (!input->logged || logged_input_complete(input, error))) ||
           FAIL_AT(error, "%s", input->name);
}

void input_close(Input *input, uint64_t *bytes_read) {
    Reader *reader = input->reader;
    if (reader) {
        __atomic_add_fetch(bytes_read, reader->bytes_read, __ATOMIC_RELAXED);
        reader->bytes_read = input->lender_bytes_read;
        (input->is_borrowed ? reader->ops->rewind : reader->ops->close)(reader);
    }
    if (!input->is_borrowed)
        source_close(input->source);
    input->reader = NULL;
    input->source = NULL;
    logged_input_end(input);
}

uint64_t input_length(const Input *input) {
    if (input->has_rows)
        return input->rows;
    return input->is_text ? 0 : input->bytes;
}

bool input_range_takes(Input *input, uint32_t rows, uint64_t stored_bytes) {
    ShardRange *range = &input->range;
    uint64_t length = input->has_rows ? rows : stored_bytes;
    uint64_t middle = range->reached + length / 2;
    range->reached += length;
    return !range->is_set || (range->start <= middle && middle < range->end);
}

PathValue *input_path_value(const Input *input, size_t column) {
    for (size_t i = 0; i < input->path_value_count; i++)
        if (input->path_values[i].column == column)
            return &input->path_values[i];
    return NULL;
}

bool input_has_column(const Input *input, size_t column) {
    // An empty log has no row that could lack it.
    if (input->takes_late_columns && !input->own_column_count)
        return true;
    size_t own = input->columns[column];
    return own < input->own_column_count ||
           (own != NO_COLUMN && column >= input->first_assumed_column) ||
           input_path_value(input, column);
}

Statistics input_constant_statistics(const Input *input, size_t column, Type type, uint32_t rows) {
    const PathValue *given = input_path_value(input, column);
    if (!given || given->is_null)
        return (Statistics){.has_null_count = true, .null_count = rows};
    bool is_nan = type_domain(type) == DOMAIN_REAL && isnan(given->value.real);
    return (Statistics){.has_bounds = !is_nan,
                        .has_null_count = true,
                        .has_nan_count = true,
                        .nan_count = is_nan ? rows : 0,
                        .least = given->value,
                        .greatest = given->value};
}
