#include "host/operator/aggregate/quantiles.h"

#include "host/backend/host_rows.h"
#include "host/operator/aggregate/ranks.h"
#include "host/operator/aggregate/visit.h"

// Nanoseconds of one thread's time on the CPU, for each row.
#define QUANTILE_COST 20.0

// ---- Binding

bool quantile_check_type(const Plan *plan, const Expr *value, Error *error) {
    Type type = value->type;
    const char *hint = value->kind == EXPR_COLUMN ? plan->schema.fields[value->column].hint : NULL;
    return type_is_number(type) || type_is_temporal(type) || type.kind == TYPE_NULL ||
           FAIL(error, "%s is %s, and only numbers and times have quantiles%s%s", value->source,
                type_name(type).text, hint ? ": " : "", hint ? hint : "");
}

static bool is_wide(Type type) {
    return type_width(type) > sizeof(uint64_t);
}

static void choose_form(Type type, QuantileForm *form, Type *result) {
    enum { SECONDS_IN_A_DAY = 86400 };
    *result = type;
    *form = (QuantileForm){.sign = (Uint128)type_is_signed(type) << (is_wide(type) ? 127 : 63)};
    if (type_domain(type) == DOMAIN_REAL) {
        form->interpolation = INTERPOLATE_FLOATS;
    } else if (type.kind == TYPE_DECIMAL) {
        form->interpolation = INTERPOLATE_DECIMALS;
    } else if (type_is_temporal(type)) {
        form->interpolation = INTERPOLATE_TIMES;
        result->kind = type.kind == TYPE_DATE ? TYPE_TIMESTAMP : type.kind;
        result->scale = MAX(type.scale, QUANTILE_TIME_SCALE);
        form->units = (uint64_t)power_of_ten((unsigned)(result->scale - type.scale)) *
                      (type.kind == TYPE_DATE ? SECONDS_IN_A_DAY : 1);
    } else {
        form->interpolation = INTERPOLATE_INTEGERS;
        *result = type_of(TYPE_FLOAT64);
    }
}

bool quantiles_bind(Quantiles *quantiles, const Grouping *groups, const Expr *value,
                    const Expr *weight, Error *error) {
    Plan *plan = groups->plan;
    quantiles->groups = groups;
    QuantileShape *shape = &quantiles->shape;
    *shape = (QuantileShape){groups->shape.keys, groups->shape.key_count, value->type,
                             .fractions = quantiles->fractions};
    choose_form(value->type, &shape->form, &shape->results);
    plan->workload.needs_one_device = true;
    plan->workload.row_nanoseconds += QUANTILE_COST;
    return plan_term(plan, value, &quantiles->value, error) &&
           plan_compute(plan, quantiles->value, error) &&
           (!weight || (plan_term(plan, weight, &quantiles->weight, error) &&
                        plan_compute(plan, quantiles->weight, error)));
}

void quantiles_add_fraction(Quantiles *quantiles, double fraction) {
    quantiles->fractions[quantiles->shape.fraction_count++] = fraction;
}

// ---- Collecting

bool quantiles_suit_a_device(const Quantiles *quantiles) {
    return !quantiles->weight.expr && !is_wide(quantiles->shape.values);
}

bool quantiles_open(Quantiles *quantiles, Backend *backend, Error *error) {
    bool is_narrow = quantiles_suit_a_device(quantiles);
    quantiles->backend = backend;
    collector_init(&quantiles->collector, &quantiles->groups->shape, is_narrow ? 1 : WEIGHTED_WORDS,
                   backend->memory);
    return !is_narrow || !backend->ops->open_values ||
           (quantiles->store = backend->ops->open_values(backend, &quantiles->shape, error));
}

void quantiles_close(Quantiles *quantiles) {
    if (quantiles->store)
        quantiles->backend->ops->close_values(quantiles->store);
    quantiles->store = NULL;
    collector_free(&quantiles->collector);
}

