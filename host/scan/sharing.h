// A scan that starts on the CPU at once, and that a GPU may join. A thread watches the CPU's pace,
// and wakes the GPU only if enough work will be left once it is awake. Most threads then move to
// it between two batches, and the others keep their cores busy on the CPU backend.
#pragma once

#include "host/plan/device_choice.h"
#include "host/scan/batch_size.h"

typedef struct Scan Scan;

// Batches on the CPU, and the threads' time in them.
typedef struct Pace {
    uint64_t batches;
    uint64_t rows;
    double seconds;
} Pace;

typedef struct Sharing {
    bool is_wanted; // the caller sets these two, and closes `gpu`
    double least_seconds_left;

    Pace pace;      // under the scan's lock
    bool is_waking; // atomic, and changed under the scan's lock
    Backend *gpu;   // atomic: NULL until it is ready
} Sharing;

// Returns once the GPU is ready, or the scan will do without.
void sharing_wake_gpu(Scan *scan);

// A thread has finished a batch, after `turn` others.
void sharing_note_batch(Scan *scan, uint64_t turn, uint64_t rows, double seconds);

// Threads that the cores have no room for only feed the GPU. This waits until it is ready, and is
// false if the scan ends first.
bool sharing_admits(Scan *scan, unsigned thread);

// Where a thread's next batch goes, after `turn` others. The first thread rests here while the GPU
// wakes, which takes twice as long if every core is busy.
Backend *sharing_backend(Scan *scan, unsigned thread, uint64_t turn);
