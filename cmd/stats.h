// The lines of --stats.
#pragma once

#include "host/engine/job.h"

void print_stats(const JobReport *report, double total_seconds);
