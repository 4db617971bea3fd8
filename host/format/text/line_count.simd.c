#include "host/format/text/byte_masks.h"
#include "host/format/text/passage.h"

static size_t count(Text text) {
    size_t lines = 0;
    for (size_t at = 0; at < text.size; at += WORD_BYTES) {
        size_t left = text.size - at;
        uint64_t present = low_bits((unsigned)MIN(left, WORD_BYTES));
        uint64_t ends = match(text.data + at, '\n') & present;
        uint64_t returns = match(text.data + at, '\r') & present;
        if (returns) {
            uint64_t feed_follows = left > WORD_BYTES && text.data[at + WORD_BYTES] == '\n';
            ends |= returns & ~(ends >> 1 | feed_follows << 63);
        }
        lines += (size_t)__builtin_popcountll(ends);
    }
    return lines;
}

const LineKernels ISA_NAME(line_kernels) = {count};
