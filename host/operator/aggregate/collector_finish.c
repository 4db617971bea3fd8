// A thread takes a partition at a time, within a budget of memory. If the partition's keys exceed
// that, it takes them in several passes, by their hashes; and if the items of a pass do, a few
// groups at a time. Groups that are large by themselves wait until all threads can work on each.
#include "host/base/threads.h"
#include "host/expr/value_ops.h"
#include "host/operator/aggregate/collector.h"

enum { ITEMS_WORTH_A_THREAD = 1 << 15 };

// Past this, passes of all the threads over a group are quicker than copying it for one.
#define MOST_GROUP_BYTES (16 * MIB)

typedef struct WaitingGroup {
    struct WaitingGroup *next;
    uint64_t *key;
    ItemRun *runs;
    size_t run_count;
} WaitingGroup;

typedef struct Ending {
    Collector *collector;
    const Reducer *reducer;
    const GroupVisitor *visitor;
    size_t budget;       // of each thread
    uint64_t most_items; // of a group that is not large
    Arena *scratch;      // for each thread
    WaitingGroup *waiting;
} Ending;

// The runs whose keys are in hand, segment by segment, and their groups.
typedef struct KeyPass {
    Ending *ending;
    size_t partition;
    unsigned thread;
    Arena *scratch;
    Buffer *room;
    ItemRun *runs;
    size_t run_count;
    const uint32_t *groups; // of each run
    const Vector *keys;     // of each group, serialised
    uint64_t *sizes;        // of each group, in items; 0 once it is waiting
} KeyPass;

// ---- Results

static bool set_result(Vector *vector, uint32_t row, Value value, Arena *arena, Error *error) {
    if (value.flags) {
        TRY(vector->validity || (vector->validity = bitmap_new(vector->rows, true, arena, error)));
        bitmap_clear((uint64_t *)vector->validity, row);
        value = value_of_narrow(0);
    }
    return value_store(domain_kind(type_domain(vector->type)), value, type_width(vector->type),
                       type_is_signed(vector->type), (void *)vector->data, row) ||
           result_overflows(vector->type, error);
}

static bool read_keys(const Collector *collector, const uint64_t *const *keys, Chunk *groups,
                      Arena *arena, Error *error) {
    const KeyFormat *format = &collector->format;
    SerialKeyReader *readers = ARENA_ARRAY(arena, SerialKeyReader, groups->rows, error);
    Scalar *values = ARENA_ARRAY(arena, Scalar, groups->rows, error);
    TRY(readers && values);
    for (uint32_t row = 0; row < groups->rows; row++)
        readers[row] = serial_key_reader(format, keys[row]);
    for (uint32_t column = 0; column < format->count; column++) {
        uint64_t *validity = bitmap_new(groups->rows, true, arena, error);
        TRY(validity);
        for (uint32_t row = 0; row < groups->rows; row++) {
            Value key = serial_key_read(&readers[row], format, column);
            if (key.flags)
                bitmap_clear(validity, row);
            // Each member of a Scalar lies as it does in a Value's two words.
            values[row].integer = value_wide(key);
        }
        Vector *vector = &groups->vectors[column];
        TRY(vector_of_scalars(collector->key_types[column], values, groups->rows, arena, vector,
                              error));
        vector->validity = bitmap_count(validity, groups->rows) < groups->rows ? validity : NULL;
    }
    return true;
}

// `results` has those of each group in turn.
static bool give_groups(const Ending *ending, const uint64_t *const *keys, const Value *results,
                        uint32_t count, unsigned thread, Error *error) {
    Arena *arena = &ending->scratch[thread];
    size_t key_count = ending->collector->format.count, width = ending->reducer->result_count;
    Chunk groups = {count, key_count + width, ARENA_ARRAY(arena, Vector, key_count + width, error)};
    TRY(groups.vectors && read_keys(ending->collector, keys, &groups, arena, error));
    for (size_t i = 0; i < width; i++) {
        Vector *vector = &groups.vectors[key_count + i];
        TRY(vector_allocate(ending->reducer->type, count, arena, vector, error));
        for (uint32_t row = 0; row < count; row++)
            TRY(set_result(vector, row, results[row * width + i], arena, error));
    }
    return visit_host_groups(ending->visitor, thread, &groups, error);
}

// ---- A partition

static size_t record_words_of(const Collector *collector, size_t partition) {
    size_t words = 0;
    for (const Segment *segment = collector->segments; segment; segment = segment->next)
        words += segment->records[partition + 1] - segment->records[partition];
    return words;
}

