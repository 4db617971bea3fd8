// Runs the threads of a block as fibers. Each runs alone until it has to wait, and then hands over
// to one that the seed picks, so code that counts on lockstep or on an order goes wrong.
#include "fiber.h"
#include "warp_state.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

__thread uint3 threadIdx, blockIdx;
__thread dim3 blockDim, gridDim;
thread_local uint4 dynamic_shared[emulator::max_shared_bytes / sizeof(uint4)];

namespace emulator {

namespace {

constexpr unsigned no_thread = max_block_threads;

struct Block {
    const Work *kernel;
    Random random;
    unsigned running; // A thread's linear index.
    unsigned warp_count;
    int barrier_votes, barrier_result;
    Warp warps[max_block_threads / lane_count];
    uint3 indices[max_block_threads];
    Fiber host;
    std::unique_ptr<Fiber> fibers[max_block_threads]; // Kept from launch to launch.
};

__thread Block *running_block;

uint3 position_in(dim3 shape, uint64_t index) {
    return {static_cast<unsigned>(index % shape.x),
            static_cast<unsigned>(index / shape.x % shape.y),
            static_cast<unsigned>(index / shape.x / shape.y)};
}

unsigned take_ready_thread(Block &block, unsigned warp_index) {
    Warp &warp = block.warps[warp_index];
    const unsigned later = warp.ready & ~0U << block.random.below(lane_count);
    const unsigned lane = lowest_lane(later != 0 ? later : warp.ready);
    warp.ready &= ~(1U << lane);
    return warp_index * lane_count + lane;
}

// Mostly stays with one warp, so that it gets far ahead of any that it fails to wait for.
unsigned find_thread(Block &block) {
    unsigned warp_index = block.running / lane_count;
    if (block.warps[warp_index].ready != 0)
        return take_ready_thread(block, warp_index);
    if (block.random.below(16) == 0)
        warp_index = block.random.below(block.warp_count);
    for (unsigned tried = 0; tried < block.warp_count; tried++) {
        Warp &warp = block.warps[warp_index];
        if (warp.ready == 0)
            release_lanes(warp, block.random);
        if (warp.ready != 0)
            return take_ready_thread(block, warp_index);
        warp_index = (warp_index + 1) % block.warp_count;
    }
    return no_thread;
}

// When no thread can run, all that are left must be at the barrier. Returns a thread to go on with.
unsigned pass_barrier(Block &block) {
    for (unsigned index = 0; index < block.warp_count; index++) {
        Warp &warp = block.warps[index];
        if (warp.at_collective != 0) {
            const unsigned lane = lowest_lane(warp.at_collective);
            const Request &request = warp.requests[lane];
            abort_with(
                "deadlock in block (%u, %u, %u), warp %u: lane %u waits in %s with mask 0x%08x, "
                "but not all of those lanes make that call with that mask",
                blockIdx.x, blockIdx.y, blockIdx.z, index, lane, name_of(request.collective),
                request.mask);
        }
        warp.ready = warp.live;
    }
    block.barrier_result = block.barrier_votes;
    block.barrier_votes = 0;
    block.running = block.random.below(block.warp_count) * lane_count;
    return find_thread(block);
}

// Switches to the next thread, or to the host once all have left the kernel.
void hand_over(Block &block, Fiber &self) {
    unsigned thread = find_thread(block);
    if (thread == no_thread)
        thread = pass_barrier(block);
    Fiber *next = &block.host;
    if (thread != no_thread) {
        block.running = thread;
        threadIdx = block.indices[thread];
        next = block.fibers[thread].get();
    }
    if (next != &self)
        self.switch_to(*next);
}

struct RunningLane {
    Block &block = *running_block;
    Warp &warp = block.warps[block.running / lane_count];
    unsigned index = block.running % lane_count;
    unsigned bit = 1U << index;
    Request &request = warp.requests[index];

    void wait() const {
        hand_over(block, *block.fibers[block.running]);
    }
};

void run_thread_of_each_block() {
    for (;;) {
        (*running_block->kernel)();
        const RunningLane lane;
        lane.warp.live &= ~lane.bit;
        lane.wait();
    }
}

void run_block(Block &block, unsigned threads) {
    for (unsigned thread = 0; thread < threads; thread++)
        block.warps[thread / lane_count].live |= 1U << thread % lane_count;
    // The threads start as if from a barrier.
    block.running = 0;
    hand_over(block, block.host);
}

} // namespace

void run_grid(dim3 grid, dim3 shape, size_t shared_bytes, const Work &kernel) {
    static thread_local const auto block = std::make_unique<Block>();
    const unsigned threads = shape.x * shape.y * shape.z;
    for (unsigned thread = 0; thread < threads; thread++) {
        block->indices[thread] = position_in(shape, thread);
        if (!block->fibers[thread])
            block->fibers[thread] = std::make_unique<Fiber>(run_thread_of_each_block);
    }
    block->kernel = &kernel;
    block->random = {setting("BITFILTER_EMULATOR_SEED", 1)};
    block->warp_count = (threads + lane_count - 1) / lane_count;
    running_block = block.get();
    gridDim = grid;
    blockDim = shape;

    ASAN_POISON_MEMORY_REGION(dynamic_shared, sizeof dynamic_shared);
    ASAN_UNPOISON_MEMORY_REGION(dynamic_shared, shared_bytes);
    const uint64_t blocks = uint64_t{grid.x} * grid.y * grid.z;
    const uint64_t first_block = block->random.next();
    for (uint64_t done = 0; done < blocks; done++) {
        blockIdx = position_in(grid, (first_block + done) % blocks);
        memset(dynamic_shared, poison, shared_bytes);
        run_block(*block, threads);
    }
    ASAN_UNPOISON_MEMORY_REGION(dynamic_shared, sizeof dynamic_shared);
}

uint64_t meet(Collective collective, unsigned mask, uint64_t value, unsigned source) {
    const RunningLane lane;
    if ((mask & lane.bit) == 0)
        abort_with("block (%u, %u, %u), warp %u: lane %u is missing from its own mask 0x%08x in %s",
                   blockIdx.x, blockIdx.y, blockIdx.z, lane.block.running / lane_count, lane.index,
                   mask, name_of(collective));
    lane.request = {collective, mask, source, value, 0};
    lane.warp.at_collective |= lane.bit;
    lane.wait();
    return lane.request.result;
}

int meet_block(bool condition) {
    const RunningLane lane;
    lane.block.barrier_votes += condition;
    lane.wait();
    return lane.block.barrier_result;
}

// The hardware lets every thread make progress, so one that spins here must not starve the others.
void give_way() {
    const RunningLane lane;
    Block &block = lane.block;
    Fiber &self = *block.fibers[block.running];
    lane.warp.ready |= lane.bit;
    if (block.random.below(lane_count) == 0) {
        release_lanes(lane.warp, block.random);
        block.running = block.random.below(block.warp_count) * lane_count;
    }
    hand_over(block, self);
}

} // namespace emulator

__attribute__((noinline)) unsigned __activemask() {
    const emulator::RunningLane lane;
    lane.request.value = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    lane.warp.at_activemask |= lane.bit;
    lane.wait();
    return static_cast<unsigned>(lane.request.result);
}
