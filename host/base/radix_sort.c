// A most-significant-digit radix sort. A pass scatters the pairs into buckets by one digit, between
// the array and a spare one, and each bucket is then sorted in the same way, soon within the cache.
// Small buckets get an insertion sort. A digit is taken from the range that the bucket's codes
// span, which skips the bits that they share: codes from 5000 to 5900 need one pass. Threads share
// the passes over large ranges, and then take a bucket each.
#include "host/base/radix_sort.h"

#include "host/base/threads.h"

enum {
    DIGIT_BITS = 10,
    DIGITS = 1 << DIGIT_BITS,
    FEW_PAIRS = 24,
    PAIRS_WORTH_A_THREAD = 1 << 15,
    MAX_SLICES = 32,
};

// Pairs to sort, which end up in `pairs`, or else in `spare`.
typedef struct SortRange {
    SortPairs pairs;
    SortPairs spare;
    uint32_t count;
    bool ends_in_spare;
} SortRange;

typedef struct CodeSpan {
    uint64_t least;
    uint64_t greatest;
    bool ascending;
} CodeSpan;

typedef struct RadixDigit {
    uint64_t least;
    unsigned shift;
    unsigned values;
} RadixDigit;

// Of at least one code.
static CodeSpan span_of(const uint64_t *codes, size_t count) {
    CodeSpan span = {codes[0], codes[0], true};
    for (size_t i = 1; i < count; i++) {
        span.ascending &= codes[i] >= span.greatest;
        span.least = MIN(span.least, codes[i]);
        span.greatest = MAX(span.greatest, codes[i]);
    }
    return span;
}

static RadixDigit digit_for(CodeSpan span, uint32_t count) {
    uint64_t spread = span.greatest - span.least;
    unsigned bits = MIN(bit_width(count), (unsigned)DIGIT_BITS);
    unsigned shift = MAX(bit_width(spread), bits) - bits;
    return (RadixDigit){span.least, shift, (unsigned)(spread >> shift) + 1};
}

static void count_digits(const uint64_t *codes, size_t count, RadixDigit digit, uint32_t *sizes) {
    memset(sizes, 0, digit.values * sizeof *sizes);
    for (size_t i = 0; i < count; i++)
        sizes[(codes[i] - digit.least) >> digit.shift]++;
}

// Moves each of `places` from where its digit starts to where it ends.
static void scatter(SortPairs from, size_t count, RadixDigit digit, uint32_t *places,
                    SortPairs to) {
    for (size_t i = 0; i < count; i++) {
        uint64_t code = from.codes[i];
        uint32_t place = places[(code - digit.least) >> digit.shift]++;
        to.codes[place] = code;
        to.rows[place] = from.rows[i];
    }
}

// Quick where no pair is far from its place.
static void sort_by_insertion(SortRange range) {
    SortPairs to = range.ends_in_spare ? range.spare : range.pairs;
    for (size_t i = 0; i < range.count; i++) {
        uint64_t code = range.pairs.codes[i];
        uint32_t row = range.pairs.rows[i];
        size_t place = i;
        for (; place && to.codes[place - 1] > code; place--) {
            to.codes[place] = to.codes[place - 1];
            to.rows[place] = to.rows[place - 1];
        }
        to.codes[place] = code;
        to.rows[place] = row;
    }
}

static void keep_order(SortRange range) {
    if (!range.ends_in_spare)
        return;
    memcpy(range.spare.codes, range.pairs.codes, range.count * sizeof *range.pairs.codes);
    memcpy(range.spare.rows, range.pairs.rows, range.count * sizeof *range.pairs.rows);
}

// Part of a range that has been scattered to its spare.
static SortRange scattered_part(SortRange range, uint32_t first, uint32_t end) {
    return (SortRange){pairs_from(range.spare, first), pairs_from(range.pairs, first), end - first,
                       !range.ends_in_spare};
}

static void sort_alone(SortRange range) {
    if (range.count <= FEW_PAIRS) {
        sort_by_insertion(range);
        return;
    }
    CodeSpan span = span_of(range.pairs.codes, range.count);
    if (span.ascending) {
        keep_order(range);
        return;
    }
    RadixDigit digit = digit_for(span, range.count);
    uint32_t places[DIGITS];
    count_digits(range.pairs.codes, range.count, digit, places);
    for (uint32_t value = 0, end = 0; value < digit.values; value++) {
        end += places[value];
        places[value] = end - places[value];
    }
    scatter(range.pairs, range.count, digit, places, range.spare);
    // Neighbouring small buckets share one insertion sort.
    uint32_t sorted = 0;
    for (uint32_t value = 0, first = 0; value < digit.values; first = places[value++]) {
        if (places[value] - first <= FEW_PAIRS)
            continue;
        sort_by_insertion(scattered_part(range, sorted, first));
        sorted = places[value];
        sort_alone(scattered_part(range, first, sorted));
    }
    sort_by_insertion(scattered_part(range, sorted, range.count));
}

