// A look at a few of a table's parts, to guess what a job will cost.
#pragma once

#include "host/plan/plan.h"

typedef struct Sample {
    double kept;   // the share of the rows that pass the conditions which need no search
    double groups; // about how many, up to the table's rows
    double loaded; // the share of the parts that keep a row: statistics may settle the others
} Sample;

// The first part is the quickest to reach.
typedef enum SampleExtent { SAMPLE_FIRST_PART, SAMPLE_THROUGHOUT } SampleExtent;

// Before the first part, of inputs whose rows are known. False if anything fails: the scan will say
// why.
bool sample_table(const Plan *plan, SampleExtent extent, Sample *sample);
