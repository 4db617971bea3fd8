// The end of a count. If the groups and their chunks fit in memory together, they are one round.
#include "host/base/threads.h"
#include "host/cpu/count_results.h"
#include "host/cpu/count_rounds.h"

enum { RECORDS_WORTH_A_THREAD = 1 << 14 };

typedef struct CpuFinish {
    CpuCounter *cpu;
    ResultForm form;
    Ranking *rankings; // for each thread, with --top
    Chunk *chunks;     // one for each of those, or else for each share of the partitions
    size_t chunk_count;
} CpuFinish;

// Offers its groups to the ranking, or without one adds them to `listed`.
static bool read_partition(const CpuFinish *finish, size_t number, unsigned thread,
                           Ranking *ranking, Buffer *listed, Error *error) {
    Partitions *partitions = &finish->cpu->partitions;
    TRY(partition_complete(partitions, number, finish->form.layout, &finish->cpu->supplies[thread],
                           error));
    size_t next = 0;
    for (bool has_more = true; has_more;)
        TRY(results_collect(&finish->form, &partitions->items[number].groups, number, &next,
                            &has_more, ranking, listed, error));
    return true;
}

static bool write_share(void *context, size_t share, unsigned thread, Error *error) {
    const CpuFinish *finish = context;
    CpuCounter *cpu = finish->cpu;
    size_t first = PARTITIONS * share / finish->chunk_count;
    size_t end = PARTITIONS * (share + 1) / finish->chunk_count;
    Buffer listed = {.memory = cpu->arena.memory};
    ArenaMark start = arena_mark(&cpu->results[thread]);
    bool done = true;
    for (size_t i = first; done && i < end; i++)
        done = read_partition(finish, i, thread, NULL, &listed, error);
    done = done && results_write(&finish->form, &listed, &cpu->results[thread],
                                 &finish->chunks[share], error);
    buffer_free(&listed);
    for (size_t i = first; i < end; i++) {
        partition_clear(&cpu->partitions, i);
        counted_free(&cpu->partitions.items[i].groups);
    }
    // The thread's next chunk can then have the same pages.
    if (done && cpu->shape->visitor) {
        done = visit_host_groups(cpu->shape->visitor, thread, &finish->chunks[share], error);
        finish->chunks[share].rows = 0;
        arena_rewind(&cpu->results[thread], start);
    }
    return done;
}

static bool rank_partition(void *context, size_t number, unsigned thread, Error *error) {
    const CpuFinish *finish = context;
    TRY(read_partition(finish, number, thread, &finish->rankings[thread], NULL, error));
    partition_clear(&finish->cpu->partitions, number);
    return true;
}

static bool write_ranking(void *context, size_t index, unsigned thread, Error *error) {
    const CpuFinish *finish = context;
    return results_write(&finish->form, &finish->rankings[index].groups,
                         &finish->cpu->results[thread], &finish->chunks[index], error);
}

static bool write_top(CpuFinish *finish, uint64_t top, Error *error) {
    unsigned threads = (unsigned)finish->chunk_count;
    TRY(finish->rankings = ARENA_ARRAY(&finish->cpu->arena, Ranking, threads, error));
    for (unsigned i = 0; i < threads; i++)
        finish->rankings[i] = ranking_of(finish->cpu, finish->form.layout, top);
    bool done = parallel_for(PARTITIONS, threads, rank_partition, finish, error) &&
                parallel_for(threads, top < RECORDS_WORTH_A_THREAD ? 1 : threads, write_ranking,
                             finish, error);
    for (unsigned i = 0; i < threads; i++)
        ranking_free(&finish->rankings[i]);
    return done;
}

static void free_supply(void *context, size_t index) {
    supply_free(&((CpuCounter *)context)->supplies[index]);
}

static size_t records_in_hand(const CountWorker *worker) {
    size_t records = worker->own.slots;
    for (size_t i = 0; i < PARTITIONS; i++)
        records += worker->queues.queues[i].records;
    return records;
}