// One pass that threads share, each with a slice of the range.
typedef struct RadixPass {
    SortRange range;
    unsigned slices;
    RadixDigit digit;
    CodeSpan spans[MAX_SLICES];
    uint32_t places[MAX_SLICES][DIGITS];
} RadixPass;

static size_t slice_start(const RadixPass *pass, size_t slice) {
    return pass->range.count * slice / pass->slices;
}

static size_t slice_size(const RadixPass *pass, size_t slice) {
    return slice_start(pass, slice + 1) - slice_start(pass, slice);
}

static void span_slice(void *context, size_t slice) {
    RadixPass *pass = context;
    pass->spans[slice] =
        span_of(pass->range.pairs.codes + slice_start(pass, slice), slice_size(pass, slice));
}

static void count_slice(void *context, size_t slice) {
    RadixPass *pass = context;
    count_digits(pass->range.pairs.codes + slice_start(pass, slice), slice_size(pass, slice),
                 pass->digit, pass->places[slice]);
}

static void scatter_slice(void *context, size_t slice) {
    RadixPass *pass = context;
    scatter(pairs_from(pass->range.pairs, slice_start(pass, slice)), slice_size(pass, slice),
            pass->digit, pass->places[slice], pass->range.spare);
}

static CodeSpan join_spans(const RadixPass *pass) {
    CodeSpan whole = pass->spans[0];
    for (const CodeSpan *span = pass->spans + 1; span < pass->spans + pass->slices; span++) {
        whole.ascending &= span->ascending && span->least >= whole.greatest;
        whole.least = MIN(whole.least, span->least);
        whole.greatest = MAX(whole.greatest, span->greatest);
    }
    return whole;
}

static void turn_sizes_into_places(RadixPass *pass) {
    for (uint32_t value = 0, end = 0; value < pass->digit.values; value++) {
        for (unsigned slice = 0; slice < pass->slices; slice++) {
            end += pass->places[slice][value];
            pass->places[slice][value] = end - pass->places[slice][value];
        }
    }
}

// What a shared pass leaves to do.
typedef struct Buckets {
    SortRange range;
    uint32_t most_for_one_thread;
    uint32_t starts[DIGITS + 1];
} Buckets;

// Returns how many buckets there are, or 0 if the range was in order. Its large frame stays out of
// the recursion.
__attribute__((noinline)) static unsigned scatter_together(Buckets *buckets, unsigned threads) {
    RadixPass pass = {.range = buckets->range, .slices = MIN(threads, (unsigned)MAX_SLICES)};
    parallel_each(pass.slices, threads, span_slice, &pass);
    CodeSpan span = join_spans(&pass);
    if (span.ascending)
        return 0;
    pass.digit = digit_for(span, pass.range.count);
    parallel_each(pass.slices, threads, count_slice, &pass);
    turn_sizes_into_places(&pass);
    parallel_each(pass.slices, threads, scatter_slice, &pass);
    memcpy(buckets->starts + 1, pass.places[pass.slices - 1], sizeof pass.places[0]);
    return pass.digit.values;
}

static SortRange bucket_range(const Buckets *buckets, size_t value) {
    return scattered_part(buckets->range, buckets->starts[value], buckets->starts[value + 1]);
}

static void sort_small_bucket(void *context, size_t value) {
    const Buckets *buckets = context;
    SortRange range = bucket_range(buckets, value);
    if (range.count <= buckets->most_for_one_thread)
        sort_alone(range);
}

static void sort_together(SortRange range, unsigned threads) {
    threads = MIN(threads, range.count / PAIRS_WORTH_A_THREAD);
    if (threads < 2) {
        sort_alone(range);
        return;
    }
    Buckets buckets = {range, MAX(range.count / threads / 2, 2 * PAIRS_WORTH_A_THREAD), {0}};
    unsigned count = scatter_together(&buckets, threads);
    if (count == 0)
        keep_order(range);
    parallel_each(count, threads, sort_small_bucket, &buckets);
    for (unsigned value = 0; value < count; value++)
        if (bucket_range(&buckets, value).count > buckets.most_for_one_thread)
            sort_together(bucket_range(&buckets, value), threads);
}

void radix_sort_using(SortPairs pairs, SortPairs spare, uint32_t count, unsigned threads) {
    sort_together((SortRange){pairs, spare, count, false}, threads);
}

bool radix_sort(SortPairs pairs, uint32_t count, unsigned threads, Memory *memory, Error *error) {
    size_t size = count * (sizeof *pairs.codes + sizeof *pairs.rows);
    uint64_t *spare = memory_allocate(memory, size, error);
    TRY(spare);
    radix_sort_using(pairs, (SortPairs){spare, (uint32_t *)(spare + count)}, count, threads);
    memory_free(memory, spare, size);
    return true;
}
