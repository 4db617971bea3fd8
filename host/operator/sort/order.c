#include "host/operator/sort/order.h"

#include "host/expr/syntax.h"
#include "host/expr/text_doubts.h"
#include "host/expr/walk.h"

static const char *key_column_name(Plan *plan, size_t key, Error *error) {
    return arena_format(&plan->arena, error, "bitfilter.sort.%zu", key + 1);
}

static bool starts_with_literal(const Syntax *syntax) {
    while (syntax->operand_count && syntax->kind != SYNTAX_CALL && syntax->kind != SYNTAX_CAST &&
           syntax->kind != SYNTAX_TRY_CAST && syntax->kind != SYNTAX_INTERVAL &&
           syntax->kind != SYNTAX_CASE && syntax->kind != SYNTAX_CASE_OF)
        syntax = syntax->operands[0];
    return syntax->kind == SYNTAX_NUMBER || syntax->kind == SYNTAX_STRING;
}

const Expr *order_bind_key(const char *text, const Scope *scope, Error *error) {
    const Expr *expr = bind_value(text, scope, NULL, error);
    TRY(expr && check_has_text_order(expr, scope->schema, error));
    if (expr_reads_columns(expr))
        return expr;
    const Syntax *syntax = syntax_parse(text, NULL, scope->arena, error);
    TRY(syntax && (!starts_with_literal(syntax) ||
                   FAIL(error,
                        "%.200s is the same in every row; name a column, in double quotes if it "
                        "needs any",
                        text)));
    return expr;
}

static const Expr *bind_key(Plan *plan, size_t key, Error *error) {
    const char *text = plan->query->sort.items[key].text, *name = key_column_name(plan, key, error);
    TRY(name);
    Scope scope = plan_scope(plan);
    size_t own = plan->query->merge ? schema_find(&plan->schema, name) : NO_COLUMN;
    if (own != NO_COLUMN) {
        plan->schema.fields[own].hidden = true;
        return bind_column(own, &scope, error);
    }
    return order_bind_key(text, &scope, error);
}

OrderKey *order_bind(Plan *plan, Error *error) {
    const Query *query = plan->query;
    OrderKey *keys = ARENA_ARRAY(&plan->arena, OrderKey, query->sort.count, error);
    TRY(keys);
    for (size_t i = 0; i < query->sort.count; i++) {
        const Expr *expr = bind_key(plan, i, error);
        keys[i].descends = query->sort.items[i].descends;
        TRY((expr && plan_term(plan, expr, &keys[i].term, error)) || FAIL_AT(error, "--sort"));
    }
    return keys;
}

static bool is_same(const Expr *a, const Expr *b) {
    return a == b ||
           (a && a->kind == EXPR_COLUMN && b->kind == EXPR_COLUMN && a->column == b->column);
}

// A merge can only find it by the name that it is given.
static size_t find_written(const Plan *plan, const Projection *projection, const OrderKey *keys,
                           size_t key) {
    const Query *query = plan->query;
    for (size_t i = 0; i < projection->schema.count - projection->unwritten_count; i++)
        if (is_same(projection->terms[i].expr, keys[key].term.expr) &&
            (!query->shard.count ||
             strcmp(projection->schema.fields[i].name, query->sort.items[key].text) == 0))
            return i;
    return NO_COLUMN;
}

// Other outputs may share its arrays.
static bool copy_projection(Plan *plan, Projection *projection, size_t more, Error *error) {
    Projection copy = *projection;
    copy.schema = (Schema){0};
    TRY(copy.terms = ARENA_ARRAY(&plan->arena, Term, projection->schema.count + more, error));
    for (size_t i = 0; i < projection->schema.count; i++) {
        copy.terms[i] = projection->terms[i];
        TRY(schema_add(&copy.schema, projection->schema.fields[i], &plan->arena, error));
    }
    *projection = copy;
    return true;
}

bool order_add_to_projection(Plan *plan, const OrderKey *keys, Projection *projection,
                             Error *error) {
    size_t count = plan->query->sort.count;
    SortedColumn *order = ARENA_ARRAY(&plan->arena, SortedColumn, count, error);
    TRY(order && copy_projection(plan, projection, count, error));
    for (size_t key = 0; key < count; key++) {
        order[key] = (SortedColumn){.column = find_written(plan, projection, keys, key),
                                    .descends = keys[key].descends};
        if (order[key].column != NO_COLUMN)
            continue;
        Field field = {.name = key_column_name(plan, key, error),
                       .type = keys[key].term.expr->type};
        order[key].column = projection->schema.count;
        projection->terms[order[key].column] = keys[key].term;
        projection->unwritten_count += !plan->query->shard.count;
        TRY(field.name && schema_add(&projection->schema, field, &plan->arena, error));
    }
    projection->order = order;
    projection->order_count = count;
    return true;
}

SortSpec order_with_limits(SortSpec spec, const Query *query) {
    spec.offset = query->shard.count ? 0 : query->offset.value;
    spec.limit = query->shard.count ? query_sorted_rows_needed(query) : query->top;
    return spec;
}
