// What each value instruction means, once, for the GPU, the CPU and the specialiser. Given a
// constant `op` and `kind`, each function here shrinks to that one operation.
//
// A switch over ops ends by naming those that go on to the code after it: its last one, and any
// that cannot reach it. So a new op does not compile until it has its case. Device code leaves
// these labels out, because nvcc reorders the kernels' branches around them.
#pragma once

#include <math.h>

#include "host/expr/function_ops.h"
#include "host/expr/moment_ops.h"
#include "host/expr/program.h"
#include "host/expr/text_ops.h"
#include "host/expr/wide_ops.h"
#include "host/zone/shifts.h"

SHARED_INLINE bool value_less(unsigned kind, Value a, Value b) {
    switch ((ValueKind)kind) {
    case VALUE_NARROW: return (int64_t)a.low < (int64_t)b.low;
    case VALUE_WIDE: return value_wide(a) < value_wide(b);
    case VALUE_REAL: return value_real(a) < value_real(b);
    case VALUE_TEXT: break;
    }
    return text_order(a, b) < 0;
}

SHARED_INLINE bool value_less_equal(unsigned kind, Value a, Value b) {
    return kind == VALUE_REAL ? value_real(a) <= value_real(b) : !value_less(kind, b, a);
}

SHARED_INLINE bool value_equal(unsigned kind, Value a, Value b) {
    switch ((ValueKind)kind) {
    case VALUE_NARROW: return a.low == b.low;
    case VALUE_WIDE: return a.low == b.low && a.high == b.high;
    case VALUE_REAL: return value_real(a) == value_real(b);
    case VALUE_TEXT: break;
    }
    return text_size(a) == text_size(b) && text_order(a, b) == 0;
}

// How many entries of an ascending list are less than the value.
SHARED_INLINE uint32_t value_rank(unsigned kind, Value value, const Operand *list) {
    uint32_t below = 0;
    for (uint32_t left = list->value_count; left;) {
        uint32_t half = left / 2;
        bool less = value_less(kind, operand_entry(list, below + half), value);
        below += less ? half + 1 : 0;
        left = less ? left - half - 1 : half;
    }
    return below;
}

SHARED_INLINE bool value_in_list(unsigned kind, Value value, const Operand *list) {
    uint32_t rank = value_rank(kind, value, list);
    return rank < list->value_count && value_equal(kind, operand_entry(list, rank), value);
}

SHARED_INLINE bool text_in_range(Value text, const Operand *bounds) {
    return text_order(text, operand_entry(bounds, 0)) >= 0 &&
           (bounds->value_count == 1 || text_order(text, operand_entry(bounds, 1)) < 0);
}

SHARED_INLINE Value value_abs(unsigned kind, Value a) {
    if (kind == VALUE_REAL)
        return value_of_real(fabs(value_real(a)));
    if (kind == VALUE_WIDE)
        return wide_checked(wide_magnitude(value_wide(a)), value_wide(a) == INT128_LEAST);
    return value_of_narrow((int64_t)((int64_t)a.low < 0 ? 0 - a.low : a.low));
}

SHARED_INLINE Value text_with_case(Value text, uint64_t flag) {
    Value mapped = {text.low, text_size(text) | flag, 0};
    return mapped;
}

SHARED_INLINE Shifts shifts_of(const Instruction *instruction, const Operand *operands) {
    const Operand *table = operands + instruction->operand;
    const int64_t *starts = (const int64_t *)table->values;
    uint32_t count = table->value_count / 2;
    Shifts shifts = {starts, starts + count, count, (int64_t)instruction->first.low};
    return shifts;
}

SHARED_INLINE Value value_shifted(Value time, int64_t amount) {
    int64_t sum = (int64_t)(time.low + (uint64_t)amount);
    bool wrapped = (((int64_t)time.low ^ sum) & (amount ^ sum)) < 0;
    return wrapped ? value_flagged(VALUE_OVERFLOWED) : value_of_narrow(sum);
}

