#include "host/serve/part_loader.h"

#include "host/backend/host_rows.h"

// Enough for thousands of pages to be in flight, with every thread's.
#define MOST_ROWS 0x1p19

double part_loader_share(const PartLoader *loader, const Part *part) {
    if (!loader->gpu)
        return 1;
    const Reader *reader = part->reader;
    double row_bytes = 0;
    for (const size_t *column = loader->columns; column < loader->columns + loader->column_count;
         column++) {
        EncodedSize size;
        if (!reader->ops->encoded_size(reader, part, *column, &size))
            return 1;
        row_bytes += span_row_bytes(&size, reader->schema.fields[*column].type);
    }
    return part->rows *
           MAX(1 / MOST_ROWS, row_bytes / (double)(decode_bytes_per_thread(loader->gpu) + 1));
}

static Vector *vector_of(const PartLoader *loader, size_t part, size_t column) {
    return &loader->vectors[part * loader->column_count + column];
}

typedef struct LoaderSpan {
    size_t first;
    size_t end;
    size_t column;
} LoaderSpan;

// Moves `span->end` to the end of the span, whether or not its pages can be described.
static bool describe_span(PartLoader *loader, LoaderSpan *span, EncodedColumn *encoded) {
    Part *parts = loader->parts, *first = &parts[span->first];
    PageRequest request = {first->rows, NULL};
    for (span->end = span->first + 1;
         span->end < loader->part_count && part_continues(&parts[span->end - 1], &parts[span->end]);
         span->end++)
        request.rows += parts[span->end].rows;
    return request.rows && first->reader->ops->describe_pages(first, loader->columns[span->column],
                                                              &request, encoded);
}

static bool decode_spans(PartLoader *loader, Error *error) {
    Backend *gpu = loader->gpu;
    size_t most = loader->part_count * loader->column_count, count = 0;
    LoaderSpan *spans = ARENA_ARRAY(&loader->arena, LoaderSpan, most, error);
    DecodeTask *tasks = ARENA_ZEROED(&loader->arena, DecodeTask, most, error);
    TRY(spans && tasks);
    for (size_t column = 0; column < loader->column_count; column++)
        for (LoaderSpan span = {0, 0, column}; span.first < loader->part_count;
             span.first = span.end)
            if (describe_span(loader, &span, &tasks[count].column))
                spans[count++] = span;
    if (!count)
        return true;
    TRY((loader->decoder || (loader->decoder = gpu->ops->open_executor(gpu, gpu->memory, error))) &&
        (loader->fetcher || (loader->fetcher = gpu->ops->open_executor(gpu, gpu->memory, error))) &&
        gpu->ops->decode(loader->decoder, tasks, count, error) &&
        gpu->ops->wait(loader->decoder, error));
    for (size_t i = 0; i < count; i++) {
        span_count_pages(&tasks[i], &loader->pages);
        for (size_t part = spans[i].first; !tasks[i].is_refused && part < spans[i].end; part++)
            *vector_of(loader, part, spans[i].column) =
                span_cut(&tasks[i].result, loader->parts[part].rows);
    }
    return true;
}

// The cache may have left the card little room, and then the host decodes.
static bool lacks_room(const Error *error) {
    return error->kind == ERROR_DEVICE_MEMORY || error->kind == ERROR_MEMORY;
}

bool part_loader_begin(PartLoader *loader, Error *error) {
    TRY(loader->vectors =
            ARENA_ZEROED(&loader->arena, Vector, loader->part_count * loader->column_count, error));
    return !loader->gpu || decode_spans(loader, error) || lacks_room(error);
}

// All at once, since text is parsed a row at a time.
static bool load_missing(PartLoader *loader, size_t number, size_t first, Error *error) {
    Part *part = &loader->parts[number];
    size_t *columns = ARENA_ARRAY(&loader->arena, size_t, loader->column_count, error);
    Vector *loaded = ARENA_ZEROED(&loader->arena, Vector, loader->column_count, error);
    TRY(columns && loaded);
    LoadRequest request = {columns, .selected = part->rows};
    for (size_t i = first; i < loader->column_count; i++)
        if (!vector_of(loader, number, i)->rows)
            columns[request.count++] = loader->columns[i];
    TRY(part->reader->ops->load(part, &request, loaded, error));
    loader->pages.host_chunks += loader->gpu ? request.count : 0;
    for (size_t i = first; i < loader->column_count; i++)
        if (!vector_of(loader, number, i)->rows)
            *vector_of(loader, number, i) = *loaded++;
    return true;
}

static bool reset(Executor *executor, Error *error) {
    if (!executor)
        return true;
    bool is_idle = executor->backend->ops->reset(executor, error);
    arena_reset(&executor->arena);
    return is_idle;
}

bool part_loader_take(PartLoader *loader, size_t part, size_t column, Vector *vector,
                      Error *error) {
    Vector *held = vector_of(loader, part, column);
    if (held->is_on_device) {
        *vector = *held;
        TRY(reset(loader->fetcher, error));
        if (bring_to_host(loader->fetcher, &(HostRows){vector, NULL, held->rows}, 1, error))
            return true;
        TRY(lacks_room(error));
        *held = (Vector){0};
    }
    TRY(held->rows || load_missing(loader, part, column, error));
    *vector = *held;
    return true;
}

bool part_loader_end(PartLoader *loader, Error *error) {
    bool is_idle = reset(loader->fetcher, error) && reset(loader->decoder, error);
    for (Part *part = loader->parts; part < loader->parts + loader->part_count; part++)
        if (part->reader->ops->close_part)
            part->reader->ops->close_part(part);
    loader->part_count = 0;
    arena_reset(&loader->arena);
    return is_idle;
}

void part_loader_close(PartLoader *loader) {
    if (loader->fetcher)
        loader->gpu->ops->close_executor(loader->fetcher);
    if (loader->decoder)
        loader->gpu->ops->close_executor(loader->decoder);
    arena_free(&loader->arena);
}
