#include "host/cpu/count_worker.h"

enum {
    LARGE_OWN_SLOTS = 1 << 18,
    SMALL_OWN_SLOTS = 1 << 15,
    OWN_ARRAY_WASTE = 64,
    CACHED_ARRAY_BYTES = 1 << 20,
    SERIALISED_AT_ONCE = 64, // so that the passes over their records stay in the nearest cache
    TABLE_TRIAL = 1 << 15,   // this and the rest in records
    QUEUES_TRIAL = 1 << 17,
    FIRST_BYPASS = 1 << 20,
    LONGEST_BYPASS = 1 << 25,
};

static const RecordLayout *layout_of(const CountWorker *worker) {
    return worker->queues.layout;
}

// ---- The thread's own table

// Sorted keys would have an array grow without end, and never come back to it.
static bool is_worth_growing(const CountWorker *worker, TableShape shape) {
    const CountTable *own = &worker->own;
    if (!shape.is_array)
        return shape.slots <= (worker->stays_small ? SMALL_OWN_SLOTS : LARGE_OWN_SLOTS) &&
               shape_bytes(shape) <= worker->own_bytes;
    return !own->recent || shape_bytes(shape) <= CACHED_ARRAY_BYTES ||
           worker->own_records >= 2 * table_groups(own);
}

// Lets it grow for the groups, or else marks it as full.
static bool make_own_room(CountWorker *worker, KeyedRecords groups, Error *error) {
    CountTable *own = &worker->own;
    if (worker->is_full || table_has_room(own, groups))
        return true;
    TableShape shape =
        table_shape_for(own, groups, (ArrayLimits){OWN_ARRAY_WASTE, worker->own_bytes});
    // A small table gets its final size at once. Rehashing could push the frequent keys, which
    // came first, out of their home slots, and it is searched only there.
    while (worker->stays_small && !shape.is_array && shape.slots < SMALL_OWN_SLOTS &&
           2 * shape_bytes(shape) <= worker->own_bytes)
        shape.slots *= 2;
    worker->is_full = own->slots && !is_worth_growing(worker, shape);
    return worker->is_full || table_reshape(own, shape, error);
}

static bool add_to_own(CountWorker *worker, KeyedRecords groups, size_t *hits, Error *error) {
    TRY(make_own_room(worker, groups, error));
    worker->own_records += *hits = groups.count;
    if (!worker->is_full)
        return table_add(&worker->own, groups, &worker->own_text, error);
    RecordList missed;
    TRY(table_add_known(&worker->own, groups, worker->stays_small, &worker->own_text, &missed,
                        error));
    *hits -= missed.count;
    return queue_kernels()->add(
        &worker->queues,
        (KeyedRecords){missed.count, missed.tags, groups.records ? missed.records : NULL}, error);
}

static bool empty_own(CountWorker *worker, Error *error) {
    RecordList list;
    for (size_t next = 0; table_list(&worker->own, &next, 1, &list);)
        TRY(queue_kernels()->add(&worker->queues, listed_records(&list), error));
    TRY(queues_release_text(&worker->queues, error));
    table_free(&worker->own);
    arena_free(&worker->own_text);
    worker->own_records = 0;
    worker->is_full = false;
    return true;
}

// After each trial, decides from its misses whether pre-aggregation pays. A large table must hit 7
// in 8, since each miss is a cache miss too. A small one stays in the cache, and 1 in 8 is enough.
// The queues lie between the two, and take longer to fill.
static bool judge(CountWorker *worker, size_t tried, size_t hits, Error *error) {
    worker->tried += tried;
    worker->missed += tried - hits;
    bool in_queues = layout_of(worker)->serialised;
    if (worker->tried < (in_queues ? QUEUES_TRIAL : TABLE_TRIAL))
        return true;
    bool pays = worker->missed <= worker->tried / 8 * (in_queues ? 5 : worker->stays_small ? 7 : 1);
    worker->tried = worker->missed = 0;
    if (pays)
        return true;
    if (worker->stays_small) {
        worker->last_bypass = MIN(MAX(2 * worker->last_bypass, FIRST_BYPASS), LONGEST_BYPASS);
        worker->bypass_left = worker->last_bypass;
    }
    worker->stays_small = true;
    return empty_own(worker, error);
}

