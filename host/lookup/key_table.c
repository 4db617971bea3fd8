#include "host/lookup/key_table.h"

#include <stdlib.h>

#include "host/base/threads.h"
#include "host/lookup/key_bitmap.h"
#include "host/lookup/key_conversion.h"
#include "host/lookup/nested_ranges.h"
#include "host/lookup/whole_column.h"
#include "host/table/value_print.h"

static bool is_one_word(Type type) {
    return type_domain(type) != DOMAIN_TEXT && type_width(type) <= 8;
}

void key_table_start(KeyTable *table, const Type *needles) {
    table->hashed = table->key_count > 1 || !is_one_word(needles[0]);
}

// One thread's range of the rows and codes. What it keeps, it moves to the start of the range.
typedef struct KeyShare {
    uint32_t start;
    uint32_t end;
    uint32_t row_count;
    uint32_t code_count;
    bool ascends;
    uint64_t least_code;
    uint64_t greatest_code;
} KeyShare;

// Keys that differ in the file can become equal in the needles' type. The greatest then wins.
typedef struct Ordering {
    KeyTable *table;
    const FileKeys *columns;
    const Operand *own_keys;
    const Operand *keys;
    uint32_t *rows;
    uint64_t *codes;
    uint32_t *run_starts;
    uint32_t *links; // if it has ends, for link_nested_ranges
    uint32_t count;
    bool has_moved; // false while the i-th row is row i
    KeyShare *shares;
    const KeyTable *by; // what gives the codes to sort by
} Ordering;

static int compare_rows(const void *a, const void *b, void *context) {
    const Ordering *ordering = context;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    uint32_t count = ordering->table->key_count;
    int order = key_order(ordering->keys, left, ordering->keys, right, count);
    if (!order)
        order = key_order(ordering->own_keys, left, ordering->own_keys, right, count);
    return order ? order : (left > right) - (left < right);
}

static bool fail_repeated(const Ordering *ordering, uint32_t first, uint32_t second, Error *error) {
    error_set(error, "the key '");
    for (uint32_t i = 0; i < ordering->table->key_count; i++) {
        const Vector *key = &ordering->columns->keys[i];
        char printed[VALUE_TEXT_MAX];
        Scalar value = vector_get(key, first);
        if (!vector_is_valid(key, first))
            value.text = text_of("NULL");
        else if (type_domain(key->type) != DOMAIN_TEXT)
            value.text =
                (Text){printed, (size_t)(print_value(printed, key->type, value) - printed)};
        error_append(error, "%s%.*s", i ? "," : "", (int)MIN(value.text.size, 80U),
                     value.text.data);
    }
    const uint32_t *file_rows = ordering->columns->file_rows;
    error_append(
        error, "' is repeated, in rows %u and %u (counting from 1, without a header); keep one",
        (file_rows ? file_rows[first] : first) + 1, (file_rows ? file_rows[second] : second) + 1);
    return false;
}

static void keep_row(const Ordering *ordering, KeyShare *share, uint32_t row) {
    const uint8_t *verdicts = ordering->columns->verdicts;
    ordering->rows[share->start + share->row_count] = row;
    share->row_count += !verdicts || verdicts[row] == VERDICT_DECISIVE;
}

// Moves the rows from `first` to `end`, which have one code, down to the share's last, in order and
// without repeats.
static bool settle_run(Ordering *ordering, KeyShare *share, uint32_t first, uint32_t end,
                       Error *error) {
    const KeyTable *table = ordering->table;
    uint32_t *rows = ordering->rows;
    for (uint32_t i = first + 1; i < end; i++) {
        if (compare_rows(rows + i - 1, rows + i, ordering) > 0) {
            qsort_r(rows + first, end - first, sizeof *rows, compare_rows, ordering);
            break;
        }
    }
    for (uint32_t i = first; i < end; i++) {
        const Operand *keys = ordering->keys, *own = ordering->own_keys;
        if (i + 1 == end || key_order(keys, rows[i], keys, rows[i + 1], table->key_count))
            keep_row(ordering, share, rows[i]);
        else if (table->match != MATCH_MEMBER &&
                 !key_order(own, rows[i], own, rows[i + 1], table->key_count))
            return fail_repeated(ordering, rows[i], rows[i + 1], error);
        else if (ordering->links)
            ordering->links[rows[i + 1]] = rows[i];
    }
    return true;
}

