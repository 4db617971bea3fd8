// A search task: from needles to codes, and from ranks to matching rows and added columns.
#include "host/cpu/search.h"
#include "host/cpu/lane_masks.h"
#include "host/table/decode.h"

// With fewer rows of a tile to look for, loading them one by one costs less.
enum { FEW_ROWS = 32 };

enum { FILTER_REST_TILES = 31 };

typedef struct Searching {
    Register values;
    uint64_t codes[TILE_ROWS];
    Candidates candidates;
    uint32_t matches[TILE_ROWS]; // by row of the tile; only those of found rows mean anything
    const CpuIndex *index;
    unsigned unfiltered_tiles; // to come
} Searching;

static void drop_row(TileBits *live, size_t row, bool drop) {
    live->words[row / 64] &= ~((uint64_t)drop << row % 64);
}

static void drop_nans(const Register *values, TileBits *live) {
    const double *reals = (const double *)values->low;
    uint64_t any = 0;
    for (size_t row = 0; row < TILE_ROWS; row++)
        any |= isnan(reals[row]) != 0;
    for (size_t row = 0; any && row < TILE_ROWS; row++)
        drop_row(live, row, isnan(reals[row]));
}

static void code_numbers(const Operand *needle, const Register *values, uint64_t *restrict codes) {
    const Operand real = {.domain = DOMAIN_REAL}, integer = {.is_signed = needle->is_signed};
    if (needle->domain == DOMAIN_REAL)
        for (size_t row = 0; row < TILE_ROWS; row++)
            codes[row] = number_code(&real, register_get(values, row));
    else
        for (size_t row = 0; row < TILE_ROWS; row++)
            codes[row] = number_code(&integer, register_get(values, row));
}

static void zero_nulls(Register *values) {
    FOR_EACH_WORD (word)
        FOR_EACH_SET_ROW (row, word, values->null.words[word])
            values->low[row] = values->high[row] = 0;
}

static void hash_column(unsigned kind, const Register *values, const TileBits *live,
                        uint64_t *restrict codes) {
    if (kind == VALUE_TEXT) {
        FOR_EACH_WORD (word)
            FOR_EACH_SET_ROW (row, word, live->words[word])
                codes[row] = hash_value(codes[row], VALUE_TEXT, register_get(values, row));
        return;
    }
    for (size_t row = 0; row < TILE_ROWS; row++)
        codes[row] = hash_value(codes[row], kind, register_get(values, row));
}

// As key_code, for the `live` rows, whose NULLs can match. It clears those with a NaN that cannot.
static void code_tile(Searching *searching, const Operand *needles, size_t tile, TileBits *live) {
    const KeyTable *table = searching->index->table;
    uint64_t *codes = searching->codes;
    Register *values = &searching->values;
    if (tile_popcount(live) < FEW_ROWS) {
        FOR_EACH_WORD (word)
            FOR_EACH_SET_ROW (row, word, live->words[word])
                drop_row(
                    live, row,
                    !key_code(table, needles, (uint32_t)(tile * TILE_ROWS + row), codes + row));
        return;
    }
    // Flipping the sign bit is adding it, which can go into the base.
    if (!table->hashed && needles->encoding == ENCODING_OFFSET) {
        uint64_t least = number_code(needles, (Value){(uint64_t)needles->base, 0, 0});
        ISA_NAME(load_kernels).sums(needles, tile, least, codes);
        return;
    }
    if (table->hashed)
        memset(codes, 0, sizeof searching->codes);
    for (uint32_t i = 0; i < table->key_count; i++) {
        unsigned kind = operand_kind(needles + i);
        ISA_NAME(load_kernels)
            .values(needles + i, kind == VALUE_WIDE && !table->hashed ? VALUE_NARROW : kind, tile,
                    values);
        if (key_matches_nulls(table, i))
            zero_nulls(values);
        else if (kind == VALUE_REAL)
            drop_nans(values, live);
        if (!table->hashed)
            code_numbers(needles, values, codes);
        else if (i < exact_key_count(table))
            hash_column(kind, values, live, codes);
    }
}

static void keep_equal_codes(const KeyTable *table, Candidates *restrict candidates) {
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        uint32_t rank = candidates->ranks[i];
        candidates->rows[kept] = candidates->rows[i];
        candidates->ranks[kept] = rank;
        kept += table->codes[rank - 1] == candidates->codes[i];
    }
    candidates->count = kept;
}

