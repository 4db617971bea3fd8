#pragma once

#include <stdint.h>

typedef struct ByteRange {
    uint64_t offset;
    uint64_t size;
} ByteRange;
