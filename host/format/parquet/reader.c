// Reads a Parquet file as parts. A part is a row group, or a range of the rows of a large one
// (part_size.c, split_group.c). Opening reads only the footer. A column of a part is read when it
// is asked for: pages.c finds and decompresses its pages, encodings.c decodes them, and load_flat.c
// or load_opaque.c builds the vector. For a GPU, describe.c only lists the pages.
#include "host/format/parquet/describe.h"
#include "host/format/parquet/fields.h"
#include "host/format/parquet/load.h"
#include "host/format/parquet/parquet.h"
#include "host/format/parquet/part_size.h"
#include "host/format/parquet/ranges.h"
#include "host/format/parquet/scatter.h"
#include "host/format/parquet/skipping.h"
#include "host/format/parquet/split_group.h"

// With fewer than one row in this many selected, decoding just those is faster even if they must
// then go back to their places.
enum { SPARSE_SHARE = 32 };

// About what a fast disk gives while a GPU starts.
#define MOST_READ_AHEAD (512 * MIB)

static bool next_part(Reader *reader, Part *part, bool *found, Error *error) {
    ParquetFile *file = (ParquetFile *)reader;
    const Footer *footer = &file->footer;
    ParquetPart *next = &file->next;
    *found = next->group && next->group < footer->groups + footer->group_count;
    if (!*found)
        return true;
    if (next->first_row == 0)
        file->part_rows = rows_per_part(file, next->group);
    uint64_t rows = file->part_rows;
    if (rows < next->group->rows && !next->split)
        TRY(next->split = split_group_new(footer->nodes->leaves, file->arena.memory, error));
    ParquetPart *place = ARENA_ARRAY(part->arena, ParquetPart, 1, error);
    TRY(part->state = place);
    *place = *next;
    part->rows = (uint32_t)MIN(rows, next->group->rows - next->first_row);
    part->stored_bytes = (uint64_t)((Uint128)source_size(file->source) * part->rows / footer->rows);
    part->rows_before = next->first_row;
    next->first_row += part->rows;
    part->rows_after = next->group->rows - next->first_row;
    // A group's last part takes over the reader's reference to it.
    if (next->first_row == next->group->rows)
        *next =
            (ParquetPart){next->group + 1, .earlier_rows = next->earlier_rows + next->group->rows};
    else
        split_group_retain(next->split);
    return true;
}

// A job that only counts rows loads no column, so the group's row count is checked here, against
// its first column chunk.
static bool open_part(Part *part, Error *error) {
    const Node *leaf = part_file(part)->footer.nodes;
    while (!node_is_leaf(leaf))
        leaf++;
    ColumnChunk chunk;
    return part_chunk(part, leaf, &chunk, error) || part_locate_error(part, 0, error);
}

static bool keep_part(Part *copy, Error *error) {
    ParquetPart *place = ARENA_ARRAY(copy->arena, ParquetPart, 1, error);
    TRY(place);
    *place = *(const ParquetPart *)copy->state;
    copy->state = place;
    split_group_retain(place->split);
    return true;
}

static void close_part(Part *part) {
    split_group_release(((ParquetPart *)part->state)->split);
}

static bool load_column(Part *part, size_t column, const Wanted *wanted, bool scatters,
                        Workspace *workspace, Vector *vector, Error *error) {
    const Node *node = part_node(part, column);
    const Field *field = &part->reader->schema.fields[column];
    const ParquetPart *place = part->state;
    if (!node)
        return pandas_load_labels(part_file(part)->labels, place->earlier_rows + place->first_row,
                                  part->rows, part->arena, vector, error);
    TRY(node_is_flat(node) ? load_flat(part, node, wanted, workspace, vector, error)
                           : load_opaque(part, field, wanted, workspace, vector, error));
    TRY(!scatters || scatter_rows(vector, wanted->rows, part->rows, part->arena, error));
    if (!node_is_flat(node))
        return true;
    vector->statistics = part_statistics(part, column);
    Statistics *statistics = &vector->statistics;
    statistics->has_null_count = true;
    statistics->null_count =
        vector->validity ? vector->rows - bitmap_count(vector->validity, vector->rows) : 0;
    if (wanted->sieve)
        statistics->least.text = text_of("");
    if (wanted->selection && statistics->nan_count) {
        statistics->has_nan_count = false;
        statistics->nan_count = 0;
    }
    return true;
}