// Inlined, because the compiler drops a call to a function that only prefetches.
ALWAYS_INLINE void prefetch_values(const Operand *plain, const uint32_t *rows, size_t count) {
    bool is_text = plain->domain == DOMAIN_TEXT;
    size_t width = is_text ? sizeof(uint64_t) : plain->value_width;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch((const char *)plain->values + rows[i] * width);
    for (size_t i = 0; is_text && i < count; i++)
        __builtin_prefetch(plain->bytes + ((const uint64_t *)plain->values)[rows[i]]);
}

// Walks ahead of key_match, one step for all of the candidates at a time.
ALWAYS_INLINE void prefetch_matches(const KeyTable *table, const uint32_t *ranks, size_t count) {
    uint32_t rows[TILE_ROWS];
    for (size_t i = 0; i < count; i++)
        rows[i] = table->hashed ? table->run_starts[ranks[i] - 1] : ranks[i] - 1;
    for (size_t i = 0; i < count; i++)
        rows[i] = table->rows[rows[i]];
    for (uint32_t key = 0; table->hashed && key < table->key_count; key++)
        prefetch_values(table->keys + key, rows, count);
    if (table->ends)
        prefetch_values(table->ends, rows, count);
}

// As key_match for each candidate, but with their searches of the last key in step.
static void match_floors_in_runs(Searching *searching, const Operand *needles, size_t tile) {
    const KeyTable *table = searching->index->table;
    Candidates *candidates = &searching->candidates;
    const Operand *last = needles + table->key_count - 1;
    uint32_t firsts[TILE_ROWS], first_row = (uint32_t)(tile * TILE_ROWS);
    size_t count = candidates->count;
    for (size_t i = 0; i < count; i++) {
        firsts[i] = table->run_starts[--candidates->ranks[i]];
        candidates->codes[i] =
            number_code(last, operand_load(last, first_row + candidates->rows[i]));
    }
    ISA_NAME(probe_kernels).rank_in_runs(searching->index, candidates);
    for (size_t i = 0; i < count; i++)
        searching->matches[candidates->rows[i]] =
            candidates->ranks[i] > firsts[i] ? table->rows[candidates->ranks[i] - 1] : NO_ROW;
    for (size_t i = 0; i < count; i++) {
        uint32_t *match = searching->matches + candidates->rows[i],
                 row = first_row + candidates->rows[i];
        if (*match == NO_ROW)
            continue;
        if (key_order(needles, row, table->keys, table->rows[firsts[i]], table->key_count - 1))
            *match = NO_ROW;
        else if (table->ends)
            *match = range_holding(table, *match, operand_load(last, row));
    }
}

static void match_candidates(Searching *searching, const Operand *needles, size_t tile,
                             TileBits *found) {
    const KeyTable *table = searching->index->table;
    Candidates *candidates = &searching->candidates;
    uint32_t *matches = searching->matches;
    bool any_rank_matches = table->match == MATCH_FLOOR && !table->hashed;
    if (!any_rank_matches)
        keep_equal_codes(table, candidates);
    const uint32_t *rows = candidates->rows, *ranks = candidates->ranks;
    size_t count = candidates->count;
    if (searching->index->last_codes) {
        match_floors_in_runs(searching, needles, tile);
    } else if (table->hashed || table->ends) {
        prefetch_matches(table, ranks, count);
        for (size_t i = 0; i < count; i++)
            matches[rows[i]] =
                key_match(table, needles, (uint32_t)(tile * TILE_ROWS + rows[i]), ranks[i], true);
    } else {
        for (size_t i = 0; i < count; i++)
            matches[rows[i]] = table->rows ? table->rows[ranks[i] - 1] : ranks[i] - 1;
    }
    if (any_rank_matches && !table->ends)
        return;
    tile_fill(found, false);
    for (size_t i = 0; i < count; i++)
        found->words[rows[i] / 64] |= (uint64_t)(matches[rows[i]] != NO_ROW) << rows[i] % 64;
}

static void match_in_bitmap(Searching *searching, TileBits *live) {
    const KeyTable *table = searching->index->table;
    const RankedCodes index = ranked_codes_of(table);
    const uint32_t *rows = table->rows;
    uint32_t *matches = searching->matches;
    FOR_EACH_WORD (word) {
        uint64_t found = 0;
        FOR_EACH_SET_ROW (row, word, live->words[word]) {
            RankedBits ranked = *ranked_word(index, searching->codes[row]);
            uint32_t onwards = ranked.bits >> searching->codes[row] % RANKED_BITS;
            found |= (uint64_t)(onwards & 1) << row % 64;
            matches[row] = ranked.end - (uint32_t)__builtin_popcount(onwards);
        }
        live->words[word] = found;
    }
    if (rows)
        FOR_EACH_WORD (word)
            FOR_EACH_SET_ROW (row, word, live->words[word])
                matches[row] = rows[matches[row]];
}

