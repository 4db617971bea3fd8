#include "host/operator/aggregate/collector.h"

#include "host/base/threads.h"
#include "host/table/numbering.h"

void collector_init(Collector *collector, const CounterShape *shape, size_t item_words,
                    Memory *memory) {
    *collector = (Collector){.key_types = shape->keys,
                             .item_words = item_words,
                             .memory = memory,
                             .file = {.memory = memory},
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .arena = {.memory = memory}};
    key_format_of(shape, &collector->format);
    collector->format.serialised = true;
}

void collector_free(Collector *collector) {
    spill_close(&collector->file);
    arena_free(&collector->arena);
    collector->segments = NULL;
}

// The runs of one chunk, in the order of their keys' numbers.
typedef struct ChunkRuns {
    Numbering numbering;
    uint32_t *places; // for each number: how many items it has, and later where the next goes
    uint32_t *rows;   // one of each run
    uint32_t count;
    Buffer records;
} ChunkRuns;

static bool find_runs(const Chunk *keys, const uint64_t *present, Arena *scratch, ChunkRuns *runs,
                      Error *error) {
    TRY(number_by_keys(keys, scratch, &runs->numbering, error));
    const uint32_t *numbers = runs->numbering.numbers;
    uint32_t *places = runs->places = ARENA_ZEROED(scratch, uint32_t, runs->numbering.count, error);
    uint32_t *rows = runs->rows = ARENA_ARRAY(scratch, uint32_t, runs->numbering.count, error);
    TRY(places && rows);
    for (uint32_t row = 0, end = keys->rows; row < end; row++) {
        places[numbers[row]] += !present || bitmap_get(present, row);
        rows[numbers[row]] = row;
    }
    for (uint32_t number = 0; number < runs->numbering.count; number++)
        if (places[number])
            rows[runs->count++] = rows[number];
    return true;
}

static bool serialise_runs(KeySerialiser *serialiser, const Operand *keys, ChunkRuns *runs,
                           Error *error) {
    uint32_t rows[TILE_ROWS];
    uint64_t tags[TILE_ROWS], *records[TILE_ROWS];
    for (uint32_t row = 0; row < MIN(runs->count, (uint32_t)TILE_ROWS); row++)
        rows[row] = row;
    for (size_t first = 0; first < runs->count; first += TILE_ROWS) {
        size_t count = MIN(runs->count - first, TILE_ROWS);
        serialiser_load(serialiser, keys, first / TILE_ROWS);
        TRY(key_kernels()->serialise(serialiser, keys, rows, count, 1, tags, records, error));
        for (size_t i = 0; i < count; i++) {
            *records[i] =
                tags[i] << 32 | runs->places[runs->numbering.numbers[runs->rows[first + i]]];
            TRY(buffer_append(&runs->records, records[i],
                              (1 + serial_key_words(records[i] + 1)) * sizeof(uint64_t), error));
        }
    }
    return runs->records.size / sizeof(uint64_t) <= UINT32_MAX ||
           FAIL(error, "the keys of one row group take over 32 GiB; write smaller row groups");
}

static bool make_records(const Collector *collector, const Chunk *keys, Arena *scratch,
                         ChunkRuns *runs, Error *error) {
    Operand operands[COUNTER_MAX_KEYS];
    for (size_t i = 0; i < keys->count; i++) {
        Vector key;
        TRY(vector_take(&keys->vectors[i], runs->rows, runs->count, scratch, &key, error));
        operands[i] = operand_of(&key);
    }
    KeySerialiser serialiser = {&collector->format,
                                load_kernels(),
                                ARENA_ARRAY(scratch, Register, keys->count, error),
                                {.memory = collector->memory}};
    bool done = serialiser.columns && serialise_runs(&serialiser, operands, runs, error);
    buffer_free(&serialiser.words);
    return done;
}

static size_t partition_of_record(const uint64_t *record) {
    return *record >> 56;
}

// Copies the records by partition, and gives each run its place among the items.
static void lay_out(ChunkRuns *runs, Segment *segment, uint64_t *words) {
    uint32_t records[RUN_PARTITIONS] = {0}, items[RUN_PARTITIONS] = {0};
    const uint64_t *first = (const uint64_t *)runs->records.data, *record = first;
    for (uint32_t run = 0; run < runs->count; run++, record += 1 + serial_key_words(record + 1)) {
        records[partition_of_record(record)] += 1 + (uint32_t)serial_key_words(record + 1);
        items[partition_of_record(record)] += (uint32_t)*record;
    }
    for (size_t i = 0; i < RUN_PARTITIONS; i++) {
        segment->records[i + 1] = segment->records[i] + records[i];
        segment->items[i + 1] = segment->items[i] + items[i];
    }
    memcpy(records, segment->records, sizeof records);
    memcpy(items, segment->items, sizeof items);
    record = first;
    for (uint32_t run = 0; run < runs->count; run++) {
        size_t partition = partition_of_record(record), size = 1 + serial_key_words(record + 1);
        memcpy(words + records[partition], record, size * sizeof *record);
        runs->places[runs->numbering.numbers[runs->rows[run]]] = items[partition];
        records[partition] += (uint32_t)size;
        items[partition] += (uint32_t)*record;
        record += size;
    }
}

