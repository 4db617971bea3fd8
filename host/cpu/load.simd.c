// From a tile of an operand, in any encoding, to a register.
#include "host/cpu/registers.h"
#include "host/table/lanes.h"

// Of at most 32 bits. They are left where they are if that is an array of words.
static const uint32_t *narrow_codes(const Operand *operand, size_t tile,
                                    uint32_t *restrict buffer) {
    if (operand->width == 0)
        return memset(buffer, 0, TILE_ROWS * sizeof *buffer);
    const void *items = tile_items(operand, tile);
    if (operand->width == 32)
        return items;
    if (operand->packed)
        ISA_NAME(packing_kernels).unpack(items, operand->width, buffer);
    else if (operand->width == 8)
        for (size_t row = 0; row < TILE_ROWS; row++)
            buffer[row] = ((const uint8_t *)items)[row];
    else
        for (size_t row = 0; row < TILE_ROWS; row++)
            buffer[row] = ((const uint16_t *)items)[row];
    return buffer;
}

static void load_codes(const Operand *operand, size_t tile, uint32_t last, uint32_t *codes) {
    const uint32_t *stored = narrow_codes(operand, tile, codes);
    for (size_t row = 0; row < TILE_ROWS; row++)
        codes[row] = MIN(stored[row], last);
}

static void load_sums(const Operand *operand, size_t tile, uint64_t base, uint64_t *restrict sums) {
    _Alignas(REGISTER_BYTES) uint32_t buffer[TILE_ROWS];
    if (operand->width <= 32) {
        const uint32_t *codes = narrow_codes(operand, tile, buffer);
        for (size_t row = 0; row < TILE_ROWS; row++)
            sums[row] = base + codes[row];
    } else if (operand->packed) {
        const uint32_t *low = tile_items(operand, tile);
        ISA_NAME(packing_kernels).unpack(low + TILE_ROWS, operand->width - 32U, buffer);
        for (size_t row = 0; row < TILE_ROWS; row++)
            sums[row] = base + (low[row] | (uint64_t)buffer[row] << 32);
    } else {
        const uint64_t *codes = tile_items(operand, tile);
        for (size_t row = 0; row < TILE_ROWS; row++)
            sums[row] = base + codes[row];
    }
}

static void carry_into_high(Int128 base, Register *out) {
    for (size_t row = 0; row < TILE_ROWS; row++)
        out->high[row] = (uint64_t)(base >> 64) + (out->low[row] < (uint64_t)base);
}

static void unscale(const Operand *operand, Register *out) {
    double divisor = operand->divisor;
    double *reals = (double *)out->low;
    for (size_t row = 0; row < TILE_ROWS; row++)
        reals[row] = real_of_int64(out->low[row]) / divisor;
    if (operand->value_width == sizeof(float))
        for (size_t row = 0; row < TILE_ROWS; row++)
            reals[row] = (float)reals[row];
}

#define LOAD_EACH(To, to, expression)                                                              \
    for (size_t row = 0; row < count; row++) {                                                     \
        size_t entry = entries ? entries[row] : first + row;                                       \
        ((To *)(to))[row] = (To)(expression);                                                      \
    }
#define ENTRY(T) ((const T *)values)[entry]
#define LOAD_INTEGERS(bits)                                                                        \
    case bits:                                                                                     \
        if (operand->is_signed) {                                                                  \
            LOAD_EACH(int64_t, out->low, ENTRY(int##bits##_t))                                     \
        } else {                                                                                   \
            LOAD_EACH(uint64_t, out->low, ENTRY(uint##bits##_t))                                   \
        }                                                                                          \
        break;

// The `count` of the operand's `values` that `entries` lists, or else those from `first` on.
ALWAYS_INLINE void load_entries(const Operand *operand, ValueKind kind, const uint32_t *entries,
                                size_t first, size_t count, Register *restrict out) {
    const void *values = operand->values;
    if (operand->domain == DOMAIN_TEXT) {
        uintptr_t bytes = (uintptr_t)operand->bytes;
        const uint64_t *ends = (const uint64_t *)values + 1;
        LOAD_EACH(uint64_t, out->low, bytes + ENTRY(uint64_t))
        LOAD_EACH(uint64_t, out->high, ends[entry] - ENTRY(uint64_t))
        return;
    }
    if (operand->domain == DOMAIN_REAL && operand->value_width == sizeof(float)) {
        LOAD_EACH(double, out->low, ENTRY(float))
        return;
    }
    switch (8 * operand->value_width) {
        LOAD_INTEGERS(8)
        LOAD_INTEGERS(16)
        LOAD_INTEGERS(32)
    case 64: LOAD_EACH(uint64_t, out->low, ENTRY(uint64_t)) break;
    default:
        LOAD_EACH(uint64_t, out->low, ENTRY(Uint128))
        LOAD_EACH(uint64_t, out->high, ENTRY(Uint128) >> 64)
        return;
    }
    uint64_t sign_mask = operand->is_signed ? UINT64_MAX : 0;
    for (size_t row = 0; kind == VALUE_WIDE && row < count; row++)
        out->high[row] = (uint64_t)((int64_t)out->low[row] >> 63) & sign_mask;
}

static void load_flags(const Operand *operand, size_t tile, Register *out) {
    tile_of_bitmap(operand->validity, operand->rows, tile, &out->null);
    FOR_EACH_WORD (word)
        out->null.words[word] = ~out->null.words[word];
    tile_fill(&out->overflowed, false);
    out->text_source = operand->domain == DOMAIN_TEXT ? operand : NULL;
    out->text_case = 0;
    out->first_row = tile * TILE_ROWS;
}

static void load_values(const Operand *operand, ValueKind kind, size_t tile, Register *out) {
    size_t count = rows_in_tile(operand->rows, tile);
    load_flags(operand, tile, out);
    if (count == 0)
        return;
    if (operand->encoding == ENCODING_PLAIN) {
        load_entries(operand, kind, NULL, tile * TILE_ROWS, count, out);
    } else if (operand->encoding == ENCODING_DICTIONARY) {
        _Alignas(REGISTER_BYTES) uint32_t entries[TILE_ROWS];
        load_codes(operand, tile, operand->value_count - 1, entries);
        load_entries(operand, kind, entries, 0, count, out);
    } else {
        load_sums(operand, tile, (uint64_t)operand->base, out->low);
        if (operand->encoding == ENCODING_SCALED)
            unscale(operand, out);
        else if (kind == VALUE_WIDE)
            carry_into_high(operand->base, out);
    }
}

static void load_listed_values(const Operand *shared, size_t tile, const uint32_t *rows,
                               size_t count, Register *restrict out) {
    const Operand operand = *shared;
    const void *codes = tile_items(&operand, tile);
    load_flags(shared, tile, out);
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = MIN(array_code(codes, operand.width, rows[i]), operand.value_count - 1);
        out->low[rows[i]] = operand.value_width == 8 ? ((const uint64_t *)operand.values)[entry]
                            : operand.is_signed ? (uint64_t)((const int32_t *)operand.values)[entry]
                                                : ((const uint32_t *)operand.values)[entry];
    }
}

const LoadKernels ISA_NAME(load_kernels) = {load_codes, load_sums, load_values, load_listed_values};
