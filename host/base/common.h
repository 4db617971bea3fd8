// The vocabulary that every file shares, in C, in C++ and on the device.
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Marks a function that both backends compile, so that they cannot disagree.
#ifdef __CUDACC__
#define SHARED_INLINE static __host__ __device__ __forceinline__
#else
#define SHARED_INLINE ALWAYS_INLINE
#endif

// Returns false (or NULL) from the caller if a fallible call does.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (!(call))                                                                               \
            return 0;                                                                              \
    } while (0)

// `assert` states a contract that only a bug can break: bad input is an Error. It is on in every
// build, so it goes where it runs once for a vector, a task or a call, and never in a kernel.
// UNREACHABLE asserts that a case cannot occur, so that a switch can name it and need no default.
#define UNREACHABLE() (assert(false && "unreachable"), __builtin_trap())

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

__extension__ typedef __int128 Int128;
__extension__ typedef unsigned __int128 Uint128;
#define INT128_GREATEST ((Int128)(~(Uint128)0 >> 1))
#define INT128_LEAST (-INT128_GREATEST - 1)

// Bytes that belong to someone else. They need not end in a NUL.
typedef struct Text {
    const char *data;
    size_t size;
} Text;

static inline Text text_of(const char *string) {
    Text text = {string, strlen(string)};
    return text;
}

static inline bool string_starts_with(const char *string, const char *start) {
    return strncmp(string, start, strlen(start)) == 0;
}

static inline bool text_starts_with(Text text, const char *start) {
    size_t size = strlen(start);
    return text.size >= size && memcmp(text.data, start, size) == 0;
}

// Orders by unsigned bytes, a prefix first.
static inline int text_compare(Text a, Text b) {
    size_t shared = MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

SHARED_INLINE uint64_t divide_up(uint64_t value, uint64_t divisor) {
    return (value + divisor - 1) / divisor;
}

SHARED_INLINE uint64_t round_up(uint64_t value, uint64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

// The low `count` bits, from 0 to 64.
SHARED_INLINE uint64_t low_bits(unsigned count) {
    return count < 64 ? ((uint64_t)1 << count) - 1 : ~(uint64_t)0;
}

// How many bits `value` takes: 0 for 0.
static inline unsigned bit_width(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}
