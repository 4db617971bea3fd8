// Turns an expression into the stack machine's instructions of program.h, for one chunk.
//
// Operands come before their operation, the one that needs the deeper stack first, and a constant
// becomes an immediate. An integer operation is narrow (64 bits, unchecked) if the chunk's bounds
// prove that its operands and result fit, and else wide (128 bits, checked). With x from 0 to 99,
// `x * 2 + 1` is LOAD x, MULTIPLY_SMALL 2, ADD 1, all narrow.
//
// A node with several uses, such as an added column, is computed at the first and kept in a slot.
// With y = x + 1, `y * y` is LOAD x, ADD 1, KEEP 0, RECALL 0, MULTIPLY_SMALL. If the slots run out,
// the value that was used longest ago gives way, and is computed again when it is needed.
#include <math.h>

#include "host/expr/functions/function.h"
#include "host/expr/nodes.h"
#include "host/expr/specialiser.h"

static bool add_instruction(Specialiser *specialiser, Instruction instruction) {
    Program *program = &specialiser->program;
    unsigned *depth = &specialiser->value.depth;
    *depth += op_pushes(instruction.op);
    *depth -= op_is_binary(instruction.op) && !instruction.immediate;
    if (*depth > VALUE_STACK_DEPTH)
        return FAIL(specialiser->error,
                    "with its added columns, the expression holds more than %d values at once; "
                    "split the work into several commands",
                    VALUE_STACK_DEPTH);
    TRY(ARENA_GROW(specialiser->arena, program->instructions, program->instruction_count,
                   specialiser->error));
    program->instructions[program->instruction_count++] = instruction;
    return true;
}

static bool add_op(Specialiser *specialiser, ValueOp op, ValueKind kind) {
    return add_instruction(specialiser, (Instruction){.op = (uint8_t)op, .kind = (uint8_t)kind});
}

static bool add_immediate(Specialiser *specialiser, ValueOp op, ValueKind kind, Value constant,
                          bool is_left) {
    return add_instruction(specialiser, (Instruction){.op = (uint8_t)op,
                                                      .kind = (uint8_t)kind,
                                                      .immediate = true,
                                                      .swapped = is_left,
                                                      .first = constant});
}

static bool add_with_vector(Specialiser *specialiser, ValueOp op, ValueKind kind,
                            const Vector *vector) {
    Instruction instruction = {.op = (uint8_t)op, .kind = (uint8_t)kind};
    return add_operand(specialiser, operand_of(vector), &instruction.operand) &&
           add_instruction(specialiser, instruction);
}

static bool fits(const Estimate *node, int64_t least, int64_t greatest) {
    return node->extent.least.integer >= least && node->extent.greatest.integer <= greatest;
}

static ValueKind kind_of(const Estimate *node) {
    switch (type_domain(node->expr->type)) {
    case DOMAIN_REAL: return VALUE_REAL;
    case DOMAIN_TEXT: return VALUE_TEXT;
    case DOMAIN_INTEGER: return fits(node, INT64_MIN, INT64_MAX) ? VALUE_NARROW : VALUE_WIDE;
    }
    UNREACHABLE();
}

// Wide if the result or any operand is.
static ValueKind working_kind(const Estimate *node) {
    ValueKind kind = kind_of(&node->operands[0]);
    if (kind == VALUE_NARROW && kind_of(node) == VALUE_WIDE)
        return VALUE_WIDE;
    for (size_t i = 1; kind == VALUE_NARROW && i < node->expr->operand_count; i++)
        if (kind_of(&node->operands[i]) == VALUE_WIDE)
            return VALUE_WIDE;
    return kind;
}

static bool is_known_number(const Estimate *node, Value *value) {
    Domain domain = type_domain(node->expr->type);
    bool known = domain == DOMAIN_REAL
                     ? node->expr->kind == EXPR_CONSTANT
                     : domain == DOMAIN_INTEGER && extent_is_constant(&node->extent);
    if (known)
        *value =
            value_of_scalar(domain, domain == DOMAIN_REAL ? node->expr->low : node->extent.least);
    return known;
}

static bool emit_as(Specialiser *specialiser, const Estimate *node, ValueKind wanted);

static bool emit_load(Specialiser *specialiser, const Expr *expr, ValueKind kind) {
    InputVector input;
    TRY(add_input(specialiser, expr, &input));
    return add_instruction(
        specialiser, (Instruction){.op = OP_LOAD, .kind = (uint8_t)kind, .operand = input.operand});
}

