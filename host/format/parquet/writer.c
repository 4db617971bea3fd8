// Each slice becomes a row group, or several if it is long. A column of a Parquet input's row group
// that keeps all its rows is copied as stored (write_copy.c), one that loses few may keep its pages
// (write_thinned.c), and any other is encoded (write_chunk.c). All run on any thread, without
// knowing where in the file the group will lie. Committing, in order, writes the bytes and adds
// their offsets to the footer and the page indexes.
#include "host/base/threads.h"
#include "host/format/parquet/bloom.h"
#include "host/format/parquet/output_metadata.h"
#include "host/format/parquet/output_schema.h"
#include "host/format/parquet/parquet.h"
#include "host/format/parquet/ranges.h"
#include "host/format/parquet/write_footer.h"
#include "host/format/parquet/write_order.h"

// Wide tables get row groups of fewer rows, so that one being encoded takes about this much.
#define GROUP_BYTES (32 * MIB)
enum { MOST_GROUP_ROWS = 1 << 18, LEAST_GROUP_ROWS = 1 << 13, VALUES_WORTH_A_THREAD = 1 << 16 };

enum { LONG_SLICE_ROWS = 2 * MOST_GROUP_ROWS };

typedef struct ParquetWriter {
    Writer writer;
    Sink *sink;
    const WriteOptions *options;
    Arena arena;
    uint8_t *codecs; // for each leaf
    FooterWriter footer;
} ParquetWriter;

static bool keeps_pages(const ParquetWriter *writer, const Slice *slice) {
    return writer->writer.copies_groups &&
           slice->chunk.rows == ((const ParquetPart *)slice->part->state)->group->rows;
}

// A smaller slice will do if it is nearly all of its part.
static bool is_group_by_itself(const Writer *writer, const Slice *slice) {
    uint32_t rows = slice->chunk.rows;
    return rows >= writer->group_rows / (loses_few_rows(slice->part->rows, rows) ? 8 : 2);
}

// A slice is also taken as stored if it is large enough to be a row group by itself. The writer
// then loads its columns one at a time, which takes less memory.
static bool takes_stored(const Writer *base, const Slice *slice) {
    const ParquetWriter *writer = (const ParquetWriter *)base;
    const Part *part = slice->part;
    TRY(part && parquet_file_of(part->reader));
    TRY((base->copies_groups && !slice->selection) || is_group_by_itself(base, slice));
    bool any = false;
    const Node *node = writer->footer.root + 1;
    for (size_t i = 0; i < writer->options->schema->count; i++, node += node->size) {
        size_t column = slice->stored_columns[i];
        any |= column != NO_COLUMN;
        TRY(column == NO_COLUMN || can_copy(part, column, node, writer->codecs));
    }
    return any;
}

static bool load_selected(const Slice *slice, size_t column, Arena *arena, Vector *vector,
                          Error *error) {
    Part part = *slice->part;
    part.arena = arena;
    LoadRequest request = {&slice->stored_columns[column], 1, slice->selection, slice->chunk.rows,
                           .may_compact = true};
    return part.reader->ops->load(&part, &request, vector, error);
}

static bool encode_column(GroupWriter *group, const Slice *slice, size_t column, const Node *node,
                          Error *error) {
    Vector vector = slice->chunk.vectors[column];
    bool is_stored = slice->stored && slice->stored_columns[column] != NO_COLUMN;
    return (!is_stored || load_selected(slice, column, group->scratch, &vector, error)) &&
           (node_is_flat(node) ? write_flat : write_opaque)(group, node, &vector, error);
}

// The slice is a whole row group, though its part may be only the first of it.
static bool copy_column(const ParquetWriter *writer, GroupWriter *group, const Slice *slice,
                        size_t column, const Node *node, Error *error) {
    size_t stored = slice->stored_columns[column];
    Part part = {slice->part->reader, group->scratch, slice->chunk.rows,
                 .state =
                     &(ParquetPart){.group = ((const ParquetPart *)slice->part->state)->group}};
    Slice whole = *slice;
    whole.part = &part;
    bool has_unused_entries = false;
    TRY(writer->options->keeps_all_rows ||
        find_unused_entries(&part, stored, node, &has_unused_entries, error));
    return has_unused_entries ? encode_column(group, &whole, column, node, error)
                              : write_copy(group, slice->part, stored, error);
}