static void encode(const Quantiles *quantiles, const Vector *values, Register *tile,
                   uint64_t *items) {
    const QuantileForm form = quantiles->shape.form;
    Operand operand = operand_of(values);
    bool has_high = is_wide(values->type);
    ValueKind kind = has_high                        ? VALUE_WIDE
                     : operand.domain == DOMAIN_REAL ? VALUE_REAL
                                                     : VALUE_NARROW;
    for (size_t first = 0; first < values->rows; first += TILE_ROWS) {
        load_kernels()->values(&operand, kind, first / TILE_ROWS, tile);
        if (quantiles->collector.item_words == 1) {
            for (size_t i = 0; i < TILE_ROWS; i++)
                items[first + i] = quantile_code(&form, (Value){.low = tile->low[i]});
            continue;
        }
        for (size_t i = 0; i < TILE_ROWS; i++)
            ((WeightedCode *)items)[first + i] =
                (WeightedCode){quantile_code(&form, (Value){.low = tile->low[i]}),
                               has_high ? tile->high[i] ^ SIGN_BIT : 0, 1};
    }
}

static bool set_weights(Quantiles *quantiles, const Vector *values, const Vector *weights,
                        WeightedCode *items, Error *error) {
    Int128 total = 0;
    bool are_sound = true;
    for (uint32_t row = 0; row < values->rows; row++) {
        if (!vector_is_valid(values, row))
            continue;
        Int128 weight = vector_is_valid(weights, row) ? vector_get(weights, row).integer : 0;
        are_sound &= weight > 0;
        total += weight;
        items[row].weight = (uint64_t)weight;
    }
    return (are_sound && total <= INT64_MAX &&
            __atomic_add_fetch(&quantiles->total_weight, (uint64_t)total, __ATOMIC_RELAXED) <=
                INT64_MAX) ||
           FAIL(error, "a value of %s is missing, too small or too large; run its shard again",
                quantiles->weight.expr->source);
}

// The rows are on the host, with their keys, their value and perhaps their weight.
static bool collect(Quantiles *quantiles, const Chunk *rows, Arena *scratch, Error *error) {
    Chunk keys = {rows->rows, quantiles->shape.key_count, rows->vectors};
    const Vector *values = &rows->vectors[keys.count];
    Register *tile = ARENA_ARRAY(scratch, Register, 1, error);
    uint64_t *items =
        ARENA_ARRAY(scratch, uint64_t,
                    round_up(rows->rows, TILE_ROWS) * quantiles->collector.item_words, error);
    TRY(tile && items);
    encode(quantiles, values, tile, items);
    return (!quantiles->weight.expr ||
            set_weights(quantiles, values, values + 1, (WeightedCode *)items, error)) &&
           collector_add(&quantiles->collector, &keys, items, values->validity, scratch, error);
}

static bool collect_part(Quantiles *quantiles, Batch *batch, RowSet selection, Chunk rows,
                         Error *error) {
    HostRows wanted[COUNTER_MAX_KEYS + 2];
    for (size_t i = 0; i < rows.count; i++)
        wanted[i] = (HostRows){&rows.vectors[i], selection.bitmap, selection.count};
    TRY(bring_to_host(batch->executor, wanted, rows.count, error));
    ArenaMark mark = arena_mark(&batch->scratch);
    TRY(collect(quantiles, &rows, &batch->scratch, error));
    arena_rewind(&batch->scratch, mark);
    return true;
}

static bool offer_to_store(Quantiles *quantiles, Batch *batch, const Vector *vectors,
                           bool *are_kept, Error *error) {
    CountTask *tasks = ARENA_ARRAY(batch->arena, CountTask, batch->count, error);
    size_t count = 0;
    TRY(tasks);
    FOR_EACH_PART (state, batch) {
        if (state->selection.count)
            tasks[count++] = (CountTask){state->chunk.rows, row_set_filter(state->selection, state),
                                         state->selection.count, .keys = vectors};
        vectors += quantiles->shape.key_count + 1;
    }
    return !count || batch_ops(batch)->keep_values(batch->executor, quantiles->store, tasks, count,
                                                   are_kept, error);
}