static bool emit_text_constant(Specialiser *specialiser, const Scalar *text) {
    Vector constant;
    return vector_constant(type_of(TYPE_BINARY), text, specialiser->chunk->rows, specialiser->arena,
                           &constant, specialiser->error) &&
           add_with_vector(specialiser, OP_LOAD, VALUE_TEXT, &constant);
}

// A row that failed is an overflow.
static bool emit_host_values(Specialiser *specialiser, const HostValues *computed, ValueKind kind) {
    TRY(add_with_vector(specialiser, OP_LOAD, kind, &computed->values));
    if (specialiser->computed)
        *specialiser->computed = computed->values;
    Vector failed = {
        .type = type_of(TYPE_BOOL), .rows = computed->values.rows, .data = computed->failed};
    return !computed->failed ||
           (add_with_vector(specialiser, OP_LOAD, VALUE_NARROW, &failed) &&
            add_op(specialiser, OP_WITHIN, VALUE_NARROW) && add_op(specialiser, OP_UNLESS, kind));
}

static bool maps_case(const Expr *expr) {
    return expr->kind == EXPR_HOST_CALL && expr->function->maps_case;
}

static bool is_ascii(const Specialiser *specialiser, const Expr *text) {
    while (maps_case(text) || (text->kind == EXPR_CALL && text->function->op == OP_SUBSTRING))
        text = text->operands[0];
    return text->kind == EXPR_COLUMN && column_is_ascii(specialiser, text->column);
}

// Of several mappings of ASCII's letter case only the last counts, and a kernel can do that one.
static bool emit_host_text(Specialiser *specialiser, const Estimate *call, ValueKind kind) {
    const Estimate *inner = call;
    while (maps_case(inner->expr))
        inner = inner->operands;
    if (inner != call && is_ascii(specialiser, inner->expr))
        return emit_as(specialiser, inner, VALUE_TEXT) &&
               add_op(specialiser, call->expr->function->op, VALUE_TEXT);
    HostValues computed;
    return compute_on_host(specialiser, call, &computed) &&
           emit_host_values(specialiser, &computed, kind);
}

// LIKE takes one text, as does a range without an upper end.
static bool add_text_test(Specialiser *specialiser, ValueOp op, const Expr *expr) {
    Scalar texts[] = {expr->low, expr->high};
    Vector vector;
    return vector_of_scalars(type_of(TYPE_BINARY), texts,
                             op == OP_RANGE && expr->high.text.data ? 2 : 1, specialiser->arena,
                             &vector, specialiser->error) &&
           add_with_vector(specialiser, op, VALUE_TEXT, &vector);
}

static bool add_range(Specialiser *specialiser, ValueOp op, const Expr *expr, ValueKind kind) {
    if (kind == VALUE_TEXT)
        return add_text_test(specialiser, op, expr);
    Scalar low = expr->low, high = expr->high;
    if (kind == VALUE_NARROW) {
        low.integer = MAX(low.integer, INT64_MIN);
        high.integer = MIN(high.integer, INT64_MAX);
        if (low.integer > high.integer) {
            low.integer = 1;
            high.integer = 0;
        }
    }
    Domain domain = kind == VALUE_REAL ? DOMAIN_REAL : DOMAIN_INTEGER;
    return add_instruction(specialiser, (Instruction){.op = (uint8_t)op,
                                                      .kind = (uint8_t)kind,
                                                      .first = value_of_scalar(domain, low),
                                                      .second = value_of_scalar(domain, high)});
}

// Only the transitions within the chunk's bounds go to the backend. Mostly there are none.
static bool add_zone_shift(Specialiser *specialiser, const Estimate *node) {
    Shifts shifts = shifts_for_extent(node->expr, &node->operands[0].extent);
    if (shifts.count == 1 && !node->extent.may_overflow)
        return add_immediate(specialiser, OP_ADD, VALUE_NARROW, value_of_narrow(shifts.amounts[0]),
                             false);
    Vector vector;
    int64_t *table = vector_allocate(type_of(TYPE_INT64), 2 * shifts.count, specialiser->arena,
                                     &vector, specialiser->error);
    TRY(table);
    memcpy(table, shifts.starts, shifts.count * sizeof *table);
    memcpy(table + shifts.count, shifts.amounts, shifts.count * sizeof *table);
    Instruction instruction = {
        .op = OP_ZONE_SHIFT, .kind = VALUE_NARROW, .first = value_of_narrow(shifts.cycle_end)};
    return add_operand(specialiser, operand_of(&vector), &instruction.operand) &&
           add_instruction(specialiser, instruction);
}