ALWAYS_INLINE void place_items(const ChunkRuns *runs, uint32_t rows, const uint64_t *items,
                               size_t item_words, const uint64_t *present, uint64_t *out) {
    const uint32_t *numbers = runs->numbering.numbers;
    uint32_t *places = runs->places;
    for (size_t row = 0; row < rows; row++)
        if (!present || bitmap_get(present, row))
            memcpy(out + places[numbers[row]]++ * item_words, items + row * item_words,
                   item_words * sizeof *items);
}

// With the lock. A segment that is to be spilled gets no words.
static Segment *new_segment(Collector *collector, size_t words, uint64_t items, Error *error) {
    Memory *memory = collector->memory;
    Segment *segment = ARENA_ZEROED(&collector->arena, Segment, 1, error);
    TRY(segment);
    if (!memory->always_spills &&
        memory_room(memory) > memory_capacity(memory) / 2 + words * sizeof(uint64_t))
        TRY(segment->words = ARENA_ARRAY(&collector->arena, uint64_t, words, error));
    segment->next = collector->segments;
    collector->item_count += items;
    return collector->segments = segment;
}

static bool add_segment(Collector *collector, ChunkRuns *runs, uint32_t rows, const uint64_t *items,
                        const uint64_t *present, Arena *scratch, Error *error) {
    size_t record_words = runs->records.size / sizeof(uint64_t);
    size_t item_count = present ? bitmap_count(present, rows) : rows;
    size_t size = record_words + item_count * collector->item_words;
    pthread_mutex_lock(&collector->lock);
    Segment *segment = new_segment(collector, size, item_count, error);
    pthread_mutex_unlock(&collector->lock);
    uint64_t *words = NULL;
    TRY(segment && (words = segment->words ? (uint64_t *)segment->words
                                           : ARENA_ARRAY(scratch, uint64_t, size, error)));
    lay_out(runs, segment, words);
    if (collector->item_words == 1)
        place_items(runs, rows, items, 1, present, words + record_words);
    else
        place_items(runs, rows, items, collector->item_words, present, words + record_words);
    return segment->words ||
           spill_write(&collector->file, words, size * sizeof *words, &segment->extent, error);
}

bool collector_add(Collector *collector, const Chunk *keys, const uint64_t *items,
                   const uint64_t *present, Arena *scratch, Error *error) {
    ChunkRuns runs = {.records = {.memory = collector->memory}};
    bool added = find_runs(keys, present, scratch, &runs, error) &&
                 (!runs.count ||
                  (make_records(collector, keys, scratch, &runs, error) &&
                   add_segment(collector, &runs, keys->rows, items, present, scratch, error)));
    buffer_free(&runs.records);
    return added;
}

// ---- Reading

const uint64_t *segment_words(const Collector *collector, const Segment *segment, size_t first,
                              size_t count, Buffer *room, Error *error) {
    if (segment->words)
        return segment->words + first;
    SpillExtent extent = {segment->extent.offset + first * sizeof(uint64_t),
                          count * sizeof(uint64_t)};
    char *words = buffer_reserve(room, extent.size, error);
    TRY(words && spill_read(&collector->file, extent, words, error));
    return (const uint64_t *)words;
}

const uint64_t *run_items(const Collector *collector, ItemRun run, Buffer *room, Error *error) {
    size_t words = collector->item_words;
    return segment_words(collector, run.segment,
                         run.segment->records[RUN_PARTITIONS] + run.first * words,
                         run.count * words, room, error);
}

typedef struct ItemScan {
    const LargeGroup *group;
    ItemVisitor *visit;
    void *context;
} ItemScan;

static bool scan_run_items(void *context, size_t index, unsigned thread, Error *error) {
    enum { PIECE_ITEMS = 1 << 13 }; // a piece that is read from the disk stays in the cache
    const ItemScan *scan = context;
    const Collector *collector = scan->group->collector;
    Buffer room = {.memory = collector->memory};
    ItemRun left = scan->group->runs[index], piece = left;
    for (; left.count; left.count -= piece.count, piece.first += piece.count) {
        piece.count = MIN(left.count, (uint32_t)PIECE_ITEMS);
        const uint64_t *items = run_items(collector, piece, &room, error);
        if (!items)
            break;
        scan->visit(scan->context, items, piece.count, thread);
    }
    buffer_free(&room);
    return !left.count;
}

bool large_group_scan(const LargeGroup *group, ItemVisitor *visit, void *context, Error *error) {
    return parallel_for(group->run_count, group->threads, scan_run_items,
                        &(ItemScan){group, visit, context}, error);
}
