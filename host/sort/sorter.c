// Each thread packs its chunks into blocks of records. If they all fit the budget, they are sorted
// once at the end. Otherwise a thread that finds the budget spent takes its share of the blocks,
// sorts them by itself and writes them as a run, and at the end the runs are merged.
//
// With a limit, only the first `wanted` records matter. Whenever it holds enough more, it keeps
// just those. The last of them is the threshold, which any later record must precede to be held at
// all.
#include "host/sort/sorter.h"

#include "host/base/arena_pool.h"
#include "host/base/threads.h"
#include "host/sort/pack.h"
#include "host/sort/run_set.h"
#include "host/sort/shortlist.h"
#include "host/sort/sorted_stream.h"

#define MOST_BLOCK_BYTES (16 * MIB)

enum { MOST_ENTRIES = 1 << 15, MOST_RUNS_OF_A_BUDGET = 16, PAGES_OF_A_BUDGET = 2048 };

// Sorting so few again costs less than it saves to have the best threshold at once.
enum { FEW_WANTED = 1 << 10 };

struct Sorter {
    Arena arena; // the packer's too
    Memory *memory;
    unsigned threads;
    size_t budget;
    uint64_t offset;
    uint64_t wanted; // with the offset
    RecordPacker packer;
    ArenaPool scratch;
    DeviceSort device;

    pthread_mutex_t lock;
    pthread_cond_t has_spilled;
    Buffer blocks;
    uint64_t rows;   // in those
    size_t cost;     // of those
    size_t spilling; // the cost of the blocks that threads have taken
    size_t spilled;  // and of all that they have written
    RunSet runs;
    Buffer threshold; // a record, or empty

    RunMerge merge;
    SortedStream stream;
};

// ---- Sizes

size_t sorter_default_budget(const Context *context) {
    size_t capacity = memory_capacity(context->memory);
    size_t left = capacity - MIN(capacity, context->threads * THREAD_BYTES);
    return MIN(MAX(left, capacity / 4), capacity / 4 * 3);
}

// Forced spilling starts tiny and grows with the data, which keeps the runs of a large test few.
static size_t budget_of(const Sorter *sorter) {
    return sorter->memory->always_spills ? MIN(4 * KIB + sorter->spilled / 4, sorter->budget)
                                         : sorter->budget;
}

static size_t run_cost(const Sorter *sorter) {
    return budget_of(sorter) / MIN(sorter->threads, (unsigned)MOST_RUNS_OF_A_BUDGET);
}

static size_t page_bytes(const Sorter *sorter) {
    size_t budget = budget_of(sorter), least = MIN(16 * KIB, budget / 32);
    return MIN(MAX(budget / PAGES_OF_A_BUDGET, least), MIB);
}

// It also gives way if the rest of the job has taken more than was expected.
static bool is_over_budget(const Sorter *sorter) {
    size_t held = sorter->cost + sorter->spilling, budget = budget_of(sorter);
    return held > budget || sorter->rows > MOST_SORTED_ROWS ||
           (held > budget / 4 && memory_room(sorter->memory) < memory_capacity(sorter->memory) / 5);
}

// ---- Blocks, under the lock

static SortBlock *blocks_in(const Buffer *blocks) {
    return (SortBlock *)blocks->data;
}

static size_t count_blocks(const Buffer *blocks) {
    return blocks->size / sizeof(SortBlock);
}

static void free_blocks(Buffer *blocks) {
    for (size_t i = 0; i < count_blocks(blocks); i++)
        memory_free(blocks->memory, blocks_in(blocks)[i].bytes, blocks_in(blocks)[i].size);
    buffer_free(blocks);
}

// The block is the sorter's, on failure too.
static bool hold_block(Sorter *sorter, SortBlock block, Error *error) {
    if (!buffer_append(&sorter->blocks, &block, sizeof block, error)) {
        memory_free(sorter->memory, block.bytes, block.size);
        return false;
    }
    sorter->rows += block.rows;
    sorter->cost += block_cost(block);
    return true;
}

