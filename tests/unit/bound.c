#include "tests/unit/bound.h"

#include <stdio.h>

#include "host/expr/functions/function.h"
#include "host/table/value_print.h"

static Field fields[] = {
    {.name = "flag", .type = {TYPE_BOOL}},
    {.name = "u8", .type = {TYPE_UINT8}},
    {.name = "i32", .type = {TYPE_INT32}},
    {.name = "i64", .type = {TYPE_INT64}},
    {.name = "u64", .type = {TYPE_UINT64}},
    {.name = "ip", .type = {TYPE_IPV4}},
    {.name = "f32", .type = {TYPE_FLOAT32}},
    {.name = "f64", .type = {TYPE_FLOAT64}},
    {.name = "price", .type = {TYPE_DECIMAL, 12, 2}},
    {.name = "wide", .type = {TYPE_DECIMAL, 38, 20}},
    {.name = "date", .type = {TYPE_DATE}},
    {.name = "clock", .type = {TYPE_TIME, 0, 3}},
    {.name = "at_s", .type = {TYPE_TIMESTAMP}},
    {.name = "at_ns", .type = {TYPE_TIMESTAMP, 0, 9, "UTC"}},
    {.name = "oslo", .type = {TYPE_TIMESTAMP, 0, 3, "Europe/Oslo"}},
    {.name = "mode", .type = {TYPE_STRING}, .hint = "line 7 holds 'n/a'"},
    {.name = "say \"hi\"", .type = {TYPE_STRING}},
    {.name = "blob", .type = {TYPE_BINARY}},
    {.name = "empty", .type = {TYPE_NULL}},
    {.name = "tags", .type = {TYPE_OPAQUE, 0, 0, "list<string>"}},
    {.name = "a.b", .type = {TYPE_INT8}},
    {.name = "found", .type = {TYPE_UINT32}},
};

static const Schema schema = {.fields = fields, .count = COUNT_OF(fields)};

static bool find_set(void *context, const char *name, const Expr *needle, size_t *column,
                     Error *error) {
    (void)context;
    (void)needle;
    *column = schema_find(&schema, "found");
    return !strcmp(name, "vip") || !strcmp(name, "my-set") || FAIL(error, "no set '%s'", name);
}

Scope sample_scope(Arena *arena) {
    static Zones zones;
    zones = (Zones){.arena = arena};
    return (Scope){.schema = &schema, .find_set = find_set, .zones = &zones, .arena = arena};
}

static const char *const KIND_NAMES[] = {
    [EXPR_NULL] = "null",
    [EXPR_AND] = "and",
    [EXPR_OR] = "or",
    [EXPR_NOT] = "not",
    [EXPR_IS_NULL] = "is-null",
    [EXPR_RANGE] = "range",
    [EXPR_IN_LIST] = "in",
    [EXPR_LIKE] = "like",
    [EXPR_REGEX] = "regex",
    [EXPR_IS_NAN] = "is-nan",
    [EXPR_EQUAL] = "=",
    [EXPR_LESS] = "<",
    [EXPR_LESS_EQUAL] = "<=",
    [EXPR_ADD] = "+",
    [EXPR_SUBTRACT] = "-",
    [EXPR_MULTIPLY] = "*",
    [EXPR_REMAINDER] = "%",
    [EXPR_NEGATE] = "negate",
    [EXPR_DIVIDE] = "/",
    [EXPR_BIT_AND] = "&",
    [EXPR_WITHIN] = "within",
    [EXPR_TO_REAL] = "real",
    [EXPR_SCALE_SATURATE] = "scale",
    [EXPR_EXACT_ORDER] = "order",
    [EXPR_FLOOR_DIVIDE] = "floor",
    [EXPR_FLOOR_MODULO] = "modulo",
    [EXPR_ZONE_SHIFT] = "shift",
    [EXPR_COALESCE] = "coalesce",
    [EXPR_RETYPE] = "as",
    [EXPR_WHEN] = "when",
    [EXPR_UNLESS] = "unless",
    [EXPR_TRY] = "try",
};

static void show_text(FILE *out, Text text) {
    (void)fputs(" '", out);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        (void)fprintf(out, byte && byte < LIKE_ANY_ONE ? "%c" : "<%02x>", byte);
    }
    (void)fputc('\'', out);
}

static void show_value(FILE *out, Domain domain, Scalar value) {
    char text[VALUE_TEXT_MAX];
    if (domain == DOMAIN_REAL)
        (void)fprintf(out, " %.17g", value.real);
    else if (domain == DOMAIN_TEXT && value.text.data)
        show_text(out, value.text);
    else if (domain == DOMAIN_TEXT || value.integer == INT128_GREATEST)
        (void)fputs(" inf", out);
    else if (value.integer == INT128_LEAST)
        (void)fputs(" -inf", out);
    else
        (void)fprintf(out, " %.*s", (int)(print_integer(text, value.integer) - text), text);
}

static void show_constants(FILE *out, const Expr *expr) {
    Domain domain = type_domain(expr->operands[0]->type);
    switch (expr->kind) {
    case EXPR_RANGE:
        show_value(out, domain, expr->low);
        show_value(out, domain, expr->high);
        break;
    case EXPR_IN_LIST:
        for (uint32_t i = 0; i < expr->list->rows; i++)
            show_value(out, domain, vector_get(expr->list, i));
        break;
    case EXPR_TO_REAL: show_value(out, DOMAIN_REAL, expr->low); break;
    case EXPR_LIKE:
    case EXPR_SCALE_SATURATE:
    case EXPR_FLOOR_DIVIDE:
    case EXPR_FLOOR_MODULO: show_value(out, domain, expr->low); break;
    default: break;
    }
}

static void show(FILE *out, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN) {
        (void)fprintf(out, " %s", fields[expr->column].name);
    } else if (expr->kind == EXPR_CONSTANT) {
        show_value(out, type_domain(expr->type), expr->low);
    } else {
        (void)fprintf(out, " (%s", expr->function ? expr->function->name : KIND_NAMES[expr->kind]);
        for (size_t i = 0; i < expr->operand_count; i++)
            show(out, expr->operands[i]);
        if (expr->operand_count)
            show_constants(out, expr);
        (void)fputc(')', out);
    }
}

const char *expr_text(const Expr *expr) {
    static char text[1024];
    FILE *out = fmemopen(text, sizeof text, "w");
    if (!out)
        return "";
    show(out, expr);
    (void)fclose(out);
    return text + 1;
}
