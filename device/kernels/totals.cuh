// The state of one accumulator in one group: a sum, minimum or maximum. All zero, it has no values.
#pragma once

#include "device/kernels/group_table.cuh"

namespace bitfilter {

enum class AccumulatorForm : uint8_t {
    exact_sum, // 192 bits, which no number of 128-bit values overflows
    real_sum,
    extreme_code,  // the greatest order code, which for a minimum is inverted
    extreme_value, // text and 128-bit numbers are too long for an atomic; see extremes.cuh
};

struct GpuTotal {
    Word limbs[3];
    Word has_values;
};

// How an accumulator's values are gathered.
struct Accumulation {
    AccumulatorForm form;
    uint8_t kind; // VALUE_WIDE for any integer
    bool is_signed;
    bool is_minimum;
    uint8_t width; // of the result

    __device__ __forceinline__ uint64_t code_flips() const {
        return (is_signed ? SIGN_BIT : 0) ^ (is_minimum ? ~uint64_t{0} : 0);
    }

    // The total of one value, which is not NULL.
    __device__ __forceinline__ GpuTotal total_of(Value value) const {
        if (form == AccumulatorForm::exact_sum)
            return {{value.low, value.high, value_wide(value) < 0 ? ~Word{0} : 0}, 1};
        if (form == AccumulatorForm::real_sum)
            return {{value.low}, 1};
        if (kind == VALUE_REAL && isnan(value_real(value)))
            return {};
        return {{(kind == VALUE_REAL ? real_order_code(value.low) : value.low) ^ code_flips()}, 1};
    }

    __device__ __forceinline__ GpuTotal join(GpuTotal a, const GpuTotal &b) const {
        a.has_values |= b.has_values;
        if (form == AccumulatorForm::exact_sum) {
            const Uint128 addend = low_limbs(b), sum = low_limbs(a) + addend;
            return {{static_cast<Word>(sum), static_cast<Word>(sum >> 64),
                     a.limbs[2] + b.limbs[2] + (sum < addend)},
                    a.has_values};
        }
        a.limbs[0] = form == AccumulatorForm::real_sum ? value_of_real(real_of(a) + real_of(b)).low
                                                       : max(a.limbs[0], b.limbs[0]);
        return a;
    }

    __device__ __forceinline__ void join_atomically(GpuTotal *total, const GpuTotal &part) const {
        if (load_fresh(&total->has_values) == 0)
            total->has_values = 1;
        if (form == AccumulatorForm::real_sum)
            atomicAdd(reinterpret_cast<double *>(total->limbs), real_of(part));
        else if (form == AccumulatorForm::extreme_code)
            atomicMax(total->limbs, part.limbs[0]);
        else
            add_limbs(total, part);
    }

    // How often a sum has passed 128 bits, upwards less downwards.
    __device__ __forceinline__ int64_t wraps_of(const GpuTotal &total) const {
        return form == AccumulatorForm::exact_sum
                   ? static_cast<int64_t>(total.limbs[2] + (total.limbs[1] >> 63))
                   : 0;
    }

    // Without its wraps.
    __device__ __forceinline__ Value value_of(const GpuTotal &total) const {
        if (form == AccumulatorForm::extreme_value)
            return total.limbs[0] ? *held_value(total.limbs[0]) : value_flagged(VALUE_IS_NULL);
        if (!total.has_values)
            return value_flagged(VALUE_IS_NULL);
        if (form == AccumulatorForm::real_sum)
            return value_of_real(real_of(total));
        if (form == AccumulatorForm::exact_sum)
            return {total.limbs[0], total.limbs[1], 0};
        const uint64_t code = total.limbs[0] ^ code_flips();
        if (kind == VALUE_REAL)
            return {code & SIGN_BIT ? code ^ SIGN_BIT : ~code, 0, 0};
        return value_of_wide(is_signed ? Int128{static_cast<int64_t>(code)} : Int128{code});
    }

    static __device__ __forceinline__ const Value *held_value(Word address) {
        return reinterpret_cast<const Value *>(address); // NOLINT(performance-no-int-to-ptr)
    }

  private:
    static __device__ __forceinline__ Uint128 low_limbs(const GpuTotal &total) {
        return Uint128{total.limbs[1]} << 64 | total.limbs[0];
    }

    static __device__ __forceinline__ double real_of(const GpuTotal &total) {
        return value_real({total.limbs[0], 0, 0});
    }

    // Whoever makes a limb wrap carries one to the next, so threads may come in any order.
    static __device__ __forceinline__ void add_limbs(GpuTotal *total, const GpuTotal &part) {
        Word carry = 0;
#pragma unroll
        for (unsigned i = 0; i < 3; i++) {
            const Word addend = part.limbs[i] + carry;
            carry = addend < carry;
            if (addend != 0)
                carry = atomicAdd(total->limbs + i, addend) + addend < addend;
        }
    }
};

// Each group has a total for each accumulator.
struct GpuTotals {
    GpuTotal *totals;
    const Accumulation *accumulations;
    uint32_t accumulator_count;

    __device__ __forceinline__ GpuTotal *of(uint32_t group, uint32_t accumulator) const {
        return totals + (size_t{group} * accumulator_count + accumulator);
    }
};

// And a count of its rows.
struct GroupSizes {
    const uint32_t *counts;
    const uint64_t *carried; // or NULL
    uint32_t groups;
    // Optional: the first group's total of a sum. A group that has rows then has the size of its
    // own sum, plus one.
    const GpuTotal *ranked;
    uint32_t stride;

    __device__ __forceinline__ uint64_t operator()(uint32_t group) const {
        const uint64_t rows = counts[group] + (carried ? carried[group] : 0);
        return ranked && rows ? ranked[size_t{group} * stride].limbs[0] + 1 : rows;
    }
};

} // namespace bitfilter