// The three buffers get an ItemRun, the end of its key, and its key.
static bool list_runs(const KeyPass *pass, size_t number, size_t passes, Buffer lists[3],
                      Error *error) {
    const Collector *collector = pass->ending->collector;
    TRY(buffer_append(&lists[1], &(uint64_t){0}, sizeof(uint64_t), error));
    for (const Segment *segment = collector->segments; segment; segment = segment->next) {
        const uint32_t *bounds = &segment->records[pass->partition];
        size_t size = bounds[1] - bounds[0];
        const uint64_t *record = NULL;
        TRY(!size ||
            (record = segment_words(collector, segment, bounds[0], size, pass->room, error)));
        ItemRun run = {segment, segment->items[pass->partition], 0};
        for (size_t words = 0; size; size -= 1 + words, record += 1 + words) {
            words = serial_key_words(record + 1);
            run.first += run.count;
            run.count = (uint32_t)*record;
            if ((*record >> 32 & low_bits(24)) * passes >> 24 == number)
                TRY(buffer_append(&lists[0], &run, sizeof run, error) &&
                    buffer_append(&lists[2], record + 1, words * sizeof *record, error) &&
                    buffer_append(&lists[1], &lists[2].size, sizeof(uint64_t), error));
        }
    }
    return true;
}

static bool find_groups(KeyPass *pass, const Buffer lists[3], Error *error) {
    pass->runs = (ItemRun *)lists[0].data;
    pass->run_count = lists[0].size / sizeof(ItemRun);
    Vector keys = {.type = type_of(TYPE_BINARY),
                   .rows = (uint32_t)pass->run_count,
                   .data = lists[1].data,
                   .bytes = lists[2].data};
    Vector coded;
    bool fits = false;
    TRY(vector_make_dictionary(&keys, UINT32_MAX, pass->scratch, &coded, &fits, error));
    assert(fits);
    pass->groups = coded.data;
    pass->keys = coded.dictionary;
    TRY(pass->sizes = ARENA_ZEROED(pass->scratch, uint64_t, pass->keys->rows, error));
    for (size_t i = 0; i < pass->run_count; i++)
        pass->sizes[pass->groups[i]] += pass->runs[i].count;
    return true;
}

// With the collector's lock.
static bool make_wait(KeyPass *pass, uint32_t group, Error *error) {
    Arena *arena = &pass->ending->collector->arena;
    WaitingGroup *waiting = ARENA_ZEROED(arena, WaitingGroup, 1, error);
    TRY(waiting &&
        (waiting->key = (uint64_t *)arena_copy(arena, vector_text(pass->keys, group), error)));
    for (size_t i = 0; i < pass->run_count; i++) {
        if (pass->groups[i] != group)
            continue;
        TRY(ARENA_GROW(arena, waiting->runs, waiting->run_count, error));
        waiting->runs[waiting->run_count++] = pass->runs[i];
    }
    waiting->next = pass->ending->waiting;
    pass->ending->waiting = waiting;
    pass->sizes[group] = 0;
    return true;
}

// Copies the items of the groups from `first` to `end`, each to its place, which moves on.
static bool gather_items(const KeyPass *pass, uint32_t first, uint32_t end, uint64_t **places,
                         Error *error) {
    const Collector *collector = pass->ending->collector;
    ItemRun slice = {0}; // all of a segment's items in this partition
    const uint64_t *items = NULL;
    for (size_t i = 0; i < pass->run_count; i++) {
        uint32_t group = pass->groups[i];
        ItemRun run = pass->runs[i];
        if (group < first || group >= end || !pass->sizes[group])
            continue;
        if (!items || run.segment != slice.segment) {
            const uint32_t *bounds = &run.segment->items[pass->partition];
            slice = (ItemRun){run.segment, bounds[0], bounds[1] - bounds[0]};
            TRY(items = run_items(collector, slice, pass->room, error));
        }
        size_t words = run.count * collector->item_words;
        memcpy(places[group - first], items + (run.first - slice.first) * collector->item_words,
               words * sizeof *items);
        places[group - first] += words;
    }
    return true;
}

static bool reduce_groups(const KeyPass *pass, uint32_t first, uint32_t end, Error *error) {
    const Reducer *reducer = pass->ending->reducer;
    size_t words = pass->ending->collector->item_words, total = 0, largest = 0;
    for (uint32_t group = first; group < end; group++) {
        total += pass->sizes[group];
        largest = MAX(largest, pass->sizes[group]);
    }
    Arena *arena = pass->scratch;
    uint64_t *spare = ARENA_ARRAY(arena, uint64_t, (largest + total) * words, error);
    uint64_t **places = ARENA_ARRAY(arena, uint64_t *, end - first, error);
    const uint64_t **keys = ARENA_ARRAY(arena, const uint64_t *, end - first, error);
    Value *results = ARENA_ARRAY(arena, Value, (end - first) * reducer->result_count, error);
    TRY(spare && places && keys && results);
    uint64_t *items = spare + largest * words, *place = items;
    for (uint32_t group = first; group < end; place += pass->sizes[group++] * words)
        places[group - first] = place;
    TRY(gather_items(pass, first, end, places, error));
    uint32_t count = 0;
    for (uint32_t group = first; group < end; items += pass->sizes[group++] * words) {
        if (!pass->sizes[group])
            continue;
        reducer->reduce(reducer->context, items, pass->sizes[group], spare,
                        results + count * reducer->result_count);
        keys[count++] = (const uint64_t *)vector_text(pass->keys, group).data;
    }
    return !count || give_groups(pass->ending, keys, results, count, pass->thread, error);
}

