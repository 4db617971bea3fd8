#include "host/lookup/key_thinning.h"

#include "host/base/threads.h"
#include "host/lookup/key_table.h"
#include "host/lookup/whole_column.h"

typedef struct Thinning {
    const KeyTable *table;
    const uint8_t *verdicts;
    uint32_t *starts; // of each block among the rows that stay, and their end
    uint64_t *codes;
    uint32_t *rows;
} Thinning;

static size_t block_end(const Thinning *thinning, size_t block) {
    return MIN((block + 1) * BLOCK_ROWS, thinning->table->row_count);
}

static void count_block(void *context, size_t block) {
    const Thinning *thinning = context;
    uint32_t count = 0;
    for (size_t row = block * BLOCK_ROWS, end = block_end(thinning, block); row < end; row++)
        count += thinning->verdicts[row] == VERDICT_DECISIVE;
    thinning->starts[block + 1] = count;
}

// The word of the bitmap that has a row's code.
static size_t word_of_row(const KeyTable *table, uint32_t row) {
    size_t first = 0;
    for (size_t last = ranked_codes_of(table).count - 1; first < last;) {
        size_t middle = first + (last - first) / 2;
        if (table->ranked[middle].end <= row)
            first = middle + 1;
        else
            last = middle;
    }
    return first;
}

static void list_ranked_codes(const Thinning *thinning, uint32_t first, uint32_t end) {
    const KeyTable *table = thinning->table;
    size_t word = word_of_row(table, thinning->rows[first]);
    for (uint32_t i = first; i < end; i++) {
        while (table->ranked[word].end <= thinning->rows[i])
            word++;
        uint32_t bits = table->ranked[word].bits;
        uint32_t row = table->ranked[word].end - (uint32_t)__builtin_popcount(bits);
        for (; row < thinning->rows[i]; row++)
            bits &= bits - 1;
        thinning->codes[i] =
            (table->least_code / RANKED_BITS + word) * RANKED_BITS + (unsigned)__builtin_ctz(bits);
    }
}

static void list_block(void *context, size_t block) {
    const Thinning *thinning = context;
    uint32_t first = thinning->starts[block], end = thinning->starts[block + 1];
    for (uint32_t i = first, row = (uint32_t)(block * BLOCK_ROWS); i < end; row++) {
        thinning->rows[i] = row;
        i += thinning->verdicts[row] == VERDICT_DECISIVE;
    }
    for (uint32_t i = first; thinning->table->codes && i < end; i++)
        thinning->codes[i] = thinning->table->codes[thinning->rows[i]];
    if (!thinning->table->codes && first < end)
        list_ranked_codes(thinning, first, end);
}

bool key_table_thin(KeyTable *table, const uint8_t *verdicts, unsigned threads, Arena *arena,
                    Error *error) {
    assert(!table->rows && !table->hashed);
    size_t blocks = divide_up(table->row_count, BLOCK_ROWS);
    Thinning thinning = {table, verdicts,
                         .starts = ARENA_ZEROED(arena, uint32_t, blocks + 1, error)};
    TRY(thinning.starts);
    parallel_each(blocks, threads, count_block, &thinning);
    for (size_t block = 0; block < blocks; block++)
        thinning.starts[block + 1] += thinning.starts[block];
    uint32_t count = thinning.starts[blocks];
    TRY((thinning.codes = ARENA_ARRAY(arena, uint64_t, count, error)) &&
        (thinning.rows = ARENA_ARRAY(arena, uint32_t, count, error)));
    parallel_each(blocks, threads, list_block, &thinning);
    table->codes = thinning.codes;
    table->rows = thinning.rows;
    table->ranked = NULL;
    table->code_count = table->row_count = count;
    table->least_code = count ? table->codes[0] : 0;
    table->greatest_code = count ? table->codes[count - 1] : 0;
    return true;
}