static bool add_groups(CountWorker *worker, KeyedRecords groups, Error *error) {
    if (worker->bypass_left) {
        worker->bypass_left -= MIN(worker->bypass_left, groups.count);
        return queue_kernels()->add(&worker->queues, groups, error);
    }
    size_t hits = 0;
    TRY(layout_of(worker)->serialised
            ? queue_kernels()->merge(&worker->queues, groups, &hits, error)
            : add_to_own(worker, groups, &hits, error));
    if (layout_of(worker)->keeps_text && arena_bytes(&worker->own_text) > worker->own_bytes)
        TRY(empty_own(worker, error));
    return judge(worker, groups.count, hits, error);
}

bool worker_release_text(CountWorker *worker, Error *error) {
    return queues_release_text(&worker->queues, error) &&
           (!worker->packed || queues_release_text(&worker->packed->queues, error));
}

bool worker_hand_over(CountWorker *worker, Error *error) {
    return empty_own(worker, error) && queues_hand_over(&worker->queues, error);
}

// ---- From a tile to records

// Makes the worker's records wide, for good, unless narrow ones can also take so much more.
static bool spend_magnitude(CountWorker *worker, Uint128 magnitude, Error *error) {
    if (magnitude < worker->magnitude_left) {
        worker->magnitude_left -= (uint64_t)magnitude;
        return true;
    }
    for (CountWorker *each = worker; each; each = each->packed) {
        TRY(worker_hand_over(each, error));
        each->own.layout = each->queues.layout = &each->queues.partitions->wide;
    }
    return true;
}

// What a tile's records are made of: rows of registers, or else wide records.
typedef struct TileSource {
    const Operand *keys;
    size_t tile;
    Register *const *values;
    const uint64_t *const *wide;
} TileSource;

static void fill_records(const CountWorker *worker, const TileSource *source, const uint32_t *rows,
                         RecordList *list) {
    if (source->wide)
        records_of_wide(layout_of(worker), source->wide, rows, list->records, list->count);
    else
        records_of_rows(layout_of(worker), source->values, rows, list->records, list->count);
}

// For `list->count` rows.
static bool make_keyless_records(CountWorker *worker, const TileSource *source,
                                 const uint32_t *rows, RecordList *list, Error *error) {
    size_t words = layout_of(worker)->words, count = list->count;
    uint64_t *first =
        (uint64_t *)buffer_reserve(&worker->records, count * words * sizeof *first, error);
    TRY(first);
    for (size_t i = 0; i < count; i++)
        list->records[i] = first + i * words;
    fill_records(worker, source, rows, list);
    return true;
}

// Whether the tags are worth counting run by run: no table is cheap to search, and half of them
// repeat the one before.
static bool come_in_runs(const CountWorker *worker, const RecordList *list) {
    TRY(worker->stays_small || worker->own.hashed_groups > SMALL_OWN_SLOTS / 4);
    TRY(!layout_of(worker)->keeps_text);
    size_t repeats = 0;
    for (size_t i = 1; i < list->count; i++)
        repeats += list->tags[i] == list->tags[i - 1];
    return 2 * repeats >= list->count;
}

// Leaves only the first record of each run, to which it adds the others.
static bool merge_runs(const RecordLayout *layout, RecordList *list, Error *error) {
    uint64_t *targets[TILE_ROWS], *sources[TILE_ROWS];
    size_t last = 0, merges = 0;
    uint64_t previous = list->tags[0], rows = *list->records[0];
    for (size_t i = 1; i < list->count; i++) {
        uint64_t tag = list->tags[i], *record = list->records[i], repeats = tag == previous;
        list->tags[last + 1] = previous = tag;
        list->records[last + 1] = sources[merges] = record;
        last += !repeats;
        targets[merges] = list->records[last];
        *targets[merges] = rows = (rows & -repeats) + *record;
        merges += repeats;
    }
    list->count = last + 1;
    return records_merge(layout, targets, sources, merges, NULL, error);
}

