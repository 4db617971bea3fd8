#pragma once

#include "../two_phase.h"

namespace cub {

struct DeviceScan {
    // As in CUB, the input decides the type of the sum, however wide the output is.
    template <typename Input, typename Output, typename Count,
              typename = std::enable_if_t<std::is_integral_v<Count>>>
    static cudaError_t ExclusiveSum(void *storage, size_t &storage_bytes, const Input *input,
                                    Output *output, Count count, cudaStream_t stream = nullptr) {
        const auto work = [=] {
            decltype(Input{} + Input{}) total{};
            for (Count index = 0; index < count; index++) {
                const Input item = input[index];
                output[index] = static_cast<Output>(total);
                total += item;
            }
        };
        return emulator::run_two_phase(storage, storage_bytes, static_cast<size_t>(count), stream,
                                       work, input, output);
    }

    template <typename Item, typename Count, typename = std::enable_if_t<std::is_integral_v<Count>>>
    static cudaError_t ExclusiveSum(void *storage, size_t &storage_bytes, Item *items, Count count,
                                    cudaStream_t stream = nullptr) {
        return ExclusiveSum(storage, storage_bytes, items, items, count, stream);
    }
};

} // namespace cub