static bool write_in_cheapest_way(const ParquetWriter *writer, GroupWriter *group,
                                  const Slice *slice, size_t column, const Node *node,
                                  Error *error) {
    size_t stored = slice->stored ? slice->stored_columns[column] : NO_COLUMN;
    // Again, since there may not have been room for all the columns.
    if (stored != NO_COLUMN)
        part_prefetch_stored(slice->part, slice->chunk.rows, &stored, 1, group->scratch);
    if (stored != NO_COLUMN && keeps_pages(writer, slice))
        return copy_column(writer, group, slice, column, node, error);
    bool written = false;
    if (stored != NO_COLUMN && writer->writer.copies_groups)
        TRY(write_thinned(group, slice, stored, node, &written, error));
    return written || encode_column(group, slice, column, node, error);
}

static bool write_column(const ParquetWriter *writer, GroupWriter *group, const Slice *slice,
                         size_t column, const Node *node, Error *error) {
    return write_in_cheapest_way(writer, group, slice, column, node, error) ||
           FAIL_AT(error, "column '%s'", writer->options->schema->fields[column].name);
}

// Estimates the encoded size from the input, if that is Parquet and all its columns are written.
static size_t expected_size(const ParquetWriter *writer, const Part *part, uint32_t rows) {
    const ParquetFile *input = part ? parquet_file_of(part->reader) : NULL;
    if (!input || rows > part->rows || writer->footer.root->leaves < input->footer.nodes->leaves)
        return 0;
    return (size_t)((Uint128)part->stored_bytes * rows / part->rows);
}

// A slice's columns, divided into ranges that are encoded in parallel.
typedef struct ColumnRanges {
    const ParquetWriter *writer;
    const Slice *slice;
    bool is_sorted;
    Piece *pieces;
    size_t count;
} ColumnRanges;

static bool write_columns(const ColumnRanges *ranges, size_t number, Arena *scratch, Piece *piece,
                          Error *error) {
    const ParquetWriter *writer = ranges->writer;
    const Slice *slice = ranges->slice;
    const WriteOptions *options = writer->options;
    size_t first = options->schema->count * number / ranges->count;
    size_t end = options->schema->count * (number + 1) / ranges->count;
    GroupWriter group = {writer->codecs,
                         options->compression.level,
                         slice->chunk.rows,
                         ranges->is_sorted,
                         scratch,
                         piece,
                         .page.memory = options->memory,
                         .compressed.memory = options->memory,
                         .bloom.memory = options->memory,
                         .index.locations.memory = options->memory,
                         .index.arena.memory = options->memory};
    ArenaMark mark = arena_mark(scratch);
    bool written = true;
    const Node *node = writer->footer.root + 1;
    for (size_t i = 0; written && i < end; i++, node += node->size) {
        written = i < first || write_column(writer, &group, slice, i, node, error);
        arena_rewind(scratch, mark);
    }
    buffer_free(&group.page);
    buffer_free(&group.compressed);
    buffer_free(&group.bloom);
    page_index_free(&group.index);
    return written;
}

static bool write_range(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const ColumnRanges *ranges = context;
    Arena scratch = {.memory = ranges->writer->options->memory};
    bool written = write_columns(ranges, index, &scratch, &ranges->pieces[index], error);
    arena_free(&scratch);
    return written;
}

static bool write_in_parallel(ColumnRanges *ranges, Arena *scratch, Piece *piece, Error *error) {
    Memory *memory = ranges->writer->options->memory;
    TRY(ranges->pieces = ARENA_ARRAY(scratch, Piece, ranges->count, error));
    for (size_t i = 0; i < ranges->count; i++)
        ranges->pieces[i] = (Piece){.bytes.memory = memory, .details.memory = memory};
    bool written =
        parallel_for(ranges->count, 1 + ranges->slice->spare_threads, write_range, ranges, error);
    size_t total = 0;
    for (size_t i = 0; i < ranges->count; i++)
        total += ranges->pieces[i].bytes.size;
    written = written && buffer_reserve(&piece->bytes, total, error);
    for (size_t i = 0; i < ranges->count; i++) {
        Buffer *bytes = &ranges->pieces[i].bytes, *details = &ranges->pieces[i].details;
        written = written && buffer_append(&piece->bytes, bytes->data, bytes->size, error) &&
                  buffer_append(&piece->details, details->data, details->size, error);
        buffer_free(bytes);
        buffer_free(details);
    }
    return written;
}

