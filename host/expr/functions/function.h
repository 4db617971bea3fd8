// The functions of the expression language. Each is one row of a table in this folder, from which
// binding, bounds, code generation, the help and the suggestions for a misspelt name all come.
//
// A row's `bind` does one of three things with a call:
//   - rewrites it into other nodes, as `hour` becomes a modulo and a division;
//   - makes an EXPR_CALL, which both backends run as the row's `op`. A new op is declared in
//     program.h, and the compiler then asks for its case in value_ops.h;
//   - makes an EXPR_HOST_CALL, which the row's `on_host` computes for a whole vector before the
//     backend runs.
#pragma once

#include "host/expr/extent.h"
#include "host/expr/functions/host_call.h"
#include "host/expr/program.h"

struct Binder;
struct BoundTerm;

typedef struct Call {
    const Function *function;
    struct BoundTerm *arguments; // bound already, and as many as the function takes
    size_t count;
} Call;

enum { ANY_NUMBER = UINT32_MAX };

struct Function {
    const char *name;
    const char *parameters; // this and the summary are for the manual
    const char *summary;
    uint32_t least_arguments;
    uint32_t most_arguments;
    // Checks the arguments' types, and sets the result's value.
    bool (*bind)(struct Binder *binder, const Call *call, struct BoundTerm *result);
    const char *alias; // optional: another name that DuckDB has for it
    bool may_fail;     // on some values, which makes their rows overflow
    bool takes_null;   // otherwise an argument of type null is the result, and `bind` is not called

    // Of an EXPR_CALL.
    ValueOp op;
    bool takes_int64; // the op has no 128-bit form, so `bind` keeps the argument within 64 bits
    int64_t least;    // of an integer result, whatever the arguments
    int64_t greatest;
    // Optional: tighter bounds of the result, from those of the arguments in some rows.
    Extent (*bounds)(const Estimate *call);
    bool ascends; // a FunctionOp whose result never falls as its argument rises, which bounds it
    // Optional, if the result never falls as its integer argument rises: the least argument that
    // gives at least `result`. A range of results then becomes a range of the stored column.
    Int128 (*threshold)(Int128 result);

    // Of an EXPR_HOST_CALL. It makes a plain vector.
    bool (*on_host)(HostCall *call, Vector *out);
    TextWriter *write_text; // for map_to_text
    bool maps_case;         // then `op` takes the place of `on_host` in a chunk that is all ASCII
};

// Each ends with a row that has no name.
extern const Function NUMBER_FUNCTIONS[], CHOICE_FUNCTIONS[], TEXT_FUNCTIONS[], TIME_FUNCTIONS[];

// Function number `index` of them all, or NULL past the last.
const Function *function_at(size_t index);

// In any letter case. NULL if there is none.
const Function *function_named(const char *name);

// Whether it is one of TEXT_FUNCTIONS.
bool function_takes_text(const char *name);

// Of a call of a function that `ascends`.
Extent ascending_extent(const Expr *call, const Extent *argument);
