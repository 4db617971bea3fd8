// Finishes a counter whose groups do not fit in memory.
//
// All that its partitions still hold joins their runs on disk. In each round, threads then take
// partitions one at a time, count their runs and write their groups, until the round is full. A
// partition whose groups outgrow a thread's share of the memory is *split*: what has been counted,
// and the runs that have not, are dealt to smaller partitions by another hash, and those wait their
// turn. Only groups fill the share, so a frequent key is no reason to split.
#pragma once

#include "host/cpu/count.h"

// After the workers have handed over. It sets `cpu->rounds`, also if it fails.
MUST_USE bool rounds_start(CpuCounter *cpu, Error *error);

// As BackendOps' `finish_counter`.
MUST_USE bool rounds_next(CountRounds *rounds, uint64_t top, Groups *groups, Error *error);

void rounds_free(CountRounds *rounds);
