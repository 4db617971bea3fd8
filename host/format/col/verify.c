#include "host/format/col/decode.h"

static bool codes_are_in_dictionary(const Vector *vector) {
    const PackingKernels *packing = packing_kernels();
    const uint32_t *tile = vector->data;
    uint32_t greatest = 0;
    for (size_t first = 0; first < vector->rows; first += TILE_ROWS) {
        _Alignas(MEMORY_SLACK) uint32_t codes[TILE_ROWS];
        packing->unpack(tile, vector->width, codes);
        tile += packed_tile_words(vector->width);
        for (size_t i = 0; i < MIN(vector->rows - first, TILE_ROWS); i++)
            greatest = MAX(greatest, codes[i]);
    }
    return greatest < vector->dictionary->rows;
}

static bool ascends(const Vector *values) {
    Domain domain = type_domain(values->type);
    for (uint32_t i = 1; i < values->rows; i++)
        TRY(scalar_compare(domain, vector_get(values, i - 1), vector_get(values, i)) < 0);
    return true;
}

static bool statistics_hold(Domain domain, Statistics claimed, Statistics measured) {
    if (claimed.nan_count != measured.nan_count)
        return false;
    return !claimed.has_bounds || !measured.has_bounds ||
           (scalar_compare(domain, claimed.least, measured.least) <= 0 &&
            scalar_compare(domain, measured.greatest, claimed.greatest) <= 0);
}

bool col_verify(const Vector *vector, Arena *arena, Error *error) {
    if (vector->statistics.null_count == vector->rows)
        return true;
    Domain domain = type_domain(vector->type);
    const Vector *values = vector;
    if (vector->encoding == ENCODING_DICTIONARY) {
        if (!codes_are_in_dictionary(vector))
            return COL_DAMAGED(error, "a code lies outside its dictionary");
        if (vector->sorted && !ascends(vector->dictionary))
            return COL_DAMAGED(error, "its dictionary is out of order");
        // Only a count of NaNs needs the rows themselves.
        if (domain != DOMAIN_REAL)
            values = vector->dictionary;
    }
    Vector plain;
    TRY(vector_flatten(values, arena, &plain, error));
    return statistics_hold(domain, vector->statistics, vector_measure(&plain)) ||
           COL_DAMAGED(error, "its statistics contradict its values");
}