// The plain_ functions ignore their operands' flags, and set only the flags that they cause. They
// are safe on the garbage in a NULL row's number, but a text must point to real bytes.
SHARED_INLINE Value plain_unary(unsigned op, unsigned kind, const Instruction *instruction,
                                const Operand *operands, Value a) {
    int64_t narrow = (int64_t)a.low, days = calendar_count(a);
    switch ((UnaryOp)op) {
    case OP_WIDEN: return value_of_wide(narrow);
    case OP_ABS: return value_abs(kind, a);
    case OP_TO_REAL:
        return value_of_real(kind == VALUE_WIDE ? wide_to_real(value_wide(a)) : (double)narrow);
    case OP_ORDER_CODE: {
        int64_t magnitude = narrow & INT64_MAX;
        return value_of_narrow(isnan(value_real(a)) ? INT64_MAX
                               : narrow < 0         ? -magnitude
                                                    : magnitude);
    }
    case OP_WITHIN:
        a.flags =
            value_less(kind, a, instruction->first) || value_less(kind, instruction->second, a)
                ? VALUE_OVERFLOWED
                : 0;
        return a;
    case OP_RANGE:
        if (kind == VALUE_TEXT)
            return value_of_narrow(text_in_range(a, operands + instruction->operand));
        return value_of_narrow((int)value_less_equal(kind, instruction->first, a) &
                               (int)value_less_equal(kind, a, instruction->second));
    case OP_IN_LIST:
        return value_of_narrow(value_in_list(kind, a, operands + instruction->operand));
    case OP_LIKE:
        return value_of_narrow(text_like(a, operand_entry(operands + instruction->operand, 0)));
    case OP_NOT: return value_of_narrow(narrow == 0);
    case OP_ZONE_SHIFT: {
        Shifts shifts = shifts_of(instruction, operands);
        return value_shifted(a, shifts_amount_at(&shifts, narrow));
    }
    case OP_YEAR: return value_of_narrow(civil_from_days(days).year);
    case OP_MONTH: return value_of_narrow(civil_from_days(days).month);
    case OP_DAY: return value_of_narrow(civil_from_days(days).day);
    case OP_SQUARE_DIGIT: {
        unsigned index = (unsigned)instruction->first.low;
        return kind == VALUE_WIDE ? value_of_wide(square_digit(value_wide(a), index))
                                  : value_of_narrow(narrow_square_digit(narrow, index));
    }
    case OP_REAL_BAND: return value_of_narrow(real_band(a.low));
    case OP_REAL_UNITS: return value_of_narrow(real_units(a.low));
    case OP_CODE_POINTS: return value_of_narrow((int64_t)text_code_points(a));
    case OP_BYTE_COUNT: return value_of_narrow((int64_t)text_size(a));
    case OP_ASCII_LOWER: return text_with_case(a, TEXT_AS_LOWER);
    case OP_ASCII_UPPER: return text_with_case(a, TEXT_AS_UPPER);
    case OP_TRY: return a;
#ifndef __CUDA_ARCH__
    case OP_IS_NULL:
    case OP_KEEP:
    case UNARY_OP_END: break;
#endif
    }
    return function_unary(op, kind, a, instruction->first);
}

// The specialiser has proved that these do not overflow; they wrap on the garbage of a NULL row.
SHARED_INLINE Value narrow_arithmetic(unsigned op, uint64_t a, uint64_t b) {
    int64_t left = (int64_t)a, right = (int64_t)b;
    switch ((BinaryOp)op) {
    case OP_ADD: return value_of_narrow((int64_t)(a + b));
    case OP_SUBTRACT: return value_of_narrow((int64_t)(a - b));
    case OP_MULTIPLY: return value_of_narrow((int64_t)(a * b));
    case OP_MULTIPLY_SMALL: return value_of_narrow((int64_t)(int32_t)a * (int32_t)b);
    case OP_BIT_AND: return value_of_narrow(left & right);
    case OP_FLOOR_DIVIDE: return value_of_narrow(floor_divide(left, right));
    case OP_FLOOR_MODULO: return value_of_narrow(left % right + (left % right < 0 ? right : 0));
    case OP_REMAINDER_SMALL:
        if ((int32_t)b == 0)
            return value_flagged(VALUE_IS_NULL);
        return value_of_narrow((int32_t)b == -1 ? 0 : (int32_t)a % (int32_t)b);
#ifndef __CUDA_ARCH__
    case OP_REMAINDER:
    case OP_DIVIDE:
    case OP_SCALE_SATURATE:
    case OP_EXACT_ORDER:
    case OP_EQUAL ... OP_UNLESS: break;
#endif
    }
    if (right == 0)
        return value_flagged(VALUE_IS_NULL);
    return value_of_narrow(right == -1 ? 0 : left % right);
}

