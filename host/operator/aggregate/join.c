#include "host/operator/aggregate/join.h"

static const Type COUNTS = {TYPE_DECIMAL, DECIMAL_MAX_DIGITS, 0, NULL};

static bool add_column(GroupJoin *join, Accumulator accumulator, size_t *column, Error *error) {
    CounterShape *shape = &join->grouping.shape;
    TRY(ARENA_GROW(&join->grouping.plan->arena, shape->accumulators, shape->accumulator_count,
                   error));
    *column = shape->accumulator_count - (size_t)1;
    ((Accumulator *)shape->accumulators)[shape->accumulator_count++] = accumulator;
    return true;
}

bool join_add_count(GroupJoin *join, const char *name, size_t *column, Error *error) {
    return add_column(join, (Accumulator){ACCUMULATOR_SUM, COUNTS, name}, column, error);
}

// A float goes as its bits, since a maximum would leave NaN out.
bool join_add_values(GroupJoin *join, Type type, const char *name, size_t *column, Error *error) {
    if (type_domain(type) == DOMAIN_REAL)
        type = type_of(type.kind == TYPE_FLOAT32 ? TYPE_INT32 : TYPE_INT64);
    return add_column(join, (Accumulator){ACCUMULATOR_MAX, type, name}, column, error);
}

bool join_bind(GroupJoin *join, const Grouping *source, Error *error) {
    const CounterShape *shape = &source->shape;
    join->grouping = (Grouping){.plan = source->plan,
                                .flag = source->flag,
                                .shape = {.keys = shape->keys, .key_count = shape->key_count}};
    size_t column = 0;
    TRY(join_add_count(join, "count", &column, error));
    for (uint32_t i = 0; i < shape->accumulator_count; i++)
        TRY(add_column(join, shape->accumulators[i], &column, error));
    return true;
}

void join_rank_by(GroupJoin *join, size_t column) {
    CounterShape *shape = &join->grouping.shape;
    shape->ranked = &shape->accumulators[column == NO_COLUMN ? 0 : 1 + column];
}

static bool load_or_null(const Accumulator *accumulator, const Vector *given, uint32_t rows,
                         Arena *arena, Program *program, Error *error) {
    Vector values = given ? *given : (Vector){.type = accumulator->type};
    if (accumulator->kind != ACCUMULATOR_SUM)
        values.type = accumulator->type;
    Expr input = {.kind = given ? EXPR_COLUMN : EXPR_NULL, .type = values.type};
    return specialise_value(&input, &(Chunk){rows, given != NULL, &values}, NULL, arena, program,
                            error);
}

bool join_add(GroupJoin *join, Executor *executor, JoinRows rows, Error *error) {
    const CounterShape *shape = &join->grouping.shape;
    Arena *arena = &executor->arena;
    Program *programs = ARENA_ARRAY(arena, Program, shape->accumulator_count, error);
    Tally *tally = ARENA_ZEROED(arena, Tally, 1, error);
    TRY(programs && tally);
    for (size_t i = 0; i < shape->accumulator_count; i++) {
        size_t value = i - 1 - rows.first;
        const Vector *given = !i                         ? rows.counts
                              : value < rows.value_count ? &rows.values[value]
                                                         : NULL;
        TRY(load_or_null(&shape->accumulators[i], given, rows.rows, arena, &programs[i], error));
    }
    CountTask task = {rows.rows, NULL, rows.rows, rows.keys, programs, tally};
    return grouping_count(&join->grouping, executor, &task, 1, error);
}
