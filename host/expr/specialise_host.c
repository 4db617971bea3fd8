// What the host computes before a backend runs: routines, regular expressions, and functions of a
// dictionary's entries. Each becomes a vector, which the program then loads.
//
// A routine's argument may be any expression, whose instructions the host then runs too. Where it
// overflows, or the routine fails, the row is only marked: as any overflow, that is an error only
// if it reaches a result.
#include "host/expr/functions/function.h"
#include "host/expr/regex.h"
#include "host/expr/specialiser.h"
#include "host/expr/value_ops.h"
#include "host/expr/walk.h"

bool is_host_text(const Expr *expr) {
    return expr->kind == EXPR_HOST_CALL || expr->kind == EXPR_REGEX;
}

static WalkStep stop_at_host_text(const Expr *node, void *context) {
    (void)context;
    return is_host_text(node) ? WALK_STOP : WALK_ENTER;
}

bool expr_has_host_text(const Expr *expr) {
    return expr_walk(expr, stop_at_host_text, NULL);
}

// A lookup table's column can be far longer than the rows that refer to it.
static bool has_long_dictionary(const Vector *vector) {
    return vector->encoding == ENCODING_DICTIONARY && vector->dictionary->rows > vector->rows;
}

bool column_is_ascii(const Specialiser *specialiser, size_t column) {
    const Vector *vector = specialiser_column(specialiser, column);
    assert(!vector->is_on_device);
    if (has_long_dictionary(vector))
        return false;
    Operand text = operand_of(vector);
    const uint64_t *offsets = text.values;
    unsigned char seen = 0;
    for (uint64_t i = offsets[0], end = offsets[text.value_count]; i < end; i++)
        seen |= (unsigned char)text.bytes[i];
    return seen < 0x80;
}

static bool need_failures(Specialiser *specialiser, uint32_t rows, uint8_t **failed) {
    return *failed || (*failed = ARENA_ZEROED(specialiser->arena, uint8_t,
                                              round_up(rows, TILE_ROWS), specialiser->error));
}

// ---- A row at a time

static bool run_instructions(Specialiser *outer, const Estimate *node, HostValues *out) {
    Specialiser inner;
    ValueKind kind;
    Type type = node->expr->type;
    uint32_t rows = outer->chunk->rows;
    TRY(specialiser_start(&inner, outer->chunk, outer->stand_in, outer->arena, outer->error));
    inner.runs_on_host = true;
    inner.within = outer->within;
    TRY(emit_value(&inner, node, &kind));
    void *data = vector_allocate(type, rows, outer->arena, &out->values, outer->error);
    uint64_t *validity = data ? bitmap_new(rows, false, outer->arena, outer->error) : NULL;
    Value *texts = NULL;
    TRY(validity &&
        (kind != VALUE_TEXT || (texts = ARENA_ARRAY(outer->arena, Value, rows, outer->error))));
    out->values.validity = validity;
    const Program *program = &inner.program;
    for (uint32_t row = 0; row < rows; row++) {
        Value value =
            value_run(program->instructions, program->instruction_count, program->operands, row);
        if (value.flags & VALUE_OVERFLOWED) {
            TRY(need_failures(outer, rows, &out->failed));
            out->failed[row] = true;
        }
        if (value.flags)
            value = value_flagged(value.flags);
        else
            bitmap_set(validity, row);
        if (texts)
            texts[row] = value;
        else
            (void)value_store(kind, value, type_width(type), type_is_signed(type), data, row);
    }
    return !texts || store_texts(texts, data, outer->arena, &out->values, outer->error);
}

static bool compute_plain(Specialiser *specialiser, const Estimate *node, HostValues *out) {
    return compute_on_host(specialiser, node, out) &&
           vector_flatten(&out->values, specialiser->arena, &out->values, specialiser->error);
}

static bool compute_argument(Specialiser *specialiser, const Estimate *node, HostCall *call,
                             Vector *argument) {
    const Expr *expr = node->expr;
    if (expr->kind == EXPR_CONSTANT && argument != call->arguments)
        return vector_of_scalars(expr->type, &expr->low, 1, call->arena, argument, call->error);
    HostValues computed;
    TRY(compute_plain(specialiser, node, &computed));
    *argument = computed.values;
    TRY(!computed.failed || need_failures(specialiser, call->rows, &call->failed));
    for (uint32_t row = 0; computed.failed && row < call->rows; row++)
        call->failed[row] |= computed.failed[row];
    return true;
}

static bool run_routine(Specialiser *specialiser, const Estimate *node, HostValues *out) {
    const Expr *expr = node->expr;
    HostCall call = {.expr = expr,
                     .rows = specialiser->chunk->rows,
                     .within = specialiser->within,
                     .arena = specialiser->arena,
                     .error = specialiser->error};
    Vector *arguments = ARENA_ARRAY(call.arena, Vector, expr->operand_count, call.error);
    TRY(call.arguments = arguments);
    for (size_t i = 0; i < expr->operand_count; i++)
        TRY(compute_argument(specialiser, &node->operands[i], &call, &arguments[i]));
    if (expr->kind == EXPR_REGEX)
        TRY(regex_search(expr->regex, arguments, call.arena, &out->values, call.error));
    else
        TRY((!expr->function->may_fail || need_failures(specialiser, call.rows, &call.failed)) &&
            expr->function->on_host(&call, &out->values));
    if (call.failed && memchr(call.failed, true, call.rows))
        out->failed = call.failed;
    return true;
}

