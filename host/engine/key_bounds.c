#include "host/engine/key_bounds.h"

#include "host/base/radix_sort.h"

// A larger set is not worth sorting: it is likely to have a key in every part.
enum { MOST_CODES_TO_SORT = 1 << 14 };

static bool sort_codes(KeyBounds *bounds, Arena *arena, Error *error) {
    uint32_t count = bounds->table->code_count;
    SortPairs pairs = {ARENA_ARRAY(arena, uint64_t, count, error),
                       ARENA_ZEROED(arena, uint32_t, count, error)};
    TRY(pairs.codes && pairs.rows);
    bounds->ascending = memcpy(pairs.codes, bounds->table->codes, count * sizeof *pairs.codes);
    return radix_sort(pairs, count, 1, arena->memory, error);
}

static Statistics measure_keys(const Operand *keys, Type needle) {
    // Floats are held at either width, whatever the needles'.
    if (keys->domain == DOMAIN_REAL)
        needle = type_of(keys->value_width == sizeof(float) ? TYPE_FLOAT32 : TYPE_FLOAT64);
    return vector_measure(&(Vector){.type = needle,
                                    .rows = keys->rows,
                                    .data = keys->data,
                                    .bytes = keys->bytes,
                                    .validity = keys->validity});
}

bool key_bounds_find(KeyBounds *bounds, const KeyTable *table, const Type *needles, Arena *arena,
                     Error *error) {
    *bounds = (KeyBounds){table, needles, table->rows ? table->codes : NULL, NULL};
    if (!table->code_count)
        return true;
    if (!table->hashed)
        return table->rows || table->code_count > MOST_CODES_TO_SORT ||
               sort_codes(bounds, arena, error);
    TRY(bounds->columns = ARENA_ARRAY(arena, Statistics, table->key_count, error));
    for (uint32_t key = 0; key < table->key_count; key++)
        bounds->columns[key] = measure_keys(&table->keys[key], needles[key]);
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

bool key_bounds_may_match(const KeyBounds *bounds, size_t key, const Extent *needle) {
    const KeyTable *table = bounds->table;
    if (!table->code_count || !needle->has_values)
        return false;
    Type type = bounds->needles[key];
    bool lower_keys_match = table->match == MATCH_FLOOR && key + 1 == table->key_count;
    if (!table->hashed)
        return has_code_between(bounds, lower_keys_match ? 0 : code_of_bound(type, needle->least),
                                code_of_bound(type, needle->greatest));
    const Statistics *keys = &bounds->columns[key];
    if (!keys->has_bounds)
        return true;
    Domain domain = type_domain(type);
    bool is_unbounded = domain == DOMAIN_TEXT && !needle->greatest.text.data;
    return (is_unbounded || scalar_compare(domain, keys->least, needle->greatest) <= 0) &&
           (lower_keys_match || scalar_compare(domain, needle->least, keys->greatest) <= 0);
}
