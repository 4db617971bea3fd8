// A file is read through its index, by many threads. A stream is read group by group.
#include "host/format/col/reader.h"

#include <inttypes.h>

#include "host/base/checksum.h"
#include "host/format/col/bounds.h"
#include "host/format/col/col.h"
#include "host/format/col/decode.h"
#include "host/format/col/file_header.h"
#include "host/format/col/group_header.h"
#include "host/format/col/index.h"
#include "host/table/decode.h"

// No vector is read further past the end of its block: a tile of the widest values.
#define MAX_OVERREAD (TILE_ROWS * sizeof(Int128))

typedef struct ColReader {
    Reader base;
    Source *source;
    Arena arena; // holds this struct too
    ColIndex index;
    uint64_t next_group;
    uint64_t next_row;
    bool stream_ended;
} ColReader;

typedef struct ColGroup {
    uint64_t number;
    uint64_t first_row;
    ColGroupHeader *header;
    size_t *offsets;    // of each column's block within the group, and of the end
    const char *blocks; // all of them, if they came from a stream
} ColGroup;

static ColReader *reader_of(const Part *part) {
    return (ColReader *)part->reader;
}

static ColColumn column_of(const Part *part, size_t column) {
    const ColGroup *group = part->state;
    return col_group_column(group->header, &part->reader->schema, column);
}

static bool fail_in_group(const ColGroup *group, Error *error) {
    return FAIL_AT(error, "row group %" PRIu64, group->number + 1);
}

static bool fail_in_column(const Part *part, size_t column, Error *error) {
    error_locate(error, "column '%s'", part->reader->schema.fields[column].name);
    return fail_in_group(part->state, error);
}

static bool read_next(ColReader *reader, void *out, size_t size, Error *error) {
    size_t got = 0;
    TRY(source_read(reader->source, out, size, &got, error));
    reader_count_bytes(&reader->base, got);
    return got == size || COL_TRUNCATED(error);
}

static bool read_in_group(const Part *part, size_t offset, void *out, size_t size, Error *error) {
    ColReader *reader = reader_of(part);
    const ColGroup *group = part->state;
    reader_count_bytes(&reader->base, size);
    offset += col_index_entry(&reader->index, group->number).offset;
    return source_read_at(reader->source, offset, out, size, error);
}

// ---- Finding groups

static ColGroup *start_group(ColReader *reader, Part *part, Error *error) {
    size_t columns = reader->base.schema.count;
    ColGroup *group = ARENA_ZEROED(part->arena, ColGroup, 1, error);
    TRY(group);
    TRY(group->header = arena_allocate(part->arena, col_group_header_bytes(columns), 1, error));
    TRY(group->offsets = ARENA_ARRAY(part->arena, size_t, columns + 1, error));
    group->number = reader->next_group++;
    group->first_row = reader->next_row;
    part->state = group;
    return group;
}

static bool check_group(const ColReader *reader, ColGroup *group, Error *error) {
    return col_group_check(group->header, &reader->base.schema, group->first_row,
                           reader->index.seed, group->offsets, error);
}

static bool next_indexed_part(ColReader *reader, Part *part, bool *found, Error *error) {
    *found = reader->next_group < reader->index.group_count;
    if (!*found)
        return true;
    const ColGroup *group = start_group(reader, part, error);
    TRY(group);
    ColIndexEntry entry = col_index_entry(&reader->index, group->number);
    part->rows = entry.rows;
    part->stored_bytes = col_index_group_end(&reader->index, group->number) - entry.offset;
    return true;
}

// The buffer grows as bytes arrive, so that a damaged size cannot cause a huge allocation.
static const char *read_streamed_blocks(ColReader *reader, size_t size, Arena *arena,
                                        Error *error) {
    char *blocks = NULL;
    size_t done = 0;
    do {
        size_t goal = MIN(size, MAX(4 * done, 32 * MIB));
        char *larger = arena_allocate(arena, goal + MAX_OVERREAD, 1, error);
        TRY(larger);
        if (done)
            memcpy(larger, blocks, done);
        blocks = larger;
        TRY(read_next(reader, blocks + done, goal - done, error));
        done = goal;
    } while (done < size);
    memset(blocks + size, 0, MAX_OVERREAD);
    return blocks;
}