static bool record_group(ColumnRanges *ranges, Arena *scratch, Buffer *details, Error *error) {
    GroupRecord record = {.rows = ranges->slice->chunk.rows};
    size_t start = details->size;
    TRY(buffer_append(details, &record, sizeof record, error) &&
        put_sorting_columns(ranges->writer->options, ranges->writer->footer.root, ranges->slice,
                            scratch, details, error));
    record.sorting_size = details->size - start - sizeof record;
    memcpy(details->data + start, &record, sizeof record);
    ranges->is_sorted = record.sorting_size;
    return true;
}

static bool write_group(const ParquetWriter *writer, const Slice *slice, Arena *scratch,
                        Piece *piece, Error *error) {
    size_t columns = writer->options->schema->count;
    ColumnRanges ranges = {writer, slice, .count = 1};
    if (slice->spare_threads && !(slice->stored && keeps_pages(writer, slice)))
        ranges.count = MAX(MIN(columns, columns * slice->chunk.rows / VALUES_WORTH_A_THREAD), 1);
    TRY(record_group(&ranges, scratch, &piece->details, error));
    return ranges.count > 1 ? write_in_parallel(&ranges, scratch, piece, error)
                            : write_columns(&ranges, 0, scratch, piece, error);
}

// Encoding a column takes several times its size, so a long slice becomes several row groups.
static bool is_worth_dividing(const ParquetWriter *writer, const Slice *slice) {
    TRY(slice->stored && slice->chunk.rows > LONG_SLICE_ROWS && !keeps_pages(writer, slice));
    for (size_t i = 0; i < slice->chunk.count; i++)
        TRY(slice->stored_columns[i] != NO_COLUMN);
    return true;
}

static bool write_divided(const ParquetWriter *writer, const Slice *slice, Arena *scratch,
                          Piece *piece, Error *error) {
    size_t rows = slice->part->rows;
    uint64_t *left = bitmap_new(rows, true, scratch, error);
    uint64_t *taken = left ? bitmap_new(rows, false, scratch, error) : NULL;
    TRY(taken);
    if (slice->selection)
        bitmap_and(left, slice->selection, rows);
    Slice some = *slice;
    some.selection = taken;
    size_t selected = slice->chunk.rows;
    for (size_t groups = divide_up(selected, MOST_GROUP_ROWS); groups; groups--) {
        some.chunk.rows = (uint32_t)(selected / groups);
        bitmap_keep_first(memcpy(taken, left, bitmap_bytes(rows)), rows, some.chunk.rows);
        TRY(write_group(writer, &some, scratch, piece, error));
        for (size_t word = 0; word < bitmap_bytes(rows) / sizeof *left; word++)
            left[word] &= ~taken[word];
        selected -= some.chunk.rows;
    }
    return true;
}

static bool encode(const Writer *base, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    const ParquetWriter *writer = (const ParquetWriter *)base;
    piece->rows = slice->chunk.rows;
    if (slice->stored)
        part_prefetch_stored(slice->part, slice->chunk.rows, slice->stored_columns,
                             slice->chunk.count, scratch);
    size_t expected = expected_size(writer, slice->part, slice->chunk.rows);
    // Rounding the size lets the allocator reuse the block of an earlier piece.
    size_t step = (size_t)1 << bit_width(expected / 8);
    TRY(buffer_reserve(&piece->bytes, round_up(expected + expected / 8, step), error));
    return (is_worth_dividing(writer, slice) ? write_divided : write_group)(writer, slice, scratch,
                                                                            piece, error);
}

static bool commit(Writer *base, Piece *piece, Error *error) {
    ParquetWriter *writer = (ParquetWriter *)base;
    return footer_add_groups(&writer->footer, piece, sink_position(writer->sink), error) &&
           commit_chunks(piece, writer->footer.root->leaves, writer->sink, error);
}

static bool finish(Writer *base, Error *error) {
    ParquetWriter *writer = (ParquetWriter *)base;
    return footer_write(&writer->footer, writer->sink, error);
}

