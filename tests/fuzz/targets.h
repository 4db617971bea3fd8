// Each target takes any bytes and runs whole jobs on them. An error is a good outcome; a crash, a
// sanitizer's report, a leak or a hang is a fault.
#pragma once

#include "tests/fuzz/trial.h"

// One input can be tried in this many ways: they differ in writer, column, options and instruction
// set. The fuzzer picks one by the input's hash, and a replay runs them all.
enum { VARIATIONS = 12 };

typedef struct Target {
    const char *name; // of a file target: its format
    void (*try_input)(Trial *trial);
    // Optional: makes checksums right after a mutation. Returns the new size.
    size_t (*mend)(char *bytes, size_t size, size_t capacity);
} Target;

// NULL if there is none.
const Target *target_named(const char *name);

// Returns how many of its jobs ended without an error. It runs in the repository's root.
unsigned target_run(const Target *target, Text bytes, unsigned variation, DeviceKind device);
