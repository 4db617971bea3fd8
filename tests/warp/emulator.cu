// The emulator must show up the faults that a GPU would often forgive.
#include "tests/warp/harness.cuh"

#ifdef BITFILTER_EMULATED

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <optional>
#include <signal.h>
#include <stdlib.h>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

extern __shared__ uint4 dynamic_shared[];

namespace {

using Words = std::vector<unsigned>;

constexpr unsigned poisoned = 0xa5a5a5a5;

// Sets an environment variable for as long as it lives.
struct Setting {
    const char *name;
    std::optional<std::string> previous;

    Setting(const char *variable, const char *value) : name(variable) {
        if (const char *text = getenv(name))
            previous = text;
        setenv(name, value, 1);
    }
    ~Setting() {
        previous ? setenv(name, previous->c_str(), 1) : unsetenv(name);
    }
};

void check_aborts_with(const char *diagnostic, const emulator::Work &fault) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        const rlimit no_core = {0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        dup2(ends[1], STDERR_FILENO);
        fault();
        _exit(0);
    }
    close(ends[1]);
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    char message[1024] = {};
    ck_assert_int_gt(read(ends[0], message, sizeof message - 1), 0);
    close(ends[0]);
    ck_assert_msg(strstr(message, diagnostic) != nullptr, "the diagnostic was: %s", message);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

Words words_written_by(void (*kernel)(unsigned *), LaunchShape shape) {
    const DeviceArray<unsigned> words(size_t{shape.grid.x} * shape.block.x);
    launch_and_wait(shape, kernel, words.data());
    return words.to_host();
}

__global__ void leave_out_lane_7() {
    __ballot_sync(~(1U << 7), 1);
}

__global__ void split_between_vote_and_barrier() {
    if (threadIdx.x < 16)
        __any_sync(~0U, 1);
    __syncthreads();
}

__global__ void disagree_on_the_mask() {
    __syncwarp(threadIdx.x == 0 ? 3 : ~0U);
}

__global__ void shuffle_from_outside_the_mask(unsigned *words) {
    if (threadIdx.x == 0)
        words[0] = __shfl_sync(1, 5U, 1);
}

__global__ void vote_after_others_left(unsigned *words) {
    if (threadIdx.x % 2 == 0)
        words[threadIdx.x] = __ballot_sync(~0U, 1);
}

__global__ void read_shared_before_writing(unsigned *words) {
    words[blockIdx.x] = dynamic_shared[0].x;
    dynamic_shared[0].x = 0;
}

__global__ void take_tickets(unsigned *tickets) {
    __shared__ unsigned next;
    next = 0;
    __syncthreads();
    tickets[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(&next, 1U);
}

__global__ void count_warps(unsigned *total) {
    const unsigned lanes = __reduce_add_sync(~0U, 1U);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, lanes / 32);
}

// Calls a CUB function both times, and waits.
template <typename Call>
void call_cub(Call call) {
    size_t bytes = 0;
    CHECK_CUDA(call(nullptr, bytes));
    const DeviceArray<char> storage(bytes);
    size_t too_few = bytes - 1;
    ck_assert_int_eq(call(storage.data(), too_few), cudaErrorInvalidValue);
    ck_assert_int_eq(cudaGetLastError(), cudaErrorInvalidValue);
    CHECK_CUDA(call(storage.data(), bytes));
    CHECK_CUDA(cudaDeviceSynchronize());
}

} // namespace

TEST(a_lane_missing_from_its_own_mask_is_named) {
    check_aborts_with("lane 7 is missing from its own mask 0xffffff7f in __ballot_sync",
                      [] { launch_and_wait({1, 32}, leave_out_lane_7); });
}

TEST(a_collective_that_cannot_meet_is_a_deadlock) {
    check_aborts_with("deadlock in block (0, 0, 0), warp 0: lane 0 waits in __any_sync",
                      [] { launch_and_wait({1, 64}, split_between_vote_and_barrier); });
    check_aborts_with("lane 0 waits in __syncwarp with mask 0x00000003",
                      [] { launch_and_wait({1, 32}, disagree_on_the_mask); });
}

TEST(lanes_that_left_the_kernel_or_never_existed_are_not_waited_for) {
    const Words ballots = words_written_by(vote_after_others_left, {1, 40});
    ck_assert_uint_eq(ballots[0], 0x55555555);
    ck_assert_uint_eq(ballots[32], 0x55);
}

TEST(undefined_values_are_poison) {
    ck_assert_uint_eq(words_written_by(shuffle_from_outside_the_mask, {1, 32})[0], poisoned);
    ck_assert(words_written_by(read_shared_before_writing, {3, 1, 16}) == Words(3, poisoned));
    unsigned *fresh = nullptr, word = 0;
    CHECK_CUDA(cudaMalloc(&fresh, sizeof word));
    CHECK_CUDA(cudaMemcpy(&word, fresh, sizeof word, cudaMemcpyDeviceToHost));
    CHECK_CUDA(cudaFree(fresh));
    ck_assert_uint_eq(word, poisoned);
}

TEST(the_seed_decides_the_order_of_threads) {
    const auto order = [](const char *seed) {
        const Setting setting("BITFILTER_EMULATOR_SEED", seed);
        return words_written_by(take_tickets, {2, 96});
    };
    ck_assert(order("1") == order("1"));
    ck_assert(order("1") != order("2"));
}

TEST(host_threads_launch_at_once) {
    const DeviceArray<unsigned> total(1);
    const auto work = [&] {
        cudaLaunchConfig_t config = {500, 64, 0, nullptr, nullptr, 0};
        cudaStreamCreateWithFlags(&config.stream, cudaStreamNonBlocking);
        cudaLaunchKernelEx(&config, count_warps, total.data());
        cudaStreamSynchronize(config.stream);
        cudaStreamDestroy(config.stream);
    };
    std::thread threads[] = {std::thread(work), std::thread(work), std::thread(work)};
    for (std::thread &thread : threads)
        thread.join();
    ck_assert_uint_eq(total.to_host()[0], 3000);
}

