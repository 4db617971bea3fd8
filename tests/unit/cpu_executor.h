// The CPU backend under one instruction set.
#pragma once

#include "host/backend/backend.h"
#include "tests/unit/random_vectors.h"

static inline Executor *open_cpu(int isa) {
    use_isa(isa);
    Backend *backend = NULL;
    Executor *executor = NULL;
    REQUIRE(backend = cpu_backend_open(&error));
    REQUIRE(executor = backend->ops->open_executor(backend, NULL, &error));
    return executor;
}

static inline void close_cpu(Executor *executor) {
    Backend *backend = executor->backend;
    backend->ops->close_executor(executor);
    backend->ops->close(backend);
}

// NULL for all rows, or a bitmap from empty to nearly full.
static inline const uint64_t *random_within(Dice *dice, uint32_t rows) {
    static const unsigned percents[] = {0, 1, 30, 95};
    uint32_t choice = random_below(dice, 2 * COUNT_OF(percents));
    return choice < COUNT_OF(percents) ? random_bitmap(dice, rows, percents[choice]) : NULL;
}
