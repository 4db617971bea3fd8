// An index of ascending, distinct 64-bit codes, in three levels.
//
// The codes are cut into up to 1,024 equal segments. `multisearch` finds a needle among 32 of their
// first codes, which a warp keeps in registers, and a few reads of shared memory find the segment.
// Interpolating within it gives a bucket of the directory, which bounds a binary search of the
// codes. With evenly spread codes a bucket has about one; clustered ones only lengthen that search.
#pragma once

#include "device/kernels/tiles.cuh"

namespace bitfilter {

constexpr unsigned most_segments = warp::warp_size * warp::warp_size;

// A lane's segments lie a row apart, so that lanes that probe alike use different banks.
struct Segments {
    uint64_t first_codes[most_segments];
    float buckets_per_code[most_segments];
};

struct SortedCodes {
    const uint64_t *codes;
    uint32_t count;
    uint32_t segment_count;
    uint32_t segment_size;
    uint32_t lane_bits;       // each lane's straw stands for 2^lane_bits segments
    uint32_t segment_buckets; // 0 if every code is a segment
    Segments *segments;
    uint32_t *directory; // where each bucket starts, and the last one ends

    __device__ __forceinline__ unsigned place_of(unsigned segment) const {
        return (segment & warp::lanes_below(lane_bits)) * warp::warp_size + (segment >> lane_bits);
    }

    // It never descends as the code ascends, which is all that the search relies on.
    __device__ __forceinline__ uint32_t bucket_of(uint64_t code, uint64_t first_code,
                                                  float buckets_per_code) const {
        const float position = static_cast<float>(code - first_code) * buckets_per_code;
        return static_cast<uint32_t>(min(position, static_cast<float>(segment_buckets - 1)));
    }
};

static __global__ __launch_bounds__(block_threads) void segments_kernel(const SortedCodes index) {
    for_each_item(warp::warp_size << index.lane_bits, [&](uint32_t segment) {
        const unsigned place = index.place_of(segment);
        uint64_t first = UINT64_MAX, last = UINT64_MAX;
        if (segment < index.segment_count) {
            first = index.codes[segment * index.segment_size];
            last = index.codes[min((segment + 1) * index.segment_size, index.count) - 1];
        }
        index.segments->first_codes[place] = first;
        index.segments->buckets_per_code[place] =
            static_cast<float>(index.segment_buckets) / (static_cast<float>(last - first) + 1);
    });
}

static __global__ __launch_bounds__(block_threads) void directory_kernel(const SortedCodes index) {
    for_each_item(index.segment_count * index.segment_buckets + 1, [&](uint32_t entry) {
        const uint32_t segment = entry / index.segment_buckets;
        uint32_t first = min(segment * index.segment_size, index.count);
        for (uint32_t end = min(first + index.segment_size, index.count); first < end;) {
            const uint32_t middle = first + (end - first) / 2;
            const unsigned place = index.place_of(segment);
            if (index.bucket_of(index.codes[middle], index.segments->first_codes[place],
                                index.segments->buckets_per_code[place]) <
                entry % index.segment_buckets)
                first = middle + 1;
            else
                end = middle;
        }
        index.directory[entry] = first;
    });
}

struct Rank {
    uint32_t at_most; // how many codes are not above the needle
    bool equal;       // whether the last of them is the needle
};

// One warp's view of the index.
struct Ranker {
    const SortedCodes &index;
    const Segments &segments;
    uint64_t straw;

    // All lanes must call. One that is not `wanted` reads no global memory, and gets rank 0.
    __device__ __forceinline__ Rank operator()(uint64_t needle, bool wanted) const {
        const unsigned above = warp::multisearch(needle, straw).lane;
        if (!wanted || above == 0 || index.count == 0)
            return {0, false};
        unsigned place = above - 1;
        for (unsigned stride = (warp::warp_size / 2) << index.lane_bits; stride >= warp::warp_size;
             stride /= 2)
            place += segments.first_codes[place + stride] <= needle ? stride : 0;
        // Only the greatest of all needles reaches the padding.
        const unsigned segment =
            min(place % warp::warp_size << index.lane_bits | place / warp::warp_size,
                index.segment_count - 1);
        place = index.place_of(segment);
        const uint64_t first_code = segments.first_codes[place];
        if (index.segment_buckets == 0)
            return {segment + 1, first_code == needle};
        return in_bucket(needle,
                         segment * index.segment_buckets +
                             index.bucket_of(needle, first_code, segments.buckets_per_code[place]));
    }

  private:
    __device__ __forceinline__ Rank in_bucket(uint64_t needle, uint32_t bucket) const {
        Rank rank = {__ldg(index.directory + bucket), false};
        for (uint32_t end = __ldg(index.directory + bucket + 1); rank.at_most < end;) {
            const uint32_t middle = (rank.at_most + end) / 2;
            const uint64_t code = __ldg(index.codes + middle);
            if (code <= needle)
                rank = {middle + 1, code == needle};
            if (code >= needle)
                end = middle;
        }
        return rank;
    }
};

// Every thread of the block must call, once.
__device__ __forceinline__ Ranker load_ranker(const SortedCodes &index) {
    __shared__ Segments segments;
    for (unsigned place = threadIdx.x; place < warp::warp_size << index.lane_bits;
         place += block_threads) {
        segments.first_codes[place] = index.segments->first_codes[place];
        segments.buckets_per_code[place] = index.segments->buckets_per_code[place];
    }
    __syncthreads();
    return {index, segments, segments.first_codes[warp::lane_id()]};
}

} // namespace bitfilter
