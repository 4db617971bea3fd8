#include "host/format/jsonl/load.h"

#include "host/format/jsonl/value.h"
#include "host/format/text/cells.h"
#include "host/format/text/type_mismatch.h"
#include "host/table/value_parse.h"

// A column of text may have dates whose order, or words for NULL whose type, is still open.
static bool check_doubt(const JsonLoad *load, const TextColumn *column, const Text *values,
                        Error *error) {
    ValueSyntax syntax = json_value_syntax(load->options);
    const Passage *passage = &load->rows->source.passage;
    TextColumn later = *column;
    for (const Text *value = values; value < values + load->rows->count; value++)
        TRY(json_value_is_missing(*value, syntax.options) ||
            column_check_doubt(column, &later, syntax, passage, json_value_inside(*value), error));
    return true;
}

// Those that do not matter, or that are NULL in any column, come out empty.
static void choose_values(const JsonLoad *load, Text *values) {
    RowChoice choice = load->choice;
    for (uint32_t i = 0; i < choice.count; i++) {
        values[i] = values[choice.rows ? choice.rows[i] : i];
        if ((choice.selection && !bitmap_get(choice.selection, i)) ||
            json_value_is_null(values[i]) ||
            (load->options->text.null_word_count &&
             json_value_is_null_text(values[i], &load->options->text)))
            values[i].size = 0;
    }
}

static bool load_text(const JsonLoad *load, const Text *values, VectorBuilder *builder,
                      Error *error) {
    const uint32_t count = load->choice.count;
    size_t room = CELL_SLACK;
    for (uint32_t i = 0; i < count; i++)
        room += values[i].size;
    char *const bytes = arena_allocate(load->arena, room, 1, error);
    TRY(builder->vector->bytes = bytes);
    const bool is_hex = builder->column->type.kind == TYPE_BINARY;
    uint64_t *offsets = builder->data;
    char *out = bytes;
    offsets[0] = 0;
    for (uint32_t i = 0; i < count; i++) {
        Text value = values[i];
        if (!value.size)
            vector_builder_set_null(builder, i);
        else if (!is_hex && json_value_is_plain_string(value))
            out = cell_copy(out, json_value_inside(value), CELL_SLACK);
        else if (!is_hex)
            out = json_value_as_text(value, out);
        else if (!(out = parse_hex(json_value_inside(value), out)))
            return fail_type_mismatch(builder->column, builder->syntax, builder->passage, value,
                                      error);
        offsets[i + 1] = (uint64_t)(out - bytes);
    }
    return true;
}

// The quotes stay in the error, unless the string could have been a date.
static bool fail_value(const VectorBuilder *builder, Text value, Error *error) {
    Text inside = json_value_inside(value);
    Text shown = builder->column->type.kind == TYPE_NULL && cell_kind(inside) == CELL_MOMENT
                     ? inside
                     : json_value_to_parse(value, builder->column);
    return column_fail_to_read(builder->column, builder->syntax, builder->passage, shown, error);
}

static bool load_values(const Text *values, VectorBuilder *builder, Error *error) {
    const uint32_t count = builder->vector->rows;
    FieldBatch batch;
    for (batch.first = 0; batch.first < count; batch.first += BATCH_ROWS) {
        batch.count = MIN(BATCH_ROWS, count - batch.first);
        for (uint32_t i = 0; i < batch.count; i++) {
            Text value = values[batch.first + i];
            batch.fields[i] =
                json_value_is_string(value) ? json_value_to_parse(value, builder->column) : value;
        }
        vector_builder_read_batch(builder, &batch);
        for (uint32_t i = 0; i < builder->fast.declined_count; i++) {
            uint32_t row = batch.first + builder->fast.declined[i];
            Scalar scalar = {0};
            if (json_value_is_missing(values[row], builder->syntax.options))
                vector_builder_set_null(builder, row);
            else if (json_value_parse(builder->column, builder->syntax, values[row], &scalar))
                vector_builder_set(builder, row, scalar);
            else
                return fail_value(builder, values[row], error);
        }
    }
    return true;
}

bool json_load_column(const JsonLoad *load, Vector *vector, Error *error) {
    const TextColumn *column = &load->keys->items[load->key].column;
    Text *values = json_rows_values(load->rows, load->key, load->arena, error);
    TRY(values);
    if (column->type.kind == TYPE_STRING && column_is_provisional(column))
        TRY(check_doubt(load, column, values, error));
    choose_values(load, values);
    if (column->type.kind == TYPE_OPAQUE)
        return json_load_nested(load, values, vector, error);
    VectorBuilder builder;
    TRY(vector_builder_open(&builder, column, json_value_syntax(load->options),
                            &load->rows->source.passage, load->choice.count, load->arena, vector,
                            error));
    TRY(type_domain(column->type) == DOMAIN_TEXT ? load_text(load, values, &builder, error)
                                                 : load_values(values, &builder, error));
    vector_builder_close(&builder);
    return true;
}
