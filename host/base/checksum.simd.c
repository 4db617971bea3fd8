#include "host/base/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

const ChecksumKernels ISA_NAME(checksum_kernels) = {XXH3_64bits_withSeed};
