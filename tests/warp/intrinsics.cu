// The same answers are asked of the emulator and of the hardware, which keeps the emulator honest.
#include "tests/warp/harness.cuh"

extern __shared__ uint4 dynamic_shared[];

namespace {

// A kernel counts its wrong answers by source line.
#define EXPECT(condition) atomicAdd(failures + __LINE__, (condition) ? 0U : 1U)

constexpr unsigned everyone = 0xffffffff;

// `zero` keeps the compiler from working the answers out itself.
void check_expectations(LaunchShape shape, void (*kernel)(unsigned *failures, unsigned zero)) {
    const DeviceArray<unsigned> device_failures(200);
    launch_and_wait(shape, kernel, device_failures.data(), 0U);
    const auto failures = device_failures.to_host();
    for (size_t line = 0; line < failures.size(); line++)
        CHECK_EQUAL_AT(line, failures[line], 0);
}

__global__ void use_bits(unsigned *failures, unsigned zero) {
    const unsigned bits = 0x00f00110 + zero;
    const auto wide = static_cast<long long>(bits) << 32;
    EXPECT(__popc(bits) == 6 && __popcll(static_cast<unsigned long long>(wide)) == 6);
    EXPECT(__ffs(static_cast<int>(bits)) == 5 && __ffs(static_cast<int>(zero)) == 0);
    EXPECT(__ffsll(wide) == 37 && __clzll(wide) == 8 && __clzll(zero) == 64);
    EXPECT(__clz(static_cast<int>(bits)) == 8 && __clz(static_cast<int>(zero)) == 32);
    EXPECT(__brev(bits) == 0x08800f00);
    EXPECT(__fns(bits, 0, 1) == 4 && __fns(bits, 4, 3) == 20 && __fns(bits, 0, 7) == everyone);
    EXPECT(__fns(bits, 20, -2) == 8 && __fns(bits, 8, 0) == 8 && __fns(bits, 9, 0) == everyone);
    EXPECT(__funnelshift_l(bits, 1, 12) == 0x100f && __funnelshift_l(bits, 1, 32 + zero) == 1);
    EXPECT(__funnelshift_r(bits, 1, 36 + zero) == 0x100f0011);
    EXPECT(__umulhi(bits, 1U << 28) == 0x000f0011);
    EXPECT(__umul64hi(static_cast<unsigned long long>(wide), 1ULL << 32) == bits);
    EXPECT(__float_as_uint(__uint_as_float(0x3f800000 + zero) * 2) == 0x40000000);
    EXPECT(__double_as_longlong(__longlong_as_double(wide) * 2) == wide + (1LL << 52));
    EXPECT(min(bits, everyone) == bits && max(-1, static_cast<int>(zero)) == 0);
}

__global__ void use_collectives(unsigned *failures, unsigned zero) {
    const unsigned lane = threadIdx.x % 32, wrapped = 33 + zero;
    EXPECT(__shfl_sync(everyone, lane, static_cast<int>(wrapped)) == 1);
    EXPECT(__shfl_up_sync(everyone, lane, wrapped) == (lane == 0 ? 0 : lane - 1));
    EXPECT(__shfl_down_sync(everyone, lane, wrapped) == (lane == 31 ? 31 : lane + 1));
    EXPECT(__shfl_xor_sync(everyone, lane, static_cast<int>(wrapped)) == (lane ^ 1));
    int all_match = 0;
    EXPECT(__match_all_sync(everyone, zero, &all_match) == everyone && all_match != 0);
    EXPECT(__match_all_sync(everyone, lane / 31, &all_match) == 0 && all_match == 0);
}

__global__ void use_barriers(unsigned *failures, unsigned zero) {
    dynamic_shared[threadIdx.x].x = threadIdx.x + zero;
    __syncwarp();
    EXPECT(dynamic_shared[threadIdx.x ^ 1].x == (threadIdx.x ^ 1));
    EXPECT(__syncthreads_count(threadIdx.x % 3 == 0) == 32);
    EXPECT(dynamic_shared[95 - threadIdx.x].x == 95 - threadIdx.x);
    EXPECT(__syncthreads_or(threadIdx.x == 70) != 0);
    EXPECT(__syncthreads_or(threadIdx.x == 96) == 0);
}

__global__ void use_atomics(unsigned *failures, unsigned zero) {
    __shared__ unsigned word;
    __shared__ double number;
    word = 12 + zero;
    number = 0.5;
    EXPECT(atomicOr(&word, 3U) == 12 && atomicAnd(&word, 6U) == 15);
    EXPECT(atomicMin(&word, 9U) == 6 && atomicMin(&word, 4U) == 6);
    EXPECT(atomicMax(&word, 2U) == 4 && atomicMax(&word, 7U) == 4);
    EXPECT(atomicCAS(&word, 1U, 2U) == 7 && atomicCAS(&word, 7U, 8U) == 7);
    EXPECT(atomicExch(&word, 0U) == 8 && word == 0);
    EXPECT(atomicAdd(&number, 0.25) == 0.5 && number == 0.75);
}

} // namespace

TEST(bit_intrinsics_give_the_documented_answers) {
    check_expectations({1, 1}, use_bits);
}

TEST(raw_shuffles_take_their_source_modulo_32) {
    check_expectations({1, 64}, use_collectives);
}

TEST(barriers_publish_shared_memory_and_count_votes) {
    check_expectations({3, 96, 96 * sizeof(uint4)}, use_barriers);
}

TEST(atomics_return_the_previous_value) {
    check_expectations({1, 1}, use_atomics);
}
