// Predicates on one column that are decided from its stored codes, without decoding a value.
//
// Where codes are in the order of their values, a range of values is a range of codes: in a chunk
// that stores x as 1000 + code, `x BETWEEN 1005 AND 1010` is `code - 5 <= 5`, unsigned. The bits of
// plain integers and floats are treated as such codes. Any other predicate on a small dictionary is
// run on the host once for each entry, and the rows then look their codes up in a bitmap.
#include <math.h>

#include "host/expr/specialiser.h"
#include "host/expr/value_ops.h"

// A set of this many codes is 8 KiB, which stays in the nearest cache.
enum { WIDEST_LISTED_CODES = 16 };

static bool add_constant_unless_null(Specialiser *specialiser, const InputVector *input,
                                     bool truth) {
    return add_test(specialiser, (Test){.op = TEST_PRESENT, .operand = input->operand}) &&
           (truth || add_test(specialiser, (Test){.op = TEST_NOT}));
}

// Codes from `first` to `last`, of those that `width` bits can hold.
static bool add_code_range(Specialiser *specialiser, const InputVector *input, Int128 first,
                           Int128 last) {
    const Vector *vector = input->vector;
    Int128 greatest = low_bits(vector->width);
    if (vector->encoding == ENCODING_DICTIONARY && first <= last &&
        last + 1 >= vector->dictionary->rows)
        last = greatest;
    first = MAX(first, 0);
    last = MIN(last, greatest);
    if (first > last || last - first == greatest)
        return add_constant_unless_null(specialiser, input, first <= last);
    return add_test(specialiser, (Test){.op = TEST_RANGE,
                                        .operand = input->operand,
                                        .low = (uint64_t)first,
                                        .span = (uint64_t)(last - first)});
}

static bool add_code_set(Specialiser *specialiser, const InputVector *input, const uint64_t *set,
                         uint32_t size) {
    uint32_t members = (uint32_t)bitmap_count(set, size), first = 0, run = 0;
    while (members && !bitmap_get(set, first))
        first++;
    while (run < members && bitmap_get(set, first + run))
        run++;
    if (run == members)
        return add_code_range(specialiser, input, first, (Int128)first + members - 1);
    Test test = {.op = TEST_CODE_SET, .operand = input->operand, .span = size - 1};
    return add_operand(specialiser, (Operand){.validity = set, .rows = size}, &test.other) &&
           add_test(specialiser, test);
}

static Int128 saturating_difference(Int128 a, Int128 b) {
    Int128 difference = 0;
    if (__builtin_sub_overflow(a, b, &difference))
        return a < b ? INT128_LEAST : INT128_GREATEST - 1;
    return MIN(difference, INT128_GREATEST - 1);
}

static bool codes_ascend(const Vector *vector) {
    return vector->encoding == ENCODING_SCALED ||
           (vector->encoding == ENCODING_DICTIONARY && vector->sorted);
}