// A filter that lets most rows through costs more than it saves, so it is skipped for a while.
static void filter_tile(Searching *searching, TileBits *live) {
    if (searching->unfiltered_tiles) {
        searching->unfiltered_tiles--;
        return;
    }
    uint32_t before = tile_popcount(live);
    ISA_NAME(probe_kernels).filter(searching->index, searching->codes, live);
    if (tile_popcount(live) > before * 2 / 3)
        searching->unfiltered_tiles = FILTER_REST_TILES;
}

static void search_codes(Searching *searching, const Operand *needles, size_t tile, TileBits *live,
                         uint64_t *found) {
    const CpuIndex *index = searching->index;
    const ProbeKernels *kernels = &ISA_NAME(probe_kernels);
    if (index->filter)
        filter_tile(searching, live);
    if (index->table->ranked) {
        match_in_bitmap(searching, live);
    } else if (index->directory) {
        kernels->rank(index, searching->codes, live, &searching->candidates);
        match_candidates(searching, needles, tile, live);
    } else {
        kernels->members(index, searching->codes, live, tile, &searching->candidates, found);
    }
}

// Sets the live rows that have a match in the tile's words of `found`: at once, or for a set by the
// next end_search.
static void search_tile(Searching *searching, const Operand *needles, size_t tile, TileBits *live,
                        uint64_t *found) {
    if (!searching->index->table->code_count)
        tile_fill(live, false);
    if (tile_any(live)) {
        code_tile(searching, needles, tile, live);
        search_codes(searching, needles, tile, live, found);
    }
    memcpy(found + tile * TILE_WORDS, live, sizeof *live);
}

static void end_search(Searching *searching, uint64_t *found) {
    if (searching->index->buckets)
        ISA_NAME(probe_kernels).end_waiting(searching->index, &searching->candidates, found);
}

// The match of each entry of the needles' dictionary, or NO_ROW. If NULL can match, it comes last.
static uint32_t *search_entries(Searching *searching, const Operand *needle, Arena *scratch,
                                Error *error) {
    Operand entries = *needle;
    entries.encoding = ENCODING_PLAIN;
    entries.rows = needle->value_count;
    entries.validity = NULL;
    size_t count = entries.rows + searching->index->table->matches_nulls;
    uint32_t *matches = ARENA_ARRAY(scratch, uint32_t, round_up(count, TILE_ROWS), error);
    uint64_t *found = matches ? bitmap_new(count, false, scratch, error) : NULL;
    TRY(found);
    for (size_t tile = 0; tile * TILE_ROWS < count; tile++) {
        TileBits live;
        tile_of_bitmap(NULL, count, tile, &live);
        search_tile(searching, &entries, tile, &live, found);
        memcpy(matches + tile * TILE_ROWS, searching->matches, sizeof searching->matches);
    }
    end_search(searching, found);
    for (size_t row = 0; row < count; row++)
        matches[row] = bitmap_get(found, row) ? matches[row] : NO_ROW;
    return matches;
}

// Rows and codes are below 2^31, so NO_ROW alone is negative.
static void drop_no_rows(const uint32_t *rows, TileBits *live) {
    keep_above(rows, -1, live);
}

static void translate_tile(Searching *searching, const Operand *needle,
                           const uint32_t *match_of_entry, size_t tile, TileBits *live,
                           uint64_t *found) {
    if (tile_any(live)) {
        uint32_t *matches = searching->matches;
        ISA_NAME(load_kernels).codes(needle, tile, needle->value_count - 1, matches);
        if (searching->index->table->matches_nulls && needle->validity)
            fill_nulls(matches, sizeof *matches, needle->validity + tile * TILE_WORDS, TILE_ROWS,
                       &needle->value_count);
        for (uint32_t *next = matches; next < matches + TILE_ROWS; next += REGISTER_LANES)
            lanes_store(next, lanes_gather(match_of_entry, lanes_load(next)));
        drop_no_rows(matches, live);
    }
    memcpy(found + tile * TILE_WORDS, live, sizeof *live);
}

// With a constant width.
ALWAYS_INLINE void write_output_as(SearchOutput output, unsigned width, const uint32_t *matches,
                                   const TileBits *found, size_t tile) {
    _Alignas(REGISTER_BYTES) uint32_t codes[TILE_ROWS] = {0};
    TileBits valid = *found;
    output.width = (uint8_t)width;
    FOR_EACH_WORD (word) {
        if (output.code_of_row && valid.words[word] == UINT64_MAX)
            for (size_t row = 64 * word; row < 64 * word + 64; row++)
                codes[row] = output_code(&output, matches[row]);
        else
            FOR_EACH_SET_ROW (row, word, valid.words[word])
                codes[row] = output_code(&output, matches[row]);
    }
    drop_no_rows(codes, &valid);
    output.codes = (char *)output.codes + tile * TILE_ROWS * width / 8;
    for (uint32_t row = 0; row < TILE_ROWS; row++)
        output_store(&output, row, codes[row]);
    memcpy(output.validity + tile * TILE_WORDS, &valid, sizeof valid);
}

