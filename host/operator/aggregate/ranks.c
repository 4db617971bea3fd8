// Radix selection. The range of the codes is cut into equal buckets, and a histogram tells which of
// them hold the wanted ranks. Only those are looked into, in the same way, until they have few
// codes or only one value. For the median of a million uniform codes, that is one pass to count,
// and one to pick out about 500.
//
// A large group is never copied. Each step is then a pass over all its items, for all the open
// buckets at once.
#include "host/operator/aggregate/ranks.h"

#include <stdlib.h>

enum { FEW_CODES = 16, BUCKET_BITS = 11, UNWANTED = UINT32_MAX };

ALWAYS_INLINE Uint128 code_of(const WeightedCode *item) {
    return (Uint128)item->high << 64 | item->low;
}

// Takes the first ranks off the list: those below `end`.
static Ranks take_ranks_below(Ranks *ranks, uint64_t end) {
    Ranks taken = {ranks->wanted, ranks->found, 0};
    while (taken.count < ranks->count && taken.wanted[taken.count] < end)
        taken.count++;
    *ranks =
        (Ranks){taken.wanted + taken.count, taken.found + taken.count, ranks->count - taken.count};
    return taken;
}

static void find_all_as(Ranks ranks, Uint128 code) {
    for (size_t i = 0; i < ranks.count; i++)
        ranks.found[i] = code;
}

// ---- In memory. `before` codes, which are not given, rank below all of these

static void select_among_few(uint64_t *codes, uint32_t count, uint64_t before, Ranks ranks) {
    for (uint32_t i = 1; i < count; i++) {
        uint64_t code = codes[i];
        for (uint32_t j = 0; j < i; j++) {
            uint64_t other = codes[j];
            codes[j] = MIN(code, other);
            code = MAX(code, other);
        }
        codes[i] = code;
    }
    for (size_t i = 0; i < ranks.count; i++)
        ranks.found[i] = codes[ranks.wanted[i] - before];
}

static void select_codes(uint64_t *codes, uint64_t *spare, uint32_t count, uint64_t before,
                         Ranks ranks) {
    if (count <= FEW_CODES) {
        select_among_few(codes, count, before, ranks);
        return;
    }
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, codes[i]);
        greatest = MAX(greatest, codes[i]);
    }
    unsigned bits = MIN(bit_width(count), (unsigned)BUCKET_BITS);
    unsigned shift = MAX(bit_width(greatest - least), bits) - bits;
    size_t buckets = ((greatest - least) >> shift) + 1;
    uint32_t sizes[1 << BUCKET_BITS], places[1 << BUCKET_BITS];
    memset(sizes, 0, buckets * sizeof *sizes);
    for (size_t i = 0; i < count; i++)
        sizes[(codes[i] - least) >> shift]++;

    memset(places, 0xFF, buckets * sizeof *places);
    Ranks left = ranks;
    for (size_t bucket = 0, end = 0; left.count; bucket++) {
        end += sizes[bucket];
        if (*left.wanted >= before + end)
            continue;
        places[bucket] = (uint32_t)end - sizes[bucket];
        find_all_as(take_ranks_below(&left, before + end), least + bucket);
    }
    // Then each bucket is one value.
    if (!shift)
        return;
    for (size_t i = 0; i < count; i++) {
        uint32_t *place = &places[(codes[i] - least) >> shift];
        if (*place != UNWANTED)
            spare[(*place)++] = codes[i];
    }
    for (size_t bucket = 0; ranks.count; bucket++) {
        uint32_t end = places[bucket], first = end - sizes[bucket];
        if (end != UNWANTED)
            select_codes(spare + first, codes + first, sizes[bucket], before + first,
                         take_ranks_below(&ranks, before + end));
    }
}

static int compare_weighted(const void *a, const void *b) {
    return (code_of(a) > code_of(b)) - (code_of(a) < code_of(b));
}

static void select_items(uint64_t *items, size_t count, size_t item_words, uint64_t *spare,
                         uint64_t before, Ranks ranks) {
    if (item_words == 1) {
        select_codes(items, spare, (uint32_t)count, before, ranks);
        return;
    }
    qsort(items, count, sizeof(WeightedCode), compare_weighted);
    for (const WeightedCode *item = (const WeightedCode *)items; ranks.count; item++)
        find_all_as(take_ranks_below(&ranks, before += item->weight), code_of(item));
}

