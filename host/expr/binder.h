// What the files of the binder share. The binder walks the syntax tree from its leaves, and each
// `bind_` function turns one kind of syntax, whose operands are bound already, into Expr nodes. An
// error's caret goes under the operator, unless `blame` has put it under an operand.
#pragma once

#include "host/expr/bind.h"
#include "host/expr/nodes.h"
#include "host/expr/number.h"
#include "host/expr/syntax.h"
#include "host/table/duration.h"

typedef struct Binder {
    Builder nodes;
    const Scope *scope;
    Zones *zones;
    Schema named;      // the columns that the user can name: not those that find_set adds
    Arena *scratch;    // for what the result does not point to
    const char *fault; // where in the text an error's caret goes
    Error *error;
} Binder;

// A bound operand. A number literal takes its type from the other operand, so until that is known
// it is held exactly in `number`, and `expr` is NULL.
typedef struct BoundTerm {
    const Syntax *syntax;
    const Expr *expr;
    Number number;
    const Expr *typed; // a constant that a cast gave a type, for where `expr` is NULL
    // Of an INTERVAL: its months, which `expr` leaves out, and its whole days. NULL for none.
    const Expr *months;
    const Expr *days;
} BoundTerm;

enum { MICROSECOND_SCALE = 6, NANOSECOND_SCALE = 9 };

// Values compare and combine within a family.
typedef enum Family {
    FAMILY_NULL,
    FAMILY_TRUTH,
    FAMILY_NUMBER,
    FAMILY_INSTANT, // dates and timestamps
    FAMILY_CLOCK,   // times of day
    FAMILY_TEXT,
} Family;

// ---- terms.c

Family type_family(Type type);
Family term_family(const BoundTerm *operand);
bool term_is(const BoundTerm *operand, TypeKind kind);
bool term_is_real(const BoundTerm *operand);
bool term_is_constant(const BoundTerm *operand);
bool term_is_constant_string(const BoundTerm *operand);

// Of a date, time or timestamp.
Int128 nanoseconds_per_unit(Type type);

// Makes `expr` the operand's value, as a literal if it is an exact constant. False if it is NULL.
MUST_USE bool term_set(Binder *binder, BoundTerm *operand, const Expr *expr);

// A constant or NULL in the place of an expression that reads no column, unless it overflows.
MUST_USE const Expr *folded(Binder *binder, const Expr *expr);

MUST_USE bool need_constant_integer(Binder *binder, const BoundTerm *operand, const char *what,
                                    int64_t least, int64_t greatest, int64_t *value);

// The operand as it is, a number in the narrowest type; as float64; and as a truth value.
MUST_USE const Expr *term_expr(Binder *binder, const BoundTerm *operand);
MUST_USE const Expr *term_real(Binder *binder, const BoundTerm *operand);
MUST_USE const Expr *term_truth(Binder *binder, const BoundTerm *operand);

// Makes a constant string the date, time, timestamp or address that it spells, of `kind`'s family.
MUST_USE bool term_read_as(Binder *binder, BoundTerm *operand, TypeKind kind);

// Does that if `other` is a time or an address, then checks that the two are of one family.
MUST_USE bool term_adapt(Binder *binder, BoundTerm *operand, const BoundTerm *other,
                         const char *verb);

// Gives an integer node these bounds, and the narrowest of int64 and the decimals that holds them.
MUST_USE Expr *with_bounds(Expr *node, Int128 least, Int128 greatest, unsigned scale);

// After with_bounds, gives arithmetic or `coalesce` on exact numbers its SQL type: integers give an
// integer, even if the bounds pass 64 bits.
MUST_USE Expr *with_exact_type(Expr *node);

// Counts an integer in the units of `other` if they are finer, by EXPR_MULTIPLY or
// EXPR_SCALE_SATURATE. Both are of one family.
MUST_USE const Expr *in_finer_units(Binder *binder, ExprKind kind, const Expr *expr, Type other);

// Both return false. The first puts the caret under the operand; the second also says what is
// wrong.
bool blame(Binder *binder, const BoundTerm *operand);
bool wrong_type(Binder *binder, const BoundTerm *operand, const char *requirement);

// Call it after a failure that a wider type of the operand would mend. If that type was inferred
// from the first rows of text, the error becomes ERROR_TYPE_MISMATCH, on which the job infers the
// type from all rows and starts again. Returns false.
bool fail_unless_widened(Binder *binder, const BoundTerm *operand);