static bool has_wide_entry(const Vector *list) {
    return vector_get(list, 0).integer < INT64_MIN ||
           vector_get(list, list->rows - 1).integer > INT64_MAX;
}

// As working_kind, but for operations that have just one form, or whose constants are wide.
static ValueKind operation_kind(const Estimate *node) {
    const Expr *expr = node->expr;
    if (expr->kind == EXPR_FLOOR_DIVIDE || expr->kind == EXPR_FLOOR_MODULO ||
        expr->kind == EXPR_ZONE_SHIFT || (expr->kind == EXPR_CALL && expr->function->takes_int64))
        return VALUE_NARROW;
    ValueKind kind = working_kind(node);
    if (expr->kind == EXPR_EXACT_ORDER ||
        (expr->kind == EXPR_SCALE_SATURATE && expr->low.integer > INT64_MAX) ||
        (expr->kind == EXPR_IN_LIST && kind == VALUE_NARROW && has_wide_entry(expr->list)))
        return VALUE_WIDE;
    return kind;
}

static bool has_small_operands(const Estimate *node, ValueKind kind) {
    return kind == VALUE_NARROW && fits(&node->operands[0], INT32_MIN, INT32_MAX) &&
           fits(&node->operands[1], INT32_MIN, INT32_MAX);
}

// Starts from the operand that needs the deepest stack, and joins the others to it, outwards.
static bool emit_joined(Specialiser *specialiser, const Estimate *node, ValueOp op,
                        ValueKind kind) {
    size_t count = node->expr->operand_count, start = 0;
    Value constant;
    for (size_t i = 1; i < count; i++)
        if (node->operands[i].stack_depth > node->operands[start].stack_depth ||
            is_known_number(&node->operands[start], &constant))
            start = i;
    for (size_t turn = 0; turn < count; turn++) {
        bool is_left = turn <= start;
        const Estimate *operand = &node->operands[is_left ? start - turn : turn];
        ValueKind wanted =
            kind == VALUE_WIDE && kind_of(operand) == VALUE_NARROW ? kind : kind_of(operand);
        if (turn && is_known_number(operand, &constant)) {
            TRY(add_immediate(specialiser, op, kind, constant, is_left));
            continue;
        }
        TRY(emit_as(specialiser, operand, wanted));
        if (turn)
            TRY(add_instruction(
                specialiser,
                (Instruction){.op = (uint8_t)op, .kind = (uint8_t)kind, .swapped = is_left}));
    }
    return true;
}

