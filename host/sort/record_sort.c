// The records are numbered, and the numbers are radix-sorted by each record's first word of
// key_words.h. Only the runs that tie go on to the next word, and a short run is finished by
// comparing its records. Every step is stable, so if the blocks can be numbered in the order of
// their positions, those need no words.
#include "host/sort/record_sort.h"

#include <stdlib.h>

#include "host/base/threads.h"
#include "host/sort/key_words.h"

enum { TASK_ROWS = 1 << 15, MOST_TASKS = 256, SPELLED_ROWS = 256, FEW_TIES = 6 };

typedef struct RecordSort {
    KeyWords words;
    const SortBlock *blocks;
    uint32_t *first_numbers; // of each block
    const char **records;    // by number
    SortPairs pairs;
    SortList sorted;
} RecordSort;

// Records whose words are equal before `depth`.
typedef struct TiedRun {
    const RecordSort *sort;
    SortPairs pairs;
    SortPairs spare;
    uint32_t count;
    WordDepth depth;
} TiedRun;

static TiedRun ties_part(TiedRun ties, uint32_t first, uint32_t end) {
    return (TiedRun){ties.sort, pairs_from(ties.pairs, first), pairs_from(ties.spare, first),
                     end - first, ties.depth};
}

// Of records that are sorted by their words: some that share one.
static TiedRun ties_within(TiedRun sorted, uint32_t first, uint32_t end) {
    TiedRun ties = ties_part(sorted, first, end);
    ties.depth = key_words_after(&sorted.sort->words, sorted.depth, sorted.pairs.codes[first]);
    return ties;
}

static void spell_task(void *context, size_t task) {
    const TiedRun *ties = context;
    const char *records[SPELLED_ROWS];
    size_t end = MIN((task + 1) * TASK_ROWS, ties->count);
    for (size_t first = task * TASK_ROWS; first < end; first += SPELLED_ROWS) {
        SortList list = {records, MIN(end - first, SPELLED_ROWS)};
        for (size_t i = 0; i < list.count; i++)
            __builtin_prefetch(records[i] = ties->sort->records[ties->pairs.rows[first + i]]);
        key_words_spell(&ties->sort->words, ties->depth, list, ties->pairs.codes + first);
    }
}

static void sort_by_comparing(TiedRun ties) {
    const char **records = ties.sort->records;
    uint32_t *numbers = ties.pairs.rows;
    for (uint32_t i = 1; i < ties.count; i++) {
        uint32_t number = numbers[i], place = i;
        for (; place && record_precedes(ties.sort->words.layout, records[number],
                                        records[numbers[place - 1]]);
             place--)
            numbers[place] = numbers[place - 1];
        numbers[place] = number;
    }
}

// The first place from `first` to `end` whose word is above `word`, or with `inclusive` equal.
static uint32_t find_word(const uint64_t *words, uint32_t first, uint32_t end, uint64_t word,
                          bool inclusive) {
    while (first < end) {
        uint32_t middle = first + (end - first) / 2;
        if (words[middle] > word || (inclusive && words[middle] == word))
            end = middle;
        else
            first = middle + 1;
    }
    return first;
}

static void sort_ties(TiedRun ties, unsigned threads);

// Short runs would each wait for their records, so those of the next few are asked for early.
static void prefetch_ties(TiedRun sorted, uint32_t place) {
    enum { AHEAD = 12 };
    const uint64_t *words = sorted.pairs.codes;
    if (place + 2 * AHEAD + 1 >= sorted.count)
        return;
    for (uint32_t at = place + AHEAD; at <= place + 2 * AHEAD; at += AHEAD) {
        if (words[at] != words[at - 1] && words[at] != words[at + 1])
            continue;
        const char **address = &sorted.sort->records[sorted.pairs.rows[at]];
        __builtin_prefetch(at == place + AHEAD ? *address : (const char *)address);
    }
}

static void break_ties_alone(TiedRun sorted) {
    const uint64_t *words = sorted.pairs.codes;
    for (uint32_t first = 0, end = 1; first < sorted.count; first = end++) {
        while (end < sorted.count && words[end] == words[first])
            end++;
        for (uint32_t place = end - MIN(end - first, (uint32_t)FEW_TIES); place < end; place++)
            prefetch_ties(sorted, place);
        if (end - first > 1)
            sort_ties(ties_within(sorted, first, end), 1);
    }
}

static void break_ties_of_task(void *context, size_t task) {
    break_ties_alone(((const TiedRun *)context)[task]);
}

// Threads take tasks that split no ties, but all of them share ties that outgrow a task.
static void break_ties_together(TiedRun sorted, unsigned threads) {
    const uint64_t *words = sorted.pairs.codes;
    uint32_t task_size = MAX(sorted.count / MOST_TASKS + 1, (uint32_t)TASK_ROWS);
    uint32_t most_for_one = MAX(sorted.count / threads / 2, 2 * task_size);
    TiedRun tasks[MOST_TASKS];
    size_t task_count = 0;
    for (uint32_t first = 0, end = 0; first < sorted.count; first = end) {
        uint32_t last = first + MIN(task_size, sorted.count - first) - 1;
        uint32_t tied = find_word(words, first, last, words[last], true);
        end = find_word(words, last, sorted.count, words[last], false);
        bool is_shared = end - tied > most_for_one;
        tasks[task_count++] = ties_part(sorted, first, is_shared ? tied : end);
        if (is_shared)
            sort_ties(ties_within(sorted, tied, end), threads);
    }
    parallel_each(task_count, threads, break_ties_of_task, tasks);
}

