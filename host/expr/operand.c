#include "host/expr/operand.h"

Operand operand_of(const Vector *vector) {
    bool plain = vector->encoding == ENCODING_PLAIN;
    Domain domain = type_domain(vector->type);
    unsigned value_width = type_width(vector->type);
    Operand operand = {
        .data = vector->data,
        .validity = vector->validity,
        .rows = vector->rows,
        .encoding = (uint8_t)vector->encoding,
        .packed = !plain && vector->packed,
        .width = plain ? (uint8_t)(8 * value_width) : vector->width,
        .value_width = (uint8_t)value_width,
        .domain = (uint8_t)domain,
        .is_signed = domain == DOMAIN_INTEGER && type_is_signed(vector->type),
        .base = vector->base,
        .divisor = (double)power_of_ten(vector->encoding == ENCODING_SCALED ? vector->exponent : 0),
    };
    const Vector *values = vector->encoding == ENCODING_DICTIONARY ? vector->dictionary : vector;
    if (values->encoding == ENCODING_PLAIN) {
        operand.values = values->data;
        operand.bytes = values->bytes;
        operand.value_count = values->rows;
    }
    return operand;
}

Value value_of_scalar(Domain domain, Scalar scalar) {
    if (domain == DOMAIN_TEXT)
        return (Value){(uintptr_t)scalar.text.data, scalar.text.size, 0};
    return domain == DOMAIN_REAL ? value_of_real(scalar.real) : value_of_wide(scalar.integer);
}
