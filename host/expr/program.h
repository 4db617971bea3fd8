// Expressions compiled for one chunk. Both backends run the same program on the same tiles.
//
// A program has two levels. *Tests* do the logic, a tile at a time: each leaves two bits for every
// row, "true" and "unknown" (NULL). *Instructions* compute one row's value on a stack, for a test
// that needs more than stored codes, or for a computed column. `a < 5 AND b * c > d` may become
//
//     tests:         RANGE a, AND_THEN, VALUE, AND, RESULT
//     instructions:  LOAD b, LOAD c, MULTIPLY, LOAD d, LESS (swapped)
#pragma once

#include "host/expr/operand.h"

// An operation of the stack machine: a member of one of the next four enums, which share one
// numbering. value_ops.h says what each means, in a switch for each enum.
typedef unsigned ValueOp;

typedef enum PushOp {
    OP_LOAD,     // from `operand`
    OP_CONSTANT, // `first`; never text
    OP_RECALL,   // what slot number `operand` holds
    PUSH_OP_END,
} PushOp;

// These replace the top of the stack.
typedef enum UnaryOp {
    OP_WIDEN = PUSH_OP_END,
    OP_ABS,
    OP_TO_REAL,
    OP_ORDER_CODE, // a real as an integer in the same order; both zeros are equal, and NaN is last
    OP_WITHIN,     // an integer stays, but is an overflow outside `first` to `second`
    OP_RANGE,      // `first` to `second`; for text, the one or two entries of `operand`
    OP_IN_LIST,    // the entries of `operand`
    OP_LIKE,       // the one entry of `operand`
    OP_NOT,
    OP_IS_NULL,
    OP_TRY,        // the top stays, but an overflow becomes NULL
    OP_KEEP,       // the top stays, and is copied to slot number `operand`, with its flags
    OP_ZONE_SHIFT, // `operand` has the starts of a Shifts and then its amounts; `first` its
                   // cycle_end
    OP_YEAR,
    OP_MONTH,
    OP_DAY,
    OP_SQUARE_DIGIT, // number `first`; this and the next two are in moment_ops.h
    OP_REAL_BAND,
    OP_REAL_UNITS,
    OP_CODE_POINTS,
    OP_BYTE_COUNT,
    OP_ASCII_LOWER,
    OP_ASCII_UPPER,
    UNARY_OP_END,
} UnaryOp;

// So do these, which are in function_ops.h.
typedef enum FunctionOp {
    OP_ROUND = UNARY_OP_END, // a real, by the real power of ten `first`, as real_rounded says
    OP_FLOOR,
    OP_CEIL,
    OP_SQRT,
    OP_TO_FLOAT32,
    OP_TO_INTEGER,       // a real times the real `first`; or if that is 0, itself with ties to even
    OP_FLOOR_QUOTIENT,   // an integer of any width, by the positive `first`
    OP_NEAREST_QUOTIENT, // the same, with ties away from zero
    OP_MONTHS,           // from a day's number to its month's
    OP_MONTH_START,      // and back, to the month's first day
    FUNCTION_OP_END,
} FunctionOp;

// These replace the top two; with `immediate`, the top and `first`.
typedef enum BinaryOp {
    OP_ADD = FUNCTION_OP_END,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_MULTIPLY_SMALL, // both fit 32 bits, where the hardware is much faster
    OP_REMAINDER,
    OP_REMAINDER_SMALL,
    OP_DIVIDE,
    OP_BIT_AND,
    OP_SCALE_SATURATE,
    OP_EXACT_ORDER,  // a wide integer and a real
    OP_FLOOR_DIVIDE, // this and the next only by a positive immediate
    OP_FLOOR_MODULO,
    OP_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_SUBSTRING, // a text and a span; this and the next three are in function_ops.h
    OP_POSITION,
    OP_STARTS_WITH,
    OP_ENDS_WITH,
    OP_AND, // from here on, a result may not be NULL where an operand is
    OP_OR,
    OP_COALESCE,
    OP_WHEN, // a value of `kind` and a truth value
    OP_UNLESS,
} BinaryOp;

SHARED_INLINE bool op_pushes(unsigned op) {
    return op < PUSH_OP_END;
}

SHARED_INLINE bool op_is_binary(unsigned op) {
    return op >= FUNCTION_OP_END;
}

typedef struct Instruction {
    uint8_t op;
    uint8_t kind;   // the ValueKind of its operands, or of what it pushes
    bool immediate; // the right operand is `first`
    bool swapped;   // the operands trade places: the right one was pushed first, or the left is
                    // `first`
    uint32_t operand;
    Value first;
    Value second;
} Instruction;

// The deeper operand is computed first, so the stack holds any tree of EXPR_MAX_NODES. A slot keeps
// a shared node's value from its first use to the later ones, within the instructions of one value.
enum { VALUE_STACK_DEPTH = 22, VALUE_SLOTS = 16, VALUE_CELLS = VALUE_STACK_DEPTH + VALUE_SLOTS };

// The state of the tests is the current *pair* of bitmaps, true and unknown; the *open* rows, which
// the enclosing ANDs and ORs have not decided; and a stack of both. The pair may hold anything in
// rows that are not open, but is never both true and unknown.
typedef enum TestOp {
    // These set the pair. For those with an operand, a NULL row is unknown.
    TEST_CONSTANT, // `low` is a Truth
    TEST_PRESENT,  // true
    TEST_RANGE,    // (item of `data` - low) modulo 2^width <= span; `width` is 1 to 64
    TEST_CODE_SET, // bit min(code, span) of the validity of operand `other`; `width` is 1 to 32
    TEST_VALUE, // `count` instructions from number `operand` on; an overflow in an open row counts

    TEST_NOT,
    TEST_IS_UNKNOWN,

    // `left, AND_THEN, right, AND`. AND_THEN leaves open the rows where the pair is not false. If
    // there are none it changes nothing and skips the next `count` tests, which end with its AND.
    // Otherwise it pushes the pair and the earlier open rows, which AND pops and combines.
    TEST_AND_THEN,
    TEST_AND,
    TEST_OR_ELSE, // likewise, for the rows where the pair is not true
    TEST_OR,

    TEST_RESULT, // the pair is result number `operand`
} TestOp;

typedef enum Truth { TRUTH_FALSE, TRUTH_TRUE, TRUTH_UNKNOWN } Truth;

typedef struct Test {
    uint32_t op;
    uint32_t operand;
    uint32_t other;
    uint32_t count;
    uint64_t low;
    uint64_t span;
} Test;

// Logic that is nested deeper runs as value instructions.
enum { TEST_STACK_DEPTH = 8 };

// Tests with one result or more, or no tests and the instructions of one value.
typedef struct Program {
    Test *tests;
    Instruction *instructions;
    Operand *operands;
    uint32_t test_count;
    uint32_t instruction_count;
    uint32_t operand_count;
    uint32_t result_count;
    ValueKind value_kind; // of the one value
} Program;