// ---- An entry at a time

// With `stand_in` as its only column.
static bool compute_over(Specialiser *outer, const Expr *expr, const Vector *stand_in,
                         HostValues *out) {
    Chunk chunk = {.rows = stand_in->rows, .count = outer->chunk->count};
    Specialiser inner;
    Estimate root;
    return specialiser_start(&inner, &chunk, stand_in, outer->arena, outer->error) &&
           specialiser_estimate(&inner, expr, &root) && compute_plain(&inner, &root, out);
}

// A dictionary cannot hold NULL, so each row gets its entry's state. A NULL row takes a new entry.
static bool recode(Specialiser *specialiser, const Vector *column, const HostValues results[2],
                   Vector *entries, HostValues *out) {
    Arena *arena = specialiser->arena;
    Error *error = specialiser->error;
    const Vector parts[] = {results[0].values, results[1].values};
    uint32_t *codes = vector_entry_numbers(column, arena, error), count = parts[0].rows;
    uint64_t *validity = codes ? bitmap_new(column->rows, false, arena, error) : NULL;
    TRY(validity && (!column->validity || vector_concatenate(parts, 2, arena, entries, error)));
    for (uint32_t row = 0; row < column->rows; row++) {
        bool is_null = !vector_is_valid(column, row);
        codes[row] = is_null ? count : codes[row];
        if (vector_is_valid(entries, codes[row]))
            bitmap_set(validity, row);
        if (results[is_null].failed && results[is_null].failed[is_null ? 0 : codes[row]]) {
            TRY(need_failures(specialiser, column->rows, &out->failed));
            out->failed[row] = true;
        }
    }
    out->values = (Vector){.rows = column->rows,
                           .encoding = ENCODING_DICTIONARY,
                           .width = 32,
                           .data = codes,
                           .validity = validity};
    return true;
}

// Without `may_read_rows`, it is `done` only if the column's own codes and NULLs serve.
static bool compute_entries(Specialiser *specialiser, const Estimate *node, bool may_read_rows,
                            HostValues *out, bool *done) {
    const Vector *column = specialiser_column(specialiser, node->sole_column);
    Vector null, *entries = ARENA_ARRAY(specialiser->arena, Vector, 1, specialiser->error);
    HostValues results[2] = {0}; // for the entries, and for NULL
    TRY(entries && compute_over(specialiser, node->expr, column->dictionary, &results[0]));
    *entries = results[0].values;
    bool keeps_nulls =
        !results[0].failed &&
        (!entries->validity || bitmap_count(entries->validity, entries->rows) == entries->rows);
    if (column->validity) {
        TRY(vector_constant(column->type, NULL, 1, specialiser->arena, &null, specialiser->error) &&
            compute_over(specialiser, node->expr, &null, &results[1]));
        keeps_nulls &= !results[1].failed && !vector_is_valid(&results[1].values, 0);
    }
    *done = keeps_nulls || may_read_rows;
    *out = (HostValues){.values = *column};
    TRY(keeps_nulls || !may_read_rows || recode(specialiser, column, results, entries, out));
    entries->validity = NULL;
    entries->statistics = out->values.statistics = (Statistics){0};
    out->values.dictionary = entries;
    out->values.type = entries->type;
    out->values.sorted = false;
    return true;
}

static const Vector *sole_dictionary_column(const Specialiser *specialiser, const Estimate *node) {
    TRY(node->sole_column != NO_COLUMN && !specialiser->stand_in);
    const Vector *column = specialiser_column(specialiser, node->sole_column);
    return column->encoding == ENCODING_DICTIONARY ? column : NULL;
}

bool compute_if_few_entries(Specialiser *specialiser, const Estimate *node, HostValues *out,
                            bool *done) {
    const Vector *column = sole_dictionary_column(specialiser, node);
    *done = false;
    return !column || !has_few_entries(column) ||
           compute_entries(specialiser, node, specialiser->runs_on_host, out, done);
}

// ---- Any node

bool compute_on_host(Specialiser *specialiser, const Estimate *node, HostValues *out) {
    *out = (HostValues){0};
    if (node->expr->kind == EXPR_COLUMN) {
        out->values = *specialiser_column(specialiser, node->expr->column);
        assert(!out->values.is_on_device);
        return true;
    }
    Estimate *shared = node->first_use;
    if (shared && shared->on_host) {
        *out = *shared->on_host;
        return true;
    }
    const Vector *column = sole_dictionary_column(specialiser, node);
    bool done = false;
    if (column && !has_long_dictionary(column))
        TRY(compute_entries(specialiser, node, true, out, &done));
    else
        TRY((is_host_text(node->expr) ? run_routine : run_instructions)(specialiser, node, out));
    if (shared) {
        TRY(shared->on_host = ARENA_ARRAY(specialiser->arena, HostValues, 1, specialiser->error));
        *shared->on_host = *out;
    }
    return true;
}

bool evaluate_constant(const Expr *expr, Arena *arena, Vector *value, bool *overflowed,
                       Error *error) {
    Specialiser specialiser;
    Estimate root;
    HostValues result;
    const Chunk one_row = {.rows = 1};
    TRY(specialiser_start(&specialiser, &one_row, NULL, arena, error) &&
        specialiser_estimate(&specialiser, expr, &root) &&
        compute_plain(&specialiser, &root, &result));
    *value = result.values;
    *overflowed = result.failed;
    return true;
}
