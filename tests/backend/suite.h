// One suite for every backend, which checks each operation against a plain loop. It is linked with
// one file of subjects/.
#pragma once

#include "host/backend/backend.h"
#include "tests/unit/random_vectors.h"

// Each test runs once for each variant, with its number in `_i`.
int subject_variants(void);
Backend *open_subject(int variant);

// How many times slower than real hardware it is, roughly.
extern const unsigned subject_slowness;

#define ADD_TEST(tests, test) tcase_add_loop_test(tests, test, 0, subject_variants())

void add_select_tests(TCase *tests);
void add_vector_tests(TCase *tests);
void add_search_tests(TCase *tests);
void add_key_tests(TCase *tests);
void add_count_tests(TCase *tests);

// This many rounds on real hardware, and fewer on a slow subject or with BITFILTER_TEST_SHORT set.
unsigned rounds(unsigned count);

Backend *open_backend(int variant);
Executor *open_executor(Backend *backend);

// Closes the backend too.
void close_executor(Executor *executor);

// Room for a result, full of noise.
void *result_buffer(Executor *executor, Dice *dice, size_t size);

// Lets the host read a result, and all that need no fetch.
void fetch(Executor *executor, const void *buffer);

// Forgets and frees the buffers of both.
void end_round(Executor *executor, Dice *dice);

// NULL for all rows, or a bitmap from empty to nearly full.
const uint64_t *random_within(Dice *dice, uint32_t rows);

// Indexes the table, searches some of the rows, checks what each finds, and ends the round.
void expect_matches(Backend *backend, Dice *dice, const KeyTable *table, const Operand *needles,
                    const uint32_t *expected);
