#pragma once

#include "../two_phase.h"

#include <algorithm>

namespace cub {

struct DeviceSelect {
    template <typename Item, typename Count>
    static cudaError_t Unique(void *storage, size_t &storage_bytes, const Item *input, Item *output,
                              Count *selected, int64_t count, cudaStream_t stream = nullptr) {
        const auto work = [=] {
            if (count != 0 && input == output)
                emulator::abort_with("cub::DeviceSelect::Unique cannot work in place");
            emulator::require_device_range(selected, sizeof(Count), "CUB's count of unique items");
            *selected = static_cast<Count>(std::unique_copy(input, input + count, output) - output);
        };
        return emulator::run_two_phase(storage, storage_bytes, static_cast<size_t>(count), stream,
                                       work, input, output);
    }
};

} // namespace cub
