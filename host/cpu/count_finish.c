// From a counter's partitions to chunks of groups.
#include "host/base/threads.h"
#include "host/cpu/count_top.h"

enum { RECORDS_WORTH_A_THREAD = 1 << 14 };

// ---- Writing

// The groups of one chunk, and one column of them.
typedef struct GroupListing {
    const CpuCounter *cpu;
    const RecordLayout *layout;
    const TaggedGroup *groups;
    uint32_t count;
    bool is_untagged;
    Scalar *values;
    uint64_t *validity;
    Arena *results;
} GroupListing;

static bool set_value(GroupListing *listing, size_t i, Domain domain, Value value, Error *error) {
    Scalar *scalar = &listing->values[i];
    if (value.flags) {
        TRY(listing->validity ||
            (listing->validity = bitmap_new(listing->count, true, listing->results, error)));
        bitmap_clear(listing->validity, i);
        scalar->integer = 0;
        return true;
    }
    switch (domain) {
    case DOMAIN_INTEGER: scalar->integer = value_wide(value); break;
    case DOMAIN_REAL: scalar->real = value_real(value); break;
    case DOMAIN_TEXT: scalar->text = (Text){(const char *)text_bytes(value), value.high}; break;
    }
    return true;
}

static bool take_column(GroupListing *listing, Type type, Vector *vector, Error *error) {
    TRY(vector_of_scalars(type, listing->values, listing->count, listing->results, vector, error));
    vector->validity = listing->validity;
    listing->validity = NULL;
    return true;
}

static bool write_keys(GroupListing *listing, Arena *scratch, Vector *vectors, Error *error) {
    const CpuCounter *cpu = listing->cpu;
    KeyCursor *cursors = ARENA_ARRAY(scratch, KeyCursor, listing->count, error);
    TRY(cursors);
    for (size_t i = 0; i < listing->count; i++)
        cursors[i] = key_cursor(cpu, listing->layout, listing->groups[i]);
    for (uint32_t column = 0; column < cpu->format.count; column++) {
        for (size_t i = 0; i < listing->count; i++) {
            Value key = listing->is_untagged ? value_flagged(VALUE_IS_NULL)
                                             : next_key(cpu, &cursors[i], column);
            TRY(set_value(listing, i, cpu->format.columns[column].domain, key, error));
        }
        TRY(take_column(listing, cpu->shape->keys[column], &vectors[column], error));
    }
    return true;
}

static bool write_counts(const GroupListing *listing, Vector *vector, Error *error) {
    uint64_t *counts =
        vector_allocate(type_of(TYPE_INT64), listing->count, listing->results, vector, error);
    TRY(counts);
    for (size_t i = 0; i < listing->count; i++)
        counts[i] = *listing->groups[i].record;
    return true;
}

static Value value_of_total(Total total, AccumulatorOp op, Domain domain) {
    Value value = {total.low, total.high, total.state ? 0 : VALUE_IS_NULL};
    if (domain != DOMAIN_REAL || !total.state)
        return value;
    return op == ACCUMULATE_REAL_SUM ? real_canonical(value)
                                     : real_of_order_code(total.low ^ SIGN_BIT);
}

static bool write_accumulator(GroupListing *listing, uint32_t index, Vector *vector, Error *error) {
    Type type = listing->cpu->shape->accumulators[index].type;
    Domain domain = type_domain(type);
    for (size_t i = 0; i < listing->count; i++) {
        Total total = record_total(listing->layout, listing->groups[i].record, index);
        TRY(set_value(listing, i, domain,
                      value_of_total(total, listing->layout->ops[index], domain), error));
    }
    return take_column(listing, type, vector, error);
}

static bool write_columns(GroupListing *listing, Arena *scratch, Chunk *chunk, Error *error) {
    const CounterShape *shape = listing->cpu->shape;
    *chunk = (Chunk){listing->count, shape->key_count + 1 + shape->accumulator_count, NULL};
    Vector *vectors = chunk->vectors = ARENA_ARRAY(listing->results, Vector, chunk->count, error);
    TRY(vectors && (listing->values = ARENA_ARRAY(scratch, Scalar, listing->count, error)));
    TRY(write_keys(listing, scratch, vectors, error));
    TRY(write_counts(listing, &vectors[shape->key_count], error));
    for (uint32_t i = 0; i < shape->accumulator_count; i++)
        TRY(write_accumulator(listing, i, &vectors[shape->key_count + 1 + i], error));
    return true;
}