static bool copy_layout(Sorter *sorter, Arena *scratch, SortLayout *layout, Error *error) {
    pthread_mutex_lock(&sorter->packer.lock);
    bool copied = sort_layout_copy(&sorter->packer.layout, scratch, layout, error);
    pthread_mutex_unlock(&sorter->packer.lock);
    return copied;
}

// `*sorted` has no more than are wanted.
static bool sort_blocks(Sorter *sorter, const Buffer *blocks, SortWorkers workers, Arena *scratch,
                        SortList *sorted, Error *error) {
    SortLayout layout;
    TRY(copy_layout(sorter, scratch, &layout, error) &&
        records_sort(&layout, blocks_in(blocks), count_blocks(blocks), workers, scratch, sorted,
                     error));
    sorted->count = MIN(sorted->count, sorter->wanted);
    return true;
}

static SortWorkers with_device(Sorter *sorter, unsigned threads) {
    return (SortWorkers){threads, sorter->device.backend ? &sorter->device : NULL};
}

// ---- Spilling

// Holds the lock, except while it works.
static bool spill_run(Sorter *sorter, Error *error) {
    const SortBlock *blocks = blocks_in(&sorter->blocks);
    size_t count = count_blocks(&sorter->blocks), first = count, cost = 0, rows = 0;
    for (; first && cost <= run_cost(sorter); rows += blocks[first].rows)
        cost += block_cost(blocks[--first]);
    Buffer taken = {.memory = sorter->memory};
    TRY(buffer_append(&taken, blocks + first, (count - first) * sizeof *blocks, error));
    sorter->blocks.size -= taken.size;
    sorter->rows -= rows;
    sorter->cost -= cost;
    sorter->spilling += cost;
    size_t page = page_bytes(sorter);
    pthread_mutex_unlock(&sorter->lock);

    Arena scratch = {.memory = sorter->memory};
    SortedRun run = {.pages.memory = sorter->memory};
    SortList sorted;
    bool written =
        sort_blocks(sorter, &taken, with_device(sorter, 1), &scratch, &sorted, error) &&
        run_append(&run, &sorter->packer.layout, sorted, page, &sorter->runs.file, error);
    arena_free(&scratch);
    free_blocks(&taken);

    pthread_mutex_lock(&sorter->lock);
    sorter->spilling -= cost;
    sorter->spilled += cost;
    pthread_cond_broadcast(&sorter->has_spilled);
    return run_set_add(&sorter->runs, &run, written, error);
}

// Waiting for the others' runs is better than writing a tiny one.
static bool make_room(Sorter *sorter, Error *error) {
    while (is_over_budget(sorter))
        if (!sorter->spilling || sorter->cost > run_cost(sorter) / 2)
            TRY(spill_run(sorter, error));
        else
            pthread_cond_wait(&sorter->has_spilled, &sorter->lock);
    return true;
}

// ---- Adding

static bool copy_records(Sorter *sorter, SortList list, SortBlock *block, Error *error) {
    const SortLayout *layout = &sorter->packer.layout;
    char *bytes = memory_allocate(sorter->memory, records_size(layout, list), error);
    TRY(bytes);
    *block = records_copy(layout, list, bytes);
    return true;
}

static bool has_surplus(const Sorter *sorter) {
    uint64_t surplus = sorter->wanted > FEW_WANTED ? sorter->wanted : sorter->threshold.size != 0;
    return sorter->rows >= sorter->wanted && sorter->rows - sorter->wanted >= surplus;
}

// Under the lock. Once blocks have been spilled, those that are left may give a worse threshold.
static bool keep_wanted(Sorter *sorter, Arena *scratch, Error *error) {
    SortLayout layout;
    SortList sorted;
    SortBlock kept;
    TRY(copy_layout(sorter, scratch, &layout, error) &&
        sort_blocks(sorter, &sorter->blocks, (SortWorkers){.threads = sorter->threads}, scratch,
                    &sorted, error));
    const char *last = sorted.items[sorted.count - 1];
    if (!sorter->threshold.size || record_precedes(&layout, last, sorter->threshold.data)) {
        sorter->threshold.size = 0;
        TRY(buffer_append(&sorter->threshold, last, record_size(&layout, last), error));
    }
    TRY(copy_records(sorter, sorted, &kept, error));
    free_blocks(&sorter->blocks);
    sorter->rows = sorter->cost = 0;
    return hold_block(sorter, kept, error);
}

