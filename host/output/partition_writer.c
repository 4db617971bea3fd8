// Threads split their slices by key, side by side. The shares then join their partitions in order.
#include "host/output/partition_writer.h"

#include "host/base/checksum.h"
#include "host/dataset/catalog/hive.h"
#include "host/output/partition_split.h"
#include "host/output/row_runs.h"

#define GROUP_BYTES (16 * MIB)
#define TEXT_GROUP_BYTES (2 * MIB)

// A long run of one key is cut, so that a group ends near its proper size.
enum { MOST_SHARE_ROWS = 1 << 14 };

typedef struct PartitionWriter {
    Writer base;
    const WriteOptions *options;
    Schema stored; // without the keys
    WriteOptions file_options;
    const bool *is_padded; // as in PartitionLayout
    // Text has no groups to fill, so it is encoded at once, by a writer whose own output is
    // dropped.
    Sink *nowhere;
    Writer *model;
    PartitionFiles *files;
} PartitionWriter;

// Some rows of one partition. In a piece's details, the partition's name follows it.
typedef struct Share {
    uint64_t name_hash;
    size_t name_size;
    size_t size; // in the piece's bytes
    uint32_t rows;
} Share;

static bool writes_text(const PartitionWriter *writer) {
    return !writer->model->ops->commit;
}

// Where a slice's keys start.
static size_t first_key(const PartitionWriter *writer, const Slice *slice) {
    return slice->has_lines ? 1 : writer->stored.count;
}

static Slice without_keys(const PartitionWriter *writer, Slice slice) {
    slice.chunk.count = first_key(writer, &slice);
    return slice;
}

static bool takes_stored(const Writer *base, const Slice *slice) {
    const PartitionWriter *writer = (const PartitionWriter *)base;
    const WriterOps *ops = writer->model->ops;
    Slice stored = without_keys(writer, *slice);
    return writes_text(writer) && ops->takes_stored && ops->takes_stored(writer->model, &stored);
}

// One slice on its way into a piece.
typedef struct Splitting {
    const PartitionWriter *writer;
    const Slice *slice;
    uint32_t *part_rows; // of each of its rows, if it is stored and has a selection
    Arena *scratch;
    Piece *piece;
} Splitting;

static bool select_in_part(const Splitting *splitting, const uint32_t *rows, uint32_t count,
                           Slice *share, Error *error) {
    uint64_t *selection = bitmap_new(share->part->rows, false, splitting->scratch, error);
    TRY(share->selection = selection);
    for (uint32_t i = 0; i < count; i++)
        bitmap_set(selection, splitting->part_rows ? splitting->part_rows[rows[i]] : rows[i]);
    return true;
}

static bool append_text(const Splitting *splitting, const uint32_t *rows, uint32_t count,
                        Error *error) {
    const Slice *slice = splitting->slice;
    const Writer *model = splitting->writer->model;
    Arena *scratch = splitting->scratch;
    size_t columns = first_key(splitting->writer, slice);
    Slice share = slice->stored ? *slice : (Slice){.has_lines = slice->has_lines};
    share.chunk = (Chunk){count, columns, ARENA_ZEROED(scratch, Vector, columns, error)};
    TRY(share.chunk.vectors &&
        (!slice->stored || select_in_part(splitting, rows, count, &share, error)));
    for (size_t i = 0; i < columns; i++)
        if (!slice->stored || slice->stored_columns[i] == NO_COLUMN)
            TRY(vector_take(&slice->chunk.vectors[i], rows, count, scratch, &share.chunk.vectors[i],
                            error));
    Piece text = {.bytes = {.memory = scratch->memory}, .rows = count};
    bool appended =
        model->ops->encode(model, &share, scratch, &text, error) &&
        buffer_append(&splitting->piece->bytes, text.bytes.data, text.bytes.size, error);
    buffer_free(&text.bytes);
    return appended;
}

static bool append_name(const Splitting *splitting, uint32_t row, Error *error) {
    const Schema *schema = splitting->writer->options->schema;
    const Vector *key =
        splitting->slice->chunk.vectors + first_key(splitting->writer, splitting->slice);
    for (size_t column = splitting->writer->stored.count; column < schema->count; column++, key++) {
        bool is_valid = vector_is_valid(key, row);
        Scalar value = is_valid ? vector_get(key, row) : (Scalar){0};
        const bool *is_padded = splitting->writer->is_padded;
        TRY(hive_append_folder(&splitting->piece->details, schema->fields[column].name, key->type,
                               is_valid ? &value : NULL,
                               is_padded && is_padded[column - splitting->writer->stored.count],
                               error));
    }
    return true;
}

