#include "host/sort/record.h"

#include "host/table/decode.h"

static void describe_fields(SortLayout *layout, const SortSpec *spec) {
    for (size_t i = 0; i < layout->field_count; i++) {
        Type type = i < spec->column_count ? spec->types[i] : type_of(TYPE_UINT32);
        Domain domain = type_domain(type);
        layout->fields[i] =
            (RecordField){.type = type,
                          .domain = domain,
                          .is_signed = domain == DOMAIN_INTEGER && type_is_signed(type),
                          .width = domain == DOMAIN_TEXT ? sizeof(uint32_t) : type_width(type)};
    }
}

// A column's second use as a key could break no tie.
static void add_key(SortLayout *layout, SortColumn *keys, size_t *text_columns, SortColumn key) {
    RecordField *field = &layout->fields[key.column];
    if (field->is_key)
        return;
    field->is_key = true;
    keys[layout->key_count++] = key;
    if (field->domain == DOMAIN_TEXT)
        text_columns[layout->text_count++] = key.column;
}

static void place_fields(SortLayout *layout) {
    uint32_t end = layout->text_count ? sizeof(uint32_t) : 0;
    for (size_t i = 0; i < layout->text_count; i++, end += sizeof(uint32_t))
        layout->fields[layout->text_columns[i]].offset = end;
    for (size_t i = 0; i < layout->field_count; i++) {
        if (layout->fields[i].domain == DOMAIN_TEXT)
            continue;
        layout->fields[i].offset = end;
        end += layout->fields[i].width;
    }
    for (size_t i = 0; i < layout->column_count; i++) {
        layout->fields[i].null_offset = end + (uint32_t)(i / 8);
        layout->fields[i].null_mask = (uint8_t)(1 << i % 8);
    }
    layout->fixed_size = end + (uint32_t)divide_up(layout->column_count, 8);
}

bool sort_layout_init(SortLayout *layout, const SortSpec *spec, Arena *arena, Error *error) {
    assert(spec->column_count && spec->output_count <= spec->column_count);
    size_t count = spec->column_count + (spec->has_no_ties ? 0 : POSITION_FIELDS);
    RecordField *fields = ARENA_ARRAY(arena, RecordField, count, error);
    SortColumn *keys = ARENA_ARRAY(arena, SortColumn, count, error);
    size_t *text_columns = ARENA_ARRAY(arena, size_t, count, error);
    TRY(fields && keys && text_columns);
    *layout = (SortLayout){.fields = fields,
                           .field_count = count,
                           .column_count = spec->column_count,
                           .output_count = spec->output_count,
                           .keys = keys,
                           .text_columns = text_columns};
    describe_fields(layout, spec);
    for (size_t i = 0; i < spec->key_count; i++)
        add_key(layout, keys, text_columns, spec->keys[i]);
    for (size_t i = spec->column_count; i < count; i++)
        add_key(layout, keys, text_columns, (SortColumn){i, false});
    for (size_t i = 0; i < count; i++)
        if (fields[i].domain == DOMAIN_TEXT && !fields[i].is_key)
            text_columns[layout->text_count++] = i;
    place_fields(layout);
    return true;
}

bool sort_layout_copy(const SortLayout *layout, Arena *arena, SortLayout *copy, Error *error) {
    *copy = *layout;
    TRY(copy->fields = ARENA_ARRAY(arena, RecordField, layout->field_count, error));
    memcpy(copy->fields, layout->fields, layout->field_count * sizeof *layout->fields);
    return true;
}

Scalar record_value(const SortLayout *layout, const RecordField *field, const char *record) {
    if (field->domain == DOMAIN_TEXT)
        return (Scalar){.text = record_text(layout, field, record)};
    Uint128 plain = 0;
    memcpy(&plain, record + field->offset, field->width);
    return vector_get(&(Vector){.type = field->type, .rows = 1, .data = &plain}, 0);
}

ALWAYS_INLINE int compare_numbers(const RecordField *field, unsigned width, const char *a,
                                  const char *b) {
    Uint128 left = ordered_number(field, width, a + field->offset);
    Uint128 right = ordered_number(field, width, b + field->offset);
    return (left > right) - (left < right);
}

ALWAYS_INLINE int compare_values(const SortLayout *layout, const RecordField *field, const char *a,
                                 const char *b) {
    if (field->domain == DOMAIN_TEXT)
        return text_compare(record_text(layout, field, a), record_text(layout, field, b));
#define COMPARE_CASE(T)                                                                            \
    case sizeof(T): return compare_numbers(field, sizeof(T), a, b);
    switch (field->width) {
        FOR_EACH_VALUE_SIZE(COMPARE_CASE)
    default: UNREACHABLE();
    }
}

bool record_precedes(const SortLayout *layout, const char *a, const char *b) {
    for (const SortColumn *key = layout->keys; key < layout->keys + layout->key_count; key++) {
        const RecordField *field = &layout->fields[key->column];
        bool a_is_null = record_is_null(field, a), b_is_null = record_is_null(field, b);
        if (a_is_null != b_is_null)
            return b_is_null;
        int order = a_is_null ? 0 : compare_values(layout, field, a, b);
        if (order)
            return (order < 0) != key->descends;
    }
    return false;
}

size_t records_size(const SortLayout *layout, SortList list) {
    size_t size = 0;
    for (size_t i = 0; i < list.count; i++)
        size += record_size(layout, list.items[i]);
    return size;
}

SortBlock records_copy(const SortLayout *layout, SortList list, char *bytes) {
    SortBlock block = {.bytes = bytes, .rows = (uint32_t)list.count, .is_mixed = true};
    for (size_t i = 0; i < list.count; i++) {
        const char *record = sort_list_next(list, i);
        size_t size = record_size(layout, record);
        memcpy(bytes + block.size, record, size);
        block.size += size;
    }
    return block;
}
