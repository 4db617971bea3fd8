// A column of counts gets two accumulators: its sum, and its least value with NULL as -1, which
// shows a row that no query could have written.
#include "host/operator/aggregate/merge.h"

#include "host/dataset/shard_label.h"

enum { COUNT_SUM, COUNT_LEAST };

static bool check_everywhere(const Dataset *dataset, const char *name, size_t column,
                             Error *error) {
    for (const Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count;
         input++)
        if (column == NO_COLUMN || input->columns[column] == NO_COLUMN)
            return FAIL(
                error,
                "%s has no column \"%s\"; give summaries that were made with --shard, and the "
                "counter options that made them",
                input->name, name);
    return true;
}

// A float32's text is another number as a float64.
static bool check_alike(const Dataset *dataset, Error *error) {
    const Input *first = dataset->inputs;
    for (const Input *input = first; input < first + dataset->input_count; input++)
        if (input->is_text != first->is_text)
            return FAIL(error,
                        "only one of %s and %s is text; write all the summaries in one format",
                        first->name, input->name);
    return true;
}

bool merge_bind_keys(Grouping *grouping, Names keys, Error *error) {
    Plan *plan = grouping->plan;
    const Dataset *dataset = plan->dataset;
    TRY(check_alike(dataset, error) && shard_labels_check(dataset, &plan->arena, error));
    for (size_t i = 0; i < keys.count; i++) {
        size_t column = 0;
        if (!schema_resolve(&dataset->schema, keys.items[i], &column, error))
            column = NO_COLUMN;
        TRY(check_everywhere(dataset, keys.items[i], column, error));
    }
    return grouping_bind_keys(grouping, keys, error);
}

bool merge_read_as_text(Plan *plan, const char *name, Error *error) {
    size_t column = schema_find(&plan->dataset->schema, name);
    if (column == NO_COLUMN)
        return true;
    TRY(dataset_declare_type(plan->dataset, column, type_of(TYPE_STRING), error));
    plan->schema.fields[column] = plan->dataset->schema.fields[column];
    return true;
}

bool merge_has_column(const Plan *plan, const char *name) {
    return schema_find(&plan->dataset->schema, name) != NO_COLUMN;
}

const Expr *merge_column(Plan *plan, const char *name, Error *error) {
    size_t column = schema_find(&plan->dataset->schema, name);
    Scope scope = plan_scope(plan);
    return check_everywhere(plan->dataset, name, column, error) ? bind_column(column, &scope, error)
                                                                : NULL;
}

static bool fail_on_type(const Plan *plan, const Expr *column, const char *wanted, Error *error) {
    const Field *field = &plan->schema.fields[column->column];
    return FAIL(
        error,
        "column \"%s\" is %s, and a summary's %s%s%s; give each summary as a file of its own",
        field->name, type_name(field->type).text, wanted, field->hint ? ": " : "",
        field->hint ? field->hint : "");
}

const Expr *merge_integers(Plan *plan, const char *name, Error *error) {
    const Expr *column = merge_column(plan, name, error);
    TRY(column);
    TypeKind kind = column->type.kind;
    TRY(kind == TYPE_NULL || (kind >= TYPE_INT8 && kind <= TYPE_UINT32) ||
        fail_on_type(plan, column, "counts are int64", error));
    return column;
}

bool merge_add_column(Grouping *grouping, AccumulatorKind kind, const char *name, Error *error) {
    const Expr *values = merge_column(grouping->plan, name, error);
    return values && grouping_add(grouping, kind, values, name, error);
}

bool merge_add_exact_sum(Grouping *grouping, const char *name, Error *error) {
    const Expr *sums = merge_column(grouping->plan, name, error);
    return sums &&
           (type_domain(sums->type) == DOMAIN_INTEGER ||
            fail_on_type(grouping->plan, sums, "exact sums are decimals", error)) &&
           grouping_add(grouping, ACCUMULATOR_SUM, sums, name, error);
}

bool merge_add_count(Grouping *grouping, const char *name, Error *error) {
    Plan *plan = grouping->plan;
    const char *text = arena_format(&plan->arena, error, "coalesce(\"%s\", -1)", name);
    TRY(text && merge_integers(plan, name, error) &&
        merge_add_column(grouping, ACCUMULATOR_SUM, name, error));
    Scope scope = plan_scope(plan);
    const Expr *least = bind_value(text, &scope, NULL, error);
    return least && grouping_add(grouping, ACCUMULATOR_MIN, least, name, error);
}

Field merge_field_of_accumulator(const Grouping *grouping, size_t index) {
    const Accumulator *accumulator = &grouping->shape.accumulators[index];
    const Expr *input = grouping->inputs[index].expr;
    Field field = {.name = accumulator->name, .type = accumulator->type};
    if (accumulator->kind != ACCUMULATOR_SUM)
        field.duration = input->duration;
    return field;
}

bool merge_bind_accumulators(const Grouping *grouping, Error *error) {
    for (size_t i = 0; i < grouping->shape.accumulator_count; i++)
        TRY(plan_add_result_column(grouping->plan, merge_field_of_accumulator(grouping, i), error));
    return true;
}

bool merge_read_count(const Grouping *grouping, const Chunk *groups, size_t first, uint32_t row,
                      uint64_t *count, Error *error) {
    const Vector *totals = groups->vectors + grouping->shape.key_count + 1 + first;
    Int128 sum = vector_get(&totals[COUNT_SUM], row).integer;
    *count = (uint64_t)sum;
    return (vector_get(&totals[COUNT_LEAST], row).integer >= 0 && sum <= INT64_MAX) ||
           FAIL(error,
                "--merge: a value of \"%s\" is missing, negative or too large; run its shard again",
                grouping->shape.accumulators[first].name);
}

bool merge_restore_counts(const Grouping *grouping, const Chunk *groups, Arena *arena,
                          Vector *counts, Error *error) {
    size_t first = grouping->shape.accumulator_count - (size_t)ACCUMULATORS_OF_A_COUNT;
    uint64_t *values = vector_allocate(type_of(TYPE_INT64), groups->rows, arena, counts, error);
    for (uint32_t row = 0; values && row < groups->rows; row++)
        TRY(merge_read_count(grouping, groups, first, row, &values[row], error));
    return values;
}
