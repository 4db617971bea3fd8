#include "host/operator/having/shaping.h"

#include "host/operator/having/column_names.h"
#include "host/operator/sort/order.h"
#include "host/plan/shape.h"
#include "host/scan/batch.h"

// ---- Binding

bool shaping_add_key(Shaping *shaping, size_t column, Error *error) {
    TRY(ARENA_GROW(&shaping->plan->arena, shaping->keys, shaping->key_count, error));
    shaping->keys[shaping->key_count++] = column;
    return true;
}

static Scope scope_of(Shaping *shaping) {
    Plan *plan = shaping->plan;
    return (Scope){.schema = &shaping->columns,
                   .now = plan->query->now,
                   .zones = &plan->zones,
                   .arena = &plan->arena};
}

static bool add_sorted(Shaping *shaping, const Expr *expr, Error *error) {
    Arena *arena = &shaping->plan->arena;
    SortSpec *spec = &shaping->spec;
    TRY(ARENA_GROW(arena, shaping->sorted, spec->column_count, error) &&
        ARENA_GROW(arena, spec->types, spec->column_count, error));
    ((Type *)spec->types)[spec->column_count] = expr->type;
    shaping->sorted[spec->column_count++] = expr;
    return true;
}

static const Expr *column_of(Shaping *shaping, size_t column, Error *error) {
    Expr expr = {
        .kind = EXPR_COLUMN, .type = shaping->columns.fields[column].type, .column = column};
    return PLAN_NEW(shaping->plan, expr, error);
}

static bool add_output(Shaping *shaping, const ColumnShape *shapes, size_t column, Error *error) {
    Plan *plan = shaping->plan;
    if (shapes[column].is_dropped)
        return true;
    Field field = field_renamed(shaping->columns.fields[column], shapes[column].name);
    const Expr *expr = column_of(shaping, column, error);
    shaping->spec.output_count++;
    return expr && add_sorted(shaping, expr, error) &&
           schema_add(&plan->result, field, &plan->arena, error);
}

static bool bind_selected(Shaping *shaping, const ColumnShape *shapes, Names names, Error *error) {
    bool *is_named = ARENA_ZEROED(&shaping->plan->arena, bool, shaping->columns.count, error);
    TRY(is_named);
    for (size_t i = 0, column = 0; i < names.count; i++) {
        TRY(schema_resolve(&shaping->columns, names.items[i], &column, error));
        if (is_named[column])
            return FAIL(error, "\"%s\" is named twice", names.items[i]);
        is_named[column] = true;
        TRY(add_output(shaping, shapes, column, error));
    }
    for (size_t column = 0; !names.count && column < shaping->columns.count; column++)
        TRY(add_output(shaping, shapes, column, error));
    return true;
}

// `query` says which are written, and under what names.
static bool bind_columns(Shaping *shaping, const Query *query, Error *error) {
    Plan *plan = shaping->plan;
    const ColumnShape *shapes = shape_bind(query, &shaping->columns, NULL, &plan->arena, error);
    TRY(shapes || FAIL_AT(error, "in the summary"));
    TRY(bind_selected(shaping, shapes, query->select, error) ||
        FAIL_AT(error, "--select, in the summary"));
    return shape_check(query, &plan->result, error);
}

static bool add_sort_key(Shaping *shaping, const Expr *expr, bool descends, Error *error) {
    SortSpec *spec = &shaping->spec;
    size_t at = 0;
    TRY(expr);
    while (at < spec->column_count &&
           (expr->kind != EXPR_COLUMN || shaping->sorted[at]->kind != EXPR_COLUMN ||
            shaping->sorted[at]->column != expr->column))
        at++;
    TRY((at < spec->column_count || add_sorted(shaping, expr, error)) &&
        ARENA_GROW(&shaping->plan->arena, spec->keys, spec->key_count, error));
    ((SortColumn *)spec->keys)[spec->key_count++] = (SortColumn){at, descends};
    return true;
}

static bool bind_order(Shaping *shaping, Error *error) {
    const Query *query = shaping->plan->query;
    Scope scope = scope_of(shaping);
    for (size_t i = 0; i < query->sort.count; i++) {
        const SortKey *key = &query->sort.items[i];
        const char *text = quote_measures(key->text, scope.schema, scope.arena, error);
        const Expr *expr = text ? order_bind_key(text, &scope, error) : NULL;
        TRY(expr && (expr = expr_widened(expr, scope.arena, error)) &&
            add_sort_key(shaping, expr, key->descends, error));
    }
    TRY(query->sort.count || !query->top.given ||
        add_sort_key(shaping, column_of(shaping, shaping->key_count, error), true, error));
    shaping->chosen_keys = shaping->spec.key_count;
    shaping->spec.offset = query->offset.value;
    shaping->spec.limit = query->top;
    return true;
}

static bool bind_condition(Shaping *shaping, Names texts, Error *error) {
    Scope scope = scope_of(shaping);
    const Expr **conditions = ARENA_ARRAY(scope.arena, const Expr *, texts.count, error);
    TRY(conditions);
    for (size_t i = 0; i < texts.count; i++) {
        const char *text = quote_measures(texts.items[i], scope.schema, scope.arena, error);
        TRY(text && (conditions[i] = bind_predicate(text, &scope, error)));
    }
    return !texts.count ||
           (shaping->condition = texts.count == 1 ? conditions[0]
                                                  : expr_logic(EXPR_AND, conditions, texts.count,
                                                               scope.arena, error));
}