static bool append_share(const Splitting *splitting, const uint32_t *rows, uint32_t count,
                         Error *error) {
    Buffer *bytes = &splitting->piece->bytes, *details = &splitting->piece->details;
    size_t start = bytes->size, header = details->size;
    Chunk chunk = without_keys(splitting->writer, *splitting->slice).chunk;
    ArenaMark mark = arena_mark(splitting->scratch);
    TRY(buffer_append(details, &(Share){0}, sizeof(Share), error) &&
        append_name(splitting, rows[0], error));
    TRY(writes_text(splitting->writer)
            ? append_text(splitting, rows, count, error)
            : row_run_append(&chunk, rows, count, splitting->scratch, bytes, error));
    arena_rewind(splitting->scratch, mark);
    Text name = {details->data + header + sizeof(Share), details->size - header - sizeof(Share)};
    Share share = {checksum(name.data, name.size, 0), name.size, bytes->size - start, count};
    memcpy(details->data + header, &share, sizeof share);
    return true;
}

// What the rows take, but for their text, saves most of the copies of a growing buffer.
static size_t likely_bytes(const PartitionWriter *writer, uint32_t rows) {
    size_t width = 1;
    for (size_t i = 0; i < writer->stored.count; i++) {
        Type type = writer->stored.fields[i].type;
        width += type_width(type) * (type_domain(type) == DOMAIN_TEXT ? 2 : 1);
    }
    return width * rows;
}

static bool encode(const Writer *base, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    const PartitionWriter *writer = (const PartitionWriter *)base;
    if (slice->line_ends) {
        Slice stored = without_keys(writer, *slice);
        return writer->model->ops->encode(writer->model, &stored, scratch, piece, error);
    }
    // Committing is done by one thread at a time, so the groups that it fills are written here.
    TRY(partition_files_work(writer->files, scratch, error));
    const Chunk *chunk = &slice->chunk;
    Splitting splitting = {writer, slice, NULL, scratch, piece};
    if (slice->stored && slice->selection) {
        TRY(splitting.part_rows = ARENA_ARRAY(scratch, uint32_t, slice->part->rows, error));
        bitmap_rows(slice->selection, slice->part->rows, splitting.part_rows);
    }
    size_t stored = first_key(writer, slice);
    Split split;
    TRY(split_by_keys(&(Chunk){chunk->rows, chunk->count - stored, chunk->vectors + stored},
                      scratch, &split, error) &&
        buffer_reserve(&piece->bytes, likely_bytes(writer, chunk->rows), error));
    for (uint32_t set = 0, at = 0; set < split.count; set++) {
        for (uint32_t count; (count = MIN(split.ends[set] - at, MOST_SHARE_ROWS)); at += count)
            TRY(append_share(&splitting, split.rows + at, count, error));
    }
    return true;
}

static bool commit(Writer *base, Piece *piece, Error *error) {
    PartitionWriter *writer = (PartitionWriter *)base;
    const char *bytes = piece->bytes.data, *end = piece->details.data + piece->details.size;
    Share share;
    for (const char *at = piece->details.data; at < end; at += sizeof share + share.name_size) {
        memcpy(&share, at, sizeof share);
        TRY(partition_files_add(writer->files, (Text){at + sizeof share, share.name_size},
                                share.name_hash, share.rows, (Text){bytes, share.size}, error));
        bytes += share.size;
    }
    return true;
}

static bool finish(Writer *base, Error *error) {
    PartitionWriter *writer = (PartitionWriter *)base;
    return partition_files_finish(writer->files, writer->options, error);
}

static void close_writer(Writer *base) {
    PartitionWriter *writer = (PartitionWriter *)base;
    partition_files_close(writer->files);
    if (writer->model)
        writer->model->ops->close(writer->model);
    sink_close(writer->nowhere);
    memory_free(writer->options->memory, writer, sizeof *writer);
}

static bool start(PartitionWriter *writer, const PartitionLayout *layout, Error *error) {
    const WriteOptions *options = &writer->file_options;
    TRY((writer->nowhere =
             sink_open("/dev/null", (Compression){0}, NULL, options->memory, error)) &&
        (writer->model = layout->format->open_writer(writer->nowhere, options, error)));
    writer->base.gives_lines = writer->model->gives_lines;
    uint32_t rows = writer->model->group_rows;
    GroupSize size = {rows ? rows : UINT64_MAX,
                      writes_text(writer) ? TEXT_GROUP_BYTES : GROUP_BYTES};
    return (writer->files =
                partition_files_open(layout, options, size, writes_text(writer), error));
}

Writer *partition_writer_open(const PartitionLayout *layout, const WriteOptions *options,
                              Error *error) {
    static const WriterOps ops = {takes_stored, encode, commit, finish, close_writer};
    PartitionWriter *writer = memory_allocate(options->memory, sizeof *writer, error);
    TRY(writer);
    *writer = (PartitionWriter){.base = {.ops = &ops},
                                .options = options,
                                .stored = *options->schema,
                                .file_options = *options,
                                .is_padded = layout->is_padded};
    writer->stored.count -= layout->key_count;
    writer->file_options.schema = &writer->stored;
    if (start(writer, layout, error))
        return &writer->base;
    close_writer(&writer->base);
    return NULL;
}
