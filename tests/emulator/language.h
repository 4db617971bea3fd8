// What nvcc adds to C++: qualifiers, vector types and the built-in variables.
#pragma once

// The C++ library spells one of its attributes __noinline__, so it must come before the macro.
#include <functional>
#include <memory>
#include <string>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))

// Really forced, because __activemask() tells branches apart by the address of the call.
#define __forceinline__ inline __attribute__((always_inline))

// A host thread runs one block at a time.
#define __shared__ thread_local
// NOLINTEND(bugprone-reserved-identifier)

struct alignas(8) uint2 {
    unsigned x, y;
};

struct uint3 {
    unsigned x, y, z;
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

struct alignas(16) ulonglong2 {
    unsigned long long x, y;
};

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) noexcept
        : x(width), y(height), z(depth) {}
};

inline uint2 make_uint2(unsigned x, unsigned y) {
    return {x, y};
}

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) {
    return {x, y, z, w};
}

inline ulonglong2 make_ulonglong2(unsigned long long x, unsigned long long y) {
    return {x, y};
}

extern __thread uint3 threadIdx, blockIdx;
extern __thread dim3 blockDim, gridDim;