static bool reduce_pass(KeyPass *pass, Error *error) {
    Ending *ending = pass->ending;
    Collector *collector = ending->collector;
    size_t item_bytes = collector->item_words * sizeof(uint64_t);
    size_t group_bytes = (4 + 2 * ending->reducer->result_count) * sizeof(Value);
    for (uint32_t first = 0, end = 0; first < pass->keys->rows; first = end) {
        for (size_t bytes = 0; end < pass->keys->rows && bytes < ending->budget / 2; end++) {
            if (pass->sizes[end] > ending->most_items) {
                pthread_mutex_lock(&collector->lock);
                bool waits = make_wait(pass, end, error);
                pthread_mutex_unlock(&collector->lock);
                TRY(waits);
            }
            bytes += group_bytes + pass->sizes[end] * item_bytes;
        }
        ArenaMark mark = arena_mark(pass->scratch);
        TRY(reduce_groups(pass, first, end, error));
        arena_rewind(pass->scratch, mark);
    }
    return true;
}

static bool reduce_partition(void *context, size_t partition, unsigned thread, Error *error) {
    enum { BYTES_PER_RECORD_WORD = 64 }; // in the lists, and in the dictionary while it is made
    Ending *ending = context;
    Memory *memory = ending->collector->memory;
    size_t passes = divide_up(record_words_of(ending->collector, partition) * BYTES_PER_RECORD_WORD,
                              ending->budget);
    Buffer room = {.memory = memory}, lists[] = {room, room, room};
    KeyPass pass = {ending, partition, thread, &ending->scratch[thread], .room = &room};
    bool done = true;
    for (size_t number = 0; done && number < passes; number++) {
        lists[0].size = lists[1].size = lists[2].size = 0;
        done = list_runs(&pass, number, passes, lists, error) &&
               (!lists[0].size || (find_groups(&pass, lists, error) && reduce_pass(&pass, error)));
        arena_reset(pass.scratch);
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        buffer_free(&lists[i]);
    buffer_free(&room);
    return done;
}

// ---- All of them

static bool reduce_large_groups(const Ending *ending, unsigned threads, Error *error) {
    const Reducer *reducer = ending->reducer;
    for (const WaitingGroup *waiting = ending->waiting; waiting; waiting = waiting->next) {
        LargeGroup group = {ending->collector, waiting->runs, waiting->run_count, threads,
                            ending->budget * threads};
        Value *results = ARENA_ARRAY(ending->scratch, Value, reducer->result_count, error);
        TRY(results &&
            reducer->reduce_large(reducer->context, &group, ending->scratch, results, error) &&
            give_groups(ending, (const uint64_t *const *)&waiting->key, results, 1, 0, error));
        arena_reset(ending->scratch);
    }
    return true;
}

bool collector_finish(Collector *collector, const Reducer *reducer, const GroupVisitor *visitor,
                      Error *error) {
    Memory *memory = collector->memory;
    size_t budget = memory_capacity(memory) / 6;
    unsigned threads =
        (unsigned)MIN(visitor->backend->threads,
                      1 + MIN(collector->item_count / ITEMS_WORTH_A_THREAD, budget / (4 * MIB)));
    Ending ending = {collector, reducer, visitor,
                     .budget = memory->always_spills ? 2 * KIB : MIN(budget / threads, 256 * MIB),
                     .most_items = UINT64_MAX};
    if (reducer->reduce_large)
        ending.most_items =
            MIN(ending.budget / 4, MOST_GROUP_BYTES) / sizeof(uint64_t) / collector->item_words;
    TRY(ending.scratch = ARENA_ARRAY(&collector->arena, Arena, threads, error));
    for (unsigned i = 0; i < threads; i++)
        ending.scratch[i] = (Arena){.memory = memory};
    bool done = parallel_for(RUN_PARTITIONS, threads, reduce_partition, &ending, error) &&
                reduce_large_groups(&ending, threads, error);
    for (unsigned i = 0; i < threads; i++)
        arena_free(&ending.scratch[i]);
    return done;
}
