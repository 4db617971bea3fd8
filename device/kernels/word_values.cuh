// Most arithmetic is on *words*: numbers of 64 bits, by instructions that cannot fail and that give
// NULL just where an operand is. Such a value is computed for several steps of a tile at once, in
// registers, which spreads the cost of interpreting it.
#pragma once

#include "device/kernels/codes.cuh"

namespace bitfilter {

constexpr unsigned word_steps = 4, word_stack_depth = 3;

// Computing every row beats listing the selected ones, if at least one in this many is.
constexpr unsigned rows_per_selected_word = 8;

struct WordOp {
    unsigned op;
    ValueKind kind;
};

constexpr unsigned word_op_count = 18;

__host__ __device__ __forceinline__ constexpr WordOp word_op(unsigned number) {
    constexpr WordOp ops[word_op_count] = {{OP_MULTIPLY_SMALL, VALUE_NARROW},
                                           {OP_MULTIPLY, VALUE_NARROW},
                                           {OP_ADD, VALUE_NARROW},
                                           {OP_SUBTRACT, VALUE_NARROW},
                                           {OP_LESS, VALUE_NARROW},
                                           {OP_LESS_EQUAL, VALUE_NARROW},
                                           {OP_EQUAL, VALUE_NARROW},
                                           {OP_RANGE, VALUE_NARROW},
                                           {OP_BIT_AND, VALUE_NARROW},
                                           {OP_TO_REAL, VALUE_NARROW},
                                           {OP_MULTIPLY, VALUE_REAL},
                                           {OP_ADD, VALUE_REAL},
                                           {OP_SUBTRACT, VALUE_REAL},
                                           {OP_LESS, VALUE_REAL},
                                           {OP_LESS_EQUAL, VALUE_REAL},
                                           {OP_EQUAL, VALUE_REAL},
                                           {OP_RANGE, VALUE_REAL},
                                           {OP_ORDER_CODE, VALUE_REAL}};
    return ops[number];
}

inline bool is_word_instruction(const Instruction &instruction) {
    if (instruction.op == OP_LOAD || instruction.op == OP_CONSTANT)
        return (instruction.kind == VALUE_NARROW || instruction.kind == VALUE_REAL) &&
               (instruction.op == OP_LOAD || !instruction.first.flags);
    for (unsigned number = 0; number < word_op_count; number++)
        if (instruction.op == word_op(number).op && instruction.kind == word_op(number).kind)
            return !instruction.first.flags;
    return false;
}

// The instructions of one value.
struct WordValue {
    const Instruction *instructions;
    uint32_t count;
    const Operand *operands;

    // On the host, before any of the rest is used.
    bool is_possible() const {
        unsigned depth = 0;
        for (const Instruction *next = instructions; next < instructions + count; next++) {
            depth += op_pushes(next->op);
            TRY(is_word_instruction(*next) && depth <= word_stack_depth);
            depth -= op_is_binary(next->op) && !next->immediate;
        }
        return true;
    }

    // The lane's word of the set of a tile's rows that are not NULL.
    __device__ __forceinline__ uint32_t valid_rows(uint32_t tile) const {
        uint32_t valid = ~0U;
        for (const Instruction *next = instructions; next < instructions + count; next++)
            if (next->op == OP_LOAD)
                valid &= load_word(operands[next->operand].validity, tile);
        return valid;
    }

    // For a tile that has a valid row. The others' words mean nothing.
    __device__ __forceinline__ void compute(uint32_t tile, unsigned first_step,
                                            uint64_t (&top)[word_steps]) const {
        uint64_t second[word_steps] = {}, third[word_steps] = {};
        for (const Instruction *next = instructions; next < instructions + count; next++) {
            if (op_pushes(next->op)) {
                copy(third, second);
                copy(second, top);
                push(*next, tile, first_step, top);
                continue;
            }
            const bool pops = op_is_binary(next->op) && !next->immediate;
            uint64_t left[word_steps], right[word_steps];
#pragma unroll
            for (unsigned i = 0; i < word_steps; i++) {
                const uint64_t a = pops ? second[i] : top[i], b = pops ? top[i] : next->first.low;
                const bool is_swapped = op_is_binary(next->op) && next->swapped;
                left[i] = is_swapped ? b : a;
                right[i] = is_swapped ? a : b;
            }
            apply<0>(*next, left, right, top);
            if (pops)
                copy(second, third);
        }
    }

  private:
    using Words = uint64_t[word_steps];

    static __device__ __forceinline__ void copy(Words &to, const Words &from) {
#pragma unroll
        for (unsigned i = 0; i < word_steps; i++)
            to[i] = from[i];
    }

    template <unsigned number>
    static __device__ __forceinline__ void apply(const Instruction &instruction, const Words &left,
                                                 const Words &right, Words &result) {
        constexpr WordOp known = word_op(number);
        if constexpr (number + 1 < word_op_count) {
            if (instruction.op != known.op || instruction.kind != known.kind)
                return apply<number + 1>(instruction, left, right, result);
        }
#pragma unroll
        for (unsigned i = 0; i < word_steps; i++) {
            if constexpr (known.op >= FUNCTION_OP_END)
                result[i] = plain_binary(known.op, known.kind, {left[i]}, {right[i]}).low;
            else
                result[i] = plain_unary(known.op, known.kind, &instruction, nullptr, {left[i]}).low;
        }
    }

    __device__ __forceinline__ void push(const Instruction &instruction, uint32_t tile,
                                         unsigned first_step, Words &words) const {
        const auto each = [&](auto make) {
#pragma unroll
            for (unsigned i = 0; i < word_steps; i++)
                words[i] = make(i);
        };
        if (instruction.op == OP_CONSTANT)
            return each([&](unsigned) { return instruction.first.low; });
        const Operand &operand = operands[instruction.operand];
        const unsigned width = operand.width;
        const auto read_all = [&](auto read) {
            each([&](unsigned i) { return read(first_step + i, warp::lane_id()); });
        };
        if (width > 64)
            each([&](unsigned i) {
                return static_cast<const uint64_t *>(
                    operand.data)[2 * size_t{row_at(tile, first_step + i)}];
            });
        else if (width > 32)
            with_wide_reader(codes_of(operand), tile, read_all);
        else if (width > 0)
            with_narrow_reader(codes_of(operand), tile, read_all);
        else
            each([](unsigned) { return 0; });

        if (operand.encoding == ENCODING_OFFSET)
            each([&](unsigned i) { return static_cast<uint64_t>(operand.base) + words[i]; });
        else if (operand.encoding != ENCODING_PLAIN)
            each([&](unsigned i) { return operand_decode(&operand, words[i]).low; });
        else if (width == 32 && operand.domain == DOMAIN_REAL)
            each([&](unsigned i) {
                return value_of_real(__uint_as_float(static_cast<uint32_t>(words[i]))).low;
            });
        else if (width < 64 && operand.is_signed)
            each([&](unsigned i) {
                return static_cast<int64_t>(words[i] << (64 - width)) >> (64 - width);
            });
    }
};

} // namespace bitfilter
