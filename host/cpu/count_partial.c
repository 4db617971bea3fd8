// Takes in groups that another backend has counted in part. Each becomes a wide record.
#include "host/base/threads.h"
#include "host/cpu/count.h"

static Total total_of_value(AccumulatorOp op, Domain domain, Value value, int64_t wraps) {
    if (value.flags)
        return (Total){0, 0, 0};
    if (domain == DOMAIN_REAL && op != ACCUMULATE_REAL_SUM)
        value = value_of_wide((int64_t)(real_order_code(value.low) ^ SIGN_BIT));
    return (Total){value.low, value.high, 2 * wraps + 1};
}

static void make_records(const CpuCounter *cpu, const Chunk *chunk, uint32_t first, size_t count,
                         uint64_t *const *records) {
    const RecordLayout *wide = &cpu->partitions.wide;
    const Vector *counts = chunk->vectors + cpu->shape->key_count, *totals = counts + 1;
    bool has_wraps = chunk->vectors + chunk->count > totals + wide->accumulator_count;
    for (size_t i = 0; i < count; i++)
        records[i][0] = ((const uint64_t *)counts->data)[first + i];
    for (uint32_t index = 0; index < wide->accumulator_count; index++) {
        Operand values = operand_of(&totals[index]);
        const int64_t *wraps = has_wraps ? totals[wide->accumulator_count + index].data : NULL;
        for (uint32_t i = 0; i < count; i++)
            *(Total *)(records[i] + total_word(index)) =
                total_of_value(wide->ops[index], values.domain, operand_load(&values, first + i),
                               wraps ? wraps[first + i] : 0);
    }
}

static bool add_chunk(const CpuCounter *cpu, CountWorker *worker, const Chunk *chunk,
                      Buffer *storage, Error *error) {
    size_t words = cpu->partitions.wide.words;
    uint64_t *records[TILE_ROWS];
    TRY(buffer_reserve(storage, TILE_ROWS * words * sizeof(uint64_t), error));
    for (size_t i = 0; i < TILE_ROWS; i++)
        records[i] = (uint64_t *)storage->data + i * words;
    Operand keys[COUNTER_MAX_KEYS];
    for (uint32_t i = 0; i < cpu->shape->key_count; i++)
        keys[i] = operand_of(&chunk->vectors[i]);
    for (uint32_t first = 0; first < chunk->rows; first += TILE_ROWS) {
        size_t count = MIN(chunk->rows - first, (uint32_t)TILE_ROWS);
        make_records(cpu, chunk, first, count, records);
        TRY(worker_add_groups(worker, keys, first / TILE_ROWS, (const uint64_t *const *)records,
                              count, error));
    }
    return worker_release_text(worker, error);
}

typedef struct PartialGroups {
    CpuCounter *cpu;
    const Chunk *chunks;
} PartialGroups;

static bool add_chunk_on(void *context, size_t index, unsigned thread, Error *error) {
    const PartialGroups *partial = context;
    CpuCounter *cpu = partial->cpu;
    Buffer storage = {.memory = cpu->arena.memory};
    pthread_mutex_lock(&cpu->worker_locks[thread]);
    CountWorker *worker = cpu_worker(cpu, thread, error);
    bool done = worker && add_chunk(cpu, worker, &partial->chunks[index], &storage, error);
    pthread_mutex_unlock(&cpu->worker_locks[thread]);
    buffer_free(&storage);
    return done;
}

bool cpu_add_groups(Counter *counter, const Groups *partial, Error *error) {
    CpuCounter *cpu = (CpuCounter *)counter;
    return parallel_for(partial->count, cpu->threads, add_chunk_on,
                        &(PartialGroups){cpu, partial->chunks}, error);
}