static void write_output(const SearchOutput *output, const uint32_t *matches, const TileBits *found,
                         size_t tile) {
    if (output->width == 8)
        write_output_as(*output, 8, matches, found, tile);
    else if (output->width == 16)
        write_output_as(*output, 16, matches, found, tile);
    else
        write_output_as(*output, 32, matches, found, tile);
}

static void rows_to_look_for(const KeyTable *table, const SearchTask *task, size_t tile,
                             TileBits *live) {
    tile_of_bitmap(task->within, task->rows, tile, live);
    for (uint32_t i = 0; i < table->key_count; i++) {
        if (key_matches_nulls(table, i))
            continue;
        TileBits valid;
        tile_of_bitmap(task->needles[i].validity, task->needles[i].rows, tile, &valid);
        FOR_EACH_WORD (word)
            live->words[word] &= valid.words[word];
    }
}

// Searches up to a tile's worth of the task's rows as if they were one tile.
static void search_listed(Searching *searching, const SearchTask *task, const uint32_t *rows,
                          size_t count) {
    const KeyTable one_number = {.key_count = 1};
    TileBits live, found;
    tile_of_bitmap(NULL, (uint32_t)count, 0, &live);
    for (size_t i = 0; i < count; i++)
        if (!key_code(&one_number, task->needles, rows[i], searching->codes + i))
            drop_row(&live, i, true);
    search_codes(searching, NULL, 0, &live, found.words);
    found = live;
    end_search(searching, found.words);
    FOR_EACH_WORD (word)
        FOR_EACH_SET_ROW (i, word, found.words[word])
            bitmap_set(task->found, rows[i]);
    for (uint32_t number = 0; number < task->output_count; number++) {
        const SearchOutput output = task->outputs[number];
        FOR_EACH_WORD (word)
            FOR_EACH_SET_ROW (i, word, found.words[word]) {
                uint32_t code = output_code(&output, searching->matches[i]);
                output_store(&output, rows[i], code);
                output.validity[rows[i] / 64] |= (uint64_t)(code != NO_ROW) << rows[i] % 64;
            }
    }
}

// Where tiles have few rows each, their fixed costs would add up, and few cache misses overlap.
// The table must be one that a code alone is enough to search.
static bool search_few(Searching *searching, const SearchTask *task, size_t count, Arena *scratch,
                       Error *error) {
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, count, error);
    TRY(rows);
    bitmap_rows(task->within, task->rows, rows);
    memset(task->found, 0, bitmap_bytes(task->rows));
    for (uint32_t i = 0; i < task->output_count; i++) {
        memset(task->outputs[i].codes, 0, output_bytes(&task->outputs[i], task->rows));
        memset(task->outputs[i].validity, 0, bitmap_bytes(task->rows));
    }
    for (size_t first = 0; first < count; first += TILE_ROWS)
        search_listed(searching, task, rows + first, MIN(count - first, TILE_ROWS));
    return true;
}

static bool search(const CpuIndex *index, const SearchTask *task, Arena *scratch, Error *error) {
    Searching *searching = ARENA_ZEROED(scratch, Searching, 1, error);
    TRY(searching);
    searching->index = index;
    const KeyTable *table = index->table;
    size_t count = task->within ? bitmap_count(task->within, task->rows) : task->rows;
    if (count < task->rows / (TILE_ROWS / FEW_ROWS) && table->code_count && !table->hashed &&
        !table->ends)
        return search_few(searching, task, count, scratch, error);
    const uint32_t *match_of_entry = NULL;
    if (table->key_count == 1 && task->needles->encoding == ENCODING_DICTIONARY &&
        task->needles->value_count <= count / 2)
        TRY(match_of_entry = search_entries(searching, task->needles, scratch, error));
    for (size_t tile = 0; tile * TILE_ROWS < task->rows; tile++) {
        TileBits live;
        rows_to_look_for(table, task, tile, &live);
        if (match_of_entry)
            translate_tile(searching, task->needles, match_of_entry, tile, &live, task->found);
        else
            search_tile(searching, task->needles, tile, &live, task->found);
        for (uint32_t i = 0; i < task->output_count; i++)
            write_output(task->outputs + i, searching->matches, &live, tile);
    }
    end_search(searching, task->found);
    return true;
}

const SearchKernels ISA_NAME(search_kernels) = {search};