static bool write_chunk(GroupListing listing, Chunk *chunk, Error *error) {
    Arena scratch = {.memory = listing.layout->memory};
    bool done = !listing.count || write_columns(&listing, &scratch, chunk, error);
    arena_free(&scratch);
    return done;
}

// ---- Totals that do not fit their types, which are an error even in a group that is left out

static bool may_overflow(const CpuCounter *cpu, const RecordLayout *layout, uint32_t index) {
    return (layout->is_wide || layout->ops[index] != ACCUMULATE_INTEGER_SUM) &&
           type_domain(cpu->shape->accumulators[index].type) == DOMAIN_INTEGER;
}

static bool check_totals(const CpuCounter *cpu, const RecordLayout *layout,
                         uint64_t *const *records, size_t count, Error *error) {
    for (uint32_t index = 0; index < layout->accumulator_count; index++) {
        if (!may_overflow(cpu, layout, index))
            continue;
        const Accumulator *accumulator = &cpu->shape->accumulators[index];
        unsigned width = type_width(accumulator->type);
        bool is_signed = type_is_signed(accumulator->type);
        for (size_t i = 0; i < count; i++) {
            Total total = record_total(layout, records[i], index);
            Int128 stored = 0;
            if (total.state >> 1 || !value_store(VALUE_WIDE, (Value){total.low, total.high, 0},
                                                 width, is_signed, &stored, 0))
                return accumulator_overflows(accumulator, error);
        }
    }
    return true;
}

// ---- The steps

typedef struct CpuFinish {
    CpuCounter *cpu;
    const RecordLayout *layout; // wide if any worker's is
    bool checks_totals;
    Ranking *rankings; // for each thread, with --top
    Chunk *chunks;     // one for each of those, or else for each share of the partitions
    size_t chunk_count;
} CpuFinish;

static bool write_groups(const CpuFinish *finish, const Buffer *groups, size_t chunk,
                         unsigned thread, Error *error) {
    return write_chunk((GroupListing){.cpu = finish->cpu,
                                      .layout = finish->layout,
                                      .groups = (const TaggedGroup *)groups->data,
                                      .count = (uint32_t)(groups->size / sizeof(TaggedGroup)),
                                      .results = &finish->cpu->results[thread]},
                       &finish->chunks[chunk], error);
}

static bool append_groups(Buffer *groups, const RecordList *list, Error *error) {
    TaggedGroup *added = (TaggedGroup *)buffer_reserve(groups, list->count * sizeof *added, error);
    TRY(added);
    for (size_t i = 0; i < list->count; i++)
        added[i] = (TaggedGroup){list->tags[i], list->records[i]};
    groups->size += list->count * sizeof *added;
    return true;
}

// Offers its groups to the ranking, or without one adds them to `groups`.
static bool read_partition(const CpuFinish *finish, size_t number, unsigned thread,
                           Ranking *ranking, Buffer *groups, Error *error) {
    CpuCounter *cpu = finish->cpu;
    TRY(partition_complete(&cpu->partitions, number, finish->layout, &cpu->supplies[thread],
                           error));
    bool skips = ranking && !finish->checks_totals;
    RecordList list;
    for (size_t next = 0; partition_list(&cpu->partitions, number, &next,
                                         skips ? ranking_least_rows(ranking) : 1, &list);) {
        if (!list.count)
            continue;
        TRY(!finish->checks_totals ||
            check_totals(cpu, finish->layout, list.records, list.count, error));
        TRY(ranking ? ranking_offer(ranking, &list, error) : append_groups(groups, &list, error));
    }
    return true;
}

static bool write_share(void *context, size_t share, unsigned thread, Error *error) {
    const CpuFinish *finish = context;
    size_t first = PARTITIONS * share / finish->chunk_count;
    size_t end = PARTITIONS * (share + 1) / finish->chunk_count;
    Buffer groups = {.memory = finish->layout->memory};
    bool done = true;
    for (size_t i = first; done && i < end; i++)
        done = read_partition(finish, i, thread, NULL, &groups, error);
    done = done && write_groups(finish, &groups, share, thread, error);
    buffer_free(&groups);
    for (size_t i = first; i < end; i++)
        partition_clear(&finish->cpu->partitions, i);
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
    return write_groups(finish, &finish->rankings[index].groups, index, thread, error);
}