// `*threshold` is NULL while there is none.
static bool copy_threshold(Sorter *sorter, Arena *arena, const char **threshold, Error *error) {
    pthread_mutex_lock(&sorter->lock);
    Text record = {sorter->threshold.data, sorter->threshold.size};
    *threshold = record.size ? arena_copy(arena, record, error) : NULL;
    pthread_mutex_unlock(&sorter->lock);
    return !record.size || *threshold;
}

// Gives the block its bytes, but perhaps fewer rows, or none.
static bool pack_wanted(Sorter *sorter, const PackSource *source, Arena *scratch, SortBlock *block,
                        Error *error) {
    const char *threshold = NULL;
    TRY(copy_threshold(sorter, scratch, &threshold, error));
    bool keeps_all = !threshold && block->rows <= sorter->wanted;
    TRY(block->bytes = keeps_all ? memory_allocate(sorter->memory, block->size, error)
                                 : arena_allocate(scratch, block->size, 1, error));
    pack_block(source, *block);
    if (keeps_all)
        return true;
    SortLayout layout;
    SortList list;
    TRY(copy_layout(sorter, scratch, &layout, error) &&
        shortlist_records(&layout, *block, threshold, sorter->wanted, scratch, &list, error));
    *block = (SortBlock){0};
    return !list.count || copy_records(sorter, list, block, error);
}

static bool add_rows(Sorter *sorter, const PackSource *source, Arena *scratch, Error *error) {
    for (uint32_t first = 0; first < source->rows;) {
        pthread_mutex_lock(&sorter->lock);
        size_t most_bytes = MIN(run_cost(sorter) / 4, MOST_BLOCK_BYTES);
        pthread_mutex_unlock(&sorter->lock);
        ArenaMark mark = arena_mark(scratch);
        SortBlock block = pack_measure(source, first, most_bytes);
        first += block.rows;
        TRY(pack_wanted(sorter, source, scratch, &block, error));
        pthread_mutex_lock(&sorter->lock);
        bool added =
            !block.rows || (hold_block(sorter, block, error) &&
                            (!has_surplus(sorter) || keep_wanted(sorter, scratch, error)) &&
                            make_room(sorter, error));
        pthread_mutex_unlock(&sorter->lock);
        TRY(added);
        arena_rewind(scratch, mark);
    }
    return true;
}

bool sorter_add(Sorter *sorter, const Chunk *chunk, uint64_t sequence, Error *error) {
    if (!chunk->rows || !sorter->wanted)
        return true;
    if (sequence > UINT32_MAX)
        return FAIL(error, "a sort takes at most 2^32 parts of input");
    Arena *scratch = arena_pool_take(&sorter->scratch, error);
    TRY(scratch);
    PackSource source;
    bool added =
        pack_prepare(&sorter->packer, chunk, (uint32_t)sequence, scratch, &source, error) &&
        add_rows(sorter, &source, scratch, error);
    arena_pool_return(&sorter->scratch, scratch);
    return added;
}

bool sorter_threshold(Sorter *sorter, Arena *arena, SortThreshold *threshold, Error *error) {
    const char *record = NULL;
    SortLayout layout;
    *threshold = (SortThreshold){0};
    TRY(copy_threshold(sorter, arena, &record, error));
    if (!record)
        return true;
    Scalar *values = ARENA_ARRAY(arena, Scalar, sorter->packer.layout.column_count, error);
    TRY(values && copy_layout(sorter, arena, &layout, error) &&
        (threshold->values = ARENA_ARRAY(arena, const Scalar *, layout.column_count, error)));
    assert(layout.field_count > layout.column_count);
    threshold->sequence = record_word(record, layout.fields[layout.column_count].offset);
    for (size_t i = 0; i < layout.column_count; i++) {
        const RecordField *field = &layout.fields[i];
        values[i] = record_value(&layout, field, record);
        threshold->values[i] = record_is_null(field, record) ? NULL : &values[i];
    }
    return true;
}

// ---- Finishing

