// The least or greatest of values that are too long for an atomic. A total refers to its value: to
// a copy in the heap, or for a while to a row. First each row that beats its group's value puts
// itself in its place; then the rows that are left there are copied. So a launch copies at most one
// value for each group. Nothing else may use these totals in between.
#pragma once

#include "device/kernels/accumulate.cuh"

namespace bitfilter {

// Odd, as no address in the heap is.
__device__ __forceinline__ Word reference_to(uint32_t row) {
    return (Word{blockIdx.y} << 32 | row) << 1 | 1;
}

__device__ __forceinline__ Value referred_value(const AccumulateTask *tasks, Word reference) {
    if (reference & 1)
        return tasks[reference >> 33].value_at(static_cast<uint32_t>(reference >> 1));
    return *Accumulation::held_value(reference);
}

static __global__
__launch_bounds__(block_threads, 3) void nominate_kernel(GpuTotals totals,
                                                         const AccumulateTask *__restrict__ tasks) {
    const AccumulateTask &task = tasks[blockIdx.y];
    const Accumulation accumulation = totals.accumulations[task.accumulator];
    for_each_selected_row(task.groups, [&](uint32_t row, warp::LaneMask) {
        const Value value = task.value_at(row);
        Word *best = totals.of(task.groups.group_of(row), task.accumulator)->limbs;
        for (Word held = load_fresh(best); !value.flags;) {
            if (held != 0) {
                const Value rival = referred_value(tasks, held);
                if (!value_less(accumulation.kind, accumulation.is_minimum ? value : rival,
                                accumulation.is_minimum ? rival : value))
                    break;
            }
            const Word expected = held;
            if ((held = atomicCAS(best, expected, reference_to(row))) == expected)
                break;
        }
    });
}

// If the heap fills up, the host gives it another block and runs this again.
static __global__ __launch_bounds__(block_threads, 4) void copy_nominees_kernel(
    GpuTotals totals, ValueHeap heap, const AccumulateTask *__restrict__ tasks) {
    const AccumulateTask &task = tasks[blockIdx.y];
    const bool is_text = totals.accumulations[task.accumulator].kind == VALUE_TEXT;
    for_each_selected_row(task.groups, [&](uint32_t row, warp::LaneMask) {
        Word *best = totals.of(task.groups.group_of(row), task.accumulator)->limbs;
        if (*best != reference_to(row))
            return;
        const Value value = task.value_at(row);
        const uint64_t size = is_text ? text_size(value) : 0;
        auto *copy = reinterpret_cast<Value *>(heap.allocate(sizeof value + size));
        if (!copy)
            return;
        auto *bytes = reinterpret_cast<uint8_t *>(copy + 1);
        for (uint64_t i = 0; i < size; i++)
            bytes[i] = static_cast<uint8_t>(text_byte(value, i));
        *copy = is_text ? Value{reinterpret_cast<uintptr_t>(bytes), size, 0} : value;
        *best = reinterpret_cast<uintptr_t>(copy);
    });
}

} // namespace bitfilter
