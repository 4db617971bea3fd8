// Kernels that make a plain vector of whatever values a source gives: `source(row)` is a Value.
#pragma once

#include "device/kernels/zone_shift.cuh"

namespace bitfilter {

struct ResultColumn {
    uint32_t rows;
    const uint64_t *within; // the rows to ask the source for, or NULL for all; the others are NULL
    uint8_t kind;           // of the source's values
    uint8_t width;
    bool is_signed;
    void *values;
    uint64_t *validity;
    char *bytes;
    Tally *tally;
};

template <typename Source>
struct ColumnTask {
    Source source;
    ResultColumn column;
};

// All lanes must call. A source whose lanes work together overloads it.
template <typename Source>
__device__ __forceinline__ Value value_if_wanted(const Source &source, uint32_t row, bool wanted) {
    return wanted ? source(row) : value_flagged(VALUE_IS_NULL);
}

// Text leaves its sizes in place of its offsets, for a scan to add up. The launch bounds here and
// below keep the registers of function_ops.h from costing every program its occupancy.
template <typename Source>
__global__ __launch_bounds__(block_threads, MIN(5U, most_resident_blocks)) void values_kernel(
    const ColumnTask<Source> *__restrict__ tasks) {
    const Source &source = tasks[blockIdx.y].source;
    const ResultColumn &column = tasks[blockIdx.y].column;
    for_each_tile(column.rows, [&](uint32_t tile) {
        const uint32_t wanted = rows_within(column.within, column.rows, tile);
        const uint32_t valid = warp::compute_predicate_at_warp_stride<1>([&](unsigned step) {
            const uint32_t row = row_at(tile, step);
            Value value = value_if_wanted(source, row, has_row_at(wanted, step));
            if (value.flags)
                value = value_flagged(value.flags);
            bool fits = true;
            if (column.kind == VALUE_TEXT)
                static_cast<uint64_t *>(column.values)[row] = text_size(value);
            else
                fits = value_store(column.kind, value, column.width, column.is_signed,
                                   column.values, row);
            if (!fits || value.flags & VALUE_OVERFLOWED)
                column.tally->overflowed = 1;
            return value.flags == 0;
        });
        store_word(column.validity, tile, valid);
    });
}

// Copies text to its offsets.
template <typename Source>
__global__ __launch_bounds__(block_threads, most_resident_blocks) void text_kernel(
    const ColumnTask<Source> *__restrict__ tasks) {
    const Source &source = tasks[blockIdx.y].source;
    const ResultColumn &column = tasks[blockIdx.y].column;
    const auto *offsets = static_cast<const uint64_t *>(column.values);
    for_each_item(column.kind == VALUE_TEXT ? column.rows : 0, [&](uint32_t row) {
        if (offsets[row] == offsets[row + 1])
            return;
        const Value text = source(row);
        char *bytes = column.bytes + offsets[row];
        for (uint64_t i = 0; i < text_size(text); i++)
            bytes[i] = static_cast<char>(text_byte(text, i));
    });
}

// The value of a program that has no tests.
struct ProgramValue {
    Program program;

    __device__ __forceinline__ Value operator()(uint32_t row) const {
        return value_run(program.instructions, program.instruction_count, program.operands, row);
    }
};

// The same for programs that search time zones.
struct ZonedProgramValue : ProgramValue {};

__device__ __forceinline__ Value value_if_wanted(const ZonedProgramValue &source, uint32_t row,
                                                 bool wanted) {
    const Program &program = source.program;
    return value_run_in_warp(program.instructions, program.instruction_count, program.operands, row,
                             wanted);
}

} // namespace bitfilter