// Of the rows whose tags are listed, and are their whole keys.
static bool add_numbers(CountWorker *worker, const TileSource *source, const uint32_t *rows,
                        RecordList *list, Error *error) {
    const RecordLayout *layout = layout_of(worker);
    bool has_runs = come_in_runs(worker, list);
    if (!has_runs && !source->wide && !layout->accumulator_count)
        return add_groups(worker, (KeyedRecords){list->count, list->tags, NULL}, error);
    TRY(make_keyless_records(worker, source, rows, list, error));
    TRY(!has_runs || merge_runs(layout, list, error));
    return add_groups(worker, listed_records(list), error);
}

// Of up to SERIALISED_AT_ONCE rows.
static bool make_serial_records(CountWorker *worker, const TileSource *source, const uint32_t *rows,
                                size_t count, RecordList *list, Error *error) {
    TRY(key_kernels()->serialise(&worker->serialiser, source->keys, rows, list->count = count,
                                 layout_of(worker)->words, list->tags, list->records, error));
    fill_records(worker, source, rows, list);
    return true;
}

// Only the first row of a run has its key serialised, and the others are added to its record.
static bool add_serial_runs(CountWorker *worker, const TileSource *source, const uint32_t *rows,
                            const uint8_t *repeats, size_t count, Error *error) {
    RecordList list, followers;
    for (size_t i = 0; i < count;) {
        uint32_t first_rows[SERIALISED_AT_ONCE], later_rows[TILE_ROWS], run_of[TILE_ROWS];
        size_t runs = 0, later = 0;
        for (; i < count && runs < SERIALISED_AT_ONCE; i++) {
            bool follows = repeats[i] & (runs > 0);
            first_rows[runs] = later_rows[later] = rows[i];
            run_of[later] = (uint32_t)runs - 1;
            runs += !follows;
            later += follows;
        }
        TRY(make_serial_records(worker, source, first_rows, runs, &list, error));
        followers.count = later;
        TRY(make_keyless_records(worker, source, later_rows, &followers, error));
        uint64_t *targets[TILE_ROWS];
        for (size_t at = 0; at < later; at++) {
            targets[at] = list.records[run_of[at]];
            *targets[at] += *followers.records[at];
        }
        TRY(records_merge(layout_of(worker), targets, followers.records, later, NULL, error) &&
            add_groups(worker, listed_records(&list), error));
    }
    return true;
}

static bool add_serial_keys(CountWorker *worker, const TileSource *source, const uint32_t *rows,
                            size_t count, Error *error) {
    uint8_t repeats[TILE_ROWS];
    if (!layout_of(worker)->keeps_text &&
        key_kernels()->find_repeats(&worker->serialiser, source->keys, rows, count, repeats))
        return add_serial_runs(worker, source, rows, repeats, count, error);
    RecordList list;
    for (size_t first = 0; first < count; first += list.count)
        TRY(make_serial_records(worker, source, rows + first,
                                MIN(count - first, (size_t)SERIALISED_AT_ONCE), &list, error) &&
            add_groups(worker, listed_records(&list), error));
    return true;
}

// It changes `rows`.
static bool add_tile(CountWorker *worker, const TileSource *source, uint32_t *rows, size_t count,
                     Error *error) {
    KeySerialiser *serialiser = &worker->serialiser;
    RecordList list;
    serialiser_load(serialiser, source->keys, source->tile);
    if (!layout_of(worker)->serialised) {
        key_kernels()->tag_numbers(serialiser, source->keys, rows, list.count = count, list.tags);
        return add_numbers(worker, source, rows, &list, error);
    }
    if (worker->packed) {
        uint32_t packed[TILE_ROWS];
        count -= list.count =
            pack_rows(serialiser, worker->fields, source->keys, rows, count, packed, list.tags);
        TRY(!list.count || add_numbers(worker->packed, source, packed, &list, error));
    }
    return !count || add_serial_keys(worker, source, rows, count, error);
}

