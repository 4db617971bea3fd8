// Counting a chunk whose keys have few combinations of codes. Rows are counted by combination, in a
// small array, and only the combinations in use are then looked up.
#pragma once

#include "host/cpu/count_worker.h"

typedef struct RecodeKernels {
    // Whether the keys' codes have at most `most` combinations, with NULL as one more code. If so
    // it counts each key's codes, and may replace `keys` by equal ones with fewer.
    bool (*find_few)(const CountInput *input, uint32_t key_count, uint32_t most, Operand *keys,
                     uint32_t *code_counts, bool *are_few, Error *error);
} RecodeKernels;

ISA_DECLARE(RecodeKernels, recode_kernels)

typedef struct CodeCountKernels {
    bool (*count)(CountWorker *worker, const CountInput *input, Error *error);
} CodeCountKernels;

ISA_DECLARE(CodeCountKernels, code_count_kernels)