static bool write_top(CpuFinish *finish, uint64_t top, Error *error) {
    unsigned threads = (unsigned)finish->chunk_count;
    TRY(finish->rankings = ARENA_ARRAY(&finish->cpu->arena, Ranking, threads, error));
    for (unsigned i = 0; i < threads; i++)
        finish->rankings[i] = ranking_of(finish->cpu, finish->layout, top);
    bool done = parallel_for(PARTITIONS, threads, rank_partition, finish, error) &&
                parallel_for(threads, top < RECORDS_WORTH_A_THREAD ? 1 : threads, write_ranking,
                             finish, error);
    for (unsigned i = 0; i < threads; i++)
        ranking_free(&finish->rankings[i]);
    return done;
}

static bool write_untagged(CpuCounter *cpu, Chunk *chunk, Error *error) {
    CountWorker *first = NULL;
    for (unsigned i = 0; i < cpu->threads; i++) {
        CountWorker *worker = cpu->workers[i];
        if (!worker || !*worker->untagged)
            continue;
        TRY(!first || worker_add_untagged(first, worker->untagged, error));
        first = first ? first : worker;
    }
    const RecordLayout *wide = &cpu->partitions.wide;
    return !first || (check_totals(cpu, wide, &first->untagged, 1, error) &&
                      write_chunk((GroupListing){.cpu = cpu,
                                                 .layout = wide,
                                                 .groups = &(TaggedGroup){0, first->untagged},
                                                 .count = 1,
                                                 .is_untagged = true,
                                                 .results = cpu->results},
                                  chunk, error));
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

static void free_supply(void *context, size_t index) {
    supply_free(&((CpuCounter *)context)->supplies[index]);
}

static size_t shares_of_work(const CpuCounter *cpu) {
    size_t records = 0;
    for (size_t i = 0; i < PARTITIONS; i++) {
        const CountPartition *partition = &cpu->partitions.items[i];
        records += partition->table.slots + partition->index.count + partition->backlog.tags.groups;
    }
    for (unsigned i = 0; i < cpu->threads; i++)
        records += cpu->workers[i] ? cpu->workers[i]->own.slots : 0;
    return MIN(1 + records / RECORDS_WORTH_A_THREAD, (size_t)PARTITIONS);
}

static CpuFinish finish_of(CpuCounter *cpu) {
    CpuFinish finish = {.cpu = cpu, .layout = first_layout(&cpu->partitions)};
    for (unsigned i = 0; i < cpu->threads; i++)
        if (cpu->workers[i] && cpu->workers[i]->queues.layout->is_wide)
            finish.layout = &cpu->partitions.wide;
    for (uint32_t i = 0; i < cpu->shape->accumulator_count; i++)
        finish.checks_totals |= may_overflow(cpu, finish.layout, i);
    return finish;
}

bool cpu_finish_counter(Counter *counter, uint64_t top, Groups *groups, Error *error) {
    CpuCounter *cpu = (CpuCounter *)counter;
    Groups packed = {0};
    TRY(!cpu->packed || cpu_finish_counter((Counter *)cpu->packed, top, &packed, error));
    unsigned threads = (unsigned)MIN(shares_of_work(cpu), cpu->threads);
    TRY(parallel_for(cpu->threads, threads, finish_worker, cpu, error));

    CpuFinish finish = finish_of(cpu);
    size_t shares = shares_of_work(cpu);
    threads = (unsigned)MIN(shares, cpu->threads);
    finish.chunk_count = top ? threads : shares;
    TRY(finish.chunks =
            ARENA_ZEROED(&cpu->arena, Chunk, finish.chunk_count + 1 + packed.count, error));
    TRY(top ? write_top(&finish, top, error)
            : parallel_for(shares, threads, write_share, &finish, error));
    TRY(write_untagged(cpu, &finish.chunks[finish.chunk_count], error));
    parallel_each(cpu->threads, shares == PARTITIONS ? threads : 1, free_supply, cpu);

    *groups = (Groups){finish.chunks, 0, false};
    for (size_t i = 0; i <= finish.chunk_count; i++)
        if (finish.chunks[i].rows)
            finish.chunks[groups->count++] = finish.chunks[i];
    for (size_t i = 0; i < packed.count; i++)
        finish.chunks[groups->count++] = packed.chunks[i];
    return true;
}
