// Reaching the device that was chosen, while the key files are read.
#pragma once

#include "host/plan/device_choice.h"

// This many threads can keep the link full, unless they also encode what is written.
enum { FEEDING_THREADS = 12 };

// If `auto` chose a GPU that cannot be used, it gives the CPU, and `choice` says so. Where a GPU
// may work, the backend can have more than `threads`, which are those that keep the cores busy.
MUST_USE Backend *start_device(const Plan *plan, DeviceChoice *choice, unsigned threads,
                               Error *error);

// For a scan that has begun on the CPU.
MUST_USE Backend *start_gpu(const Plan *plan, unsigned threads, Error *error);