// ---- text_doubts.c

// Before an operation is bound: fails if it would order numbers as text, and makes a column of
// nothing but `NA` NULL beside a literal time.
MUST_USE bool heed_text_doubts(Binder *binder, const Syntax *syntax, BoundTerm *operands);

// After it failed: makes such columns NULL, and returns whether there were any.
bool read_null_words_as_null(Binder *binder, const Syntax *syntax, BoundTerm *operands);

// ---- positions.c

// Where a constant falls among the values of `type`, or for an exact type among all 128-bit values.
// The constant is of the type's family, and not NaN.
MUST_USE bool constant_position(Binder *binder, const BoundTerm *constant, Type type,
                                TypePosition *position);

// ---- bind_comparison.c

// Reads a constant as what `subject` holds, and checks that the two compare.
MUST_USE bool adapt_compared(Binder *binder, BoundTerm *operand, const BoundTerm *subject);

MUST_USE const Expr *bind_comparison(Binder *binder, SyntaxKind kind, BoundTerm left,
                                     BoundTerm right);
// As `=`, but NaN is the same as NaN.
MUST_USE const Expr *bind_sameness(Binder *binder, BoundTerm left, BoundTerm right);
MUST_USE const Expr *bind_in_list(Binder *binder, const BoundTerm *needle, const BoundTerm *items,
                                  size_t count);
MUST_USE const Expr *bind_in_set(Binder *binder, const BoundTerm *needle, const char *name);

// ---- bind_arithmetic.c

MUST_USE bool bind_arithmetic(Binder *binder, ExprKind kind, BoundTerm left, BoundTerm right,
                              BoundTerm *result);
MUST_USE bool need_number(Binder *binder, const BoundTerm *operand);
MUST_USE bool bind_negation(Binder *binder, const BoundTerm *operand, BoundTerm *result);

// Whether it is an exact number without a fraction, even if it was written as 5.0; and that number.
bool term_is_whole(const BoundTerm *operand);
MUST_USE const Expr *term_whole(Binder *binder, BoundTerm operand);

// Of exact numbers.
MUST_USE Expr *integer_arithmetic(Binder *binder, ExprKind kind, const Expr *a, const Expr *b);

// Of the integer that any exact number or time is held as, whatever its scale. The result's type
// says nothing until the caller retypes it. Ranges are pushed down through these.
MUST_USE const Expr *plus_constant(Binder *binder, const Expr *count, Int128 amount);
MUST_USE const Expr *times_constant(Binder *binder, const Expr *count, Int128 factor);

// ---- bind_cast.c

MUST_USE bool bind_cast(Binder *binder, const BoundTerm *value, BoundTerm *result);
MUST_USE const Expr *as_string(Binder *binder, const BoundTerm *value);

// The nearest count of 10^-scale; and a real as OP_TO_INTEGER gives it. Neither has a type yet.
MUST_USE const Expr *rescaled(Binder *binder, const Expr *exact, unsigned scale);
MUST_USE const Expr *real_to_exact(Binder *binder, const Expr *real, double power);

// ---- bind_duration.c

bool term_is_duration(const BoundTerm *operand);

// A date, time, timestamp or duration as an exact number of seconds; and such a number as a
// duration.
MUST_USE const Expr *in_seconds(Binder *binder, const Expr *time);
MUST_USE const Expr *as_duration(Binder *binder, const Expr *seconds);

// Before operands meet. If they are durations, they become seconds. Beside a number, a duration
// stays a count of its unit, which need_known_unit must allow.
MUST_USE bool durations_to_seconds(Binder *binder, BoundTerm *operands, size_t count,
                                   bool *are_durations);
MUST_USE bool need_known_unit(Binder *binder, const BoundTerm *operand);
MUST_USE bool refuse_months(Binder *binder, const BoundTerm *operand);

MUST_USE bool bind_interval(Binder *binder, const BoundTerm *amount, BoundTerm *result);
MUST_USE bool bind_duration_negation(Binder *binder, const BoundTerm *operand, BoundTerm *result);

// It leaves the result's `expr` NULL if the operation neither takes nor gives a duration.
MUST_USE bool bind_time_arithmetic(Binder *binder, ExprKind kind, BoundTerm left, BoundTerm right,
                                   BoundTerm *result);

// ---- functions/

