// Counting a chunk whose keys have few combinations of codes. Rows are counted by combination, in a
// small array, and only the combinations in use are then looked up.
#pragma once

#include "host/cpu/count_worker.h"

typedef struct CodeCountKernels {
    // Whether the keys' codes have at most that many combinations. With no keys there is one.
    bool (*has_few)(const Operand *keys, uint32_t key_count, uint32_t most);
    bool (*count)(CountWorker *worker, const CountInput *input, Error *error);
} CodeCountKernels;

ISA_DECLARE(CodeCountKernels, code_count_kernels)
