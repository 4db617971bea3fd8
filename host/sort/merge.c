// The run whose pages so far end with the least record is the one that a merge would need next. So
// reading just each page's last record tells which pages to take, until the budget is spent. The
// threads then read those and sort them. All that is still on disk comes after that least last
// record, so the records up to it are final. The others, at most a page of each run, stay for the
// next round. No keys are equal, since a position is part of them: skew and ties change nothing.
#include "host/sort/merge.h"

#include "host/base/threads.h"

enum { LEFTOVER_BLOCK_ROWS = 1 << 14 };

struct RunCursor {
    const SortedRun *run;
    size_t next_page;
    Buffer last; // the last record of the pages before that
};

// What a round sorts.
typedef struct RoundBlocks {
    RunMerge *merge;
    SortBlock *blocks;
    SpillExtent *extents; // of those that are pages
    size_t count;
    size_t leftover_count; // the first blocks
    SortList leftovers;
    size_t cost;
    size_t rows;
} RoundBlocks;

bool run_merge_open(RunMerge *merge, const SortedRun *runs, size_t count, Error *error) {
    Memory *memory = merge->file->memory;
    merge->arena = merge->round = merge->leftovers[0] = merge->leftovers[1] =
        (Arena){.memory = memory};
    TRY(merge->heap = ARENA_ARRAY(&merge->arena, RunCursor, count, error));
    for (size_t i = 0; i < count; i++)
        merge->heap[i] = (RunCursor){.run = &runs[i], .last.memory = memory};
    merge->unopened_count = count;
    return true;
}

void run_merge_close(RunMerge *merge) {
    for (size_t i = 0; i < merge->heap_count + merge->unopened_count; i++)
        buffer_free(&merge->heap[i].last);
    arena_free(&merge->round);
    arena_free(&merge->leftovers[0]);
    arena_free(&merge->leftovers[1]);
    arena_free(&merge->arena);
    merge->heap_count = merge->unopened_count = 0;
}

static void sift_down(RunMerge *merge, size_t place) {
    RunCursor *heap = merge->heap, moved = heap[place];
    for (size_t child; (child = 2 * place + 1) < merge->heap_count; place = child) {
        child += child + 1 < merge->heap_count &&
                 record_precedes(merge->layout, heap[child + 1].last.data, heap[child].last.data);
        if (!record_precedes(merge->layout, heap[child].last.data, moved.last.data))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moved;
}

static bool add_block(RoundBlocks *round, SortBlock block, SpillExtent extent, Error *error) {
    Arena *arena = &round->merge->leftovers[round->merge->turn];
    TRY(ARENA_GROW(arena, round->blocks, round->count, error) &&
        ARENA_GROW(arena, round->extents, round->count, error));
    round->blocks[round->count] = block;
    round->extents[round->count++] = extent;
    round->cost += block_cost(block);
    round->rows += block.rows;
    return true;
}

// The cursors after `place` are in the heap's order, and then so is the one that takes that place.
static bool take_page(RoundBlocks *round, size_t place, Error *error) {
    RunMerge *merge = round->merge;
    RunCursor *cursor = &merge->heap[place];
    RunPage page = run_page(cursor->run, cursor->next_page++);
    SortBlock block = {.size = page.extent.size, .rows = page.rows, .is_mixed = true};
    TRY((block.bytes = arena_allocate(&merge->round, block.size, 1, error)) &&
        add_block(round, block, page.extent, error));
    if (cursor->next_page == run_page_count(cursor->run)) {
        buffer_free(&cursor->last);
        *cursor = merge->heap[--merge->heap_count];
        return true;
    }
    SpillExtent last = {page.extent.offset + page.extent.size - page.last_size, page.last_size};
    return buffer_reserve(&cursor->last, last.size, error) &&
           spill_read(merge->file, last, cursor->last.data, error);
}

static bool open_runs(RoundBlocks *round, Error *error) {
    RunMerge *merge = round->merge;
    merge->heap_count = merge->unopened_count;
    merge->unopened_count = 0;
    for (size_t place = merge->heap_count; place--;)
        TRY(take_page(round, place, error));
    for (size_t place = merge->heap_count / 2; place--;)
        sift_down(merge, place);
    return true;
}

// Leftovers that fill the budget by themselves still grow by half, so they are not sorted often.
static bool choose_pages(RoundBlocks *round, Error *error) {
    RunMerge *merge = round->merge;
    size_t budget = MAX(merge->budget, round->cost + round->cost / 2 + 1);
    TRY(!merge->unopened_count || open_runs(round, error));
    while (merge->heap_count && round->cost < budget && round->rows < MOST_SORTED_ROWS) {
        TRY(take_page(round, 0, error));
        if (merge->heap_count)
            sift_down(merge, 0);
    }
    return true;
}

static SortList leftovers_of(const RoundBlocks *round, size_t block) {
    size_t first = block * LEFTOVER_BLOCK_ROWS;
    return sort_list_part(round->leftovers, first,
                          MIN(first + LEFTOVER_BLOCK_ROWS, round->leftovers.count));
}

static void copy_leftovers(void *context, size_t block) {
    const RoundBlocks *round = context;
    (void)records_copy(round->merge->layout, leftovers_of(round, block),
                       round->blocks[block].bytes);
}

// They may lie in the last round's leftovers, so two arenas take turns.
static bool keep_leftovers(RoundBlocks *round, Error *error) {
    RunMerge *merge = round->merge;
    merge->turn ^= 1;
    round->leftover_count = divide_up(round->leftovers.count, LEFTOVER_BLOCK_ROWS);
    for (size_t i = 0; i < round->leftover_count; i++) {
        SortList list = leftovers_of(round, i);
        SortBlock block = {.size = records_size(merge->layout, list),
                           .rows = (uint32_t)list.count,
                           .is_mixed = true};
        TRY((block.bytes = arena_allocate(&merge->leftovers[merge->turn], block.size, 1, error)) &&
            add_block(round, block, (SpillExtent){0}, error));
    }
    parallel_each(round->leftover_count, merge->workers.threads, copy_leftovers, round);
    arena_free(&merge->leftovers[merge->turn ^ 1]);
    arena_reset(&merge->round);
    return true;
}

static bool read_page(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const RoundBlocks *round = context;
    index += round->leftover_count;
    TRY(spill_read(round->merge->file, round->extents[index], round->blocks[index].bytes, error));
    spill_release(round->merge->file, round->extents[index]);
    return true;
}

static size_t count_final(const RunMerge *merge) {
    size_t first = merge->heap_count ? 0 : merge->sorted.count;
    for (size_t end = merge->sorted.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (record_precedes(merge->layout, merge->heap->last.data, merge->sorted.items[middle]))
            end = middle;
        else
            first = middle + 1;
    }
    return first;
}

bool run_merge_next(RunMerge *merge, size_t used, SortList *list, Error *error) {
    RoundBlocks round = {.merge = merge};
    if (used < merge->sorted.count)
        round.leftovers = sort_list_part(merge->sorted, used, merge->sorted.count);
    TRY(keep_leftovers(&round, error) && choose_pages(&round, error) &&
        parallel_for(round.count - round.leftover_count, merge->workers.threads, read_page, &round,
                     error) &&
        records_sort(merge->layout, round.blocks, round.count, merge->workers, &merge->round,
                     &merge->sorted, error));
    *list = sort_list_part(merge->sorted, 0, count_final(merge));
    return true;
}
