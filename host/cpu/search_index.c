// Chooses and builds the index of a table's codes.
#include "host/base/threads.h"
#include "host/cpu/search.h"

enum {
    // A bitmap that fits the cache, or is smaller than a hash set, is the better of the two.
    CACHED_BITMAP_BITS = 1 << 23,
    BUCKET_BITS_PER_CODE = 8 * sizeof(SetBucket) / CODES_PER_BUCKET,
    // A filter gets many bits for each code while it fits the level 2 cache, and few beyond that.
    CACHED_FILTER_BITS = 1 << 23,
    MOST_FILTER_BITS_PER_CODE = 16,
    LEAST_FILTER_BITS_PER_CODE = 4,
    CODES_PER_LINE = 16,
    CODES_PER_REGION = 128,
    MOST_REGION_BITS = 11,
    BLOCK = 1 << 16, // codes or words that a thread takes at once
    PREFETCH_DISTANCE = 16,
};

#define FOR_EACH_IN_BLOCK(i, block, count)                                                         \
    for (size_t i = (block) * BLOCK, end = MIN((i) + BLOCK, count); (i) < end; (i)++)

typedef struct Words {
    uint64_t *items;
    size_t count;
} Words;

static void zero_block(void *context, size_t block) {
    const Words *words = context;
    memset(words->items + block * BLOCK, 0,
           MIN(words->count - block * BLOCK, BLOCK) * sizeof(uint64_t));
}

// Touching fresh pages is a large part of a build, so the threads share it.
static void *zeroed_words(CpuIndex *index, size_t count, unsigned threads, Error *error) {
    Words words = {ARENA_ARRAY(&index->arena, uint64_t, count, error), count};
    TRY(words.items);
    parallel_each(divide_up(count, BLOCK), threads, zero_block, &words);
    return words.items;
}

// Past the end, the last.
static uint64_t code_at(const CpuIndex *index, size_t i) {
    return index->table->codes[MIN(i, index->table->code_count - 1)];
}

static uint64_t offset_at(const CpuIndex *index, size_t i) {
    return code_at(index, i) - index->table->least_code;
}

static void mark_members(void *context, size_t block) {
    const CpuIndex *index = context;
    FOR_EACH_IN_BLOCK(i, block, index->table->code_count) {
        __builtin_prefetch(index->members + offset_at(index, i + PREFETCH_DISTANCE) / 64, 1);
        uint64_t offset = offset_at(index, i), bit = (uint64_t)1 << offset % 64;
        if (!(__atomic_load_n(index->members + offset / 64, __ATOMIC_RELAXED) & bit))
            __atomic_fetch_or(index->members + offset / 64, bit, __ATOMIC_RELAXED);
    }
}

static bool build_set(CpuIndex *index, unsigned threads, Error *error) {
    uint64_t count = index->table->code_count;
    if (index->span >= MAX(count * BUCKET_BITS_PER_CODE, CACHED_BITMAP_BITS))
        return build_hash_set(index, threads, error);
    TRY(index->members = zeroed_words(index, divide_up(index->span + 2, 64), threads, error));
    parallel_each(divide_up(count, BLOCK), threads, mark_members, index);
    return true;
}

// Fills a line whose codes, if it has any, start at `first`. Returns how many digits it took.
static uint32_t fill_line(const CpuIndex *index, uint32_t number, uint32_t first) {
    DirectoryLine *line = index->directory + number;
    line->first = first;
    for (size_t i = 0; i < LINE_DIGITS; i++)
        line->digits[i] = NO_DIGIT;
    uint32_t count = 0;
    for (; count < LINE_DIGITS && first + count < index->table->code_count; count++) {
        DirectoryPlace place = directory_place(index, code_at(index, first + count));
        if (place.line != number)
            break;
        line->digits[count] = place.digit;
    }
    return count;
}

static uint32_t line_after(const CpuIndex *index, size_t i) {
    return directory_place(index, code_at(index, i)).line + 1;
}

// Each code fills the lines from the one after its predecessor's to its own.
static void fill_directory(void *context, size_t block) {
    const CpuIndex *index = context;
    uint32_t line = block ? line_after(index, block * BLOCK - 1) : 0;
    FOR_EACH_IN_BLOCK(i, block, index->table->code_count) {
        uint32_t taken = 1;
        for (uint32_t after = line_after(index, i); line < after; line++)
            taken = fill_line(index, line, (uint32_t)i);
        i += taken - 1;
    }
}

// The shift that leaves a span at most `bits` bits.
static unsigned shift_to(uint64_t span, unsigned bits) {
    return MAX(bit_width(span), bits) - bits;
}

