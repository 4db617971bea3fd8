#include "host/cpu/count_codes.h"

#include "host/cpu/count_subtotals.h"
#include "host/table/lanes.h"

enum { MOST_COMPARED = REGISTER_BYTES / 2, MOST_COPIED = 512 };

// A combination's slot is a mixed-radix number whose digits are the keys' codes. With keys of 3 and
// 5 codes, the codes (2, 4) have slot 2 * 5 + 4. NULL is one more code.
typedef struct CodeCounts {
    const CountInput *input;
    const RecordLayout *layout;
    uint32_t key_count;
    uint32_t slots;     // after them is one for the rows that are not selected
    uint32_t *counts;   // COPIES arrays
    size_t copy_stride; // 0 if they are one
    uint64_t *records;
    Subtotals *subtotals; // for each accumulator; without cells where its values go to the records
    // Optional: one of those, which counts its values anyway. `counts` then has only its NULLs.
    const Subtotals *counting;
} CodeCounts;

static uint32_t radix_of(const CodeCounts *counts, uint32_t key) {
    return counts->input->code_counts[key] + (counts->input->keys[key].validity != NULL);
}

static void replace_unset(const uint64_t *tile_bits, uint32_t filler, uint32_t *restrict codes) {
    Lanes lane_bits;
    for (unsigned lane = 0; lane < REGISTER_LANES; lane++)
        lane_bits[lane] = 1U << lane;
    for (size_t step = 0; step < TILE_STEPS; step++) {
        uint32_t bits = ((const uint32_t *)tile_bits)[step];
        for (unsigned lane = 0; lane < TILE_LANES; lane += REGISTER_LANES) {
            uint32_t *some = codes + step * TILE_LANES + lane;
            Lanes unset = (Lanes)((lane_bits & bits >> lane) == 0);
            lanes_store(some, (lanes_load(some) & ~unset) | (filler & unset));
        }
    }
}

static void load_digits(const CodeCounts *counts, uint32_t index, size_t tile, uint32_t *digits) {
    const Operand *key = &counts->input->keys[index];
    uint32_t codes = counts->input->code_counts[index];
    ISA_NAME(load_kernels).codes(key, tile, codes - 1, digits);
    if (key->validity)
        replace_unset(key->validity + tile * TILE_WORDS, codes, digits);
}

static void load_slots(const CodeCounts *counts, size_t tile, uint32_t *restrict slots) {
    load_digits(counts, 0, tile, slots);
    for (uint32_t key = 1; key < counts->key_count; key++) {
        _Alignas(REGISTER_BYTES) uint32_t digits[TILE_ROWS];
        load_digits(counts, key, tile, digits);
        uint32_t radix = radix_of(counts, key);
        for (size_t row = 0; row < TILE_ROWS; row++)
            slots[row] = slots[row] * radix + digits[row];
    }
}

// With very few slots, a pass over the tile for each is quicker than a store for each row.
static void count_by_comparing(const CodeCounts *counts, const uint32_t *slots) {
    typedef uint8_t Bytes __attribute__((vector_size(REGISTER_BYTES)));
    typedef uint16_t Halves __attribute__((vector_size(REGISTER_BYTES)));
    enum { REGISTERS = TILE_ROWS / REGISTER_BYTES };
    Bytes bytes[REGISTERS];
    for (size_t i = 0; i < REGISTERS; i++) {
        const uint32_t *four = slots + i * REGISTER_BYTES;
        bytes[i] = (Bytes)(lanes_load(four) | lanes_load(four + REGISTER_LANES) << 8 |
                           lanes_load(four + 2 * REGISTER_LANES) << 16 |
                           lanes_load(four + 3 * REGISTER_LANES) << 24);
    }
    for (uint32_t slot = 0; slot < counts->slots; slot++) {
        Bytes equal = {0};
        for (size_t i = 0; i < REGISTERS; i++)
            equal -= (Bytes)(bytes[i] == (uint8_t)slot);
        Halves pairs = ((Halves)equal & UINT8_MAX) + ((Halves)equal >> 8);
        uint16_t rows = 0;
        for (size_t i = 0; i < REGISTER_BYTES / 2; i++)
            rows += pairs[i];
        counts->counts[slot] += rows;
    }
}