// Runs the accumulators' programs, and makes the worker's records wide if their values need that.
static bool evaluate(CountWorker *worker, const CountInput *input, size_t tile,
                     const TileBits *selected, Error *error) {
    const RecordLayout *layout = layout_of(worker);
    const TotalKernels *kernels = layout->kernels;
    Uint128 magnitude = 0;
    for (uint32_t i = 0; i < layout->accumulator_count; i++) {
        *input->overflowed |=
            !kernels->run(&input->values[i], layout->ops[i], tile, selected, input->registers[i]);
        if (!layout->is_wide)
            magnitude += kernels->magnitude(&input->values[i], layout->ops[i], input->registers[i]);
    }
    return layout->is_wide || spend_magnitude(worker, magnitude, error);
}

// Moves the rows whose key is NULL from `selected` to the untagged group.
static bool count_untagged(CountWorker *worker, const CountInput *input, size_t tile,
                           TileBits *selected, Error *error) {
    static const uint32_t first_slot[TILE_ROWS];
    const RecordLayout *layout = layout_of(worker);
    TileBits nulls;
    FOR_EACH_WORD (word) {
        nulls.words[word] =
            selected->words[word] & ~input->keys->validity[tile * TILE_WORDS + word];
        selected->words[word] ^= nulls.words[word];
    }
    uint32_t rows[TILE_ROWS];
    size_t count = tile_list_rows(&nulls, rows);
    worker->untagged[0] += count;
    for (uint32_t i = 0; count && i < layout->accumulator_count; i++) {
        Totals totals = {layout->ops[i], worker->untagged + total_word(i), 0,
                         &worker->untagged_text};
        layout->kernels->extend(&input->values[i], input->registers[i]);
        TRY(layout->kernels->accumulate_rows(totals, first_slot, input->registers[i], rows, count,
                                             error));
    }
    return true;
}

static bool count_tile(CountWorker *worker, const CountInput *input, size_t tile, Error *error) {
    TileBits selected;
    tile_of_bitmap(input->selection, input->rows, tile, &selected);
    if (!tile_any(&selected))
        return true;
    TRY(evaluate(worker, input, tile, &selected, error));
    const RecordLayout *layout = layout_of(worker);
    if (!layout->serialised && input->keys->validity)
        TRY(count_untagged(worker, input, tile, &selected, error));
    for (uint32_t i = 0; i < layout->accumulator_count; i++) {
        if (layout->is_wide)
            layout->kernels->extend(&input->values[i], input->registers[i]);
        else
            layout->kernels->encode(layout->ops[i], input->registers[i]);
    }
    uint32_t rows[TILE_ROWS];
    size_t count = tile_list_rows(&selected, rows);
    TileSource source = {input->keys, tile, input->registers, NULL};
    return count == 0 || add_tile(worker, &source, rows, count, error);
}

bool worker_count_rows(CountWorker *worker, const CountInput *input, Error *error) {
    for (size_t tile = 0; tile < tile_count(input->rows); tile++)
        TRY(count_tile(worker, input, tile, error));
    return true;
}

bool worker_add_untagged(CountWorker *worker, const uint64_t *record, Error *error) {
    uint64_t *source = (uint64_t *)record;
    worker->untagged[0] += record[0];
    return records_merge(&worker->queues.partitions->wide, &worker->untagged, &source, 1,
                         &worker->untagged_text, error);
}

bool worker_add_groups(CountWorker *worker, const Operand *columns, size_t tile,
                       const uint64_t *const *records, size_t count, Error *error) {
    const RecordLayout *layout = layout_of(worker);
    uint32_t rows[TILE_ROWS];
    size_t tagged = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (!layout->serialised &&
            (!worker->serialiser.format->count ||
             (columns->validity && !bitmap_get(columns->validity, tile * TILE_ROWS + row))))
            TRY(worker_add_untagged(worker, records[row], error));
        else
            rows[tagged++] = row;
    }
    if (tagged == 0)
        return true;
    TRY(layout->is_wide ||
        spend_magnitude(worker, records_magnitude(layout, records, count), error));
    return add_tile(worker, &(TileSource){columns, tile, NULL, records}, rows, tagged, error);
}

void worker_free(CountWorker *worker) {
    table_free(&worker->own);
    arena_free(&worker->own_text);
    queues_free(&worker->queues);
    buffer_free(&worker->serialiser.words);
    buffer_free(&worker->records);
}
