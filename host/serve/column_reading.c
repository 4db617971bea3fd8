#include "host/serve/column_reading.h"

#include "host/base/threads.h"
#include "host/format/col/col.h"
#include "host/serve/part_loader.h"

#define GREATEST_BLOCK (32 * MIB)
#define BYTES_PER_THREAD (256 * KIB)

typedef struct NewColumn {
    CacheItem *item;
    Type type;
    Vector *vectors;
    Text *blocks; // as far as they are filled
    size_t block_count;
    size_t room; // in the last
    size_t size;
} NewColumn;

typedef struct ColumnReading {
    CacheUse *use;
    Reader *reader;
    Backend *gpu; // if it can decode the reader's pages
    const ReadOptions *options;
    uint64_t file_size; // 0 if the parts do not tell their share of it
    size_t *numbers;
    NewColumn *columns;
    size_t count;

    pthread_mutex_t claim_lock; // finding a part may mean reading it
    bool has_ended;
    pthread_mutex_t lock;
    Buffer *parts;
    uint64_t stored_bytes; // of the parts that are done
    uint64_t kept_bytes;   // likewise
} ColumnReading;

// Finding this out late has cost much, and evicted much, so it is not to be tried again.
static bool fail_for_room(const ColumnReading *reading, uint64_t kept_bytes, Error *error) {
    error_set(error, "the cache has no room for it");
    error->kind = kept_bytes > reading->use->cache->limit / 2 ? ERROR_FINAL : ERROR_MEMORY;
    __atomic_store_n(&reading->use->found_no_room, true, __ATOMIC_RELAXED);
    return false;
}

static bool add_block(ColumnReading *reading, NewColumn *column, size_t least, Error *error) {
    Arena *arena = &column->item->arena;
    column->room = MAX(least, MIN(column->size / 4, GREATEST_BLOCK));
    char *block = arena_allocate(arena, column->room + WIRE_TAIL, 1, error);
    TRY(block && ARENA_GROW(arena, column->blocks, column->block_count, error));
    column->blocks[column->block_count++] = (Text){block, 0};
    return cache_make_room(reading->use->cache, column->item) ||
           fail_for_room(reading, reading->kept_bytes, error);
}

static char *take_room(ColumnReading *reading, NewColumn *column, size_t size, Error *error) {
    TRY(size <= column->room || add_block(reading, column, size, error));
    Text *block = &column->blocks[column->block_count - 1];
    block->size += size;
    column->size += size;
    column->room -= size;
    return (char *)block->data + block->size - size;
}

// The copying is outside the lock.
static bool store(ColumnReading *reading, NewColumn *column, size_t part, const Buffer *image,
                  Error *error) {
    pthread_mutex_lock(&reading->lock);
    char *place = take_room(reading, column, image->size, error);
    pthread_mutex_unlock(&reading->lock);
    TRY(place);
    Wire wire = wire_from((Text){memcpy(place, image->data, image->size), image->size},
                          &column->item->arena, error);
    pthread_mutex_lock(&reading->lock);
    wire_vector(&wire, column->type, &column->vectors[part]);
    pthread_mutex_unlock(&reading->lock);
    return !wire.failed;
}

static bool write_image(const ColumnReading *reading, Vector vector, Type type, Arena *scratch,
                        Buffer *image, Error *error) {
    TRY(type_equal(vector.type, type) || FAIL(error, "a column changed its type"));
    // What .col cannot hold stays as it was loaded.
    Vector packed;
    if (reading->reader->format != &col_format && col_pack(&vector, scratch, &packed, error))
        vector = packed;
    image->size = 0;
    Wire wire = wire_to(image, error);
    wire_vector(&wire, type, &vector);
    return !wire.failed && buffer_align(image, WIRE_ALIGNMENT, error);
}