static void break_ties(TiedRun sorted, unsigned threads) {
    if (threads > 1 && sorted.count > TASK_ROWS)
        break_ties_together(sorted, threads);
    else
        break_ties_alone(sorted);
}

// Breaks the ties of records that are sorted by their words, but for a run of more than half of
// them, which it returns. The caller loops on that, so long keys cannot make the recursion deep.
static TiedRun break_most_ties(TiedRun sorted, unsigned threads) {
    if (key_words_end_at(&sorted.sort->words, sorted.depth))
        return (TiedRun){.sort = sorted.sort};
    const uint64_t *words = sorted.pairs.codes;
    uint32_t middle = sorted.count / 2;
    uint32_t first = find_word(words, 0, middle, words[middle], true);
    uint32_t end = find_word(words, middle, sorted.count, words[middle], false);
    if (end - first <= middle) {
        break_ties(sorted, threads);
        return (TiedRun){.sort = sorted.sort};
    }
    break_ties(ties_part(sorted, 0, first), threads);
    break_ties(ties_part(sorted, end, sorted.count), threads);
    return ties_within(sorted, first, end);
}

static void sort_ties(TiedRun ties, unsigned threads) {
    while (ties.count > 1 && ties.depth.word < ties.sort->words.count) {
        if (ties.count <= FEW_TIES) {
            sort_by_comparing(ties);
            return;
        }
        if (ties.count <= TASK_ROWS)
            spell_task(&ties, 0);
        else
            parallel_each(divide_up(ties.count, TASK_ROWS), threads, spell_task, &ties);
        radix_sort_using(ties.pairs, ties.spare, ties.count, threads);
        ties = break_most_ties(ties, threads);
    }
}

// Finding the records brings them into the cache, so their first words are spelled at once.
static void number_block(void *context, size_t index) {
    enum { BYTES_AHEAD = 2048 };
    const RecordSort *sort = context;
    const char *record = sort->blocks[index].bytes;
    uint32_t first = sort->first_numbers[index], end = first + sort->blocks[index].rows;
    for (; first < end; first += SPELLED_ROWS) {
        SortList list = {sort->records + first, MIN(end - first, (uint32_t)SPELLED_ROWS)};
        for (uint32_t i = 0; i < list.count; i++) {
            __builtin_prefetch(record + BYTES_AHEAD);
            list.items[i] = record;
            sort->pairs.rows[first + i] = first + i;
            record += record_size(sort->words.layout, record);
        }
        if (sort->words.count)
            key_words_spell(&sort->words, (WordDepth){0}, list, sort->pairs.codes + first);
    }
}

static void list_task(void *context, size_t task) {
    const RecordSort *sort = context;
    for (size_t i = task * TASK_ROWS; i < MIN((task + 1) * TASK_ROWS, sort->sorted.count); i++)
        sort->sorted.items[i] = sort->records[sort->pairs.rows[i]];
}

static int compare_positions(const void *a, const void *b) {
    uint64_t left = ((const SortBlock *)a)->position, right = ((const SortBlock *)b)->position;
    return (left > right) - (left < right);
}

static size_t keys_needed(const SortLayout *layout, const SortBlock *blocks, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (blocks[i].is_mixed)
            return layout->key_count;
    return layout->key_count - (layout->field_count - layout->column_count);
}

bool records_sort(const SortLayout *layout, SortBlock *blocks, size_t count, SortWorkers workers,
                  Arena *arena, SortList *sorted, Error *error) {
    RecordSort sort = {.blocks = blocks};
    size_t rows = 0;
    TRY(sort.first_numbers = ARENA_ARRAY(arena, uint32_t, count, error));
    if (count)
        qsort(blocks, count, sizeof *blocks, compare_positions);
    for (size_t i = 0; i < count; rows += blocks[i++].rows)
        sort.first_numbers[i] = (uint32_t)rows;
    assert(rows <= UINT32_MAX - SPELLED_ROWS);
    uint64_t *codes = arena_allocate(arena, rows, SORT_BYTES_PER_ROW, error);
    TRY(codes && key_words_plan(layout, keys_needed(layout, blocks, count), rows, arena,
                                &sort.words, error));
    sort.records = (const char **)(codes + 2 * rows);
    sort.pairs = (SortPairs){codes, (uint32_t *)(codes + 3 * rows)};
    TiedRun all = {&sort, sort.pairs, {codes + rows, sort.pairs.rows + rows}, (uint32_t)rows, {0}};
    unsigned threads = (unsigned)MIN(workers.threads, rows / TASK_ROWS + 1);
    parallel_each(count, threads, number_block, &sort);
    if (sort.words.count && rows > 1) {
        if (workers.device)
            TRY(device_sort(workers.device, all.pairs, all.spare, all.count, threads, error));
        else
            radix_sort_using(all.pairs, all.spare, all.count, threads);
        sort_ties(break_most_ties(all, threads), threads);
    }
    // The addresses take the place of the codes.
    *sorted = sort.sorted = (SortList){(const char **)codes, rows};
    parallel_each(divide_up(rows, TASK_ROWS), threads, list_task, &sort);
    return true;
}