static bool read_streamed_group(ColReader *reader, Part *part, ColGroup *group, Error *error) {
    ColGroupHeader *header = group->header;
    size_t header_bytes = col_group_header_bytes(reader->base.schema.count);
    memcpy(header->tag, COL_GROUP_TAG, COL_TAG_BYTES);
    TRY(read_next(reader, (char *)header + COL_TAG_BYTES, header_bytes - COL_TAG_BYTES, error));
    TRY(check_group(reader, group, error));
    part->rows = header->rows;
    part->stored_bytes = header->group_bytes;
    TRY(group->blocks =
            read_streamed_blocks(reader, header->group_bytes - header_bytes, part->arena, error));
    return col_index_add(&reader->index, header, error);
}

// The index must be just the one that the groups seen call for, and the last thing in the stream.
static bool read_streamed_index(ColReader *reader, Error *error) {
    TRY(col_index_finish(&reader->index, error));
    size_t size = reader->index.bytes.size - COL_TAG_BYTES;
    char *stored = arena_allocate(&reader->arena, size, 1, error);
    TRY(stored && read_next(reader, stored, size, error));
    if (memcmp(stored, reader->index.bytes.data + COL_TAG_BYTES, size) != 0)
        return COL_DAMAGED(error, "its index does not match its groups");
    Text rest;
    TRY(source_peek(reader->source, 1, &rest, error));
    reader->stream_ended = true;
    return rest.size == 0 || FAIL(error, "other bytes follow the end of the .col data; give "
                                         "several inputs as separate arguments");
}

static bool next_streamed_part(ColReader *reader, Part *part, bool *found, Error *error) {
    if (reader->stream_ended)
        return true;
    char tag[COL_TAG_BYTES];
    TRY(read_next(reader, tag, sizeof tag, error));
    if (memcmp(tag, COL_INDEX_TAG, sizeof tag) == 0)
        return read_streamed_index(reader, error);
    if (memcmp(tag, COL_GROUP_TAG, sizeof tag) != 0)
        return COL_DAMAGED(error, "neither a row group nor the index starts where one should");
    ColGroup *group = start_group(reader, part, error);
    TRY(group);
    *found = read_streamed_group(reader, part, group, error);
    return *found || fail_in_group(group, error);
}

static bool next_part(Reader *base, Part *part, bool *found, Error *error) {
    ColReader *reader = (ColReader *)base;
    *found = false;
    TRY(source_is_seekable(reader->source) ? next_indexed_part(reader, part, found, error)
                                           : next_streamed_part(reader, part, found, error));
    if (*found)
        reader->next_row += part->rows;
    return true;
}

static bool read_indexed_header(Part *part, ColGroup *group, Error *error) {
    const ColReader *reader = reader_of(part);
    ColGroupHeader *header = group->header;
    TRY(read_in_group(part, 0, header, col_group_header_bytes(reader->base.schema.count), error));
    TRY(check_group(reader, group, error));
    if (header->rows != part->rows || header->group_bytes != part->stored_bytes ||
        (uint32_t)header->checksum != col_index_entry(&reader->index, group->number).fingerprint)
        return COL_DAMAGED(error, "the group is not the one that the index lists");
    return true;
}

static bool open_part(Part *part, Error *error) {
    ColGroup *group = part->state;
    return group->blocks || read_indexed_header(part, group, error) || fail_in_group(group, error);
}

static Statistics statistics(const Part *part, size_t column) {
    return col_statistics(column_of(part, column));
}

// ---- Loading columns

// The blocks of `count` neighbouring columns, in one read.
static const char *fetch_blocks(Part *part, size_t first, size_t count, Error *error) {
    const ColGroup *group = part->state;
    const size_t *offsets = group->offsets;
    if (group->blocks)
        return group->blocks + (offsets[first] - offsets[0]);
    size_t size = offsets[first + count] - offsets[first];
    size_t readable = size;
    for (size_t column = first; column < first + count; column++) {
        size_t reach =
            offsets[column] - offsets[first] + col_sections(column_of(part, column)).readable;
        readable = MAX(readable, reach);
    }
    char *blocks = arena_allocate(part->arena, readable, 1, error);
    TRY(blocks && read_in_group(part, offsets[first], blocks, size, error));
    memset(blocks + size, 0, readable - size);
    return blocks;
}

