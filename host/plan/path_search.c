#include "host/plan/path_search.h"

bool search_is_constant(const Plan *plan, const Search *search, const Input *input) {
    for (const Term *needle = search->needles; needle < search->needles + search->needle_count;
         needle++)
        TRY(plan_is_stored_column(plan, needle) &&
            input->columns[needle->expr->column] == NO_COLUMN);
    return true;
}

bool plan_search_finds_nothing(const Plan *plan, size_t column, const Evidence *evidence) {
    const Search *search = plan_search_of(plan, column);
    for (size_t key = 0; search && key < search->needle_count; key++) {
        const Expr *needle = search->needles[key].expr;
        if (needle->kind != EXPR_COLUMN || needle->column >= plan->dataset->schema.count)
            continue;
        Extent extent = evidence->column(evidence->context, needle->column);
        if (!key_bounds_may_match(&search->lookup->bounds, key, &extent, evidence, needle->column))
            return true;
    }
    return false;
}

static bool is_worth_running(const Plan *plan, const Search *search) {
    const Dataset *dataset = plan->dataset;
    for (size_t i = 0; search->used && i < dataset->input_count; i++)
        if (dataset->inputs[i].path_value_count &&
            search_is_constant(plan, search, &dataset->inputs[i]))
            return true;
    return false;
}

// It has a row for each input.
static bool path_operand(const Dataset *dataset, size_t column, Arena *arena, Operand *operand,
                         Error *error) {
    uint32_t rows = (uint32_t)dataset->input_count;
    Scalar *values = ARENA_ZEROED(arena, Scalar, rows, error);
    uint64_t *validity = bitmap_new(rows, false, arena, error);
    TRY(values && validity);
    for (uint32_t row = 0; row < rows; row++) {
        const PathValue *given = input_path_value(&dataset->inputs[row], column);
        if (given && !given->is_null) {
            values[row] = given->value;
            bitmap_set(validity, row);
        }
    }
    Vector vector;
    TRY(vector_of_scalars(dataset->schema.fields[column].type, values, rows, arena, &vector,
                          error));
    vector.validity = validity;
    *operand = operand_of(&vector);
    return true;
}

static bool run_search(const Dataset *dataset, const Search *search, Executor *executor,
                       uint64_t *found, Error *error) {
    const BackendOps *ops = executor->backend->ops;
    Arena *arena = &executor->arena;
    size_t size = bitmap_bytes(dataset->input_count);
    Operand *needles = ARENA_ARRAY(arena, Operand, search->needle_count, error);
    SearchTask *task = ARENA_ZEROED(arena, SearchTask, 1, error);
    TRY(needles && task && (task->found = arena_allocate(arena, size, 1, error)));
    for (size_t key = 0; key < search->needle_count; key++)
        TRY(path_operand(dataset, search->needles[key].expr->column, arena, &needles[key], error));
    task->rows = (uint32_t)dataset->input_count;
    task->needles = needles;
    TRY(ops->search(executor, search->lookup->index, task, 1, error));
    TRY(!ops->fetch || (ops->fetch(executor, task->found, error) && ops->wait(executor, error)));
    memcpy(found, task->found, size);
    return true;
}

bool search_paths(const Plan *plan, Backend *backend, Arena *arena, const uint64_t **found,
                  Error *error) {
    for (size_t i = 0; i < plan->search_count; i++) {
        found[i] = NULL;
        if (!is_worth_running(plan, &plan->searches[i]))
            continue;
        uint64_t *bitmap = bitmap_new(plan->dataset->input_count, false, arena, error);
        Executor *executor =
            bitmap ? backend->ops->open_executor(backend, backend->memory, error) : NULL;
        TRY(executor);
        executor->number = 0;
        bool searched = run_search(plan->dataset, &plan->searches[i], executor, bitmap, error);
        Error later;
        searched &=
            !backend->ops->reset || backend->ops->reset(executor, searched ? error : &later);
        backend->ops->close_executor(executor);
        TRY(searched);
        found[i] = bitmap;
    }
    return true;
}