SHARED_INLINE Value wide_arithmetic(unsigned op, Int128 a, Int128 b) {
    switch ((BinaryOp)op) {
    case OP_ADD: return wide_add(a, b);
    case OP_SUBTRACT: return wide_subtract(a, b);
    case OP_BIT_AND: return value_of_wide(a & b);
    case OP_REMAINDER:
        return b == 0 ? value_flagged(VALUE_IS_NULL) : value_of_wide(b == -1 ? 0 : a % b);
#ifndef __CUDA_ARCH__
    case OP_MULTIPLY:
    case OP_SCALE_SATURATE:
    case OP_MULTIPLY_SMALL:
    case OP_REMAINDER_SMALL:
    case OP_DIVIDE:
    case OP_FLOOR_DIVIDE:
    case OP_FLOOR_MODULO:
    case OP_EXACT_ORDER:
    case OP_EQUAL ... OP_UNLESS: break;
#endif
    }
    Value product = wide_multiply(a, b);
    if (op == OP_SCALE_SATURATE && product.flags)
        return value_of_wide(a < 0 ? INT128_LEAST : INT128_GREATEST);
    return product;
}

SHARED_INLINE Value real_arithmetic(unsigned op, double a, double b) {
    switch ((BinaryOp)op) {
    case OP_ADD: return value_of_real(a + b);
    case OP_SUBTRACT: return value_of_real(a - b);
    case OP_MULTIPLY: return value_of_real(a * b);
#ifndef __CUDA_ARCH__
    case OP_DIVIDE:
    case OP_REMAINDER:
    case OP_MULTIPLY_SMALL:
    case OP_REMAINDER_SMALL:
    case OP_BIT_AND:
    case OP_SCALE_SATURATE:
    case OP_FLOOR_DIVIDE:
    case OP_FLOOR_MODULO:
    case OP_EXACT_ORDER:
    case OP_EQUAL ... OP_UNLESS: break;
#endif
    }
    Value result = value_of_real(op == OP_DIVIDE ? a / b : fmod(a, b));
    result.flags = b == 0 ? VALUE_IS_NULL : 0;
    return result;
}

SHARED_INLINE Value plain_binary(unsigned op, unsigned kind, Value a, Value b) {
    switch ((BinaryOp)op) {
    case OP_EQUAL: return value_of_narrow(value_equal(kind, a, b));
    case OP_LESS: return value_of_narrow(value_less(kind, a, b));
    case OP_LESS_EQUAL: return value_of_narrow(value_less_equal(kind, a, b));
    case OP_EXACT_ORDER: return value_of_real(wide_order(value_wide(a), value_real(b)));
    case OP_AND: return value_of_narrow((int64_t)(a.low & b.low));
    case OP_OR: return value_of_narrow((int64_t)(a.low | b.low));
    case OP_COALESCE: return a;
    case OP_SUBSTRING:
    case OP_POSITION:
    case OP_STARTS_WITH:
    case OP_ENDS_WITH: return function_binary(op, a, b);
#ifndef __CUDA_ARCH__
    case OP_WHEN:
    case OP_UNLESS:
    case OP_ADD ... OP_SCALE_SATURATE:
    case OP_FLOOR_DIVIDE:
    case OP_FLOOR_MODULO: break;
#endif
    }
    if (kind == VALUE_NARROW)
        return narrow_arithmetic(op, a.low, b.low);
    if (kind == VALUE_WIDE)
        return wide_arithmetic(op, value_wide(a), value_wide(b));
    return real_arithmetic(op, value_real(a), value_real(b));
}

