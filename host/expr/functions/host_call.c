#include "host/expr/functions/host_call.h"

#include "host/expr/functions/function.h"

static bool write_rows(const HostCall *call, uint64_t *validity, uint64_t *offsets, Buffer *bytes) {
    const Function *function = call->expr->function;
    size_t strict_count = function->takes_null ? 0 : call->expr->operand_count;
    for (uint32_t row = 0; row < call->rows; row++) {
        bool is_valid = row_is_wanted(call, row);
        for (size_t i = 0; i < strict_count; i++)
            is_valid &= argument_is_valid(call, i, row);
        TRY(!is_valid || function->write_text(call, row, bytes));
        if (!is_valid || (call->failed && call->failed[row]))
            bitmap_clear(validity, row);
        offsets[row + 1] = bytes->size;
    }
    return true;
}

bool map_to_text(HostCall *call, Vector *out) {
    uint64_t *offsets =
        vector_allocate(call->expr->type, call->rows, call->arena, out, call->error);
    uint64_t *validity = offsets ? bitmap_new(call->rows, true, call->arena, call->error) : NULL;
    TRY(out->validity = validity);
    Buffer bytes = {.memory = call->arena->memory};
    bool is_written =
        write_rows(call, validity, offsets, &bytes) &&
        (out->bytes = arena_copy(call->arena, (Text){bytes.size ? bytes.data : "", bytes.size},
                                 call->error));
    buffer_free(&bytes);
    return is_written;
}
