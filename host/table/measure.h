// The loops behind vector_measure.
#pragma once

#include "host/table/vector.h"

typedef struct MeasureKernels {
    // Sets the bounds and the NaN count of a plain vector with a row that is not NULL.
    void (*measure)(const Vector *vector, Statistics *statistics);
} MeasureKernels;

ISA_DECLARE(MeasureKernels, measure_kernels)
