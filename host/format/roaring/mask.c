// Opening checks every container and keeps only a list of them. They are read again on demand.
#include <inttypes.h>

#include "host/format/roaring/container.h"
#include "host/format/roaring/roaring.h"

typedef struct RoaringMask {
    Mask base;
    Arena arena;
    const Source *source; // NULL if it is all in `bytes`
    Text bytes;
    Container *containers; // ascending
    size_t count;
    uint64_t last_row; // if there is any container
} RoaringMask;

static bool damaged(const char *fault, uint64_t offset, Error *error) {
    return FAIL(error, "the Roaring bitmap is damaged: %s, at byte %" PRIu64, fault, offset);
}

static bool read_at(const RoaringMask *mask, uint64_t offset, void *out, size_t size,
                    Error *error) {
    if (mask->source)
        return source_read_at(mask->source, offset, out, size, error);
    if (offset + size > mask->bytes.size)
        return damaged("it ends too soon", mask->bytes.size, error);
    memcpy(out, mask->bytes.data + offset, size);
    return true;
}

static bool read_window(const RoaringMask *mask, const Container *container, Buffer *scratch,
                        uint64_t *window, Error *error) {
    void *stored = buffer_reserve(scratch, container->size, error);
    TRY(stored && read_at(mask, container->offset, stored, container->size, error));
    return container_decode(container, stored, window) ||
           damaged("a container's values are out of order, out of range or miscounted",
                   container->offset, error);
}

// ---- Opening

typedef struct RoaringParser {
    RoaringMask *mask;
    uint64_t offset;
    Buffer header;
    Buffer scratch;
} RoaringParser;

static bool take(RoaringParser *parser, void *out, size_t size, Error *error) {
    parser->offset += size;
    return read_at(parser->mask, parser->offset - size, out, size, error);
}

// Reads the container that starts at the parser's offset, given what the header says of it.
static bool add_container(RoaringParser *parser, Container container, Error *error) {
    RoaringMask *mask = parser->mask;
    container.offset = parser->offset;
    container.size = container_plain_size(container.cardinality);
    if (container.is_runs) {
        uint16_t runs;
        TRY(take(parser, &runs, sizeof runs, error));
        container.size = 2 + 4U * runs;
    }
    if (mask->count && container.window_number <= mask->containers[mask->count - 1].window_number)
        return damaged("its keys do not ascend", container.offset, error);
    uint64_t window[WINDOW_WORDS];
    TRY(read_window(mask, &container, &parser->scratch, window, error));
    size_t word = WINDOW_WORDS - 1;
    while (window[word] == 0)
        word--;
    mask->last_row =
        container.window_number * WINDOW_ROWS + 64 * word + bit_width(window[word]) - 1;
    parser->offset = container.offset + container.size;
    TRY(ARENA_GROW(&mask->arena, mask->containers, mask->count, error));
    mask->containers[mask->count++] = container;
    return true;
}

static bool take_cookie(RoaringParser *parser, bool *has_runs, uint32_t *count, Error *error) {
    uint64_t start = parser->offset;
    uint32_t cookie;
    TRY(take(parser, &cookie, sizeof cookie, error));
    *has_runs = (uint16_t)cookie == COOKIE_WITH_RUNS;
    *count = (cookie >> 16) + 1;
    if (*has_runs)
        return true;
    if (cookie != COOKIE_WITHOUT_RUNS && !parser->mask->source)
        return damaged("it lacks its cookie", start, error);
    if (cookie != COOKIE_WITHOUT_RUNS)
        return FAIL(error,
                    "no Roaring bitmap starts at byte %" PRIu64 "; the portable 32-bit form is "
                    "named .roaring, and the 64-bit one .roaring64",
                    start);
    TRY(take(parser, count, sizeof *count, error));
    return *count <= WINDOWS_PER_BUCKET || damaged("it lists too many containers", start, error);
}