void select_ranks(uint64_t *items, size_t count, size_t item_words, uint64_t *spare, Ranks ranks) {
    select_items(items, count, item_words, spare, 0, ranks);
}

uint64_t count_codes(const uint64_t *items, size_t count, size_t item_words) {
    uint64_t codes = item_words == 1 ? count : 0;
    for (size_t i = 0; item_words > 1 && i < count; i++)
        codes += ((const WeightedCode *)items)[i].weight;
    return codes;
}

// ---- A large group's range

static void join_ranges(CodeSpread *range, CodeSpread other) {
    *range = (CodeSpread){range->codes + other.codes, MIN(range->least, other.least),
                          MAX(range->greatest, other.greatest)};
}

static void measure_codes(void *ranges, const uint64_t *codes, size_t count, unsigned thread) {
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, codes[i]);
        greatest = MAX(greatest, codes[i]);
    }
    join_ranges((CodeSpread *)ranges + thread, (CodeSpread){count, least, greatest});
}

static void measure_weighted(void *ranges, const uint64_t *words, size_t count, unsigned thread) {
    const WeightedCode *items = (const WeightedCode *)words;
    CodeSpread range = ((CodeSpread *)ranges)[thread];
    for (size_t i = 0; i < count; i++)
        join_ranges(&range, (CodeSpread){items[i].weight, code_of(&items[i]), code_of(&items[i])});
    ((CodeSpread *)ranges)[thread] = range;
}

bool measure_large_group(const LargeGroup *group, Arena *scratch, CodeSpread *range, Error *error) {
    CodeSpread *ranges = ARENA_ARRAY(scratch, CodeSpread, group->threads, error);
    TRY(ranges);
    *range = (CodeSpread){0, ~(Uint128)0, 0};
    for (unsigned i = 0; i < group->threads; i++)
        ranges[i] = *range;
    TRY(large_group_scan(group,
                         group->collector->item_words == 1 ? measure_codes : measure_weighted,
                         ranges, error));
    for (unsigned i = 0; i < group->threads; i++)
        join_ranges(range, ranges[i]);
    return true;
}

// ---- A large group's ranks

// A range of codes that holds some of the ranks. A pass either picks out its items, or counts them.
typedef struct Window {
    CodeSpread range;
    uint64_t before;
    Ranks ranks;
    uint64_t *picked;
    size_t picked_count; // any thread adds to it
    uint64_t *sizes;     // of each bucket, for each thread
    unsigned shift;
} Window;

// Windows ascend, and do not overlap.
typedef struct Narrowing {
    Window *windows;
    size_t count;
    unsigned bits; // of a bucket's number
} Narrowing;

// `Code` is the narrowest type that holds the codes, which keeps the common loop in 64 bits.
#define TAKE_ITEM(Code, narrowing, code, item, words, weight, thread)                              \
    do {                                                                                           \
        Window *window = (narrowing).windows;                                                      \
        for (size_t left = (narrowing).count; left > 1; left -= left / 2)                          \
            window += (Code)window[left / 2].range.least <= (code) ? left / 2 : 0;                 \
        Code offset = (code) - (Code)window->range.least;                                          \
        if (offset > (Code)window->range.greatest - (Code)window->range.least)                     \
            break;                                                                                 \
        if (window->sizes)                                                                         \
            window->sizes[((size_t)(thread) << (narrowing).bits) +                                 \
                          (size_t)(offset >> window->shift)] += (weight);                          \
        else                                                                                       \
            memcpy(window->picked +                                                                \
                       (words) * __atomic_fetch_add(&window->picked_count, 1, __ATOMIC_RELAXED),   \
                   item, (words) * sizeof(uint64_t));                                              \
    } while (0)

static void narrow_codes(void *context, const uint64_t *codes, size_t count, unsigned thread) {
    const Narrowing narrowing = *(const Narrowing *)context;
    for (const uint64_t *code = codes; code < codes + count; code++)
        TAKE_ITEM(uint64_t, narrowing, *code, code, 1, 1, thread);
}

