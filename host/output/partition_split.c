#include "host/output/partition_split.h"

#include "host/table/numbering.h"

bool split_by_keys(const Chunk *keys, Arena *arena, Split *split, Error *error) {
    Numbering numbering;
    TRY(number_by_keys(keys, arena, &numbering, error));
    uint32_t rows = keys->rows;
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, rows, error);
    // Each set's start, which moves to its end as the set is filled.
    uint32_t *places = ARENA_ZEROED(arena, uint32_t, (size_t)numbering.count + 1, error);
    TRY(order && places);
    for (uint32_t row = 0; row < rows; row++)
        places[numbering.numbers[row] + 1]++;
    for (uint32_t set = 1; set < numbering.count; set++)
        places[set] += places[set - 1];
    for (uint32_t row = 0; row < rows; row++)
        order[places[numbering.numbers[row]]++] = row;
    *split = (Split){order, places, numbering.count};
    return true;
}