MUST_USE bool bind_case(Binder *binder, const BoundTerm *operands, BoundTerm *result);

// The lesser or the greater of two values in the units of `type`, or the one that is not NULL.
MUST_USE const Expr *extreme(Binder *binder, bool is_greatest, const Expr *a, const Expr *b,
                             Type type);

// Of the integer that an exact number is held as, by a positive constant.
typedef enum QuotientRounding { ROUND_DOWN, ROUND_UP, ROUND_NEAREST } QuotientRounding;
MUST_USE const Expr *quotient(Binder *binder, QuotientRounding rounding, const Expr *exact,
                              Int128 divisor);

// An EXPR_CALL of a function that `ascends` and gives an integer, with `parameter` as its `low`.
MUST_USE const Expr *ascending_call(Binder *binder, const Function *function, const Expr *argument,
                                    Scalar parameter);

MUST_USE bool bind_call(Binder *binder, const Syntax *syntax, BoundTerm *arguments,
                        BoundTerm *result);

// ---- functions/lists.c

// If `operand` names a nested column that `user` can take, binds it. Otherwise `expr` stays NULL.
MUST_USE bool bind_nested_operand(Binder *binder, const Syntax *user, const Syntax *operand,
                                  BoundTerm *term);
MUST_USE const Expr *list_length(Binder *binder, const Expr *list);

// The column that `x IN name` searches, or NO_COLUMN if the name is left to the sets.
size_t list_column_named(const Binder *binder, const char *name);
MUST_USE const Expr *bind_in_column(Binder *binder, const BoundTerm *needle, size_t column);

// ---- bind_time.c

// Past the last day, and the last month, of any timestamp.
#define MOST_DAYS ((int64_t)1 << 47)
#define MOST_MONTHS ((int64_t)1 << 43)

// Of an integer that fits int64, by a positive constant. The quotient has the type `kind`.
MUST_USE const Expr *floor_divided(Binder *binder, const Expr *operand, Int128 divisor,
                                   TypeKind kind);
MUST_USE const Expr *floor_modulo(Binder *binder, const Expr *operand, Int128 divisor);

// A time as the clocks of its zone showed it, if it has one. Fractions of a second may be dropped.
// The result is within the range that the calendar's ops take, or an overflow.
MUST_USE const Expr *wall_time(Binder *binder, const Expr *time);

// The same with its fraction, and in any range.
MUST_USE const Expr *exact_wall_time(Binder *binder, const Expr *time);

// What gives its wall time on the host; NULL if it has no zone.
MUST_USE bool find_wall_shifts(Binder *binder, const Expr *time, const Shifts **shifts);

// That of --tz, or UTC.
const char *default_zone(const Binder *binder);

// Of wall time: its date, and its time of day as an exact number.
MUST_USE const Expr *day_of(Binder *binder, const Expr *wall);
MUST_USE const Expr *seconds_in_day(Binder *binder, const Expr *wall);

// As OP_MONTHS and OP_MONTH_START.
MUST_USE const Expr *month_number(Binder *binder, const Expr *day);
MUST_USE const Expr *month_start(Binder *binder, const Expr *month);

// Fails if time_like would need a zone for these two on which the inputs disagree.
MUST_USE bool check_zone_between(Binder *binder, const Expr *a, const Expr *b);

// If only one of `time` and `other` has a zone, converts `time` in that zone: to an instant, or to
// wall time. Anything else stays as it is.
MUST_USE const Expr *time_like(Binder *binder, const Expr *time, Type other);

// ---- bind_text.c

MUST_USE bool need_string(Binder *binder, const BoundTerm *operand);
MUST_USE bool need_constant_text(Binder *binder, const BoundTerm *operand, const char *what,
                                 Text *text);

// Of a function that `maps_case`.
MUST_USE const Expr *bind_case_mapping(Binder *binder, const Function *function, const Expr *text);

// `options` are as for regex_compile.
MUST_USE const Regex *bind_pattern(Binder *binder, const BoundTerm *pattern, const char *options);

// The pattern is in the form of EXPR_LIKE.
MUST_USE const Expr *match_pattern(Binder *binder, const Expr *text, Scalar pattern);
MUST_USE const Expr *bind_like(Binder *binder, const Syntax *like, const BoundTerm *operands);
MUST_USE const Expr *bind_search(Binder *binder, const BoundTerm *text, const BoundTerm *pattern);