bool quantiles_consume(Quantiles *quantiles, Batch *batch, Error *error) {
    Term terms[COUNTER_MAX_KEYS + 2];
    size_t count = 0;
    for (; count < quantiles->shape.key_count; count++)
        terms[count] = quantiles->groups->keys[count];
    terms[count++] = quantiles->value;
    if (quantiles->weight.expr)
        terms[count++] = quantiles->weight;
    Vector *vectors = batch_evaluate_selected(batch, terms, count, error);
    bool are_kept = false;
    TRY(vectors &&
        (!quantiles->store || offer_to_store(quantiles, batch, vectors, &are_kept, error)));
    for (size_t i = 0; !are_kept && i < batch->count; i++) {
        RowSet selection = batch->states[i].selection;
        TRY(!selection.count ||
            collect_part(quantiles, batch, selection,
                         (Chunk){selection.count, count, vectors + i * count}, error));
    }
    return true;
}

// ---- Selecting

// The ranks that one group's quantiles lie between.
typedef struct Selection {
    uint64_t codes;
    uint64_t wanted[2 * MOST_SHARED_QUANTILES];
    Uint128 found[2 * MOST_SHARED_QUANTILES];
    size_t count;
} Selection;

static size_t place_of_rank(const Selection *selection, uint64_t rank) {
    size_t place = selection->count;
    while (place && selection->wanted[place - 1] >= rank)
        place--;
    return place;
}

static void want_rank(Selection *selection, uint64_t rank) {
    size_t place = place_of_rank(selection, rank);
    if (place < selection->count && selection->wanted[place] == rank)
        return;
    for (size_t i = selection->count++; i > place; i--)
        selection->wanted[i] = selection->wanted[i - 1];
    selection->wanted[place] = rank;
}

static Ranks choose_ranks(const Quantiles *quantiles, uint64_t codes, Selection *selection) {
    selection->codes = codes;
    selection->count = 0;
    for (size_t i = 0; i < quantiles->shape.fraction_count; i++) {
        QuantilePlace place = quantile_place(codes, quantiles->fractions[i]);
        want_rank(selection, place.lower);
        want_rank(selection, place.upper);
    }
    return (Ranks){selection->wanted, selection->found, selection->count};
}

static void interpolate(const Quantiles *quantiles, const Selection *selection, Value *results) {
    for (size_t i = 0; i < quantiles->shape.fraction_count; i++) {
        QuantilePlace place = quantile_place(selection->codes, quantiles->fractions[i]);
        const Uint128 *found = selection->found + place_of_rank(selection, place.lower);
        results[i] = quantile_between(&quantiles->shape.form, *found,
                                      found[place.upper - place.lower], place.share);
    }
}

static void reduce(const void *context, uint64_t *items, size_t count, uint64_t *spare,
                   Value *results) {
    const Quantiles *quantiles = context;
    size_t words = quantiles->collector.item_words;
    Selection selection;
    select_ranks(items, count, words, spare,
                 choose_ranks(quantiles, count_codes(items, count, words), &selection));
    interpolate(quantiles, &selection, results);
}

static bool reduce_large(const void *quantiles, const LargeGroup *group, Arena *scratch,
                         Value *results, Error *error) {
    CodeSpread range;
    Selection selection;
    TRY(measure_large_group(group, scratch, &range, error) &&
        select_large_ranks(group, range, choose_ranks(quantiles, range.codes, &selection), scratch,
                           error));
    interpolate(quantiles, &selection, results);
    return true;
}

static bool take_back(void *quantiles, Executor *executor, const Chunk *given, Error *error) {
    Arena scratch = {.memory = executor->arena.memory};
    Chunk rows;
    bool taken =
        fetch_groups(executor, given, &rows, error) && collect(quantiles, &rows, &scratch, error);
    arena_free(&scratch);
    return taken;
}

bool quantiles_finish(Quantiles *quantiles, const GroupVisitor *visitor, Error *error) {
    Reducer reducer = {quantiles->shape.results, quantiles->shape.fraction_count, reduce,
                       reduce_large, quantiles};
    GroupVisitor values = {quantiles->backend, take_back, quantiles};
    return (!quantiles->store ||
            quantiles->backend->ops->finish_values(quantiles->store, visitor, &values, error)) &&
           collector_finish(&quantiles->collector, &reducer, visitor, error);
}
