#include "tests/backend/suite.h"

#include <stdlib.h>

void add_tests(TCase *tests) {
    add_select_tests(tests);
    add_vector_tests(tests);
    add_search_tests(tests);
    add_key_tests(tests);
    add_count_tests(tests);
}

unsigned rounds(unsigned count) {
    return (unsigned)divide_up(count, getenv("BITFILTER_TEST_SHORT") ? 40 : subject_slowness);
}

Backend *open_backend(int variant) {
    Backend *backend = open_subject(variant);
    backend->threads = 2;
    return backend;
}

Executor *open_executor(Backend *backend) {
    Executor *executor = NULL;
    REQUIRE(executor = backend->ops->open_executor(backend, NULL, &error));
    return executor;
}

void close_executor(Executor *executor) {
    Backend *backend = executor->backend;
    backend->ops->close_executor(executor);
    backend->ops->close(backend);
}

void *result_buffer(Executor *executor, Dice *dice, size_t size) {
    void *buffer = NULL;
    REQUIRE(buffer = arena_allocate(&executor->arena, size, 1, &error));
    return memcpy(buffer, random_bytes(dice, size), size);
}

void fetch(Executor *executor, const void *buffer) {
    const BackendOps *ops = executor->backend->ops;
    REQUIRE(!ops->fetch || (ops->fetch(executor, buffer, &error) && ops->wait(executor, &error)));
}

void end_round(Executor *executor, Dice *dice) {
    const BackendOps *ops = executor->backend->ops;
    REQUIRE(!ops->reset || ops->reset(executor, &error));
    arena_reset(&executor->arena);
    arena_reset(&dice->arena);
}

const uint64_t *random_within(Dice *dice, uint32_t rows) {
    static const unsigned percents[] = {0, 1, 30, 95};
    uint32_t choice = random_below(dice, 2 * COUNT_OF(percents));
    return choice < COUNT_OF(percents) ? random_bitmap(dice, rows, percents[choice]) : NULL;
}
