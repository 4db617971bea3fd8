// The loops behind vector_measure.
#pragma once

#include "host/table/vector.h"

typedef struct MeasureKernels {
    // Sets the bounds and the NaN count of a plain vector, given its first row that is not NULL.
    void (*measure)(const Vector *vector, uint32_t first_valid, Statistics *statistics);
} MeasureKernels;

ISA_DECLARE(MeasureKernels, measure_kernels)