static bool emit_operation(Specialiser *specialiser, const Estimate *node, ValueKind kind) {
    const Expr *expr = node->expr;
    Value low = value_of_wide(expr->low.integer);
    if (expr->operand_count == 1)
        TRY(emit_as(specialiser, &node->operands[0], kind));
    switch (expr->kind) {
    case EXPR_NOT: return add_op(specialiser, OP_NOT, kind);
    case EXPR_IS_NULL: return add_op(specialiser, OP_IS_NULL, kind);
    case EXPR_TRY: return add_op(specialiser, OP_TRY, kind);
    case EXPR_RANGE: return add_range(specialiser, OP_RANGE, expr, kind);
    case EXPR_WITHIN: return add_range(specialiser, OP_WITHIN, expr, kind);
    case EXPR_IN_LIST: return add_with_vector(specialiser, OP_IN_LIST, kind, expr->list);
    case EXPR_LIKE: return add_text_test(specialiser, OP_LIKE, expr);
    case EXPR_IS_NAN:
        return add_immediate(specialiser, OP_LESS_EQUAL, kind, value_of_real(INFINITY), false) &&
               add_op(specialiser, OP_NOT, VALUE_NARROW);
    case EXPR_NEGATE:
        if (kind == VALUE_REAL)
            return add_immediate(specialiser, OP_MULTIPLY, kind, value_of_real(-1), false);
        return add_immediate(specialiser, OP_SUBTRACT, kind, value_of_wide(0), true);
    case EXPR_TO_REAL:
        return add_op(specialiser, OP_TO_REAL, kind) &&
               (expr->low.real == 1 || add_immediate(specialiser, OP_DIVIDE, VALUE_REAL,
                                                     value_of_real(expr->low.real), false));
    case EXPR_SCALE_SATURATE:
        return add_immediate(specialiser, kind == VALUE_WIDE ? OP_SCALE_SATURATE : OP_MULTIPLY,
                             kind, low, false);
    case EXPR_FLOOR_DIVIDE: return add_immediate(specialiser, OP_FLOOR_DIVIDE, kind, low, false);
    case EXPR_FLOOR_MODULO: return add_immediate(specialiser, OP_FLOOR_MODULO, kind, low, false);
    case EXPR_ZONE_SHIFT: return add_zone_shift(specialiser, node);
    case EXPR_CALL:
        if (expr->operand_count > 1)
            return emit_joined(specialiser, node, expr->function->op, kind);
        return add_instruction(
            specialiser,
            (Instruction){.op = (uint8_t)expr->function->op, .kind = (uint8_t)kind, .first = low});

    case EXPR_AND: return emit_joined(specialiser, node, OP_AND, kind);
    case EXPR_OR: return emit_joined(specialiser, node, OP_OR, kind);
    case EXPR_EQUAL: return emit_joined(specialiser, node, OP_EQUAL, kind);
    case EXPR_LESS: return emit_joined(specialiser, node, OP_LESS, kind);
    case EXPR_LESS_EQUAL: return emit_joined(specialiser, node, OP_LESS_EQUAL, kind);
    case EXPR_ADD: return emit_joined(specialiser, node, OP_ADD, kind);
    case EXPR_SUBTRACT: return emit_joined(specialiser, node, OP_SUBTRACT, kind);
    case EXPR_DIVIDE: return emit_joined(specialiser, node, OP_DIVIDE, kind);
    case EXPR_BIT_AND: return emit_joined(specialiser, node, OP_BIT_AND, kind);
    case EXPR_EXACT_ORDER: return emit_joined(specialiser, node, OP_EXACT_ORDER, kind);
    case EXPR_COALESCE: return emit_joined(specialiser, node, OP_COALESCE, kind);
    case EXPR_WHEN: return emit_joined(specialiser, node, OP_WHEN, kind);
    case EXPR_UNLESS: return emit_joined(specialiser, node, OP_UNLESS, kind);
    case EXPR_MULTIPLY:
        return emit_joined(specialiser, node,
                           has_small_operands(node, kind) ? OP_MULTIPLY_SMALL : OP_MULTIPLY, kind);
    case EXPR_REMAINDER:
        return emit_joined(specialiser, node,
                           has_small_operands(node, kind) ? OP_REMAINDER_SMALL : OP_REMAINDER,
                           kind);

    // These only push a value, or leave one as it is: emit_as has them.
    case EXPR_RETYPE:
    case EXPR_COLUMN:
    case EXPR_CONSTANT:
    case EXPR_NULL:
    case EXPR_REGEX:
    case EXPR_HOST_CALL: break;
    }
    UNREACHABLE();
}

static bool emit_constant(Specialiser *specialiser, Value value, ValueKind kind) {
    return add_instruction(specialiser,
                           (Instruction){.op = OP_CONSTANT, .kind = (uint8_t)kind, .first = value});
}

// The operand that has the node's value in every row of this chunk, or NULL.
static const Estimate *equal_operand(const Estimate *node) {
    ExprKind kind = node->expr->kind;
    const Estimate *first = node->operands, *last = first + node->expr->operand_count - 1;
    if (kind == EXPR_COALESCE && extent_is_null(&first->extent))
        return last;
    bool is_first = kind == EXPR_RETYPE || (kind == EXPR_WITHIN && !node->extent.may_overflow) ||
                    (kind == EXPR_TRY && !first->extent.may_overflow) ||
                    (kind == EXPR_COALESCE && !first->extent.may_be_null) ||
                    (kind == EXPR_WHEN && extent_is_always_true(&last->extent)) ||
                    (kind == EXPR_UNLESS && extent_is_never_true(&last->extent));
    return is_first ? first : NULL;
}

