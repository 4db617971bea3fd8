#include "host/cpu/count_results.h"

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
    if (shape->omits_keys)
        memset(vectors, 0, (shape->key_count + 1) * sizeof *vectors);
    else
        TRY(write_keys(listing, scratch, vectors, error) &&
            write_counts(listing, &vectors[shape->key_count], error));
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

ResultForm result_form_of(const CpuCounter *cpu) {
    const CounterShape *shape = cpu->shape;
    ResultForm form = {.cpu = cpu, .layout = first_layout(&cpu->partitions)};
    for (unsigned i = 0; i < cpu->threads; i++)
        if (cpu->workers[i] && cpu->workers[i]->queues.layout->is_wide)
            form.layout = &cpu->partitions.wide;
    for (uint32_t i = 0; i < shape->accumulator_count; i++)
        form.checks_totals |= may_overflow(cpu, form.layout, i);
    form.row_bytes = group_row_bytes(shape) + (cpu->is_packed ? sizeof(uint64_t) : 0);
    form.has_text = form.layout->keeps_text || form.layout->serialised;
    return form;
}

bool results_collect(const ResultForm *form, CountedGroups *groups, size_t partition, size_t *next,
                     bool *has_more, Ranking *ranking, Buffer *listed, Error *error) {
    RecordList list;
    uint64_t least_rows = ranking && !form->checks_totals ? ranking_least_rows(ranking) : 1;
    if (!(*has_more = counted_list(groups, next, least_rows, &list)) || !list.count)
        return true;
    for (size_t i = 0; !form->layout->serialised && i < list.count; i++)
        list.tags[i] = whole_tag(partition, list.tags[i]);
    TRY(!form->checks_totals ||
        check_totals(form->cpu, form->layout, list.records, list.count, error));
    if (ranking)
        return ranking_offer(ranking, &list, error);
    TaggedGroup *added = (TaggedGroup *)buffer_reserve(listed, list.count * sizeof *added, error);
    TRY(added);
    for (size_t i = 0; i < list.count; i++)
        added[i] = (TaggedGroup){list.tags[i], list.records[i]};
    listed->size += list.count * sizeof *added;
    return true;
}

bool results_write(const ResultForm *form, const Buffer *listed, Arena *arena, Chunk *chunk,
                   Error *error) {
    return write_chunk((GroupListing){.cpu = form->cpu,
                                      .layout = form->layout,
                                      .groups = (const TaggedGroup *)listed->data,
                                      .count = (uint32_t)(listed->size / sizeof(TaggedGroup)),
                                      .results = arena},
                       chunk, error);
}

bool results_write_untagged(CpuCounter *cpu, Arena *arena, Chunk *chunk, Error *error) {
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
                                                 .results = arena},
                                  chunk, error));
}