static bool take_bucket(RoaringParser *parser, uint64_t bucket, Error *error) {
    uint64_t start = parser->offset;
    bool has_runs;
    uint32_t count;
    TRY(take_cookie(parser, &has_runs, &count, error));
    uint8_t run_flags[WINDOWS_PER_BUCKET / 8];
    TRY(!has_runs || take(parser, run_flags, divide_up(count, 8), error));
    bool has_offsets = header_has_offsets(has_runs, count);
    size_t header_size = (size_t)count * (has_offsets ? 8 : 4);
    // Each container's key and cardinality, and then each one's offset.
    uint32_t *header = (uint32_t *)buffer_reserve(&parser->header, header_size, error);
    TRY(header && take(parser, header, header_size, error));
    for (size_t i = 0; i < count; i++) {
        if (has_offsets && header[count + i] != (uint32_t)(parser->offset - start))
            return damaged("a container is not where the header says", parser->offset, error);
        Container container = {.window_number = bucket * WINDOWS_PER_BUCKET + (uint16_t)header[i],
                               .cardinality = (header[i] >> 16) + 1,
                               .is_runs = has_runs && (run_flags[i / 8] >> (i % 8) & 1)};
        TRY(add_container(parser, container, error));
    }
    return true;
}

static bool take_buckets(RoaringParser *parser, Error *error) {
    uint64_t count;
    TRY(take(parser, &count, sizeof count, error));
    for (uint64_t least = 0; count; count--) {
        uint32_t bucket;
        TRY(take(parser, &bucket, sizeof bucket, error));
        if (bucket < least)
            return damaged("its buckets do not ascend", parser->offset - sizeof bucket, error);
        TRY(take_bucket(parser, bucket, error));
        least = (uint64_t)bucket + 1;
    }
    return true;
}

static bool list_containers(RoaringMask *mask, bool wide, Error *error) {
    Memory *memory = mask->arena.memory;
    RoaringParser parser = {.mask = mask, .header.memory = memory, .scratch.memory = memory};
    bool parsed = wide ? take_buckets(&parser, error) : take_bucket(&parser, 0, error);
    buffer_free(&parser.header);
    buffer_free(&parser.scratch);
    return parsed &&
           (parser.offset == (mask->source ? source_size(mask->source) : mask->bytes.size) ||
            damaged("more follows its last container", parser.offset, error));
}

// ---- Using

static size_t first_container_from(const RoaringMask *mask, uint64_t window_number) {
    size_t low = 0;
    for (size_t high = mask->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (mask->containers[middle].window_number < window_number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool copy_rows(const RoaringMask *mask, uint64_t first, uint64_t end, uint64_t *bitmap,
                      Buffer *scratch, Error *error) {
    for (size_t i = first_container_from(mask, first / WINDOW_ROWS); i < mask->count; i++) {
        uint64_t start = mask->containers[i].window_number * WINDOW_ROWS;
        if (start >= end)
            break;
        uint64_t window[WINDOW_WORDS];
        TRY(read_window(mask, &mask->containers[i], scratch, window, error));
        uint64_t from = MAX(first, start);
        bitmap_copy(bitmap, from - first, window, from - start,
                    MIN(end, start + WINDOW_ROWS) - from);
    }
    return true;
}

static bool read_mask(const Mask *base, uint64_t first_row, uint32_t rows, uint64_t *bitmap,
                      Error *error) {
    const RoaringMask *mask = (const RoaringMask *)base;
    Buffer scratch = {.memory = mask->arena.memory};
    bool copied = copy_rows(mask, first_row, first_row + rows, bitmap, &scratch, error);
    buffer_free(&scratch);
    return copied;
}

static bool check_length(const Mask *base, uint64_t rows, Error *error) {
    const RoaringMask *mask = (const RoaringMask *)base;
    return mask->count == 0 || mask->last_row < rows ||
           mask_fail_past_end(mask->last_row, rows, error);
}

static void close_mask(Mask *base) {
    Arena arena = ((RoaringMask *)base)->arena;
    arena_free(&arena);
}

static Mask *open_mask(const Source *source, Text bytes, Memory *memory, bool wide, Error *error) {
    Arena arena = {.memory = memory};
    RoaringMask *mask = ARENA_ARRAY(&arena, RoaringMask, 1, error);
    TRY(mask);
    *mask = (RoaringMask){.base = {read_mask, check_length, close_mask},
                          .arena = arena,
                          .source = source,
                          .bytes = bytes};
    if (list_containers(mask, wide, error))
        return &mask->base;
    close_mask(&mask->base);
    return NULL;
}

Mask *roaring_open_mask(Source *source, Memory *memory, bool wide, Error *error) {
    TRY(source_spool(source, error));
    return open_mask(source, (Text){0}, memory, wide, error);
}

Mask *roaring_mask_of_bytes(Text bytes, Memory *memory, bool wide, Error *error) {
    return open_mask(NULL, bytes, memory, wide, error);
}
