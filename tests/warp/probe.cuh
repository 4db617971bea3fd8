// Runs a primitive under many masks at once, for comparison with a plain loop on the host.
#pragma once

#include "device/warp/warp.cuh"
#include "tests/warp/harness.cuh"

namespace probe {

constexpr unsigned block_threads = 128;
constexpr unsigned thread_count = 8192;

// One thread, and the threads of its warp that call the primitive with it.
struct Caller {
    unsigned thread;
    uint32_t mask; // Zero if the thread sits out.

    unsigned lane() const {
        return thread % 32;
    }
    unsigned thread_at(unsigned other_lane) const {
        return thread - lane() + other_lane;
    }
    bool includes(uint64_t other_lane) const {
        return other_lane < 32 && (mask >> other_lane & 1) != 0;
    }
    // The threads in the mask, in lane order.
    std::vector<unsigned> group() const {
        std::vector<unsigned> threads;
        for (unsigned other = 0; other < 32; other++)
            if (includes(other))
                threads.push_back(thread_at(other));
        return threads;
    }
};

// Which group of its warp a lane is in. Group 0 sits out.
inline uint64_t group_of(unsigned warp, unsigned lane) {
    const unsigned round = warp / 8;
    const uint64_t random = noise(warp * 32 + lane);
    switch (warp % 8) {
    case 0: return 1;                      // The full warp.
    case 1: return lane == round;          // Each single lane.
    case 2: return lane <= round;          // Each prefix.
    case 3: return lane >= round;          // Each suffix.
    case 4: return lane != round;          // Each single hole.
    case 5: return random % 32 <= round;   // Holes, from many to none.
    case 6: return 1 + lane % (round + 1); // Interleaved groups, from one to 32.
    default: return random % 4;            // Three scattered groups.
    }
}

inline uint32_t mask_of(unsigned thread) {
    const uint64_t group = group_of(thread / 32, thread % 32);
    uint32_t mask = 0;
    for (unsigned lane = 0; lane < 32; lane++)
        if (group != 0 && group_of(thread / 32, lane) == group)
            mask |= 1U << lane;
    return mask;
}

inline std::vector<Caller> callers() {
    std::vector<Caller> found;
    for (unsigned thread = 0; thread < thread_count; thread++)
        if (const uint32_t mask = mask_of(thread))
            found.push_back({thread, mask});
    return found;
}

// A warp's groups call from two branches, and those within a branch side by side. The full warp has
// a third, where the mask is a constant. Lanes that sit out stay alive, waiting at the barrier.
template <typename Probe>
__global__ void kernel(Probe probe, const uint32_t *masks, typename Probe::Result *results) {
    const unsigned thread = blockIdx.x * block_threads + threadIdx.x;
    const uint32_t mask = masks[thread];
    if (mask == bitfilter::warp::full_warp)
        results[thread] = probe(thread, bitfilter::warp::full_warp);
    else if (mask % 2 == 1)
        results[thread] = probe(thread, mask | 1);
    else if (mask != 0)
        results[thread] = probe(thread, mask);
    __syncthreads();
}

// The result of `probe(thread, mask)` in each caller, by thread.
template <typename Probe>
std::vector<typename Probe::Result> run(Probe probe) {
    std::vector<uint32_t> masks(thread_count);
    for (const Caller &caller : callers())
        masks[caller.thread] = caller.mask;
    const DeviceArray<uint32_t> device_masks(masks);
    const DeviceArray<typename Probe::Result> results(thread_count);
    launch_and_wait({thread_count / block_threads, block_threads}, kernel<Probe>, probe,
                    device_masks.data(), results.data());
    return results.to_host();
}

// Seven bytes, with no alignment and no default constructor.
struct OddSized {
    unsigned char bytes[7];

    __host__ __device__ explicit OddSized(uint64_t number) {
        for (unsigned index = 0; index < sizeof bytes; index++)
            bytes[index] = static_cast<unsigned char>(number >> 8 * index);
    }
    __host__ __device__ explicit operator uint64_t() const {
        uint64_t number = 0;
        for (unsigned index = 0; index < sizeof bytes; index++)
            number |= uint64_t{bytes[index]} << 8 * index;
        return number;
    }
};

} // namespace probe
