#include "host/sort/shortlist.h"

#include <math.h>

#include "host/sort/record_sort.h"

// None of the first `wanted` can come after that many of a sample. With this stride, the sample
// and what is left of the list both have about sqrt(count * wanted), in whatever order they come.
static bool narrow_by_sample(const SortLayout *layout, uint64_t wanted, Arena *scratch,
                             SortList *list, Error *error) {
    enum { LEAST_USEFUL_STRIDE = 3 };
    size_t stride = (size_t)sqrt((double)list->count / (double)wanted);
    if (stride < LEAST_USEFUL_STRIDE)
        return true;
    SortList sample = {ARENA_ARRAY(scratch, const char *, list->count / stride, error), 0};
    TRY(sample.items);
    for (; sample.count < list->count / stride; sample.count++)
        sample.items[sample.count] = list->items[sample.count * stride];
    char *bytes = arena_allocate(scratch, records_size(layout, sample), 1, error);
    TRY(bytes);
    SortBlock block = records_copy(layout, sample, bytes);
    TRY(records_sort(layout, &block, 1, (SortWorkers){.threads = 1}, scratch, &sample, error));
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!record_precedes(layout, sample.items[wanted - 1], list->items[i]))
            list->items[kept++] = list->items[i];
    list->count = kept;
    return true;
}

bool shortlist_records(const SortLayout *layout, SortBlock block, const char *threshold,
                       uint64_t wanted, Arena *scratch, SortList *list, Error *error) {
    *list = (SortList){ARENA_ARRAY(scratch, const char *, block.rows, error), 0};
    TRY(list->items);
    const char *record = block.bytes;
    for (uint32_t row = 0; row < block.rows; row++, record += record_size(layout, record))
        if (!threshold || record_precedes(layout, record, threshold))
            list->items[list->count++] = record;
    return narrow_by_sample(layout, wanted, scratch, list, error);
}