static bool load_columns(Part *part, const LoadRequest *request, Workspace *workspace,
                         Vector *vectors, Error *error) {
    Wanted wanted = {.count = part->rows};
    if (request->selection && request->selected < part->rows)
        wanted.selection = request->selection;
    bool scatters =
        wanted.selection && !request->may_compact && request->selected < part->rows / SPARSE_SHARE;
    if (wanted.selection && (request->may_compact || scatters)) {
        uint32_t *rows = ARENA_ARRAY(&workspace->scratch, uint32_t, request->selected, error);
        TRY(wanted.rows = rows);
        wanted.count = (uint32_t)bitmap_rows(wanted.selection, part->rows, rows);
    }
    ArenaMark mark = arena_mark(&workspace->scratch);
    for (size_t i = 0; i < request->count; i++) {
        wanted.sieve = request->columns[i] == request->sifted.column ? request->sifted.sieve : NULL;
        TRY(load_column(part, request->columns[i], &wanted, scatters, workspace, &vectors[i],
                        error) ||
            part_locate_error(part, request->columns[i], error));
        arena_rewind(&workspace->scratch, mark);
    }
    return true;
}

static bool load(Part *part, const LoadRequest *request, Vector *vectors, Error *error) {
    Workspace *workspace = workspace_borrow(part_file(part), error);
    TRY(workspace);
    bool loaded = load_columns(part, request, workspace, vectors, error);
    workspace_return(part_file(part), workspace);
    return loaded;
}

static void read_ahead(const Reader *reader, const size_t *columns, size_t count,
                       const bool *is_enough) {
    const ParquetFile *file = (const ParquetFile *)reader;
    const Footer *footer = &file->footer;
    uint64_t room = MOST_READ_AHEAD;
    for (size_t i = 0; i < footer->group_count * count; i++) {
        const Node *leaf = reader->schema.fields[columns[i % count]].origin.detail;
        ColumnChunk chunk;
        Error ignored;
        if (!leaf || !node_is_flat(leaf))
            continue;
        if (!footer_chunk(footer, &footer->groups[i / count], leaf, &chunk, &ignored) ||
            chunk.pages.size > room ||
            !source_read_ahead(file->source, chunk.pages.offset, chunk.pages.size, is_enough))
            return;
        room -= chunk.pages.size;
    }
}

static void close_reader(Reader *reader) {
    ParquetFile *file = (ParquetFile *)reader;
    split_group_release(file->next.split);
    workspaces_free(file);
    Arena arena = file->arena;
    arena_free(&arena);
}

static void rewind_reader(Reader *reader) {
    ParquetFile *file = (ParquetFile *)reader;
    split_group_release(file->next.split);
    file->next = (ParquetPart){.group = file->footer.groups};
}

static const ReaderOps operations = {
    .next_part = next_part,
    .open_part = open_part,
    .load = load,
    .encoded_size = encoded_size,
    .describe_pages = describe_pages,
    .read_ahead = read_ahead,
    .list_ranges = part_list_ranges,
    .statistics = part_statistics,
    .may_contain = part_may_contain,
    .prune = part_prune,
    .keep_part = keep_part,
    .close_part = close_part,
    .rewind = rewind_reader,
    .close = close_reader,
};

Reader *parquet_open_reader(Source *source, const ReadOptions *options, Error *error) {
    TRY(source_spool(source, error));
    Arena arena = {.memory = options->memory};
    ParquetFile *file = ARENA_ARRAY(&arena, ParquetFile, 1, error);
    TRY(file);
    *file = (ParquetFile){
        .reader = {&operations, &format_parquet, .counts_rows_ahead = true, .has_total_rows = true},
        .source = source,
        .arena = arena,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    Footer *footer = &file->footer;
    bool has_footer = footer_read(source, &file->arena, footer, error);
    file->reader.total_rows = footer->rows;
    file->reader.bytes_read = footer->bytes.size;
    if (!has_footer || !fields_of_file(file, options, error)) {
        close_reader(&file->reader);
        return NULL;
    }
    file->row_width = decoded_row_width(footer->nodes);
    file->next.group = footer->groups;
    return &file->reader;
}