static void close_writer(Writer *base) {
    ParquetWriter *writer = (ParquetWriter *)base;
    footer_writer_free(&writer->footer);
    Arena arena = writer->arena;
    arena_free(&arena);
}

static const WriterOps operations = {takes_stored, encode, commit, finish, close_writer};

// Searching from the last prefers raw LZ4 to the deprecated kind.
static uint8_t codec_to_parquet(Codec codec) {
    for (int number = PARQUET_LZ4_RAW; codec != CODEC_DEFAULT && number >= 0; number--)
        if (codec_from_parquet(number) == codec)
            return (uint8_t)number;
    return PARQUET_SNAPPY;
}

// A file that replaces its input is for the same readers, which may know only Hadoop's LZ4.
static uint8_t kept_codec(const WriteOptions *options, const ParquetFile *input, const Node *leaf) {
    ColumnChunk chunk;
    Error ignored;
    while (!node_is_leaf(leaf))
        leaf++;
    if (!input->footer.group_count ||
        !footer_chunk(&input->footer, input->footer.groups, leaf, &chunk, &ignored))
        return codec_to_parquet(CODEC_DEFAULT);
    return chunk.codec == PARQUET_LZ4_HADOOP && options->replaces_input
               ? PARQUET_LZ4_HADOOP
               : codec_to_parquet(codec_from_parquet(chunk.codec));
}

// A leaf of the first input keeps its own codec, and any other gets that of the input's first.
static bool choose_codecs(ParquetWriter *writer, const ParquetFile *input, Error *error) {
    const WriteOptions *options = writer->options;
    Codec asked = options->compression.codec;
    const Node *root = writer->footer.root, *node = root + 1;
    TRY(writer->codecs = ARENA_ARRAY(&writer->arena, uint8_t, root->leaves, error));
    memset(writer->codecs, codec_to_parquet(asked), root->leaves);
    if (!input || asked != CODEC_DEFAULT)
        return true;
    for (size_t column = 0; column < options->schema->count; column++, node += node->size) {
        const Node *origin = node_in_input(&options->schema->fields[column], input->footer.nodes);
        const Node *model = replaced_node(&options->schema->fields[column], input->footer.nodes);
        model = model && model->leaves ? model : input->footer.nodes;
        for (size_t i = 0; i < node->size; i++)
            if (node_is_leaf(node + i))
                writer->codecs[node[i].first_leaf] =
                    kept_codec(options, input, origin ? origin + i : model);
    }
    return true;
}

static bool start(ParquetWriter *writer, Error *error) {
    const Schema *schema = writer->options->schema;
    const ParquetFile *input = parquet_file_of(writer->options->first_input);
    FooterWriter *footer = &writer->footer;
    if (input)
        bloom_mark_leaves((ParquetFile *)input);
    Node *root = output_schema(schema, input ? input->footer.nodes : NULL, &writer->arena, error);
    TRY(footer->root = root);
    if (footer->root->leaves == 0)
        return FAIL(error, "a Parquet file needs at least one column");
    TRY(choose_codecs(writer, input, error));
    TRY(output_metadata(writer->options, root, &writer->arena, &footer->metadata, error));
    footer->version = input && input->footer.version == 2 ? 2 : 1;
    uint64_t rows = GROUP_BYTES / decoded_row_width(footer->root);
    writer->writer.group_rows = (uint32_t)MAX(MIN(rows, MOST_GROUP_ROWS), LEAST_GROUP_ROWS);
    return sink_write(writer->sink, PARQUET_MAGIC, PARQUET_MAGIC_BYTES, error);
}

Writer *parquet_open_writer(Sink *sink, const WriteOptions *options, Error *error) {
    Arena arena = {.memory = options->memory};
    ParquetWriter *writer = ARENA_ARRAY(&arena, ParquetWriter, 1, error);
    TRY(writer);
    // Pages are not copied if a level is asked for, since a chunk does not record its own.
    *writer = (ParquetWriter){{.ops = &operations,
                               .copies_groups = options->compression.level == 0,
                               .keeps_dictionaries = true},
                              sink,
                              options,
                              arena,
                              .footer = footer_writer(options->memory)};
    if (start(writer, error))
        return &writer->writer;
    close_writer(&writer->writer);
    return NULL;
}