// It gives up as soon as the parts so far show that the rest will not fit.
static bool end_part(ColumnReading *reading, const Part *part, size_t kept_bytes, Error *error) {
    pthread_mutex_lock(&reading->lock);
    ((CachedPart *)reading->parts->data)[part->number] =
        (CachedPart){part->rows, part->stored_bytes};
    uint64_t stored = reading->stored_bytes += part->stored_bytes;
    uint64_t kept = reading->kept_bytes += kept_bytes;
    pthread_mutex_unlock(&reading->lock);
    if (!stored || stored >= reading->file_size)
        return true;
    size_t to_come = (size_t)((Uint128)kept * (reading->file_size - stored) / stored);
    return cache_could_hold(reading->use->cache, to_come) || fail_for_room(reading, kept, error);
}

// What one thread works with.
typedef struct ColumnReader {
    ColumnReading *reading;
    PartLoader loader;
    Arena scratch;
    Buffer image;
} ColumnReader;

static bool keep_part(ColumnReader *self, size_t number, Error *error) {
    ColumnReading *reading = self->reading;
    const Part *part = &self->loader.parts[number];
    size_t kept_bytes = 0;
    for (size_t i = 0; part->rows && i < reading->count; i++) {
        NewColumn *column = &reading->columns[i];
        Vector vector;
        arena_reset(&self->scratch);
        TRY(part_loader_take(&self->loader, number, i, &vector, error) &&
            write_image(reading, vector, column->type, &self->scratch, &self->image, error) &&
            store(reading, column, part->number, &self->image, error));
        kept_bytes += self->image.size;
    }
    return end_part(reading, part, kept_bytes, error);
}

// Every part that was found must be opened, whatever fails.
static bool keep_parts(ColumnReader *self, bool are_claimed, Error *error) {
    PartLoader *loader = &self->loader;
    bool are_open = are_claimed;
    for (Part *part = loader->parts; part < loader->parts + loader->part_count; part++) {
        Error later;
        are_open &= part->reader->ops->open_part(part, are_open ? error : &later);
    }
    TRY(are_open && part_loader_begin(loader, error));
    for (size_t i = 0; i < loader->part_count; i++)
        TRY(keep_part(self, i, error));
    return true;
}

// Room is made before a part is found, since every part that is found must be opened.
static bool make_room_for_part(ColumnReading *reading, size_t number, Error *error) {
    TRY(buffer_reserve(reading->parts, sizeof(CachedPart), error));
    for (NewColumn *column = reading->columns; column < reading->columns + reading->count;
         column++) {
        TRY(ARENA_GROW(&column->item->arena, column->vectors, number, error));
        column->vectors[number] = (Vector){.type = column->type};
    }
    return true;
}

static bool claim_part(ColumnReading *reading, Part *part, bool *found, Error *error) {
    if (__atomic_load_n(reading->use->is_stopping, __ATOMIC_RELAXED))
        return FAIL(error, "the server is stopping");
    pthread_mutex_lock(&reading->lock);
    part->number = reading->parts->size / sizeof(CachedPart);
    bool has_room = make_room_for_part(reading, part->number, error);
    pthread_mutex_unlock(&reading->lock);
    TRY(has_room && reading->reader->ops->next_part(reading->reader, part, found, error));
    pthread_mutex_lock(&reading->lock);
    reading->parts->size += *found ? sizeof(CachedPart) : 0;
    pthread_mutex_unlock(&reading->lock);
    return true;
}

static bool claim_parts(ColumnReading *reading, PartLoader *loader, Error *error) {
    bool are_claimed = true;
    pthread_mutex_lock(&reading->claim_lock);
    for (double filled = 0;
         !reading->has_ended && filled < 1 && loader->part_count < LOADER_MOST_PARTS;) {
        Part *part = &loader->parts[loader->part_count];
        *part = (Part){.reader = reading->reader, .arena = &loader->arena};
        bool found = false;
        are_claimed = claim_part(reading, part, &found, error);
        reading->has_ended = !are_claimed || !found;
        if (!reading->has_ended)
            filled += part_loader_share(loader, &loader->parts[loader->part_count++]);
    }
    pthread_mutex_unlock(&reading->claim_lock);
    return are_claimed;
}