static void count_by_storing(const CodeCounts *counts, const uint32_t *slots) {
    uint32_t *first = counts->counts;
    size_t stride = counts->copy_stride;
    for (size_t row = 0; row < TILE_ROWS; row += COPIES)
        for (size_t copy = 0; copy < COPIES; copy++)
            first[copy * stride + slots[row + copy]]++;
}

static Totals totals_of(const CodeCounts *counts, uint32_t accumulator) {
    return (Totals){counts->layout->ops[accumulator], counts->records + total_word(accumulator),
                    counts->layout->words, counts->input->scratch};
}

static bool count_one_group(const CodeCounts *counts, size_t tile, const TileBits *selected,
                            Error *error) {
    const CountInput *input = counts->input;
    counts->counts[0] += tile_popcount(selected);
    for (uint32_t accumulator = 0; accumulator < counts->layout->accumulator_count; accumulator++)
        TRY(ISA_NAME(total_kernels)
                .accumulate_tile(totals_of(counts, accumulator), &input->values[accumulator], tile,
                                 selected, input->registers[accumulator], input->overflowed,
                                 error));
    return true;
}

static bool accumulate_in_records(const CodeCounts *counts, uint32_t accumulator, size_t tile,
                                  const TileBits *selected, const uint32_t *slots, Error *error) {
    const CountInput *input = counts->input;
    const TotalKernels *kernels = &ISA_NAME(total_kernels);
    uint32_t rows[TILE_ROWS], listed[TILE_ROWS];
    size_t count = tile_list_rows(selected, rows);
    for (size_t i = 0; i < count; i++)
        listed[i] = slots[rows[i]];
    Totals totals = totals_of(counts, accumulator);
    Register *values = input->registers[accumulator];
    *input->overflowed |=
        !kernels->run(&input->values[accumulator], totals.op, tile, selected, values);
    kernels->extend(&input->values[accumulator], values);
    return kernels->accumulate_rows(totals, listed, values, rows, count, error);
}

static void accumulate_in_subtotals(const CodeCounts *counts, uint32_t accumulator, size_t tile,
                                    const TileBits *selected, const uint32_t *slots) {
    const CountInput *input = counts->input;
    const Subtotals *subtotals = &counts->subtotals[accumulator];
    Register *values = input->registers[accumulator];
    *input->overflowed |=
        !ISA_NAME(total_kernels)
             .run(&input->values[accumulator], subtotals->op, tile, selected, values);
    TileBits present;
    FOR_EACH_WORD (word)
        present.words[word] = ~(values->null.words[word] & selected->words[word]);
    _Alignas(REGISTER_BYTES) uint32_t without_nulls[TILE_ROWS];
    if (tile_popcount(&present) < TILE_ROWS) {
        for (size_t word = 0; subtotals == counts->counting && word < TILE_WORDS; word++)
            FOR_EACH_SET_ROW (row, word, ~present.words[word])
                counts->counts[slots[row]]++;
        slots = memcpy(without_nulls, slots, sizeof without_nulls);
        replace_unset(present.words, counts->slots, without_nulls);
    }
    ISA_NAME(subtotal_kernels).add(subtotals, slots, values->low);
}

static bool count_tile(const CodeCounts *counts, size_t tile, Error *error) {
    TileBits selected;
    tile_of_bitmap(counts->input->selection, counts->input->rows, tile, &selected);
    uint32_t rows = tile_popcount(&selected);
    if (rows == 0)
        return true;
    if (counts->slots == 1)
        return count_one_group(counts, tile, &selected, error);
    _Alignas(REGISTER_BYTES) uint32_t slots[TILE_ROWS];
    load_slots(counts, tile, slots);
    if (rows < TILE_ROWS)
        replace_unset(selected.words, counts->slots, slots);
    if (counts->slots <= MOST_COMPARED)
        count_by_comparing(counts, slots);
    else if (!counts->counting)
        count_by_storing(counts, slots);
    for (uint32_t accumulator = 0; accumulator < counts->layout->accumulator_count; accumulator++) {
        if (counts->subtotals[accumulator].cells)
            accumulate_in_subtotals(counts, accumulator, tile, &selected, slots);
        else
            TRY(accumulate_in_records(counts, accumulator, tile, &selected, slots, error));
    }
    return true;
}

// A tile of one key column, for the groups of some slots.
typedef struct Digits {
    uint32_t codes[TILE_ROWS];
    TileBits validity;
} Digits;

