#include "host/format/choice.h"

#include "host/format/foreign.h"
#include "host/format/jsonl/jsonl.h"
#include "host/format/roaring/roaring.h"
#include "host/format/table/table.h"

static bool is(const Format *format, const char *name) {
    return format == format_named(name);
}

const Format *format_of_input(const Format *asked, Text start, const char *path, Error *error) {
    const Format *format = asked ? asked : format_with_magic(start);
    TRY(format || refuse_foreign_format(start, error));
    const Format *named = format_of_path(path, &(Codec){0});
    if (!format &&
        (named == &format_jsonl || path_has_extension(path, "json") || starts_like_json(start)))
        format = &format_jsonl;
    if (!format)
        format =
            named && (named->takes_positions || is(named, "tsv")) ? named : format_named("csv");
    TRY(format->open_reader ||
        FAIL(error, "%s is not a format of tables that bitfilter reads", format->name));
    return format;
}

const Format *format_with_footer(const Format *asked, const char *path) {
    Codec whole_file;
    const Format *named = format_of_path(path, &whole_file), *format = asked ? asked : named;
    return format && format->closing_magic && whole_file == CODEC_NONE ? format : NULL;
}

const Format *format_of_mask(const Format *named, Text start, Error *error) {
    const Format *format = named ? named : format_with_magic(start);
    // A sparse bitmap can start as an old Arrow stream does, with a small number.
    if (!format || (!named && is(format, "arrow") && start.data[3] == '\0'))
        format = format_named("bitmap");
    TRY(format->open_mask ||
        FAIL(error, "it is %s, and a mask is a .bitmap, .roaring or .roaring64 result",
             format->name));
    return format;
}

const Format *format_for_pipe(const Reader *first_input) {
    return first_input && reader_is_text(first_input) ? first_input->format : format_named("csv");
}

const Format *format_of_table_files(void) {
    return format_named("parquet");
}

Mask *format_open_row_numbers(Text bytes, bool wide, Memory *memory, Error *error) {
    return roaring_mask_of_bytes(bytes, memory, wide, error);
}

const Format *format_for_terminal(void) {
    return &format_table;
}

const Format *format_for_partitions(void) {
    return format_named("parquet");
}

uint32_t format_rows_on_terminal(const Format *format) {
    return !format || format == &format_table ? TERMINAL_ROWS : 0;
}

Type format_stored_type(const Format *format, Type type) {
    if (type.kind == TYPE_IPV4 && !is(format, "col"))
        return type_of(TYPE_UINT32);
    if ((type.kind == TYPE_TIME || type.kind == TYPE_TIMESTAMP) && is(format, "parquet"))
        type.scale = MAX(type.scale, 3);
    return type;
}

bool format_reads_back_tables(const Format *format) {
    return format->open_reader && !is(format, "npy") && format != &format_jsonl;
}

bool format_may_be_empty(const Format *asked, const char *path) {
    return (asked ? asked : format_of_path(path, &(Codec){0})) == &format_jsonl;
}

bool format_keeps_late_columns(const Format *format) {
    return format == &format_jsonl;
}

bool format_names_columns(const Format *format) {
    return !format->is_headerless && !is(format, "npy");
}

bool format_edits_members(const Format *format) {
    return format == &format_jsonl;
}

bool format_covers_every_row(const Format *format) {
    return is(format, "bitmap");
}