static size_t shares_of_work(const CpuCounter *cpu) {
    size_t records = partitions_total(&cpu->partitions).records;
    for (unsigned i = 0; i < cpu->threads; i++)
        records += cpu->workers[i] ? records_in_hand(cpu->workers[i]) : 0;
    return MIN(1 + records / RECORDS_WORTH_A_THREAD, (size_t)PARTITIONS);
}

static bool finish_in_memory(CpuCounter *cpu, uint64_t top, Groups *groups, Error *error) {
    Groups packed = {0};
    TRY(!cpu->packed || finish_in_memory(cpu->packed, top, &packed, error));
    size_t shares = shares_of_work(cpu);
    unsigned threads = (unsigned)MIN(shares, cpu->threads);
    CpuFinish finish = {cpu, result_form_of(cpu), .chunk_count = top ? threads : shares};
    TRY(finish.chunks =
            ARENA_ZEROED(&cpu->arena, Chunk, finish.chunk_count + 1 + packed.count, error));
    TRY(top ? write_top(&finish, top, error)
            : parallel_for(shares, threads, write_share, &finish, error));
    TRY(results_write_untagged(cpu, cpu->results, &finish.chunks[finish.chunk_count], error));
    parallel_each(cpu->threads, shares == PARTITIONS ? threads : 1, free_supply, cpu);

    *groups = (Groups){.chunks = finish.chunks};
    for (size_t i = 0; i <= finish.chunk_count; i++)
        if (finish.chunks[i].rows)
            finish.chunks[groups->count++] = finish.chunks[i];
    for (size_t i = 0; i < packed.count; i++)
        finish.chunks[groups->count++] = packed.chunks[i];
    return true;
}

static bool finish_worker(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    CountWorker *worker = ((CpuCounter *)context)->workers[index];
    if (!worker)
        return true;
    TRY(worker_hand_over(worker, error));
    worker_free(worker);
    return true;
}

// About how much more memory it takes to finish in one round.
static size_t bytes_to_finish(const CpuCounter *cpu, PartitionTotals totals, uint64_t top) {
    enum { LISTING_BYTES = 64, TABLE_RECORDS = 4 }; // for each group of a partition in hand
    ResultForm form = result_form_of(cpu);
    size_t text = form.has_text ? totals.bytes / MAX(totals.records, 1U) : 0;
    size_t record = form.layout->words * sizeof(uint64_t);
    size_t in_hand = totals.groups * MIN(cpu->threads, (unsigned)PARTITIONS) / PARTITIONS;
    size_t ranked = top ? MIN(MIN(top, totals.groups) * 2 * cpu->threads, totals.groups) : 0;
    return (top ? ranked : totals.groups) * (form.row_bytes + text) +
           ranked * (LISTING_BYTES + record + text) +
           in_hand * (LISTING_BYTES + TABLE_RECORDS * record);
}

bool cpu_finish_counter(Counter *counter, uint64_t top, Groups *groups, Error *error) {
    CpuCounter *cpu = (CpuCounter *)counter;
    if (cpu->rounds)
        return rounds_next(cpu->rounds, top, groups, error);
    size_t needed = 0;
    bool has_spilled = false;
    for (CpuCounter *each = cpu; each; each = each->packed) {
        unsigned threads = (unsigned)MIN(shares_of_work(each), each->threads);
        TRY(parallel_for(each->threads, threads, finish_worker, each, error));
        PartitionTotals totals = partitions_total(&each->partitions);
        needed += bytes_to_finish(each, totals, top);
        has_spilled |= totals.has_spilled;
    }
    // Whoever takes the groups needs room too.
    if (!has_spilled && needed <= memory_room(cpu->arena.memory) / 2)
        return finish_in_memory(cpu, top, groups, error);
    return rounds_start(cpu, error) && rounds_next(cpu->rounds, top, groups, error);
}
