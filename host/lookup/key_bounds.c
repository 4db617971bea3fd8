#include "host/lookup/key_bounds.h"

#include "host/base/radix_sort.h"
#include "host/lookup/key_bitmap.h"
#include "host/lookup/whole_column.h"

// A larger set is not worth sorting: it is likely to have a key in every part.
enum { MOST_CODES_TO_SORT = 1 << 14 };

// So few are each compared with a part's bounds, and looked for in its Bloom filter.
enum { MOST_KEYS_TO_LIST = 1 << 10 };

static bool sort_codes(KeyBounds *bounds, Arena *arena, Error *error) {
    uint32_t count = bounds->table->code_count;
    SortPairs pairs = {ARENA_ARRAY(arena, uint64_t, count, error),
                       ARENA_ZEROED(arena, uint32_t, count, error)};
    TRY(pairs.codes && pairs.rows);
    bounds->ascending = memcpy(pairs.codes, bounds->table->codes, count * sizeof *pairs.codes);
    return radix_sort(pairs, count, 1, arena->memory, error);
}

static Vector vector_of_keys(const Operand *keys, Type needle) {
    // Floats are held at either width, whatever the needles'.
    if (keys->domain == DOMAIN_REAL)
        needle = type_of(keys->value_width == sizeof(float) ? TYPE_FLOAT32 : TYPE_FLOAT64);
    return (Vector){.type = needle,
                    .rows = keys->rows,
                    .data = keys->data,
                    .bytes = keys->bytes,
                    .validity = keys->validity};
}

// The reverse of number_code.
static Scalar number_of_code(Type type, uint64_t code) {
    if (type_domain(type) == DOMAIN_REAL)
        return (Scalar){.real =
                            value_real((Value){.low = code & SIGN_BIT ? code ^ SIGN_BIT : ~code})};
    bool is_signed = operand_of(&(Vector){.type = type}).is_signed;
    return (Scalar){.integer = is_signed ? (Int128)(int64_t)(code ^ SIGN_BIT) : (Int128)code};
}

static bool bitmap_has_code(const KeyTable *table, uint64_t code) {
    return ranked_word(ranked_codes_of(table), code)->bits >> code % RANKED_BITS & 1;
}

static bool list_keys(KeyBounds *bounds, Arena *arena, Error *error) {
    const KeyTable *table = bounds->table;
    uint32_t count = table->hashed ? table->row_count : table->code_count;
    if (count > MOST_KEYS_TO_LIST)
        return true;
    Scalar *listed = ARENA_ARRAY(arena, Scalar, (size_t)count * table->key_count, error);
    TRY(bounds->listed = listed);
    bounds->listed_count = count;
    for (uint64_t i = 0, code = table->least_code; !table->hashed && i < count; i++, code++) {
        while (!table->codes && !bitmap_has_code(table, code))
            code++;
        *listed++ = number_of_code(bounds->needles[0], table->codes ? table->codes[i] : code);
    }
    for (uint32_t key = 0; table->hashed && key < table->key_count; key++) {
        Vector keys = vector_of_keys(&table->keys[key], bounds->needles[key]);
        for (uint32_t i = 0; i < count; i++)
            *listed++ = vector_get(&keys, table->rows[i]);
    }
    return true;
}

bool key_bounds_find(KeyBounds *bounds, const KeyTable *table, const Type *needles,
                     unsigned threads, Arena *arena, Error *error) {
    *bounds =
        (KeyBounds){table, needles, .ascending = is_set_of_numbers(table) ? NULL : table->codes};
    if (!table->code_count)
        return true;
    TRY(list_keys(bounds, arena, error));
    if (!table->hashed)
        return !is_set_of_numbers(table) || table->code_count > MOST_CODES_TO_SORT ||
               sort_codes(bounds, arena, error);
    TRY(bounds->columns = ARENA_ARRAY(arena, Statistics, table->key_count, error));
    for (uint32_t key = 0; key < table->key_count; key++) {
        Vector keys = vector_of_keys(&table->keys[key], needles[key]);
        TRY(column_find_bounds(&keys, threads, arena, &bounds->columns[key], error));
    }
    return true;
}

static uint64_t code_of_bound(Type type, Scalar bound) {
    Domain domain = type_domain(type);
    // A loose bound may lie outside its type.
    if (domain == DOMAIN_INTEGER)
        bound.integer = MIN(MAX(bound.integer, type_least(type)), type_greatest(type));
    Operand operand = operand_of(&(Vector){.type = type});
    return number_code(&operand, value_of_scalar(domain, bound));
}

static bool has_code_between(const KeyBounds *bounds, uint64_t least, uint64_t greatest) {
    const KeyTable *table = bounds->table;
    if (greatest < table->least_code || least > table->greatest_code)
        return false;
    if (table->ranked)
        return greatest >= table->greatest_code ||
               key_bitmap_rank(table, least) < key_bitmap_rank(table, greatest + 1);
    if (!bounds->ascending)
        return true;
    uint32_t first = 0;
    for (uint32_t last = table->code_count - 1; first < last;) {
        uint32_t middle = first + (last - first) / 2;
        if (bounds->ascending[middle] < least)
            first = middle + 1;
        else
            last = middle;
    }
    return bounds->ascending[first] <= greatest;
}

static bool reaches(Domain domain, const Extent *needle, Scalar value) {
    bool is_unbounded = domain == DOMAIN_TEXT && !needle->greatest.text.data;
    return is_unbounded || scalar_compare(domain, value, needle->greatest) <= 0;
}

static bool ranges_meet(const KeyBounds *bounds, size_t key, const Extent *needle,
                        bool lower_keys_match) {
    Type type = bounds->needles[key];
    if (!bounds->table->hashed)
        return has_code_between(bounds, lower_keys_match ? 0 : code_of_bound(type, needle->least),
                                code_of_bound(type, needle->greatest));
    const Statistics *keys = &bounds->columns[key];
    Domain domain = type_domain(type);
    return !keys->has_bounds ||
           (reaches(domain, needle, keys->least) &&
            (lower_keys_match || scalar_compare(domain, needle->least, keys->greatest) <= 0));
}

bool key_bounds_may_match(const KeyBounds *bounds, size_t key, const Extent *needle,
                          const Evidence *evidence, size_t column) {
    const KeyTable *table = bounds->table;
    bool lower_keys_match = table->match == MATCH_FLOOR && key + 1 == table->key_count;
    if (key_matches_nulls(table, (uint32_t)key) && (needle->may_be_null || needle->may_be_nan))
        return table->code_count;
    TRY(table->code_count && needle->has_values &&
        ranges_meet(bounds, key, needle, lower_keys_match));
    if (!bounds->listed || lower_keys_match)
        return true;
    Domain domain = type_domain(bounds->needles[key]);
    const Scalar *values = bounds->listed + key * bounds->listed_count;
    for (size_t i = 0; i < bounds->listed_count; i++)
        if (scalar_compare(domain, needle->least, values[i]) <= 0 &&
            reaches(domain, needle, values[i]) &&
            (!evidence->may_contain || evidence->may_contain(evidence->context, column, values[i])))
            return true;
    return false;
}