// Where codes ascend: how many stand for less than `bound`, or for at most `bound`.
static Int128 codes_below(const Vector *vector, Scalar bound, bool or_equal) {
    Operand operand = operand_of(vector);
    ValueKind kind = operand.domain == DOMAIN_TEXT   ? VALUE_TEXT
                     : operand.domain == DOMAIN_REAL ? VALUE_REAL
                                                     : VALUE_WIDE;
    Value limit = value_of_scalar(operand.domain, bound);
    uint64_t first = 0;
    uint64_t end = vector->encoding == ENCODING_SCALED ? low_bits(MIN(vector->width, 54U)) + 1
                                                       : operand.value_count;
    while (first < end) {
        uint64_t middle = first + (end - first) / 2;
        Value value = operand_decode(&operand, middle);
        if (or_equal ? value_less_equal(kind, value, limit) : value_less(kind, value, limit))
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static bool add_plain_integer_range(Specialiser *specialiser, const InputVector *input, Int128 low,
                                    Int128 high) {
    Type type = input->vector->type;
    unsigned bits = 8 * type_width(type);
    Int128 least = type_is_signed(type) ? -((Int128)1 << (bits - 1)) : 0;
    low = MAX(low, least);
    high = MIN(high, least + low_bits(bits));
    if (low > high)
        return add_constant_unless_null(specialiser, input, false);
    return add_test(specialiser, (Test){.op = TEST_RANGE,
                                        .operand = input->operand,
                                        .low = (uint64_t)low & low_bits(bits),
                                        .span = (uint64_t)(high - low)});
}

// The bits of the first float at or above, or the last at or below, a magnitude.
static uint64_t magnitude_bits(double magnitude, bool is_float32, bool upwards) {
    if (!is_float32)
        return value_of_real(fabs(magnitude)).low;
    float nearest = (float)fabs(magnitude);
    uint32_t bits = 0;
    memcpy(&bits, &nearest, sizeof bits);
    return upwards ? bits + ((double)nearest < magnitude) : bits - ((double)nearest > magnitude);
}

// The bits of floats of one sign ascend with their magnitude, and NaN lies beyond infinity.
static bool add_plain_float_range(Specialiser *specialiser, const InputVector *input, double low,
                                  double high) {
    bool is_float32 = input->vector->type.kind == TYPE_FLOAT32;
    Test halves[2];
    size_t count = 0;
    for (int negative = 0; negative < 2; negative++) {
        double from = negative ? -high : low, to = negative ? -low : high;
        if (to < 0)
            continue;
        uint64_t first = magnitude_bits(MAX(from, 0), is_float32, true);
        uint64_t last = magnitude_bits(to, is_float32, false);
        if (first <= last)
            halves[count++] = (Test){.op = TEST_RANGE,
                                     .operand = input->operand,
                                     .low = first | (uint64_t)negative << (is_float32 ? 31 : 63),
                                     .span = last - first};
    }
    if (count == 0)
        return add_constant_unless_null(specialiser, input, false);
    return add_test(specialiser, halves[0]) &&
           (count == 1 ||
            (add_test(specialiser, (Test){.op = TEST_OR_ELSE, .count = 2}) &&
             add_test(specialiser, halves[1]) && add_test(specialiser, (Test){.op = TEST_OR})));
}

static bool has_range_test(const Vector *vector) {
    if (vector->encoding == ENCODING_PLAIN)
        return type_domain(vector->type) != DOMAIN_TEXT && type_width(vector->type) <= 8;
    return vector->encoding == ENCODING_OFFSET || codes_ascend(vector);
}

static bool add_range_test(Specialiser *specialiser, const InputVector *input, Scalar low,
                           Scalar high) {
    const Vector *vector = input->vector;
    Domain domain = type_domain(vector->type);
    if (vector->encoding == ENCODING_PLAIN)
        return domain == DOMAIN_REAL
                   ? add_plain_float_range(specialiser, input, low.real, high.real)
                   : add_plain_integer_range(specialiser, input, low.integer, high.integer);
    if (vector->encoding == ENCODING_OFFSET)
        return add_code_range(specialiser, input, saturating_difference(low.integer, vector->base),
                              saturating_difference(high.integer, vector->base));
    bool open_ended = domain == DOMAIN_TEXT && !high.text.data;
    Int128 end =
        open_ended ? vector->dictionary->rows : codes_below(vector, high, domain != DOMAIN_TEXT);
    return add_code_range(specialiser, input, codes_below(vector, low, false), end - 1);
}

// The size of a bitmap of codes for an IN list, or 0 if making one would not pay.
static uint32_t listed_set_size(const Vector *vector, const Vector *list) {
    if (vector->encoding == ENCODING_DICTIONARY)
        return vector->sorted && list->rows < vector->dictionary->rows / 8
                   ? vector->dictionary->rows
                   : 0;
    bool suits = vector->encoding == ENCODING_OFFSET && vector->width <= WIDEST_LISTED_CODES &&
                 list->rows <= vector->rows / 16 + TILE_LANES;
    return suits ? 1U << vector->width : 0;
}

static bool add_list_test(Specialiser *specialiser, const InputVector *input, const Vector *list) {
    const Vector *vector = input->vector;
    uint32_t size = listed_set_size(vector, list);
    uint64_t *set = bitmap_new(size, false, specialiser->arena, specialiser->error);
    TRY(set);
    for (uint32_t item = 0; item < list->rows; item++) {
        Scalar value = vector_get(list, item);
        bool is_offset = vector->encoding == ENCODING_OFFSET;
        Int128 code = is_offset ? saturating_difference(value.integer, vector->base)
                                : codes_below(vector, value, false);
        if (code >= 0 && code < size && (is_offset || codes_below(vector, value, true) > code))
            bitmap_set(set, (size_t)code);
    }
    return add_code_set(specialiser, input, set, size);
}

// Runs the predicate with `stand_in` as its column. `*flags` gathers those of the results.
static const uint64_t *run_on_host(Specialiser *outer, const Expr *expr, const Vector *stand_in,
                                   uint32_t *flags) {
    Chunk chunk = {.rows = stand_in->rows, .count = outer->chunk->count};
    Specialiser inner;
    Estimate root;
    ValueKind kind;
    uint64_t *truths = bitmap_new(chunk.rows, false, outer->arena, outer->error);
    TRY(truths && specialiser_start(&inner, &chunk, stand_in, outer->arena, outer->error) &&
        specialiser_estimate(&inner, expr, &root) && emit_value(&inner, &root, &kind));
    const Program *program = &inner.program;
    *flags = 0;
    for (uint32_t row = 0; row < chunk.rows; row++) {
        Value value =
            value_run(program->instructions, program->instruction_count, program->operands, row);
        *flags |= value.flags;
        truths[row / 64] |= (value.low & 1) << (row % 64);
    }
    return truths;
}

// A range of integers is the commonest test of a dictionary, and this is cheaper than run_on_host.
static const uint64_t *entries_in_range(Specialiser *specialiser, const Vector *dictionary,
                                        Int128 low, Int128 high) {
    uint64_t *set = bitmap_new(dictionary->rows, false, specialiser->arena, specialiser->error);
    TRY(set);
    Operand operand = operand_of(dictionary);
    for (uint32_t entry = 0; entry < dictionary->rows; entry++) {
        Int128 value = value_wide(operand_entry(&operand, entry));
        set[entry / 64] |= (uint64_t)((low <= value) & (value <= high)) << entry % 64;
    }
    return set;
}

// Runs the predicate once for each entry. A bitmap holds only true and false, so nothing is emitted
// if an entry gives NULL or an overflow, or if a NULL row gives anything but NULL.
static bool emit_dictionary_test(Specialiser *specialiser, const Estimate *node, bool *emitted) {
    const Vector *vector = specialiser_column(specialiser, node->sole_column);
    uint32_t flags = 0;
    if (vector->validity) {
        Vector null;
        TRY(vector_constant(vector->type, NULL, 1, specialiser->arena, &null, specialiser->error) &&
            run_on_host(specialiser, node->expr, &null, &flags));
        if (flags != VALUE_IS_NULL)
            return true;
    }
    const Expr *expr = node->expr;
    bool is_integer_range = expr->kind == EXPR_RANGE && expr->operands[0]->kind == EXPR_COLUMN &&
                            type_domain(vector->type) == DOMAIN_INTEGER;
    flags = 0;
    const uint64_t *set = is_integer_range
                              ? entries_in_range(specialiser, vector->dictionary, expr->low.integer,
                                                 expr->high.integer)
                              : run_on_host(specialiser, expr, vector->dictionary, &flags);
    TRY(set);
    *emitted = !flags;
    Expr column = {.kind = EXPR_COLUMN, .column = node->sole_column};
    InputVector input;
    return flags || (add_input(specialiser, &column, &input) &&
                     add_code_set(specialiser, &input, set, vector->dictionary->rows));
}

static bool emit_column_test(Specialiser *specialiser, const Estimate *node, bool *emitted) {
    const Expr *expr = node->expr;
    const Vector *vector = specialiser_column(specialiser, node->sole_column);
    const Extent *extent = &node->extent;
    bool is_settled = !extent->may_overflow && extent->least.integer == extent->greatest.integer;
    bool is_range = expr->kind == EXPR_RANGE, is_list = expr->kind == EXPR_IN_LIST;
    *emitted = expr->kind == EXPR_IS_NULL || (is_range && (is_settled || has_range_test(vector))) ||
               (is_list && (is_settled || listed_set_size(vector, expr->list)));
    if (!*emitted)
        return true;
    InputVector input;
    TRY(add_input(specialiser, expr->operands[0], &input));
    if (expr->kind == EXPR_IS_NULL)
        return add_constant_unless_null(specialiser, &input, true) &&
               add_test(specialiser, (Test){.op = TEST_IS_UNKNOWN});
    if (is_settled)
        return add_constant_unless_null(specialiser, &input, extent->least.integer);
    return is_range ? add_range_test(specialiser, &input, expr->low, expr->high)
                    : add_list_test(specialiser, &input, expr->list);
}

bool emit_code_test(Specialiser *specialiser, const Estimate *node, bool *emitted) {
    *emitted = false;
    if (node->sole_column == NO_COLUMN)
        return true;
    const Expr *expr = node->expr;
    const Vector *vector = specialiser_column(specialiser, node->sole_column);
    if (expr->operand_count == 1 && expr->operands[0]->kind == EXPR_COLUMN)
        TRY(emit_column_test(specialiser, node, emitted));
    if (*emitted)
        return true;
    if (vector->encoding == ENCODING_DICTIONARY) {
        bool pays = has_few_entries(vector);
        bool is_logic = expr->kind == EXPR_AND || expr->kind == EXPR_OR || expr->kind == EXPR_NOT;
        return !pays || is_logic || emit_dictionary_test(specialiser, node, emitted);
    }
    *emitted =
        expr->kind == EXPR_COLUMN || (expr->kind == EXPR_REGEX && !node->extent.may_overflow);
    if (!*emitted)
        return true;
    HostValues found;
    InputVector input = {.vector = &found.values};
    Scalar one = {.integer = 1};
    if (expr->kind == EXPR_COLUMN)
        TRY(add_input(specialiser, expr, &input));
    else
        TRY(compute_on_host(specialiser, node, &found) &&
            add_operand(specialiser, operand_of(&found.values), &input.operand));
    return add_range_test(specialiser, &input, one, one);
}
