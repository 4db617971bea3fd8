// Where the keys are numbers whose ranges leave room, the rank is an integer that the backend
// computes. Each key is one digit of it, in a base one greater than its count of values, since NULL
// comes after them. With 2^20 rows, `a DESC, b` of two uint8 columns is
//
//     coalesce(a, -1) * -(257 * 2^20) + coalesce(b, 256) * 2^20 + row
#include "host/operator/unique/rank.h"

#include "host/expr/functions/function.h"
#include "host/expr/nodes.h"

// Text would have to be many petabytes long to have more rows.
enum { UNKNOWN_ROW_BITS = 52 };

#define MOST_RANK ((Int128)1 << 125)

static const Type wide = {TYPE_DECIMAL, DECIMAL_MAX_DIGITS, 0, NULL};

static const Expr *constant(Builder *builder, Int128 value) {
    return node_constant(builder, wide, (Scalar){.integer = value});
}

static const Expr *as_integer(Builder *builder, const Expr *key) {
    static const Function order_code = {"order", .op = OP_ORDER_CODE, .least = INT64_MIN,
                                        .greatest = INT64_MAX};
    return type_domain(key->type) == DOMAIN_REAL
               ? node_call(builder, &order_code, type_of(TYPE_INT64), key)
               : key;
}

// `*sum` is left NULL if the keys do not fit.
static bool add_digits(Builder *builder, const OrderKey *keys, size_t count, const Expr *row,
                       Int128 weight, const Expr **sum) {
    Int128 magnitude = weight;
    const Expr *total = row;
    while (count--) {
        const OrderKey *key = &keys[count];
        if (type_domain(key->term.expr->type) == DOMAIN_TEXT)
            return true;
        const Expr *value = as_integer(builder, key->term.expr);
        TRY(value);
        Int128 least = saturating_subtract(value->least, key->descends);
        Int128 greatest = saturating_add(value->greatest, !key->descends);
        magnitude = saturating_add(
            magnitude, saturating_multiply(greatest_magnitude(least, greatest), weight));
        if (magnitude > MOST_RANK)
            return true;
        const Expr *digit = node_binary(builder, EXPR_COALESCE, wide, value,
                                        constant(builder, key->descends ? least : greatest));
        const Expr *scaled = node_binary(builder, EXPR_MULTIPLY, wide, digit,
                                         constant(builder, key->descends ? -weight : weight));
        TRY(total = node_binary(builder, EXPR_ADD,
                                magnitude < INT64_MAX ? type_of(TYPE_INT64) : wide, scaled, total));
        weight = saturating_multiply(weight, greatest - least + 1);
    }
    *sum = total;
    return true;
}

bool rank_bind(Rank *rank, Plan *plan, const OrderKey *keys, size_t count, Error *error) {
    const Dataset *dataset = plan->dataset;
    const Expr *row = plan_add_own_column(plan, type_of(TYPE_INT64), error);
    TRY(row);
    *rank = (Rank){.row_column = row->column,
                   .row_bits = dataset->has_total_rows ? MIN(bit_width(dataset->total_rows), 63U)
                                                       : UNKNOWN_ROW_BITS};
    Builder builder = {&plan->arena, "--sort", error};
    TRY(add_digits(&builder, keys, count, row, (Int128)1 << rank->row_bits, &rank->expr));
    if (rank->expr)
        return true;
    rank->bytes = (KeyBytes){.parts = keys, .count = count, .ends_with_row = true};
    return (rank->expr = key_bytes_bind(&rank->bytes, plan, error));
}

// The parts share one array of codes, so little goes to a device.
static bool number_rows(const Rank *rank, Batch *batch, Error *error) {
    uint32_t most = 0;
    FOR_EACH_PART (state, batch) {
        most = MAX(most, state->selection.count ? state->chunk.rows : 0);
    }
    size_t padded = round_up(most, TILE_ROWS);
    uint32_t *codes = ARENA_ARRAY(batch->arena, uint32_t, padded, error);
    TRY(codes);
    for (size_t row = 0; row < padded; row++)
        codes[row] = (uint32_t)row;
    FOR_EACH_PART (state, batch) {
        uint64_t end = state->first_row + state->chunk.rows;
        TRY(end >> rank->row_bits == 0 ||
            FAIL(error, "%s has more rows than its metadata says", state->part.input->name));
        state->chunk.vectors[rank->row_column] = (Vector){
            .type = type_of(TYPE_INT64),
            .rows = state->chunk.rows,
            .encoding = ENCODING_OFFSET,
            .width = 32,
            .data = codes,
            .base = state->first_row,
            .statistics = {
                .has_bounds = true, .least.integer = state->first_row, .greatest.integer = end}};
        state->columns[rank->row_column] = COLUMN_READY;
    }
    return true;
}

bool rank_fill(const Rank *rank, Batch *batch, Error *error) {
    return rank->bytes.count ? key_bytes_fill(&rank->bytes, batch, error)
                             : number_rows(rank, batch, error);
}

void rank_read_rows(const Rank *rank, const Vector *ranks, uint32_t first, uint32_t count,
                    uint64_t *rows) {
    const uint64_t *words = ranks->data;
    size_t stride = type_width(ranks->type) / sizeof *words;
    for (uint32_t i = 0; i < count; i++)
        rows[i] = rank->bytes.count ? key_bytes_row(vector_text(ranks, first + i))
                                    : words[(first + i) * stride] & low_bits(rank->row_bits);
}
