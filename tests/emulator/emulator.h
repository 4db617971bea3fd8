// What the parts of the emulator, and its stand-ins for CUDA and CUB, ask of each other.
#pragma once

#include "language.h"

#include <stddef.h>
#include <stdint.h>

struct CUstream_st;

namespace emulator {

constexpr unsigned lane_count = 32;
constexpr unsigned max_block_threads = 1024;
constexpr size_t default_shared_bytes = size_t{48} * 1024;
constexpr size_t max_shared_bytes = size_t{227} * 1024;

// Fills whatever CUDA leaves undefined.
constexpr unsigned char poison = 0xa5;

using Work = std::function<void()>;

// Reports a fault in the emulated program and aborts, so that no fall-back can hide it.
[[noreturn]] __attribute__((format(printf, 1, 2))) void abort_with(const char *format, ...);

// The number in an environment variable, or `fallback` if it is not set.
uint64_t setting(const char *name, uint64_t fallback);

// Runs `kernel` in every thread of the grid, one block after another, on the calling thread.
void run_grid(dim3 grid, dim3 shape, size_t shared_bytes, const Work &kernel);

// Holds the work back until the stream is synchronised.
void enqueue(CUstream_st *handle, Work work);

// Fails unless the bytes lie inside one cudaMalloc block. `role` names them in the diagnostic.
void require_device_range(const void *start, size_t bytes, const char *role);

template <typename To, typename From>
To bits_as(From from) {
    To to{};
    __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

} // namespace emulator