static bool settle_share(void *context, size_t number, unsigned thread, Error *error) {
    (void)thread;
    Ordering *ordering = context;
    KeyShare share = ordering->shares[number];
    uint64_t *codes = ordering->codes;
    for (uint32_t first = share.start, end = first; first < share.end; first = end) {
        while (end < share.end && codes[end] == codes[first])
            end++;
        uint32_t earlier_rows = share.row_count;
        if (end == first + 1)
            keep_row(ordering, &share, ordering->rows[first]);
        else
            TRY(settle_run(ordering, &share, first, end, error));
        codes[share.start + share.code_count] = codes[first];
        share.code_count += share.row_count > earlier_rows;
        if (ordering->run_starts && share.code_count)
            ordering->run_starts[share.start + share.code_count] = share.start + share.row_count;
    }
    ordering->shares[number] = share;
    return true;
}

// Closes the gap between what a share has kept and the table's rows and codes so far.
static void append_share(const Ordering *ordering, const KeyShare *share) {
    KeyTable *table = ordering->table;
    uint32_t dropped_rows = share->start - table->row_count, *starts = ordering->run_starts;
    if (dropped_rows)
        memmove(ordering->rows + table->row_count, ordering->rows + share->start,
                share->row_count * sizeof *ordering->rows);
    if (table->code_count != share->start) {
        memmove(ordering->codes + table->code_count, ordering->codes + share->start,
                share->code_count * sizeof *ordering->codes);
        for (uint32_t i = 1; starts && i <= share->code_count; i++)
            starts[table->code_count + i] = starts[share->start + i] - dropped_rows;
    }
    table->row_count += share->row_count;
    table->code_count += share->code_count;
}

static bool settle_runs(Ordering *ordering, unsigned threads, Arena *arena, Error *error) {
    KeyTable *table = ordering->table;
    uint32_t count = ordering->count;
    if (table->hashed) {
        TRY(table->run_starts = ordering->run_starts =
                ARENA_ARRAY(arena, uint32_t, count + (size_t)1, error));
        ordering->run_starts[0] = 0;
    }
    size_t shares = 0;
    for (uint32_t start = 0, end = 0; start < count; start = end) {
        end = MIN(start + BLOCK_ROWS, count);
        while (end < count && ordering->codes[end] == ordering->codes[end - 1])
            end++;
        ordering->shares[shares++] = (KeyShare){.start = start, .end = end};
    }
    TRY(parallel_for(shares, threads, settle_share, ordering, error));
    for (size_t i = 0; i < shares; i++)
        append_share(ordering, &ordering->shares[i]);
    ordering->has_moved |= table->row_count < count;
    if (table->code_count) {
        table->least_code = table->codes[0];
        table->greatest_code = table->codes[table->code_count - 1];
    }
    return true;
}

// A key that the needles' type cannot hold has become NULL, but must not match one.
static bool was_lost(const Ordering *ordering, uint32_t row) {
    for (uint32_t i = 0; i < ordering->table->key_count; i++)
        if (operand_load(ordering->keys + i, row).flags !=
            operand_load(ordering->own_keys + i, row).flags)
            return true;
    return false;
}

ALWAYS_INLINE void code_rows(const Ordering *ordering, const KeyTable *by, const Operand *keys,
                             size_t number) {
    uint64_t *restrict codes = ordering->codes, least = UINT64_MAX, greatest = 0;
    uint32_t *restrict rows = ordering->rows;
    uint32_t start = (uint32_t)(number * BLOCK_ROWS), kept = start;
    uint32_t end = MIN(start + BLOCK_ROWS, ordering->count);
    bool ascends = true, has_moved = ordering->has_moved;
    for (uint32_t i = start; i < end; i++) {
        uint32_t row = has_moved ? rows[i] : i;
        uint64_t code = 0;
        if (!key_code(by, keys, row, &code) || (by->matches_nulls && was_lost(ordering, row)))
            continue;
        ascends &= greatest <= code;
        least = MIN(least, code);
        greatest = MAX(greatest, code);
        codes[kept] = code;
        rows[kept++] = row;
    }
    ordering->shares[number] =
        (KeyShare){start, end, kept - start, kept - start, ascends, least, greatest};
}

// One number gets a loop of its own, in which the compiler knows that nothing is hashed.
static void code_share(void *context, size_t number) {
    const Ordering *ordering = context;
    const Operand *keys = ordering->keys + (ordering->table->key_count - ordering->by->key_count);
    Operand plain = *keys;
    plain.encoding = ENCODING_PLAIN;
    if (ordering->by->hashed)
        code_rows(ordering, ordering->by, keys, number);
    else
        code_rows(ordering, &(const KeyTable){.key_count = 1}, &plain, number);
}