// Takes the lowest digit off each of `slots`.
static Operand column_of_digits(const CodeCounts *counts, uint32_t key, uint32_t *slots,
                                uint32_t count, Digits *digits) {
    uint32_t codes = counts->input->code_counts[key], radix = radix_of(counts, key);
    tile_fill(&digits->validity, true);
    for (size_t i = 0; i < count; i++) {
        digits->codes[i] = slots[i] % radix;
        slots[i] /= radix;
        if (digits->codes[i] == codes)
            bitmap_clear(digits->validity.words, i);
    }
    Operand column = counts->input->keys[key];
    column.data = digits->codes;
    column.validity = digits->validity.words;
    column.rows = count;
    column.packed = false;
    column.width = 32;
    return column;
}

static bool add_used_slots(const CodeCounts *counts, CountWorker *worker, Error *error) {
    Digits *digits = ARENA_ZEROED(counts->input->scratch, Digits, counts->key_count, error);
    TRY(digits);
    for (uint32_t slot = 0; slot < counts->slots;) {
        uint32_t used[TILE_ROWS], count = 0;
        const uint64_t *records[TILE_ROWS];
        for (; slot < counts->slots && count < TILE_ROWS; slot++) {
            uint64_t *record = counts->records + slot * counts->layout->words;
            for (size_t copy = 0; copy < (counts->copy_stride ? COPIES : 1); copy++)
                record[0] += counts->counts[copy * counts->copy_stride + slot];
            used[count] = slot;
            records[count] = record;
            count += record[0] != 0;
        }
        Operand columns[COUNTER_MAX_KEYS];
        for (uint32_t i = counts->key_count; i-- > 0;)
            columns[i] = column_of_digits(counts, i, used, count, &digits[i]);
        TRY(worker_add_groups(worker, columns, 0, records, count, error));
    }
    return true;
}

static bool allocate_counts(CodeCounts *counts, Error *error) {
    const CountInput *input = counts->input;
    uint32_t accumulators = counts->layout->accumulator_count;
    size_t cells = (COPIES - 1) * counts->copy_stride + counts->slots + 1;
    size_t words = counts->slots * counts->layout->words;
    TRY(counts->counts = ARENA_ZEROED(input->scratch, uint32_t, cells, error));
    TRY(counts->records = ARENA_ZEROED(input->scratch, uint64_t, words, error));
    TRY(counts->subtotals = ARENA_ARRAY(input->scratch, Subtotals, accumulators, error));
    for (uint32_t accumulator = 0; accumulator < accumulators; accumulator++) {
        Subtotals *subtotals = &counts->subtotals[accumulator];
        *subtotals =
            (Subtotals){counts->layout->ops[accumulator], NULL, counts->copy_stride, counts->slots};
        if (counts->slots > 1 && !has_high_words(&input->values[accumulator]))
            TRY(subtotals->cells = ARENA_ZEROED(input->scratch, Subtotal, cells, error));
        if (subtotals->cells &&
            counts->slots > MAX((int)MOST_COMPARED, (int)MOST_SLOTS_IN_REGISTERS))
            counts->counting = subtotals;
    }
    return true;
}

static bool count_codes(CountWorker *worker, const CountInput *input, Error *error) {
    CodeCounts counts = {input, &worker->queues.partitions->wide, worker->serialiser.format->count,
                         .slots = 1};
    for (uint32_t i = 0; i < counts.key_count; i++)
        counts.slots *= radix_of(&counts, i);
    counts.copy_stride = counts.slots <= MOST_COPIED ? counts.slots + 1 : 0;
    TRY(allocate_counts(&counts, error));
    for (size_t tile = 0; tile < tile_count(input->rows); tile++)
        TRY(count_tile(&counts, tile, error));
    for (uint32_t accumulator = 0; accumulator < counts.layout->accumulator_count; accumulator++) {
        const Subtotals *subtotals = &counts.subtotals[accumulator];
        if (subtotals->cells)
            ISA_NAME(subtotal_kernels)
                .finish(subtotals, totals_of(&counts, accumulator),
                        subtotals == counts.counting ? counts.counts : NULL);
    }
    return add_used_slots(&counts, worker, error);
}

const CodeCountKernels ISA_NAME(code_count_kernels) = {count_codes};
