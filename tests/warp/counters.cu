#include "tests/warp/probe.cuh"

#include <algorithm>

using namespace bitfilter::warp;

namespace {

// Each group has counters of its own, so the order of its lanes settles every result.
template <typename T>
struct CountInOrder {
    T *counts, *totals;
    unsigned key_count;

    __host__ __device__ size_t slot_of(unsigned thread, unsigned first_thread) const {
        return size_t{first_thread} * key_count + noise(~thread) % key_count;
    }
    struct Result {
        T count, total;
    };
    __device__ Result operator()(unsigned thread, LaneMask mask) const {
        const size_t slot = slot_of(thread, thread - lane_id() + first_lane_in(mask));
        return {atomically_increment(counts + slot, mask),
                atomically_add(totals + slot, static_cast<T>(noise(thread)), mask)};
    }
};

template <typename T>
void check_lane_order(unsigned key_count) {
    // They start just below a carry out of 32 bits.
    std::vector<T> counts(size_t{probe::thread_count} * key_count, 0xfffffffe), totals = counts;
    const DeviceArray<T> device_counts(counts), device_totals(totals);
    const CountInOrder<T> count = {device_counts.data(), device_totals.data(), key_count};
    const auto results = probe::run(count);
    for (const probe::Caller &caller : probe::callers()) {
        const size_t slot = count.slot_of(caller.thread, caller.group().front());
        CHECK_EQUAL_AT(caller.thread, results[caller.thread].count, counts[slot]);
        CHECK_EQUAL_AT(caller.thread, results[caller.thread].total, totals[slot]);
        counts[slot]++;
        totals[slot] += static_cast<T>(noise(caller.thread));
    }
    ck_assert(device_counts.to_host() == counts);
    ck_assert(device_totals.to_host() == totals);
}

// The part of a counter's range that one call took.
struct Claim {
    uint64_t key, start, amount;
};

constexpr unsigned claim_keys = 5, claim_threads = 256, most_claims = 4;

// Lanes make different numbers of calls, from two branches, to counters that all warps share.
template <typename T>
__global__ void claim_ranges(T *totals, bool in_shared_memory, Claim *claims) {
    __shared__ T shared_totals[claim_keys];
    if (threadIdx.x < claim_keys)
        shared_totals[threadIdx.x] = 0;
    __syncthreads();
    T *counters = in_shared_memory ? shared_totals : totals;
    for (unsigned turn = 0; turn < noise(threadIdx.x) % (most_claims + 1); turn++) {
        const unsigned index = threadIdx.x * most_claims + turn;
        const uint64_t key = noise(~index) % claim_keys;
        const auto amount = 1 + (static_cast<T>(noise(index)) >> 12);
        if (amount % 3 == 0)
            claims[index] = {key, active_lanes_atomically_increment(counters + key), 1};
        else
            claims[index] = {key, active_lanes_atomically_add(counters + key, amount), amount};
    }
    __syncthreads();
    if (in_shared_memory && threadIdx.x < claim_keys)
        totals[threadIdx.x] = shared_totals[threadIdx.x];
}

template <typename T>
void check_claims(bool in_shared_memory) {
    const DeviceArray<T> totals(claim_keys);
    const DeviceArray<Claim> device_claims(size_t{claim_threads} * most_claims);
    launch_and_wait({1, claim_threads}, claim_ranges<T>, totals.data(), in_shared_memory,
                    device_claims.data());
    auto claims = device_claims.to_host();
    std::sort(claims.begin(), claims.end(),
              [](const Claim &left, const Claim &right) { return left.start < right.start; });
    std::vector<T> ends(claim_keys);
    for (const Claim &claim : claims) {
        if (claim.amount == 0)
            continue;
        CHECK_EQUAL_AT(claim.key, claim.start, ends[claim.key]);
        ends[claim.key] += static_cast<T>(claim.amount);
    }
    ck_assert_uint_gt(ends[0], 0);
    ck_assert(totals.to_host() == ends);
}

} // namespace

TEST(pooled_adds_return_what_adding_in_lane_order_would) {
    for (const unsigned key_count : {1U, 3U, 40U}) {
        check_lane_order<uint32_t>(key_count);
        check_lane_order<uint64_t>(key_count);
    }
}

TEST(divergent_lanes_claim_ranges_without_gap_or_overlap) {
    for (const bool in_shared_memory : {false, true}) {
        check_claims<unsigned>(in_shared_memory);
        check_claims<unsigned long long>(in_shared_memory);
    }
}
