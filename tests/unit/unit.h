// Each tests/unit/test_*.c is a program of its own, which defines add_tests.
#pragma once

#include <check.h>

#include "host/base/error.h"

void add_tests(TCase *tests);

// Both need an `Error error` in scope, for the call to fill.
#define ASSERT_OK(call) ck_assert_msg(call, "%s: %s", #call, error.message)
#define ASSERT_FAILS(call, words)                                                                  \
    do {                                                                                           \
        ck_assert_msg(!(call), "%s succeeded", #call);                                             \
        ck_assert_msg(strstr(error.message, words), "no '%s' in: %s", words, error.message);       \
    } while (0)

// The next of a seeded sequence.
static inline uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    uint64_t mixed = (*state ^ *state >> 32) * 0xD6E8FEB86659FD93ULL;
    return mixed ^ mixed >> 32;
}
