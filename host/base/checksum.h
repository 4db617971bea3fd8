// XXH3, built for each instruction set: the distribution's library is four times slower.
#pragma once

#include "host/base/isa.h"

typedef struct ChecksumKernels {
    uint64_t (*xxh3)(const void *data, size_t size, uint64_t seed);
} ChecksumKernels;

ISA_DECLARE(ChecksumKernels, checksum_kernels)

static inline uint64_t checksum(const void *data, size_t size, uint64_t seed) {
    return checksum_kernels()->xxh3(data, size, seed);
}
