// Each value is a byte that is 1 for NULL, and else 0 and then:
//   a number   its order code, from the highest byte down;
//   text       its bytes with 0xFF after each zero, and then two zeros.
// So none is the start of another. For a descending value, all but that first byte are inverted.
#include "host/operator/unique/key_bytes.h"

#include "host/backend/host_rows.h"

const Expr *key_bytes_bind(KeyBytes *key, Plan *plan, Error *error) {
    for (size_t i = 0; i < key->count; i++)
        TRY(plan_compute(plan, key->parts[i].term, error));
    plan->workload.reads_selection_on_host = true;
    const Expr *expr = plan_add_own_column(plan, type_of(TYPE_BINARY), error);
    key->column = expr ? expr->column : 0;
    return expr;
}

static size_t number_size(const Operand *operand) {
    return operand->domain == DOMAIN_REAL ? sizeof(double) : operand->value_width;
}

static size_t value_size(const Operand *operand, Value value) {
    if (value.flags)
        return 1;
    if (operand->domain != DOMAIN_TEXT)
        return 1 + number_size(operand);
    size_t size = text_size(value), zeros = 0;
    for (size_t i = 0; i < size; i++)
        zeros += text_bytes(value)[i] == 0;
    return 1 + size + zeros + 2;
}

static uint8_t *put_number(uint8_t *out, Uint128 number, size_t size, uint8_t flip) {
    for (size_t i = size; i--; number >>= 8)
        out[i] = (uint8_t)number ^ flip;
    return out + size;
}

static uint8_t *put_value(uint8_t *out, const Operand *operand, Value value, uint8_t flip) {
    if ((*out++ = value.flags != 0))
        return out;
    size_t size = number_size(operand);
    if (operand->domain == DOMAIN_REAL)
        return put_number(out, number_code(operand, value), size, flip);
    if (operand->domain == DOMAIN_INTEGER) {
        Uint128 sign = (Uint128)operand->is_signed << (8 * size - 1);
        return put_number(out, (Uint128)value_wide(value) ^ sign, size, flip);
    }
    const uint8_t *bytes = text_bytes(value);
    for (size_t i = 0; i < text_size(value); i++) {
        *out++ = bytes[i] ^ flip;
        if (!bytes[i])
            *out++ = (uint8_t)~flip;
    }
    return put_number(out, 0, 2, flip);
}

uint64_t key_bytes_row(Text bytes) {
    uint64_t reversed;
    memcpy(&reversed, bytes.data + bytes.size - sizeof reversed, sizeof reversed);
    return __builtin_bswap64(reversed);
}

static bool is_selected(const PartState *state, uint32_t row) {
    const uint64_t *filter = row_set_filter(state->selection, state);
    return !filter || bitmap_get(filter, row);
}

// `values` have just the selected rows. The result has all, and the others are empty.
static bool make_column(const KeyBytes *key, const Vector *values, PartState *state, Arena *arena,
                        Error *error) {
    Vector *column = &state->chunk.vectors[key->column];
    uint32_t rows = state->chunk.rows, selected = state->selection.count;
    Operand *operands = ARENA_ARRAY(arena, Operand, key->count, error);
    uint64_t *offsets = vector_allocate(type_of(TYPE_BINARY), rows, arena, column, error);
    TRY(operands && offsets);
    size_t size = key->ends_with_row ? selected * sizeof(uint64_t) : 0;
    for (size_t i = 0; i < key->count; i++) {
        operands[i] = operand_of(&values[i]);
        for (uint32_t row = 0; row < selected; row++)
            size += value_size(&operands[i], operand_load(&operands[i], row));
    }
    uint8_t *bytes = arena_allocate(arena, size, 1, error), *out = bytes;
    TRY(column->bytes = (const char *)bytes);
    offsets[0] = 0;
    for (uint32_t row = 0, taken = 0; row < rows; offsets[++row] = (uint64_t)(out - bytes)) {
        if (!is_selected(state, row))
            continue;
        for (size_t i = 0; i < key->count; i++)
            out = put_value(out, &operands[i], operand_load(&operands[i], taken),
                            key->parts[i].descends ? UINT8_MAX : 0);
        if (key->ends_with_row)
            out = put_number(out, state->first_row + row, sizeof(uint64_t), 0);
        taken++;
    }
    state->columns[key->column] = COLUMN_READY;
    return true;
}

// Part by part, each with all its values.
static Vector *values_on_host(const KeyBytes *key, Batch *batch, Error *error) {
    Term *terms = ARENA_ARRAY(batch->arena, Term, key->count, error);
    TRY(terms);
    for (size_t part = 0; part < key->count; part++)
        terms[part] = key->parts[part].term;
    return batch_selected_on_host(batch, terms, key->count, error);
}

bool key_bytes_fill(const KeyBytes *key, Batch *batch, Error *error) {
    if (!key->count)
        return true;
    const Vector *values = values_on_host(key, batch, error);
    TRY(values);
    for (size_t i = 0; i < batch->count; i++)
        TRY(!batch->states[i].selection.count ||
            make_column(key, values + i * key->count, &batch->states[i], batch->arena, error));
    return true;
}