static bool spill_the_rest(void *context, size_t index, unsigned thread, Error *error) {
    (void)index, (void)thread;
    Sorter *sorter = context;
    bool spilled = true;
    pthread_mutex_lock(&sorter->lock);
    while (spilled && sorter->rows)
        spilled = spill_run(sorter, error);
    pthread_mutex_unlock(&sorter->lock);
    return spilled;
}

// The CPU's own sort would only take more memory than the sorter has ready.
void sorter_use_backend(Sorter *sorter, Backend *backend) {
    sorter->device.backend = backend && backend->ops->send ? backend : NULL;
}

RowStream *sorter_finish(Sorter *sorter, Error *error) {
    SortedStream *stream = &sorter->stream;
    arena_pool_free(&sorter->scratch);
    *stream = (SortedStream){.layout = &sorter->packer.layout,
                             .skipped = sorter->offset,
                             .wanted = sorter->wanted - MIN(sorter->offset, sorter->wanted),
                             .threads = sorter->threads};
    if (run_set_count(&sorter->runs) || (sorter->rows && sorter->memory->always_spills)) {
        TRY(parallel_for(sorter->threads, sorter->threads, spill_the_rest, sorter, error));
        // The rest of the budget is for the copy of a round's leftovers.
        *(stream->merge = &sorter->merge) =
            (RunMerge){.layout = stream->layout,
                       .file = &sorter->runs.file,
                       .workers = with_device(sorter, sorter->threads),
                       .budget = budget_of(sorter) / 4 * 3};
        TRY(run_set_merge(&sorter->runs, page_bytes(sorter), stream->merge, error));
    } else {
        TRY(sort_blocks(sorter, &sorter->blocks, with_device(sorter, sorter->threads),
                        &sorter->arena, &stream->records, error));
    }
    return sorted_stream_open(stream, sorter->memory);
}

// ---- Opening

static uint64_t wanted_rows(const SortSpec *spec) {
    uint64_t sum = 0;
    bool is_endless =
        !spec->limit.given || __builtin_add_overflow(spec->offset, spec->limit.value, &sum);
    return is_endless ? UINT64_MAX : spec->limit.value ? sum : 0;
}

Sorter *sorter_open(const SortSpec *spec, const Context *context, Error *error) {
    enum { FORCED_ENTRIES = 40, DICTIONARIES_SHARE = 8 };
    Memory *memory = context->memory;
    Sorter *sorter = memory_allocate(memory, sizeof *sorter, error);
    TRY(sorter);
    size_t budget = spec->budget ? spec->budget : sorter_default_budget(context);
    *sorter =
        (Sorter){.arena.memory = memory,
                 .memory = memory,
                 .threads = MAX(context->threads, 1U),
                 .budget = budget,
                 .offset = spec->offset,
                 .wanted = wanted_rows(spec),
                 .packer = {.lock = PTHREAD_MUTEX_INITIALIZER,
                            .allowance = {memory->always_spills ? FORCED_ENTRIES : MOST_ENTRIES,
                                          budget / DICTIONARIES_SHARE, &sorter->arena}},
                 .scratch = arena_pool(memory),
                 .device.lock = PTHREAD_MUTEX_INITIALIZER,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .has_spilled = PTHREAD_COND_INITIALIZER,
                 .blocks.memory = memory,
                 .runs = {.file.memory = memory, .runs.memory = memory},
                 .threshold.memory = memory};
    sorter_use_backend(sorter, spec->backend);
    if (sort_layout_init(&sorter->packer.layout, spec, &sorter->arena, error) &&
        (sorter->packer.dictionaries =
             ARENA_ZEROED(&sorter->arena, SharedDictionary, spec->column_count, error)))
        return sorter;
    sorter_close(sorter);
    return NULL;
}

void sorter_close(Sorter *sorter) {
    if (!sorter)
        return;
    sorted_stream_close(&sorter->stream);
    run_merge_close(&sorter->merge);
    run_set_free(&sorter->runs);
    buffer_free(&sorter->threshold);
    free_blocks(&sorter->blocks);
    arena_pool_free(&sorter->scratch);
    arena_free(&sorter->arena);
    memory_free(sorter->memory, sorter, sizeof *sorter);
}
