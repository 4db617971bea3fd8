// What the parts of the specialiser share.
#pragma once

#include "host/expr/extent.h"
#include "host/expr/specialise.h"

// What a slot of the stack machine holds at this point of the instructions.
typedef struct ValueSlot {
    const Expr *expr;
    uint32_t uses_left;
    size_t last_use; // in nodes emitted
} ValueSlot;

// The value whose instructions are being emitted.
typedef struct ValueState {
    ValueSlot slots[VALUE_SLOTS];
    size_t nodes;
    unsigned depth; // of the stack
} ValueState;

typedef struct Specialiser {
    const Chunk *chunk;
    const Vector
        *stand_in; // if not NULL, it replaces every column: a dictionary, to test its entries
    const KnownValue *known;
    const uint64_t *within; // the rows that routines must compute, or NULL for all
    Vector *computed;       // if not NULL, it is set to the host's values as they are loaded
    bool runs_on_host;      // so that all of its columns' rows are there
    Program program;
    ValueState value;
    uint32_t *column_operands; // for each column, its operand's number plus one, or 0
    Arena *arena;
    Error *error;
} Specialiser;

// A vector, and the operand that kernels read it through.
typedef struct InputVector {
    const Vector *vector;
    uint32_t operand;
} InputVector;

MUST_USE bool specialiser_start(Specialiser *specialiser, const Chunk *chunk,
                                const Vector *stand_in, Arena *arena, Error *error);
MUST_USE bool specialiser_estimate(Specialiser *specialiser, const Expr *expr, Estimate *result);
const Vector *specialiser_column(const Specialiser *specialiser, size_t column);

MUST_USE bool add_operand(Specialiser *specialiser, Operand operand, uint32_t *number);
MUST_USE bool add_test(Specialiser *specialiser, Test test);

// For a column.
MUST_USE bool add_input(Specialiser *specialiser, const Expr *expr, InputVector *input);

// The host takes an entry at a time, so it pays only where the rows are many more.
static inline bool has_few_entries(const Vector *column) {
    return column->dictionary->rows <= column->rows / 8 + TILE_LANES &&
           !column->dictionary->is_on_device;
}

typedef struct HostValues {
    Vector values;
    uint8_t *failed; // for each row, whether it overflowed; NULL if none did
} HostValues;

// Whether only the host can compute this node.
bool is_host_text(const Expr *expr);

// Its columns' rows must be on the host, and its values must fit their type.
MUST_USE bool compute_on_host(Specialiser *specialiser, const Estimate *node, HostValues *out);

// The same once for each entry, if its only column has_few_entries. The rows may be anywhere.
MUST_USE bool compute_if_few_entries(Specialiser *specialiser, const Estimate *node,
                                     HostValues *out, bool *done);

// Whether a column of text has only ASCII in this chunk, whose case a kernel can change.
bool column_is_ascii(const Specialiser *specialiser, size_t column);

// Appends instructions that leave the value on top, and says how it is held.
MUST_USE bool emit_value(Specialiser *specialiser, const Estimate *node, ValueKind *kind);

// Appends tests that settle the predicate from codes alone, if that can be done.
MUST_USE bool emit_code_test(Specialiser *specialiser, const Estimate *node, bool *emitted);
