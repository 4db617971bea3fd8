// The task of checking and expanding one page.
#pragma once

#include "device/kernels/page_bytes.cuh"

namespace bitfilter {

enum class ExpansionState : uint32_t {
    sound,    // so far
    unsplit,  // its fragments do not expand by themselves, so one warp must try the whole
    rejected, // it is damaged, or too long for one warp
};

struct Expansion {
    const uint8_t *sent;
    uint32_t sent_size;
    uint32_t bare_size; // of those, the first ones that are not compressed
    uint8_t *out;       // for the others
    uint32_t out_size;
    PageCodec codec;
    bool has_crc;
    uint32_t crc; // the stated one, which checking turns to 0 if it is right

    ExpansionState state;
    uint32_t first_piece; // these four number each kernel's items
    uint32_t first_segment;
    uint32_t first_fragment;
    uint32_t first_block;

    // For zstd.
    uint32_t block_count;
    uint32_t scratch_size;
    uint8_t *scratch;

    __host__ __device__ __forceinline__ uint32_t in_size() const {
        return sent_size - bare_size;
    }

    __device__ __forceinline__ const uint8_t *in() const {
        return sent + bare_size;
    }

    __device__ __forceinline__ bool has_succeeded() const {
        return state == ExpansionState::sound && (!has_crc || crc == 0);
    }
};

} // namespace bitfilter