static bool emit_afresh(Specialiser *specialiser, const Estimate *node, ValueKind wanted) {
    const Expr *expr = node->expr;
    Value constant;
    TRY(check_node_count(specialiser->value.nodes++, specialiser->error));
    if (extent_is_null(&node->extent))
        return wanted == VALUE_TEXT
                   ? emit_text_constant(specialiser, NULL)
                   : emit_constant(specialiser, value_flagged(VALUE_IS_NULL), wanted);
    if (is_known_number(node, &constant))
        return emit_constant(specialiser, constant, wanted);
    for (const KnownValue *known = specialiser->known; known; known = known->next)
        if (known->expr == expr)
            return add_with_vector(specialiser, OP_LOAD, wanted, &known->values);
    if (expr->kind == EXPR_CONSTANT)
        return emit_text_constant(specialiser, &expr->low);
    if (expr->kind == EXPR_COLUMN)
        return emit_load(specialiser, expr, wanted);
    if (is_host_text(expr))
        return emit_host_text(specialiser, node, wanted);
    const Estimate *equal = equal_operand(node);
    if (equal)
        return emit_as(specialiser, equal, wanted);
    HostValues entries;
    bool has_entries = false;
    if (expr->kind == EXPR_CALL && kind_of(node->operands) == VALUE_TEXT)
        TRY(compute_if_few_entries(specialiser, node, &entries, &has_entries));
    if (has_entries)
        return emit_host_values(specialiser, &entries, wanted);

    ValueKind kind = operation_kind(node);
    TRY(emit_operation(specialiser, node, kind));
    // A wide value that fits is already right as a narrow one.
    bool is_wide = (kind == VALUE_WIDE && expr->type.kind != TYPE_BOOL) ||
                   (expr->kind == EXPR_CALL && expr->function->op == OP_TO_INTEGER);
    return wanted != VALUE_WIDE || is_wide || add_op(specialiser, OP_WIDEN, VALUE_NARROW);
}

// The first slot whose value has had all its uses, or else the one that was used longest ago.
static ValueSlot *slot_to_fill(ValueSlot *slots) {
    ValueSlot *oldest = slots;
    for (ValueSlot *slot = slots; slot < slots + VALUE_SLOTS; slot++) {
        if (!slot->uses_left)
            return slot;
        if (slot->last_use < oldest->last_use)
            oldest = slot;
    }
    return oldest;
}

static bool emit_shared(Specialiser *specialiser, const Estimate *node, ValueKind kind) {
    ValueSlot *slots = specialiser->value.slots, *slot = slots;
    while (slot < slots + VALUE_SLOTS && slot->expr != node->expr)
        slot++;
    bool is_kept = slot < slots + VALUE_SLOTS;
    if (!is_kept) {
        TRY(emit_afresh(specialiser, node, kind));
        slot = slot_to_fill(slots);
        *slot = (ValueSlot){.expr = node->expr, .uses_left = node->first_use->uses};
    }
    slot->uses_left -= slot->uses_left > 0;
    slot->last_use = specialiser->value.nodes;
    return add_instruction(specialiser, (Instruction){.op = is_kept ? OP_RECALL : OP_KEEP,
                                                      .kind = (uint8_t)kind,
                                                      .operand = (uint32_t)(slot - slots)});
}

static bool emit_as(Specialiser *specialiser, const Estimate *node, ValueKind wanted) {
    if (!estimate_is_shared(node) || extent_is_null(&node->extent))
        return emit_afresh(specialiser, node, wanted);
    ValueKind kind = kind_of(node);
    return emit_shared(specialiser, node, kind) && (wanted != VALUE_WIDE || kind == VALUE_WIDE ||
                                                    add_op(specialiser, OP_WIDEN, VALUE_NARROW));
}

bool emit_value(Specialiser *specialiser, const Estimate *node, ValueKind *kind) {
    specialiser->value = (ValueState){0};
    *kind = kind_of(node);
    return emit_afresh(specialiser, node, *kind);
}

bool specialise_or_compute(const Expr *expr, const Chunk *chunk, const KnownValue *known,
                           HostShortcuts shortcuts, Arena *arena, Program *program, Error *error) {
    Vector computed = {0};
    Specialiser specialiser;
    Estimate root;
    TRY((expr = node_within_type(&(Builder){arena, expr->source, error}, expr)) &&
        specialiser_start(&specialiser, chunk, NULL, arena, error));
    specialiser.known = known;
    specialiser.within = shortcuts.within;
    specialiser.computed = &computed;
    TRY(specialiser_estimate(&specialiser, expr, &root) &&
        emit_value(&specialiser, &root, &specialiser.program.value_kind));
    *program = specialiser.program;
    if (shortcuts.text && program->instruction_count == 1 && computed.type.kind == TYPE_STRING &&
        expr->type.kind == TYPE_STRING) {
        *shortcuts.text = computed;
        program->instruction_count = 0;
    }
    return true;
}

bool specialise_value(const Expr *expr, const Chunk *chunk, const KnownValue *known, Arena *arena,
                      Program *program, Error *error) {
    return specialise_or_compute(expr, chunk, known, (HostShortcuts){0}, arena, program, error);
}