// Sorts the rows by the code that `by` gives their last keys, and drops those that have none.
// `index` is as for key_table_order.
static bool sort_rows(Ordering *ordering, const KeyTable *by, Backend *backend, KeyIndex **index,
                      Error *error) {
    size_t shares = divide_up(ordering->count, BLOCK_ROWS);
    ordering->by = by;
    parallel_each(shares, backend->threads, code_share, ordering);
    KeyTable unsorted = *ordering->table;
    unsorted.least_code = UINT64_MAX;
    uint64_t *codes = ordering->codes;
    uint32_t *rows = ordering->rows, kept = 0;
    bool ascend = true;
    for (const KeyShare *share = ordering->shares; share < ordering->shares + shares; share++) {
        if (kept != share->start) {
            memmove(codes + kept, codes + share->start, share->row_count * sizeof *codes);
            memmove(rows + kept, rows + share->start, share->row_count * sizeof *rows);
        }
        ascend &= share->ascends && (!kept || !share->row_count || codes[kept - 1] <= codes[kept]);
        kept += share->row_count;
        unsorted.least_code = MIN(unsorted.least_code, share->least_code);
        unsorted.greatest_code = MAX(unsorted.greatest_code, share->greatest_code);
    }
    ordering->has_moved |= !ascend || kept < ordering->count;
    ordering->count = kept;
    if (ascend || !index || !backend->ops->sort_and_index)
        return ascend || backend->ops->sort(backend, codes, rows, kept, error);
    unsorted.rows = rows;
    unsorted.row_count = unsorted.code_count = kept;
    TRY(backend->ops->sort_and_index(backend, &unsorted, rows, key_bitmap_pays(&unsorted), index,
                                     error));
    if (*index)
        *ordering->table = unsorted;
    return true;
}

static bool add_key_column(const Vector *own, Type needle, const Zone *zone, Rounding rounding,
                           unsigned threads, Arena *arena, Operand *operand, Error *error) {
    Vector converted;
    TRY(convert_keys(own, 0, needle, zone, rounding, threads, arena, &converted, error));
    *operand = operand_of(&converted);
    return true;
}

bool key_table_order(KeyTable *table, const FileKeys *columns, Backend *backend, KeyIndex **index,
                     Arena *arena, Error *error) {
    const Type *needles = columns->needles;
    const Zone *const *zones = columns->zones;
    const Vector *keys = columns->keys, *ends = columns->ends;
    uint32_t count = keys[0].rows, last = table->key_count - 1;
    Operand *operands = ARENA_ARRAY(arena, Operand, 2 * table->key_count + 1, error);
    TRY(operands);
    Operand *own = operands + table->key_count, *end = own + table->key_count;
    for (uint32_t i = 0; i <= last; i++) {
        own[i] = operand_of(&keys[i]);
        TRY(add_key_column(&keys[i], needles[i], zones ? zones[i] : NULL,
                           i == last && table->match == MATCH_FLOOR ? ROUND_UP : ROUND_NEVER,
                           backend->threads, arena, &operands[i], error));
    }
    TRY(!ends || add_key_column(ends, needles[last], zones ? zones[last + 1] : NULL, ROUND_DOWN,
                                backend->threads, arena, end, error));
    table->keys = table->hashed ? operands : NULL;
    table->ends = ends ? end : NULL;

    Ordering ordering = {
        .table = table, .columns = columns, .own_keys = own, .keys = operands, .count = count};
    TRY((ordering.shares = ARENA_ARRAY(arena, KeyShare, divide_up(count, BLOCK_ROWS), error)) &&
        (ordering.rows = ARENA_ARRAY(arena, uint32_t, count, error)) &&
        (table->codes = ordering.codes = ARENA_ARRAY(arena, uint64_t, count, error)));
    if (ends) {
        TRY(ordering.links = ARENA_ARRAY(arena, uint32_t, count, error));
        for (uint32_t row = 0; row < count; row++)
            ordering.links[row] = NO_ROW;
    }
    // The sort keeps ties in order, so this leaves the long runs of a compound key sorted.
    const KeyTable last_key = {.key_count = 1};
    bool has_long_runs = table->hashed && table->match == MATCH_FLOOR;
    if (has_long_runs && is_one_word(needles[last]))
        TRY(sort_rows(&ordering, &last_key, backend, NULL, error));
    TRY(sort_rows(&ordering, table, backend, ends || has_long_runs ? NULL : index, error));
    if (index && *index)
        return true;
    TRY(settle_runs(&ordering, backend->threads, arena, error));
    table->rows = ordering.has_moved || table->hashed || ends ? ordering.rows : NULL;
    if (ends)
        link_nested_ranges(table, ordering.links, count);
    return true;
}
