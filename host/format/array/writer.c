// The header holds the row count, so the values wait in a spool.
#include "host/format/array/array.h"
#include "host/format/array/reader.h"
#include "host/spill/spool.h"

typedef struct NpyWriter {
    Writer base;
    Sink *sink;
    const Field *field;
    Dtype dtype;
    bool keeps_dtype; // of the input that it replaces, whose values it then copies
    uint64_t rows;
    Spool values;
} NpyWriter;

static bool encode_datetimes(const Field *field, const Vector *vector, Buffer *out, Error *error) {
    int64_t *times = (int64_t *)buffer_reserve(out, vector->rows * sizeof *times, error);
    TRY(times);
    for (uint32_t row = 0; row < vector->rows; row++) {
        int64_t time = field->type.kind == TYPE_DATE ? ((const int32_t *)vector->data)[row]
                                                     : ((const int64_t *)vector->data)[row];
        bool is_valid = vector_is_valid(vector, row);
        if (is_valid && time == NOT_A_TIME)
            return FAIL(error,
                        "column '%s' holds the earliest possible timestamp, which NumPy would read "
                        "as NaT; use --to parquet",
                        field->name);
        times[row] = is_valid ? time : NOT_A_TIME;
    }
    out->size += vector->rows * sizeof *times;
    return true;
}

static bool takes_stored(const Writer *base, const Slice *slice) {
    (void)slice;
    return ((const NpyWriter *)base)->keeps_dtype;
}

static bool encode(const Writer *base, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    if (slice->stored)
        return npy_copy_values(slice->part, slice->selection, &piece->bytes, error);
    const Field *field = ((const NpyWriter *)base)->field;
    Vector vector;
    TRY(vector_flatten(slice->chunk.vectors, scratch, &vector, error));
    piece->rows = vector.rows;
    if (type_is_temporal(field->type))
        return encode_datetimes(field, &vector, &piece->bytes, error);
    if (field->type.kind == TYPE_NULL ||
        (vector.validity && bitmap_count(vector.validity, vector.rows) < vector.rows))
        return FAIL(error,
                    "column '%s' has NULLs, which an .npy array of numbers cannot hold; drop them "
                    "with -p '\"%s\" IS NOT NULL', or fill them with --add and coalesce()",
                    field->name, field->name);
    return buffer_append(&piece->bytes, vector.data, vector_data_bytes(&vector), error);
}

static bool commit(Writer *base, Piece *piece, Error *error) {
    NpyWriter *writer = (NpyWriter *)base;
    writer->rows += piece->rows;
    return spool_write(&writer->values, piece->bytes.data, piece->bytes.size, error);
}

static bool finish(Writer *base, Error *error) {
    NpyWriter *writer = (NpyWriter *)base;
    return npy_header_write(writer->sink, writer->dtype, writer->rows, error) &&
           spool_send(&writer->values, spool_remaining(&writer->values), writer->sink, error);
}

static void close_writer(Writer *base) {
    NpyWriter *writer = (NpyWriter *)base;
    spool_free(&writer->values);
    memory_free(writer->values.held.memory, writer, sizeof *writer);
}

static bool choose_dtype(const WriteOptions *options, Dtype *dtype, Error *error) {
    const Schema *schema = options->schema;
    if (schema->count != 1)
        return FAIL(error, "an .npy file holds one column, but the result has %zu; %s",
                    schema->count,
                    options->first_input ? "choose it with --select"
                                         : "pipe it --to col into a bitfilter with --select");
    const Field *field = schema->fields;
    return dtype_of(field->type, dtype) ||
           FAIL(error, "column '%s' is of type %s, which cannot be written as .npy; %s",
                field->name, type_name(field->type).text,
                field->type.kind == TYPE_DECIMAL
                    ? "use --to parquet, or make floats of it with --add 'NAME=COLUMN/1'"
                    : "use --to parquet, or choose another with --select");
}

static bool can_keep_dtype(const WriteOptions *options) {
    const Reader *input = options->first_input;
    TRY(options->replaces_input && input->format == &format_npy && options->schema->count == 1);
    const Field *ours = options->schema->fields, *theirs = input->schema.fields;
    return strcmp(ours->name, theirs->name) == 0 && type_equal(ours->type, theirs->type);
}

Writer *npy_open_writer(Sink *sink, const WriteOptions *options, Error *error) {
    static const WriterOps ops = {takes_stored, encode, commit, finish, close_writer};
    bool keeps_dtype = can_keep_dtype(options);
    Dtype dtype = keeps_dtype ? npy_input_dtype(options->first_input) : (Dtype){0};
    TRY(keeps_dtype || choose_dtype(options, &dtype, error));
    NpyWriter *writer = memory_allocate(options->memory, sizeof *writer, error);
    TRY(writer);
    *writer = (NpyWriter){.base.ops = &ops,
                          .sink = sink,
                          .field = options->schema->fields,
                          .dtype = dtype,
                          .keeps_dtype = keeps_dtype,
                          .values.held.memory = options->memory};
    return &writer->base;
}
