#include "host/operator/sort/sorted_output.h"

#include "host/scan/scan.h"

// Where the sorter has this column of the projection, which it gets if it does not have it yet.
static size_t place_column(SortedOutput *sorted, Type *types, size_t column) {
    size_t place = 0;
    while (place < sorted->column_count && sorted->columns[place] != column)
        place++;
    if (place == sorted->column_count)
        sorted->columns[sorted->column_count++] = column;
    types[place + sorted->sorts_lines] = sorted->projection->schema.fields[column].type;
    return place + sorted->sorts_lines;
}

bool sorted_output_open(SortedOutput *sorted, Plan *plan, Backend *backend, size_t shares,
                        Error *error) {
    const Projection *projection = sorted->projection;
    size_t count = projection->schema.count, written = count - projection->unwritten_count;
    Type *types = ARENA_ARRAY(&plan->arena, Type, count + 1, error);
    SortColumn *keys = ARENA_ARRAY(&plan->arena, SortColumn, projection->order_count, error);
    TRY(types && keys && (sorted->columns = ARENA_ARRAY(&plan->arena, size_t, count, error)));
    sorted->sorts_lines = plan->dataset->has_text && output_gives_lines(sorted->output);
    size_t types_used = 0;
    if (sorted->sorts_lines)
        types[types_used++] = type_of(TYPE_BINARY);
    for (size_t i = sorted->sorts_lines ? written - projection->key_count : 0; i < written; i++) {
        sorted->columns[sorted->column_count++] = i;
        types[types_used++] = projection->schema.fields[i].type;
    }
    for (size_t i = 0; i < projection->order_count; i++)
        keys[i] = (SortColumn){place_column(sorted, types, projection->order[i].column),
                               projection->order[i].descends};
    SortSpec spec = {.types = types,
                     .column_count = sorted->column_count + sorted->sorts_lines,
                     .output_count = types_used,
                     .keys = keys,
                     .key_count = projection->order_count,
                     .budget = sorter_default_budget(plan->context) / shares,
                     .backend = backend};
    if (!query_selects_by_rank(plan->query))
        spec = order_with_limits(spec, plan->query);
    return (sorted->sorter = sorter_open(&spec, plan->context, error));
}

bool sorted_output_add(SortedOutput *sorted, const Slice *slice, Arena *scratch, Error *error) {
    Chunk chunk = {slice->chunk.rows, sorted->column_count + sorted->sorts_lines, NULL};
    TRY(chunk.vectors = ARENA_ARRAY(scratch, Vector, chunk.count, error));
    for (size_t i = 0; i < sorted->column_count; i++)
        chunk.vectors[i + sorted->sorts_lines] = slice->chunk.vectors[sorted->columns[i]];
    Buffer lines = {.memory = scratch->memory};
    bool added = (!sorted->sorts_lines || output_encode_lines(sorted->output, slice, &lines,
                                                              scratch, chunk.vectors, error)) &&
                 sorter_add(sorted->sorter, &chunk, slice->part->number, error);
    buffer_free(&lines);
    return added;
}

bool sorted_output_finish(SortedOutput *sorted, const Scan *scan, Error *error) {
    if (scan->sharing.gpu)
        sorter_use_backend(sorted->sorter, scan->sharing.gpu);
    RowStream *rows = sorter_finish(sorted->sorter, error);
    return rows && (sorted->sorts_lines ? output_write_lines : output_write_stream)(sorted->output,
                                                                                    rows, error);
}

void sorted_output_close(SortedOutput *sorted) {
    sorter_close(sorted->sorter);
    sorted->sorter = NULL;
}