static bool read_parts(void *context, size_t index, unsigned thread, Error *error) {
    (void)index;
    (void)thread;
    ColumnReading *reading = context;
    Memory *memory = reading->options->memory;
    ColumnReader self = {reading,
                         {reading->gpu, reading->numbers, reading->count, .arena.memory = memory},
                         {.memory = memory},
                         {.memory = memory}};
    bool succeeded = true;
    for (bool had_parts = true; succeeded && had_parts;) {
        Error later;
        succeeded = keep_parts(&self, claim_parts(reading, &self.loader, error), error);
        had_parts = self.loader.part_count;
        succeeded &= part_loader_end(&self.loader, succeeded ? error : &later);
    }
    pthread_mutex_lock(&reading->claim_lock);
    reading->has_ended = true;
    pthread_mutex_unlock(&reading->claim_lock);
    pthread_mutex_lock(&reading->use->lock);
    page_counts_add(&reading->use->pages, self.loader.pages);
    pthread_mutex_unlock(&reading->use->lock);
    part_loader_close(&self.loader);
    buffer_free(&self.image);
    arena_free(&self.scratch);
    return succeeded;
}

static bool read_on_threads(ColumnReading *reading, unsigned threads, Error *error) {
    Backend *backend = reading->use->backend;
    if (backend->ops->decode && reading->reader->ops->describe_pages && reading->file_size) {
        TRY(reading->gpu = backend->ops->share(backend, error));
        reading->gpu->threads = threads;
        reading->gpu->memory = reading->options->memory;
    }
    bool are_read = parallel_for(threads, threads, read_parts, reading, error);
    if (reading->gpu)
        backend->ops->close(reading->gpu);
    return are_read;
}

static bool keep_on_device(const ColumnReading *reading, NewColumn *column, Error *error) {
    Backend *backend = reading->use->backend;
    if (!backend->ops->keep_blocks || !column->block_count)
        return true;
    do {
        Backend *keeper = column->item->keeper = backend->ops->share(backend, error);
        TRY(keeper);
        keeper->threads = reading->options->threads;
        if (backend->ops->keep_blocks(keeper, column->blocks, column->block_count, error))
            return true;
        backend->ops->close(keeper);
        column->item->keeper = NULL;
    } while (error->kind == ERROR_DEVICE_MEMORY && cache_evict_oldest(reading->use->cache));
    return false;
}

static bool start_columns(ColumnReading *reading, const TableUse *table, Arena *arena,
                          Error *error) {
    TRY((reading->numbers = ARENA_ARRAY(arena, size_t, table->schema.count, error)) &&
        (reading->columns = ARENA_ARRAY(arena, NewColumn, table->schema.count, error)));
    for (size_t i = 0; i < table->schema.count; i++) {
        NewColumn column = {.item = table->columns[i].new_item,
                            .type = table->schema.fields[i].type};
        if (!column.item)
            continue;
        const char **label = &column.type.label;
        TRY(!*label || (*label = arena_copy(&column.item->arena, text_of(*label), error)));
        reading->numbers[reading->count] = i;
        reading->columns[reading->count++] = column;
    }
    return true;
}

bool read_columns(TableUse *table, Reader *reader, bool is_sized, Buffer *parts, Error *error) {
    uint64_t size = table->file->identity.size;
    ColumnReading reading = {.use = table->use,
                             .reader = reader,
                             .options = table->options,
                             .file_size = is_sized ? size : 0,
                             .claim_lock = PTHREAD_MUTEX_INITIALIZER,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .parts = parts};
    unsigned threads = (unsigned)MIN(table->options->threads, size / BYTES_PER_THREAD + 1);
    Arena arena = {.memory = table->options->memory};
    bool is_read =
        start_columns(&reading, table, &arena, error) && read_on_threads(&reading, threads, error);
    for (size_t i = 0; is_read && i < reading.count; i++) {
        reading.columns[i].item->value = reading.columns[i].vectors;
        is_read = keep_on_device(&reading, &reading.columns[i], error);
    }
    arena_free(&arena);
    return is_read;
}
