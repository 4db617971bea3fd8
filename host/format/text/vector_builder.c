#include "host/format/text/vector_builder.h"

bool choose_rows(const Part *part, const LoadRequest *request, RowChoice *choice, Error *error) {
    *choice = (RowChoice){.count = part->rows, .selection = request->selection};
    if (!request->selection || !request->may_compact)
        return true;
    uint32_t *rows = ARENA_ARRAY(part->arena, uint32_t, part->rows, error);
    TRY(rows);
    *choice = (RowChoice){.count = (uint32_t)bitmap_rows(request->selection, part->rows, rows),
                          .rows = rows};
    return true;
}

static FastPath choose_path(const TextColumn *column, const TextOptions *options) {
    if (column->mark == MARK_UNKNOWN || (type_is_temporal(column->type) && options->date_format))
        return FAST_PATH_NONE;
    switch (column->type.kind) {
    case TYPE_NULL:
    case TYPE_FLOAT32: return FAST_PATH_NONE;
    case TYPE_IPV4: return FAST_PATH_IPV4;
    case TYPE_BOOL: return FAST_PATH_BOOL;
    case TYPE_DECIMAL: return FAST_PATH_DECIMAL;
    case TYPE_FLOAT64: return FAST_PATH_FLOAT64;
    case TYPE_DATE: return FAST_PATH_DATE;
    case TYPE_TIME: return FAST_PATH_TIME;
    case TYPE_TIMESTAMP: return FAST_PATH_TIMESTAMP;
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_UINT8:
    case TYPE_UINT16:
    case TYPE_UINT32:
    case TYPE_UINT64: return FAST_PATH_INTEGER;
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_OPAQUE: break;
    }
    UNREACHABLE();
}

static FastReader choose_fast_reader(const TextColumn *column, const TextOptions *options) {
    FastReader fast = {.path = choose_path(column, options),
                       .mark = column->mark == MARK_COMMA ? ',' : '.',
                       .scale = column->type.scale,
                       .has_zone = column->type.label,
                       .needs_offset = column->type.label && (column->zone || column->zone_error),
                       .may_round = column->is_declared};
    if (fast.path == FAST_PATH_TIMESTAMP)
        fast.second = (int64_t)power_of_ten(fast.scale);
    if (fast.path == FAST_PATH_INTEGER || fast.path == FAST_PATH_DECIMAL) {
        fast.least = (int64_t)MAX(type_least(column->type), INT64_MIN);
        fast.greatest = (int64_t)MIN(type_greatest(column->type), INT64_MAX);
    }
    return fast;
}

static void store_values(const FieldBatch *batch, const int64_t *values, unsigned width,
                         void *data) {
    const size_t first = batch->first;
    const size_t count = batch->count;
#define STORE_AS(T)                                                                                \
    for (size_t i = 0; i < count; i++)                                                             \
        ((T *)data)[first + i] = (T)values[i];                                                     \
    break
    switch (width) {
    case 1: STORE_AS(int8_t);
    case 2: STORE_AS(int16_t);
    case 4: STORE_AS(int32_t);
    case 8: STORE_AS(int64_t);
    default: STORE_AS(Int128);
    }
#undef STORE_AS
}

bool vector_builder_open(VectorBuilder *builder, const TextColumn *column, ValueSyntax syntax,
                         const Passage *passage, uint32_t rows, Arena *arena, Vector *vector,
                         Error *error) {
    // Member by member, since the batch's arrays need no clearing.
    builder->column = column;
    builder->syntax = syntax;
    builder->passage = passage;
    builder->vector = vector;
    builder->null_count = 0;
    builder->fast.least = INT64_MAX;
    builder->fast.greatest = INT64_MIN;
    builder->least = INT128_GREATEST;
    builder->greatest = INT128_LEAST;
    if (type_domain(column->type) != DOMAIN_TEXT)
        builder->reader = choose_fast_reader(column, syntax.options);
    return (builder->data = vector_allocate(column->type, rows, arena, vector, error)) &&
           (builder->validity = bitmap_new(rows, true, arena, error));
}

void vector_builder_read_batch(VectorBuilder *builder, const FieldBatch *batch) {
    batch_kernels()->read(builder->reader, batch, &builder->fast);
    store_values(batch, builder->fast.values, type_width(builder->vector->type), builder->data);
}

void vector_builder_set(VectorBuilder *builder, uint32_t row, Scalar scalar) {
    plain_set(builder->vector->type, builder->data, row, scalar);
    builder->least = MIN(builder->least, scalar.integer);
    builder->greatest = MAX(builder->greatest, scalar.integer);
}

void vector_builder_close(VectorBuilder *builder) {
    Vector *vector = builder->vector;
    Int128 least = builder->least, greatest = builder->greatest;
    if (builder->fast.least <= builder->fast.greatest) {
        least = MIN(least, builder->fast.least);
        greatest = MAX(greatest, builder->fast.greatest);
    }
    if (type_domain(vector->type) == DOMAIN_INTEGER && least <= greatest)
        vector->statistics =
            (Statistics){.has_bounds = true, .least.integer = least, .greatest.integer = greatest};
    vector->validity = builder->null_count ? builder->validity : NULL;
    vector->statistics.has_null_count = true;
    vector->statistics.null_count = builder->null_count;
}
