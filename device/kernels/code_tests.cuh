// Tests of a tile's codes as they are stored. All lanes must call, and each gets its word of the
// result.
#pragma once

#include "device/kernels/codes.cuh"

namespace bitfilter {

// With the width known, every shift is a constant and each word is loaded once. A code is moved to
// the top of a register, where subtraction wraps at its width and the bits below it do not matter.
template <unsigned width>
__device__ __forceinline__ uint32_t packed_in_range(const uint32_t *tile, uint32_t low,
                                                    uint32_t span) {
    constexpr unsigned spare = 32 - width;
    const uint32_t top_low = low << spare, top_span = ~(~span << spare);
    uint32_t words[width];
#pragma unroll
    for (unsigned i = 0; i < width; i++)
        words[i] = __ldg(tile + warp::lane_id() + i * TILE_LANES);
    return warp::compute_predicate_at_warp_stride([&](unsigned step) {
        const unsigned first = step * width, last = first + width - 1, shift = 31 - last % 32;
        const uint32_t code = first / 32 == last / 32
                                  ? words[last / 32] << shift
                                  : __funnelshift_l(words[first / 32], words[last / 32], shift);
        return code - top_low <= top_span;
    });
}

template <unsigned least = 1, unsigned greatest = 32>
__device__ __forceinline__ uint32_t packed_in_range_by_width(const uint32_t *tile, unsigned width,
                                                             uint32_t low, uint32_t span) {
    if constexpr (least == greatest) {
        return packed_in_range<least>(tile, low, span);
    } else {
        constexpr unsigned middle = (least + greatest) / 2;
        return width <= middle
                   ? packed_in_range_by_width<least, middle>(tile, width, low, span)
                   : packed_in_range_by_width<middle + 1, greatest>(tile, width, low, span);
    }
}

// Judges a tile's codes some steps at a time, whose loads are all on their way before the first
// vote.
template <unsigned batch, typename Reader, typename Judge>
__device__ __forceinline__ uint32_t judge_codes(Reader read, Judge judge) {
    decltype(read(0, 0)) codes[batch];
    return warp::compute_predicate_at_warp_stride<batch>([&](unsigned step) {
        if (step % batch == 0) {
#pragma unroll
            for (unsigned i = 0; i < batch; i++)
                codes[i] = read(step + i, warp::lane_id());
        }
        return judge(codes[step % batch]);
    });
}

// `specialised` spends code and registers on speed, for a kernel that does little else.
template <bool specialised>
__device__ __forceinline__ uint32_t codes_in_range(Codes codes, uint32_t tile, uint64_t low,
                                                   uint64_t span) {
    constexpr unsigned batch = specialised ? 16 : 4;
    const uint64_t mask = low_bits(codes.width);
    const auto in_range = [&](auto read) {
        using Code = decltype(read(0, 0) + 0U);
        return judge_codes<batch>(read, [&](Code code) {
            return ((code - static_cast<Code>(low)) & static_cast<Code>(mask)) <=
                   static_cast<Code>(span);
        });
    };
    if (codes.width > 32)
        return with_wide_reader(codes, tile, in_range);
    if constexpr (specialised) {
        if (codes.packed || codes.width == 32)
            return packed_in_range_by_width(codes.tile_start<uint32_t>(tile), codes.width,
                                            static_cast<uint32_t>(low),
                                            static_cast<uint32_t>(span));
    }
    return with_narrow_reader(codes, tile, in_range);
}

// A code above `last` counts as that.
__device__ __forceinline__ uint32_t codes_in_set(Codes codes, uint32_t tile, const uint64_t *set,
                                                 uint32_t last) {
    const auto *words = reinterpret_cast<const uint32_t *>(set);
    return with_narrow_reader(codes, tile, [&](auto read) {
        return judge_codes<8>(read, [&](uint32_t code) {
            code = min(code, last);
            return __ldg(words + code / 32) >> code % 32 & 1;
        });
    });
}

} // namespace bitfilter
