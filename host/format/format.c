#include "host/format/format.h"

#include <strings.h>

#include "host/format/array/array.h"
#include "host/format/arrow/arrow.h"
#include "host/format/bitmap/bitmap.h"
#include "host/format/col/col.h"
#include "host/format/csv/csv.h"
#include "host/format/jsonl/jsonl.h"
#include "host/format/parquet/parquet.h"
#include "host/format/roaring/roaring.h"
#include "host/format/table/table.h"

const Format *const formats[] = {
    &col_format,          &format_csv,
    &format_tsv,          &format_jsonl,
    &format_table,        &format_npy,
    &format_raw,          &format_bitmap,
    &format_roaring,      &format_roaring64,
    &format_parquet,      &format_arrow,
    &format_arrow_stream, NULL,
};

const Format *format_named(const char *name) {
    const Format *const *format = formats;
    while (*format && strcasecmp((*format)->name, name) != 0)
        format++;
    return *format;
}

const Format *format_with_magic(Text start) {
    const Format *const *format = formats;
    while (*format && !((*format)->has_magic && (*format)->has_magic(start)))
        format++;
    return *format;
}

static bool strip_extension(Text *path, const char *extension) {
    size_t size = strlen(extension);
    if (path->size <= size || path->data[path->size - size - 1] != '.' ||
        strncasecmp(path->data + path->size - size, extension, size) != 0)
        return false;
    path->size -= size + 1;
    return true;
}

static Codec strip_codec(Text *path) {
    return strip_extension(path, "gz")    ? CODEC_GZIP
           : strip_extension(path, "zst") ? CODEC_ZSTD
                                          : CODEC_NONE;
}

bool path_has_extension(const char *path, const char *extension) {
    Text rest = text_of(path);
    (void)strip_codec(&rest);
    return strip_extension(&rest, extension);
}

const Format *format_of_path(const char *path, Codec *whole_file) {
    Text rest = text_of(path);
    *whole_file = strip_codec(&rest);
    for (const Format *const *format = formats; *format; format++)
        for (const char *const *extension = (*format)->extensions; *extension; extension++)
            if (strip_extension(&rest, *extension))
                return *format;
    return NULL;
}

Source *format_open_source(const Format *format, const char *path, const GivenFiles *given,
                           Memory *memory, Error *error) {
    Codec named;
    (void)format_of_path(path, &named);
    bool expands = !format || !format->is_headerless || named != CODEC_NONE;
    if (!given)
        return source_open_given(path, -1, expands, memory, error);
    const GivenFile *file = given_files_find(given, path, error);
    TRY(file && (file->descriptor >= 0 || FAIL(error, "this is a folder, where a file is needed")));
    return source_open_given(path, file->descriptor, expands, memory, error);
}