static void narrow_weighted(void *context, const uint64_t *words, size_t count, unsigned thread) {
    const Narrowing narrowing = *(const Narrowing *)context;
    const WeightedCode *items = (const WeightedCode *)words;
    for (const WeightedCode *item = items; item < items + count; item++)
        TAKE_ITEM(Uint128, narrowing, code_of(item), item, WEIGHTED_WORDS, item->weight, thread);
}

static unsigned wide_bit_width(Uint128 value) {
    return value >> 64 ? 64 + bit_width((uint64_t)(value >> 64)) : bit_width((uint64_t)value);
}

static bool prepare_windows(const LargeGroup *group, Narrowing *narrowing, Arena *scratch,
                            Error *error) {
    // A thread's buckets should stay in its cache, and threads take turns to pick an item.
    enum { LEAST_BITS = 4, MOST_BITS = 16, MOST_PICKED = 1 << 16 };
    size_t words = group->collector->item_words;
    size_t share = group->budget / sizeof(uint64_t) / narrowing->count;
    size_t buckets = MIN(share / group->threads, ((size_t)1 << MOST_BITS) / narrowing->count);
    narrowing->bits = MAX(bit_width(buckets / 2), (unsigned)LEAST_BITS);
    for (Window *window = narrowing->windows; window < narrowing->windows + narrowing->count;
         window++) {
        unsigned width = wide_bit_width(window->range.greatest - window->range.least);
        window->shift = MAX(width, narrowing->bits) - narrowing->bits;
        if (window->range.codes <= MIN(share / (2 * words), (size_t)MOST_PICKED))
            TRY(window->picked =
                    ARENA_ARRAY(scratch, uint64_t, 2 * words * window->range.codes, error));
        else
            TRY(window->sizes = ARENA_ZEROED(scratch, uint64_t,
                                             (size_t)group->threads << narrowing->bits, error));
    }
    return true;
}

static void add_window(Narrowing *narrowing, CodeSpread range, uint64_t before, Ranks ranks) {
    if (range.least == range.greatest)
        find_all_as(ranks, range.least);
    else if (ranks.count)
        narrowing->windows[narrowing->count++] = (Window){range, before, .ranks = ranks};
}

static void split_window(Window *window, unsigned bits, unsigned threads, Narrowing *next) {
    Uint128 span = ((Uint128)1 << window->shift) - 1;
    for (size_t bucket = 0; window->ranks.count; bucket++) {
        CodeSpread range = {.least = window->range.least + ((Uint128)bucket << window->shift)};
        range.greatest = range.least + MIN(span, window->range.greatest - range.least);
        for (size_t thread = 0; thread < threads; thread++)
            range.codes += window->sizes[(thread << bits) + bucket];
        add_window(next, range, window->before,
                   take_ranks_below(&window->ranks, window->before + range.codes));
        window->before += range.codes;
    }
}

bool select_large_ranks(const LargeGroup *group, CodeSpread range, Ranks ranks, Arena *scratch,
                        Error *error) {
    size_t words = group->collector->item_words;
    Narrowing now = {.windows = ARENA_ARRAY(scratch, Window, ranks.count, error)};
    Window *spare = ARENA_ARRAY(scratch, Window, ranks.count, error);
    TRY(now.windows && spare);
    add_window(&now, range, 0, ranks);
    for (ArenaMark mark = arena_mark(scratch); now.count; arena_rewind(scratch, mark)) {
        TRY(prepare_windows(group, &now, scratch, error) &&
            large_group_scan(group, words == 1 ? narrow_codes : narrow_weighted, &now, error));
        Narrowing next = {.windows = spare};
        for (Window *window = now.windows; window < now.windows + now.count; window++) {
            if (window->sizes)
                split_window(window, now.bits, group->threads, &next);
            else
                select_items(window->picked, window->picked_count, words,
                             window->picked + window->picked_count * words, window->before,
                             window->ranks);
        }
        spare = now.windows;
        now = next;
    }
    return true;
}
