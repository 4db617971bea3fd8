#include "host/format/csv/load.h"

#include "host/format/text/cells.h"
#include "host/format/text/type_mismatch.h"
#include "host/table/value_parse.h"

static Text field_of(const ColumnLoad *load, uint32_t index) {
    return rows_field(load->rows, load->choice.rows ? load->choice.rows[index] : index,
                      load->position);
}

// Fields that do not matter, or that --null names, come out empty.
static void gather_fields(const ColumnLoad *load, uint32_t first, FieldBatch *batch) {
    const ColumnLoad local = *load;
    const FieldColumn column = rows_column(local.rows, local.position);
    const uint32_t count = MIN(BATCH_ROWS, local.choice.count - first);
    batch->first = first;
    batch->count = count;
    if (local.choice.rows)
        for (size_t i = 0; i < count; i++)
            batch->fields[i] = column_field(&column, local.choice.rows[first + i]);
    else
        for (size_t i = 0; i < count; i++)
            batch->fields[i] = column_field(&column, first + i);
    if (local.choice.selection)
        for (uint32_t i = 0; i < count; i++)
            batch->fields[i].size *= bitmap_get(local.choice.selection, first + i);
    if (local.dialect->options->null_word_count)
        for (uint32_t i = 0; i < count; i++)
            if (is_null_word(local.dialect->options,
                             field_trimmed(local.dialect->syntax, batch->fields[i])))
                batch->fields[i].size = 0;
}

// ---- Text

static bool load_text(const ColumnLoad *load, Arena *arena, VectorBuilder *builder, Error *error) {
    Vector *vector = builder->vector;
    uint64_t *offsets = builder->data;
    const FieldColumn column = rows_column(load->rows, load->position);
    size_t room = CELL_SLACK;
    for (size_t index = 0; index < vector->rows; index++)
        room += column_field(&column, load->choice.rows ? load->choice.rows[index] : index).size;
    char *const bytes = arena_allocate(arena, room, 1, error);
    TRY(bytes);
    vector->bytes = bytes;
    const CsvSyntax syntax = load->dialect->syntax;
    const bool is_padded = load->dialect->is_padded;
    const bool is_hex = vector->type.kind == TYPE_BINARY;
    const bool is_verbatim = !is_hex && !load->rows->has_quotes;
    char *out = bytes;
    offsets[0] = 0;
    FieldBatch batch;
    for (uint32_t first = 0; first < vector->rows; first += BATCH_ROWS) {
        gather_fields(load, first, &batch);
        for (uint32_t i = 0; i < batch.count; i++) {
            Text field = is_padded ? trim_spaces(batch.fields[i]) : batch.fields[i];
            if (field.size <= 2 && (field.size == 0 || is_null_mark(field)))
                vector_builder_set_null(builder, first + i);
            else if (is_verbatim)
                out = cell_copy(out, field, CELL_SLACK);
            else if (!is_hex)
                out = content_copy(syntax, field_content(syntax, field), out);
            else if (!(out = parse_hex(field_trimmed(syntax, field), out)))
                return fail_type_mismatch(load->column, builder->syntax, builder->passage, field,
                                          error);
            offsets[first + i + 1] = (uint64_t)(out - bytes);
        }
    }
    return true;
}

// ---- Everything else

static void strip_quotes(FieldBatch *batch, char quote) {
    for (uint32_t i = 0; i < batch->count; i++) {
        Text field = batch->fields[i];
        if (field.size >= 2 && field.data[0] == quote && field.data[field.size - 1] == quote)
            batch->fields[i] = (Text){field.data + 1, field.size - 2};
    }
}

static bool load_values(const ColumnLoad *load, VectorBuilder *builder, Error *error) {
    FieldBatch batch;
    for (uint32_t first = 0; first < load->choice.count; first += BATCH_ROWS) {
        gather_fields(load, first, &batch);
        if (load->rows->has_quotes)
            strip_quotes(&batch, load->dialect->syntax.quote);
        vector_builder_read_batch(builder, &batch);
        for (uint32_t i = 0; i < builder->fast.declined_count; i++) {
            uint32_t index = first + builder->fast.declined[i];
            Text value;
            Scalar scalar = {0};
            if (!batch.fields[index - first].size ||
                !field_value(load->dialect, field_of(load, index), &value)) {
                vector_builder_set_null(builder, index);
                continue;
            }
            TRY(column_read(load->column, builder->syntax, builder->passage, value, &scalar,
                            error));
            vector_builder_set(builder, index, scalar);
        }
    }
    return true;
}

bool load_column(const ColumnLoad *load, Arena *arena, Vector *vector, Error *error) {
    assert(load->position < load->rows->width && load->choice.count <= load->rows->count);
    VectorBuilder builder;
    TRY(vector_builder_open(&builder, load->column, value_syntax(load->dialect),
                            &load->rows->passage, load->choice.count, arena, vector, error));
    TRY(type_domain(vector->type) == DOMAIN_TEXT ? load_text(load, arena, &builder, error)
                                                 : load_values(load, &builder, error));
    vector_builder_close(&builder);
    return true;
}