SHARED_INLINE Value value_unary(unsigned op, unsigned kind, const Instruction *instruction,
                                const Operand *operands, Value a) {
    if (op == OP_IS_NULL) {
        Value result = {a.flags & VALUE_IS_NULL, 0, a.flags & VALUE_OVERFLOWED};
        return result;
    }
    if (a.flags)
        return value_flagged(op == OP_TRY ? (uint32_t)VALUE_IS_NULL : a.flags);
    return plain_unary(op, kind, instruction, operands, a);
}

SHARED_INLINE Value value_binary(unsigned op, unsigned kind, Value a, Value b) {
    if (op >= OP_AND) {
        if (op == OP_COALESCE)
            return a.flags == VALUE_IS_NULL ? b : a;
        if (op > OP_COALESCE) {
            if (b.flags & VALUE_OVERFLOWED)
                return value_flagged(VALUE_OVERFLOWED);
            return (!b.flags && b.low) == (op == OP_WHEN) ? a : value_flagged(VALUE_IS_NULL);
        }
        uint64_t deciding = op == OP_OR;
        if (a.flags & VALUE_OVERFLOWED || (!a.flags && a.low == deciding))
            return a;
        if (!b.flags && b.low == deciding)
            return b;
    }
    uint32_t flags = a.flags | b.flags;
    return flags ? value_flagged(flags) : plain_binary(op, kind, a, b);
}

// Runs one instruction on a stack of `top` over `*depth` values `below`, and gives the new top.
// `below` has VALUE_CELLS, of which the last are the slots.
SHARED_INLINE Value value_step(const Instruction *instruction, bool is_first,
                               const Operand *operands, uint32_t row, Value top, Value *below,
                               unsigned *depth) {
    unsigned op = instruction->op;
    if (op_pushes(op)) {
        if (!is_first)
            below[(*depth)++] = top;
        if (op == OP_RECALL)
            return below[VALUE_STACK_DEPTH + instruction->operand];
        return op == OP_LOAD ? operand_load(operands + instruction->operand, row)
                             : instruction->first;
    }
    if (op == OP_KEEP)
        return below[VALUE_STACK_DEPTH + instruction->operand] = top;
    if (!op_is_binary(op))
        return value_unary(op, instruction->kind, instruction, operands, top);
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the stack is balanced
    Value left = instruction->immediate ? top : below[--*depth];
    Value right = instruction->immediate ? instruction->first : top;
    return value_binary(op, instruction->kind, instruction->swapped ? right : left,
                        instruction->swapped ? left : right);
}

// Runs the instructions of one value for one row.
SHARED_INLINE Value value_run(const Instruction *instructions, uint32_t count,
                              const Operand *operands, uint32_t row) {
    Value below[VALUE_CELLS];
    Value top = value_flagged(VALUE_IS_NULL);
    unsigned depth = 0;
    for (uint32_t i = 0; i < count; i++)
        top = value_step(instructions + i, i == 0, operands, row, top, below, &depth);
    return top;
}

// Writes a number into a plain array of `width`-byte values. False if it does not fit, as a date
// past 32 bits of days. Every NaN is stored alike, since processors make different ones.
SHARED_INLINE bool value_store(unsigned kind, Value value, unsigned width, bool is_signed,
                               void *values, uint32_t row) {
    if (kind == VALUE_REAL) {
        double real = value_real(value);
        if (width == 4)
            ((float *)values)[row] = real == real ? (float)real : NAN;
        else
            ((double *)values)[row] = real == real ? real : (double)NAN;
        return true;
    }
    switch (width) {
    case 1: ((uint8_t *)values)[row] = (uint8_t)value.low; return true;
    case 2: ((uint16_t *)values)[row] = (uint16_t)value.low; return true;
    case 4:
        ((uint32_t *)values)[row] = (uint32_t)value.low;
        return !is_signed || (int64_t)value.low == (int32_t)value.low;
    case 8:
        ((uint64_t *)values)[row] = value.low;
        return kind == VALUE_NARROW || !is_signed || value_wide(value) == (int64_t)value.low;
    default:
        ((Int128 *)values)[row] = kind == VALUE_WIDE ? value_wide(value) : (int64_t)value.low;
        return true;
    }
}
