// The target for the kernels that expand pages, in the emulator.
#pragma once

#include "tests/fuzz/trial.h"

// The bytes are a frame of zstd, a block of LZ4 after a zero, or else one of Snappy. The host's
// codec must agree with the kernels.
void try_gpu_expansion(Trial *trial);
