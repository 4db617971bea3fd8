// The intrinsics at which threads wait for each other. As on the hardware, a thread that has left
// the kernel is not waited for.
#pragma once

#include "emulator.h"

#include <type_traits>

namespace emulator {

enum class Collective {
    ballot,
    any,
    all,
    shfl,
    shfl_up,
    shfl_down,
    shfl_xor,
    match_any,
    match_all,
    reduce_add,
    syncwarp,
};

// Waits until every lane in the mask has asked for the same collective with the same mask.
uint64_t meet(Collective collective, unsigned mask, uint64_t value, unsigned source = 0);

// Waits for the whole block, and returns how many of its threads brought a true condition.
int meet_block(bool condition);

// Lets other lanes of the warp run first.
void give_way();

template <typename T>
uint64_t operand_bits(T value) {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "CUDA has no overload for this type");
    return bits_as<uint64_t>(value);
}

// The hardware looks only at the low five bits of a source or delta.
template <typename T>
T shuffle(Collective collective, unsigned mask, T value, unsigned source) {
    return bits_as<T>(meet(collective, mask, operand_bits(value), source % lane_count));
}

} // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.

// Some of the lanes that wait at the same call, the caller among them. The seed decides which.
unsigned __activemask();

inline unsigned __ballot_sync(unsigned mask, int condition) {
    return static_cast<unsigned>(meet(emulator::Collective::ballot, mask, condition != 0));
}

inline int __any_sync(unsigned mask, int condition) {
    return meet(emulator::Collective::any, mask, condition != 0) != 0;
}

inline int __all_sync(unsigned mask, int condition) {
    return meet(emulator::Collective::all, mask, condition == 0) == 0;
}

template <typename T>
T __shfl_sync(unsigned mask, T value, int source) {
    return shuffle(emulator::Collective::shfl, mask, value, static_cast<unsigned>(source));
}

template <typename T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta) {
    return shuffle(emulator::Collective::shfl_up, mask, value, delta);
}

template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta) {
    return shuffle(emulator::Collective::shfl_down, mask, value, delta);
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
    return shuffle(emulator::Collective::shfl_xor, mask, value, static_cast<unsigned>(bits));
}

template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
    return static_cast<unsigned>(
        meet(emulator::Collective::match_any, mask, emulator::operand_bits(value)));
}

template <typename T>
unsigned __match_all_sync(unsigned mask, T value, int *all_match) {
    *all_match = meet(emulator::Collective::match_all, mask, emulator::operand_bits(value)) != 0;
    return *all_match != 0 ? mask : 0;
}

inline unsigned __reduce_add_sync(unsigned mask, unsigned value) {
    return static_cast<unsigned>(meet(emulator::Collective::reduce_add, mask, value));
}

inline int __reduce_add_sync(unsigned mask, int value) {
    return static_cast<int>(__reduce_add_sync(mask, static_cast<unsigned>(value)));
}

inline void __syncwarp(unsigned mask = 0xffffffff) {
    meet(emulator::Collective::syncwarp, mask, 0);
}

inline void __syncthreads() {
    emulator::meet_block(false);
}

inline int __syncthreads_count(int condition) {
    return emulator::meet_block(condition != 0);
}

inline int __syncthreads_or(int condition) {
    return __syncthreads_count(condition) != 0;
}

// NOLINTEND(bugprone-reserved-identifier)