// How many codes lie in the regions up to this one.
static uint32_t region_end(const CpuIndex *index, size_t region) {
    uint32_t first = 0;
    for (uint32_t end = index->table->code_count; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (offset_at(index, middle) >> index->region_shift <= region)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

// Spreads its codes, from `first` to `end`, over some lines, and returns how many.
static uint32_t lay_out_region(const CpuIndex *index, uint32_t first, uint32_t end,
                               Region *region) {
    uint32_t lines = (uint32_t)MAX(divide_up(end - first, CODES_PER_LINE), 1);
    region->least_code = code_at(index, first);
    uint64_t span = first < end ? code_at(index, end - 1) - region->least_code : 0;
    region->shift = shift_to(span, MIN(bit_width(lines) + bit_width(NO_DIGIT) + 1, 32U));
    region->last_step = (uint32_t)(span >> region->shift);
    region->step_size =
        (uint32_t)MIN(((uint64_t)lines << 32) / (region->last_step + 1ULL), UINT32_MAX);
    return lines;
}

static bool lay_out_regions(CpuIndex *index, uint32_t *lines, Error *error) {
    unsigned bits = bit_width(index->table->code_count / CODES_PER_REGION);
    index->region_shift = shift_to(index->span, MIN(bits + 1, (unsigned)MOST_REGION_BITS));
    size_t count = (index->span >> index->region_shift) + 1;
    TRY(index->regions = ARENA_ARRAY(&index->arena, Region, count, error));
    for (uint32_t number = 0, first = 0, end = 0; number < count; number++, first = end) {
        end = region_end(index, number);
        index->regions[number].first_line = *lines;
        *lines += lay_out_region(index, first, end, index->regions + number);
    }
    return true;
}

static bool build_directory(CpuIndex *index, unsigned threads, Error *error) {
    const KeyTable *table = index->table;
    uint32_t lines = 0;
    TRY(lay_out_regions(index, &lines, error) &&
        (index->directory = ARENA_ARRAY(&index->arena, DirectoryLine, lines + (size_t)1, error)));
    parallel_each(divide_up(table->code_count, BLOCK), threads, fill_directory, index);
    for (uint32_t line = line_after(index, table->code_count - 1); line <= lines; line++)
        fill_line(index, line, table->code_count);
    return true;
}

static bool runs_differ_only_in_a_number(const KeyTable *table) {
    const Operand *keys = table->keys, *last = keys + table->key_count - 1;
    TRY(last->domain != DOMAIN_TEXT && last->value_width <= sizeof(uint64_t));
    for (const uint32_t *run = table->run_starts; run < table->run_starts + table->code_count;
         run++)
        TRY(!key_order(keys, table->rows[run[0]], keys, table->rows[run[1] - 1],
                       table->key_count - 1));
    return true;
}

static void fill_last_codes(void *context, size_t block) {
    const CpuIndex *index = context;
    const KeyTable *table = index->table;
    const Operand *last = table->keys + table->key_count - 1;
    FOR_EACH_IN_BLOCK(i, block, table->row_count)
    index->last_codes[i] = number_code(last, operand_entry(last, table->rows[i]));
}

static bool build_last_codes(CpuIndex *index, unsigned threads, Error *error) {
    const KeyTable *table = index->table;
    if (table->match != MATCH_FLOOR || !table->hashed || !runs_differ_only_in_a_number(table))
        return true;
    TRY(index->last_codes = ARENA_ARRAY(&index->arena, uint64_t, table->row_count, error));
    parallel_each(divide_up(table->row_count, BLOCK), threads, fill_last_codes, index);
    return true;
}

static uint32_t *filter_word(const CpuIndex *index, uint32_t hash) {
    return index->filter + (hash >> index->filter_shift);
}

static void fill_filter(void *context, size_t block) {
    const CpuIndex *index = context;
    FOR_EACH_IN_BLOCK(i, block, index->table->code_count) {
        __builtin_prefetch(filter_word(index, code_hash(code_at(index, i + PREFETCH_DISTANCE))), 1);
        uint32_t hash = code_hash(code_at(index, i));
        __atomic_fetch_or(filter_word(index, hash), filter_bits(hash), __ATOMIC_RELAXED);
    }
}

static unsigned filter_shift_for(uint64_t codes) {
    uint64_t bits = MAX(MIN(codes * MOST_FILTER_BITS_PER_CODE, CACHED_FILTER_BITS),
                        codes * LEAST_FILTER_BITS_PER_CODE);
    return 32 - MAX(bit_width((bits - 1) / 32), 1U);
}

static bool build_filter(CpuIndex *index, unsigned threads, Error *error) {
    size_t words = filter_words(index);
    TRY(index->filter = zeroed_words(index, words / 2, threads, error));
    // Threads that share a cached filter would only take its lines from each other.
    parallel_each(divide_up(index->table->code_count, BLOCK),
                  32 * words > CACHED_FILTER_BITS ? threads : 1, fill_filter, index);
    return true;
}

static bool build_index(CpuIndex *index, unsigned threads, Error *error) {
    const KeyTable *table = index->table;
    index->span = table->greatest_code - table->least_code;
    index->filter_shift = filter_shift_for(table->code_count);
    if (is_set_of_numbers(table))
        return build_set(index, threads, error);
    if (table->ranked)
        return true;
    TRY(build_directory(index, threads, error) && build_last_codes(index, threads, error));
    bool needs_equal_code = table->match != MATCH_FLOOR || table->hashed;
    return !needs_equal_code || build_filter(index, threads, error);
}

KeyIndex *cpu_open_index(Backend *backend, const KeyTable *table, Error *error) {
    Arena arena = {.memory = backend->memory};
    CpuIndex *index = ARENA_ARRAY(&arena, CpuIndex, 1, error);
    TRY(index);
    *index = (CpuIndex){.table = table, .arena = arena};
    if (!table->code_count || build_index(index, backend->threads, error))
        return (KeyIndex *)index;
    cpu_close_index((KeyIndex *)index);
    return NULL;
}

void cpu_close_index(KeyIndex *index) {
    Arena arena = ((CpuIndex *)index)->arena;
    arena_free(&arena);
}