bool shaping_bind(Shaping *shaping, Error *error) {
    Plan *plan = shaping->plan;
    const Query *query = plan->query;
    bool is_final = !query->shard.count;
    shaping->columns = plan->result;
    plan->result = (Schema){0};
    TRY(bind_columns(shaping, is_final && query_selects_from_summary(query) ? query : &(Query){0},
                     error));
    TRY(!is_final || bind_condition(shaping, query->having, error) ||
        FAIL_AT(error, "--having, in the summary"));
    TRY(!is_final || !query_sorts_summary(query) || bind_order(shaping, error) ||
        FAIL_AT(error, "--sort, in the summary"));
    for (size_t i = 0; i < shaping->key_count; i++)
        TRY(add_sort_key(shaping, column_of(shaping, shaping->keys[i], error), false, error));
    shaping->spec.has_no_ties = shaping->key_count;
    return true;
}

uint64_t shaping_top(const Shaping *shaping, size_t *column) {
    const SortSpec *spec = &shaping->spec;
    uint64_t rows = 0;
    TRY(!shaping->condition && spec->limit.given && shaping->chosen_keys && spec->keys->descends &&
        !__builtin_add_overflow(spec->offset, spec->limit.value, &rows));
    // Further keys may spell out the rows' own order.
    for (size_t i = 1; i < shaping->chosen_keys; i++)
        TRY(i <= shaping->key_count && !spec->keys[i].descends &&
            spec->keys[i].column == spec->keys[shaping->chosen_keys + i - 1].column);
    const Expr *key = shaping->sorted[spec->keys->column];
    *column = key->column;
    return key->kind == EXPR_COLUMN ? rows : 0;
}

void shaping_explain(const Shaping *shaping, const Notes *out) {
    if (shaping->condition)
        note(out, "on host: --having, once for each row of the summary");
    for (size_t i = 0; i < shaping->spec.column_count; i++)
        if (shaping->sorted[i]->kind != EXPR_COLUMN)
            note(out, "on host: %s, once for each row of the summary", shaping->sorted[i]->source);
}

// ---- The rows

bool shaping_open(Shaping *shaping, Backend *backend, Error *error) {
    const Context *context = shaping->plan->context;
    shaping->spec.backend = backend;
    // The counters that feed it hold their groups yet, and take the rest to finish them.
    shaping->spec.budget =
        MAX(memory_room(context->memory) / 3, memory_capacity(context->memory) / 16);
    return (shaping->cpu = cpu_backend_open(error)) &&
           (shaping->sorter = sorter_open(&shaping->spec, context, error));
}

static bool apply_condition(const Shaping *shaping, Executor *executor, const Chunk *rows,
                            const uint64_t **kept, Error *error) {
    Tally tally = {0};
    SelectTask task = {.rows = rows->rows, .within = *kept, .tallies = &tally};
    return (*kept = task.bitmaps = bitmap_new(rows->rows, false, &executor->arena, error)) &&
           specialise_tests(&shaping->condition, 1, rows, &executor->arena, &task.program, error) &&
           executor->backend->ops->select(executor, &task, 1, error) &&
           check_overflow(&tally, shaping->condition, "--having", error);
}

static bool evaluate(Executor *executor, const Expr *expr, const Chunk *rows, const uint64_t *kept,
                     Vector *values, Error *error) {
    if (expr->kind == EXPR_COLUMN) {
        *values = rows->vectors[expr->column];
        return true;
    }
    Tally tally = {0};
    *values = (Vector){.type = expr->type, .rows = rows->rows};
    ComputeTask task = {.within = kept, .result = values, .tally = &tally};
    return specialise_value(expr, rows, NULL, &executor->arena, &task.program, error) &&
           executor->backend->ops->compute(executor, &task, 1, error) &&
           check_overflow(&tally, expr, expr->source, error);
}

static bool add_rows(Shaping *shaping, Executor *executor, const Chunk *rows, const uint64_t *kept,
                     uint64_t sequence, Error *error) {
    Arena *arena = &executor->arena;
    size_t width = shaping->spec.column_count;
    Chunk sorted = {rows->rows, width, ARENA_ARRAY(arena, Vector, width, error)};
    uint32_t *listed = NULL;
    TRY(sorted.vectors &&
        (!shaping->condition || apply_condition(shaping, executor, rows, &kept, error)) &&
        (!kept || (listed = ARENA_ARRAY(arena, uint32_t, rows->rows, error))));
    sorted.rows = kept ? (uint32_t)bitmap_rows(kept, rows->rows, listed) : rows->rows;
    for (size_t i = 0; sorted.rows && i < width; i++) {
        Vector *values = &sorted.vectors[i];
        TRY(evaluate(executor, shaping->sorted[i], rows, kept, values, error) &&
            (sorted.rows == rows->rows ||
             vector_take(values, listed, sorted.rows, arena, values, error)));
    }
    return !sorted.rows || sorter_add(shaping->sorter, &sorted, sequence, error);
}

bool shaping_add(Shaping *shaping, const Chunk *rows, const uint64_t *kept, uint64_t sequence,
                 Error *error) {
    Backend *cpu = shaping->cpu;
    Executor *executor = cpu->ops->open_executor(cpu, shaping->plan->context->memory, error);
    TRY(executor);
    bool added = !rows->rows || add_rows(shaping, executor, rows, kept, sequence, error);
    cpu->ops->close_executor(executor);
    return added;
}

RowStream *shaping_finish(Shaping *shaping, Error *error) {
    return sorter_finish(shaping->sorter, error);
}

void shaping_close(Shaping *shaping) {
    if (shaping->sorter)
        sorter_close(shaping->sorter);
    if (shaping->cpu)
        shaping->cpu->ops->close(shaping->cpu);
}