static size_t block_bytes(const ColGroup *group, size_t column) {
    return group->offsets[column + 1] - group->offsets[column];
}

static bool check_block(const ColGroup *group, size_t column, const char *block, Error *error) {
    return checksum(block, block_bytes(group, column), 0) ==
               group->header->entries[column].checksum ||
           COL_DAMAGED(error, "its values fail their checksum");
}

static bool load_neighbours(Part *part, size_t first, size_t count, Vector *vectors, Error *error) {
    const char *block = fetch_blocks(part, first, count, error);
    TRY(block);
    for (size_t column = first; column < first + count; column++) {
        if (!check_block(part->state, column, block, error) ||
            !col_decode(column_of(part, column), block, part->arena, vectors++, error))
            return fail_in_column(part, column, error);
        block += block_bytes(part->state, column);
    }
    return true;
}

// Decodes the selected rows of a column of numbers while its block is in the cache, and then frees
// the block, so that the next column reuses its memory.
static bool load_rows(Part *part, size_t column, const uint32_t *rows, uint32_t count,
                      Vector *taken, Error *error) {
    Arena *arena = part->arena;
    void *values = vector_allocate(column_of(part, column).type, count, arena, taken, error);
    uint64_t *validity = values ? arena_allocate(arena, bitmap_bytes(count), 1, error) : NULL;
    ArenaMark mark = arena_mark(arena);
    Vector whole;
    TRY(validity && load_neighbours(part, column, 1, &whole, error));
    decode_kernels()->values(&whole, rows, count, values);
    if (whole.validity) {
        bitmap_take(whole.validity, rows, count, validity);
        taken->validity = validity;
    }
    arena_rewind(arena, mark);
    return true;
}

// The numbers of the selected rows, if they are few; else NULL. An arena with a watcher belongs to
// the GPU backend, which compacts rows itself.
static bool list_few_rows(Part *part, const LoadRequest *request, uint32_t **rows, Error *error) {
    enum { SPARSE_SHARE = 16 };
    if (!request->may_compact || part->arena->watcher || !request->selection ||
        request->selected > part->rows / SPARSE_SHARE || part->rows < COL_GROUP_ROWS / 2)
        return true;
    TRY(*rows = ARENA_ARRAY(part->arena, uint32_t, request->selected, error));
    bitmap_rows(request->selection, part->rows, *rows);
    return true;
}

static bool load(Part *part, const LoadRequest *request, Vector *vectors, Error *error) {
    // One read takes no more than will still be in the cache for the checksums.
    const size_t most_bytes = 256 * KIB, *offsets = ((const ColGroup *)part->state)->offsets;
    uint32_t *rows = NULL;
    TRY(list_few_rows(part, request, &rows, error));
    for (size_t done = 0, count = 0; done < request->count; done += count) {
        const size_t *columns = request->columns + done;
        count = 1;
        if (rows && type_domain(column_of(part, columns[0]).type) != DOMAIN_TEXT) {
            TRY(load_rows(part, columns[0], rows, request->selected, vectors + done, error));
            continue;
        }
        while (!rows && done + count < request->count && columns[count] == columns[0] + count &&
               offsets[columns[count] + 1] - offsets[columns[0]] <= most_bytes)
            count++;
        TRY(load_neighbours(part, columns[0], count, vectors + done, error));
    }
    return true;
}

static bool list_ranges(Part *part, const RangeRequest *request, Buffer *ranges, Error *error) {
    const ColGroup *group = part->state;
    uint64_t start = col_index_entry(&reader_of(part)->index, group->number).offset;
    for (const size_t *column = request->columns; column < request->columns + request->count;
         column++) {
        ByteRange block = {start + group->offsets[*column], block_bytes(group, *column)};
        TRY(buffer_append(ranges, &block, sizeof block, error));
    }
    return true;
}