TEST(a_stream_runs_when_waited_for_and_only_pageable_sources_are_taken_early) {
    const DeviceArray<unsigned> words(3);
    cudaStream_t stream = nullptr;
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    unsigned pageable = 1, registered = 1;
    CHECK_CUDA(cudaHostRegister(&registered, 4, cudaHostRegisterDefault));
    ck_assert_int_eq(cudaHostRegister(&registered, 4, 0), cudaErrorHostMemoryAlreadyRegistered);
    CHECK_CUDA(cudaMemcpyAsync(words.data(), &pageable, 4, cudaMemcpyHostToDevice, stream));
    CHECK_CUDA(cudaMemcpyAsync(words.data() + 1, &registered, 4, cudaMemcpyHostToDevice, stream));
    CHECK_CUDA(cudaMemsetAsync(words.data() + 2, 1, 4, stream));
    pageable = registered = 2;
    ck_assert(words.to_host() == Words(3, 0));
    CHECK_CUDA(cudaStreamSynchronize(stream));
    ck_assert(words.to_host() == Words({1, 2, 0x01010101}));
    CHECK_CUDA(cudaHostUnregister(&registered));
    CHECK_CUDA(cudaStreamDestroy(stream));
}

TEST(a_copy_must_stay_inside_one_device_block) {
    const DeviceArray<unsigned> words(2);
    unsigned host[2] = {};
    check_aborts_with("a copy's target (8 bytes",
                      [&] { cudaMemcpy(words.data() + 1, host, 8, cudaMemcpyHostToDevice); });
    check_aborts_with("a copy's target should be host memory",
                      [&] { cudaMemcpy(words.data(), host, 8, cudaMemcpyDeviceToHost); });
}

TEST(a_launch_beyond_the_limits_is_refused) {
    const DeviceArray<unsigned> words(1);
    const auto launch = [&](dim3 grid, dim3 block, size_t shared_bytes) {
        const cudaLaunchConfig_t config = {grid, block, shared_bytes, nullptr, nullptr, 0};
        return cudaLaunchKernelEx(&config, count_warps, words.data());
    };
    ck_assert_int_eq(launch(0, 32, 0), cudaErrorInvalidConfiguration);
    ck_assert_int_eq(launch(1, {64, 17}, 0), cudaErrorInvalidConfiguration);
    ck_assert_int_eq(launch(1, 32, 65536), cudaErrorInvalidValue);
    CHECK_CUDA(
        cudaFuncSetAttribute(count_warps, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
    CHECK_CUDA(launch(1, 32, 65536));
    ck_assert_uint_eq(words.to_host()[0], 1);
}

TEST(the_environment_can_shrink_the_device_or_remove_it) {
    const Setting memory("BITFILTER_EMULATOR_MEMORY", "1000");
    const DeviceArray<char> most(900);
    size_t free_bytes = 0, total_bytes = 0;
    CHECK_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
    ck_assert_uint_eq(free_bytes, 100);
    void *pointer = nullptr;
    ck_assert_int_eq(cudaMalloc(&pointer, 101), cudaErrorMemoryAllocation);
    ck_assert_int_eq(cudaGetLastError(), cudaErrorMemoryAllocation);
    ck_assert_int_eq(cudaGetLastError(), cudaSuccess);

    const Setting absent("BITFILTER_EMULATOR_ABSENT", "1");
    int count = 1;
    ck_assert_int_eq(cudaGetDeviceCount(&count), cudaErrorNoDevice);
    ck_assert_int_eq(count, 0);
}

TEST(cub_sorts_stably_by_the_bits_that_it_is_given) {
    const DeviceArray<unsigned> keys(Words{0x121, 0x012, 0x020, 0x311}), values(Words{0, 1, 2, 3});
    const DeviceArray<unsigned> sorted_keys(4), sorted_values(4);
    call_cub([&](void *storage, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(storage, bytes, keys.data(), sorted_keys.data(),
                                               values.data(), sorted_values.data(), 4, 4, 8);
    });
    ck_assert(sorted_keys.to_host() == Words({0x012, 0x311, 0x121, 0x020}));
    ck_assert(sorted_values.to_host() == Words({1, 3, 0, 2}));
}

TEST(cub_sorts_signed_keys_and_drops_repeats) {
    const DeviceArray<int64_t> keys(std::vector<int64_t>{7, -2, 7, 0}), sorted(4), count(1);
    call_cub([&](void *storage, size_t &bytes) {
        return cub::DeviceRadixSort::SortKeys(storage, bytes, keys.data(), sorted.data(), 4);
    });
    call_cub([&](void *storage, size_t &bytes) {
        return cub::DeviceSelect::Unique(storage, bytes, sorted.data(), keys.data(), count.data(),
                                         4);
    });
    ck_assert_int_eq(count.to_host()[0], 3);
    ck_assert(keys.to_host() == std::vector<int64_t>({-2, 0, 7, 0}));
}

TEST(cub_scans_into_another_array_or_in_place) {
    const DeviceArray<unsigned> items(Words{3, 1, 4}), sums(3);
    call_cub([&](void *storage, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(storage, bytes, items.data(), sums.data(), 3);
    });
    ck_assert(sums.to_host() == Words({0, 3, 4}));
    call_cub([&](void *storage, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(storage, bytes, sums.data(), 3, nullptr);
    });
    ck_assert(sums.to_host() == Words({0, 0, 3}));
}

#endif
