#include "host/format/dictionaries.h"

#include "host/format/arrow/enum_members.h"
#include "host/format/arrow/stored_entries.h"
#include "host/format/parquet/stored_entries.h"

bool is_categorical(const Field *field) {
    return field->origin.arrow_field && field->origin.arrow_field->layout == LAYOUT_DICTIONARY;
}

size_t stored_dictionary_count(const Reader *reader, const Part *part) {
    const ParquetFile *file = parquet_file_of(reader);
    return part ? 1 : file ? file->footer.group_count : 0;
}

bool stored_dictionary(Reader *reader, const Part *part, size_t column, size_t number, Arena *arena,
                       Vector *entries, Error *error) {
    const ParquetFile *file = parquet_file_of(reader);
    if (!file)
        return arrow_stored_entries(part, column, entries, error);
    const RowGroup *group =
        part ? ((const ParquetPart *)part->state)->group : &file->footer.groups[number];
    return parquet_stored_entries(reader, group, column, arena, entries, error);
}

bool stored_dictionary_has_unused(const Part *part, size_t column, bool *found, Error *error) {
    *found = false;
    return !parquet_file_of(part->reader) || part->rows_before ||
           parquet_has_unused_entries(part, column, found, error);
}

bool listed_members(const Field *field, Arena *arena, Vector *members, Error *error) {
    *members = (Vector){0};
    return !field->origin.arrow_field || type_domain(field->type) != DOMAIN_TEXT ||
           enum_members(field->origin.arrow_field, arena, members, error);
}

bool replace_listed_members(Reader *reader, size_t column, const Vector *members, Arena *arena,
                            Error *error) {
    Origin *origin = &reader->schema.fields[column].origin;
    if (parquet_file_of(reader))
        ((ParquetFile *)reader)->drops_categories = true;
    return !origin->arrow_field ||
           (origin->arrow_field = enum_with_members(origin->arrow_field, members, arena, error));
}