static bool verify(Part *part, Error *error) {
    for (size_t column = 0; column < part->reader->schema.count; column++) {
        ArenaMark mark = arena_mark(part->arena);
        Vector vector;
        TRY(load_neighbours(part, column, 1, &vector, error));
        if (!col_verify(&vector, part->arena, error))
            return fail_in_column(part, column, error);
        arena_rewind(part->arena, mark);
    }
    return true;
}

bool col_copy_block(Part *part, size_t column, Buffer *out, ColEntry *entry, Error *error) {
    const ColGroup *group = part->state;
    size_t size = block_bytes(group, column);
    char *block = buffer_reserve(out, size, error);
    TRY(block);
    if (group->blocks)
        memcpy(block, fetch_blocks(part, column, 1, error), size);
    else
        TRY(read_in_group(part, group->offsets[column], block, size, error));
    out->size += size;
    *entry = group->header->entries[column];
    return check_block(group, column, block, error) || fail_in_column(part, column, error);
}

// The strongest codec of any block, since a writer stores text that does not shrink without one,
// and may use LZ4 in place of zstd.
bool col_input_codec(const Reader *base, Arena *scratch, Codec *codec, Error *error) {
    const ColReader *reader = (const ColReader *)base;
    size_t size = col_group_header_bytes(base->schema.count);
    ColGroupHeader *header = arena_allocate(scratch, size, 1, error);
    TRY(header);
    *codec = CODEC_DEFAULT;
    for (size_t group = 0; group < reader->index.group_count && *codec != CODEC_ZSTD; group++) {
        uint64_t offset = col_index_entry(&reader->index, group).offset;
        TRY(source_read_at(reader->source, offset, header, size, error));
        for (size_t column = 0; column < base->schema.count; column++) {
            uint8_t used = header->entries[column].codec;
            *codec = used == COL_ZSTD || *codec == CODEC_ZSTD ? CODEC_ZSTD
                     : used == COL_LZ4 || *codec == CODEC_LZ4 ? CODEC_LZ4
                                                              : CODEC_NONE;
        }
    }
    return true;
}

// ---- Opening

static void close_reader(Reader *base) {
    ColReader *reader = (ColReader *)base;
    buffer_free(&reader->index.bytes);
    Arena arena = reader->arena;
    arena_free(&arena);
}

static bool read_metadata(ColReader *reader, Error *error) {
    ColFileHeader header;
    TRY(read_next(reader, &header, sizeof header, error));
    TRY(col_file_header_check(&header, error));
    size_t size = header.header_bytes - sizeof header;
    char *rest = arena_allocate(&reader->arena, size, 1, error);
    TRY(rest && read_next(reader, rest, size, error));
    Schema *schema = &reader->base.schema;
    TRY(col_file_header_parse(&header, (Text){rest, size}, &reader->arena, schema,
                              &reader->base.metadata, error));
    TRY(col_index_start(&reader->index, &header, reader->arena.memory, error));
    if (!source_is_seekable(reader->source))
        return true;
    TRY(col_index_read(&reader->index, reader->source, schema->count, error));
    reader_count_bytes(&reader->base, reader->index.bytes.size);
    reader->base.has_total_rows = true;
    reader->base.total_rows = reader->index.rows;
    return true;
}

Reader *col_open_reader(Source *source, const ReadOptions *options, Error *error) {
    static const ReaderOps ops = {.next_part = next_part,
                                  .open_part = open_part,
                                  .load = load,
                                  .list_ranges = list_ranges,
                                  .statistics = statistics,
                                  .verify = verify,
                                  .close = close_reader};
    Arena arena = {.memory = options->memory};
    ColReader *reader = ARENA_ARRAY(&arena, ColReader, 1, error);
    TRY(reader);
    *reader = (ColReader){.base = {.ops = &ops, .format = &col_format, .counts_rows_ahead = true},
                          .source = source,
                          .arena = arena};
    if (read_metadata(reader, error))
        return &reader->base;
    close_reader(&reader->base);
    return NULL;
}
