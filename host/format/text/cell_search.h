// Looking for bytes in a cell, sixteen at a time.
#pragma once

#include <emmintrin.h>

#include "host/format/text/cells.h"

// Sets all bits of each byte that is sought.
typedef __m128i ByteTest(__m128i bytes, const void *context);

ALWAYS_INLINE __m128i bytes_equal(__m128i bytes, char sought) {
    return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(sought));
}

// The offset of the first byte that is sought, or the cell's size.
ALWAYS_INLINE size_t cell_find(Text cell, ByteTest *test, const void *context) {
    for (size_t at = 0; at < cell.size; at += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(cell.data + at));
        unsigned found = (unsigned)_mm_movemask_epi8(test(bytes, context));
        if (cell.size - at <= sizeof bytes)
            return at + (size_t)__builtin_ctz(found | 1U << (cell.size - at));
        if (found)
            return at + (size_t)__builtin_ctz(found);
    }
    return 0;
}
