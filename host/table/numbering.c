#include "host/table/numbering.h"

#include <math.h>

static void merge_nans(const Vector *dictionary, uint32_t *numbers, uint32_t rows) {
    uint32_t first = 0;
    while (first < dictionary->rows && !isnan(vector_get(dictionary, first).real))
        first++;
    for (uint32_t row = 0; first < dictionary->rows && row < rows; row++)
        if (numbers[row] > first && isnan(vector_get(dictionary, numbers[row]).real))
            numbers[row] = first;
}

static bool number_alike(uint32_t rows, Arena *arena, Numbering *numbering, Error *error) {
    numbering->count = 1;
    return (numbering->numbers = ARENA_ZEROED(arena, uint32_t, rows, error));
}

static bool number_values(const Vector *key, Arena *arena, Numbering *numbering, Error *error) {
    Vector coded;
    bool has_values = false;
    TRY(vector_make_dictionary(key, key->rows, arena, &coded, &has_values, error));
    if (!has_values)
        return number_alike(key->rows, arena, numbering, error);
    uint32_t *numbers = (uint32_t *)coded.data, null = coded.dictionary->rows;
    if (type_domain(key->type) == DOMAIN_REAL)
        merge_nans(coded.dictionary, numbers, key->rows);
    for (uint32_t row = 0; key->validity && row < key->rows; row++)
        numbers[row] = bitmap_get(key->validity, row) ? numbers[row] : null;
    *numbering = (Numbering){numbers, null + (key->validity != NULL)};
    return true;
}

static bool refine(Numbering *numbering, const Vector *key, Arena *arena, Error *error) {
    Numbering finer;
    TRY(number_values(key, arena, &finer, error));
    if ((uint64_t)numbering->count * finer.count <= key->rows) {
        uint32_t *numbers = numbering->numbers;
        for (size_t row = 0, rows = key->rows; row < rows; row++)
            numbers[row] = numbers[row] * finer.count + finer.numbers[row];
        numbering->count *= finer.count;
        return true;
    }
    Vector pairs;
    uint64_t *values = vector_allocate(type_of(TYPE_UINT64), key->rows, arena, &pairs, error);
    TRY(values);
    for (uint32_t row = 0; row < key->rows; row++)
        values[row] = (uint64_t)numbering->numbers[row] * finer.count + finer.numbers[row];
    return number_values(&pairs, arena, numbering, error);
}

bool number_by_keys(const Chunk *keys, Arena *arena, Numbering *numbering, Error *error) {
    TRY(keys->count ? number_values(&keys->vectors[0], arena, numbering, error)
                    : number_alike(keys->rows, arena, numbering, error));
    for (size_t i = 1; i < keys->count; i++)
        TRY(refine(numbering, &keys->vectors[i], arena, error));
    return true;
}
