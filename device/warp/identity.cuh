// Where a thread stands in its block. Any lane may call these on its own.
#pragma once

#include <cuda_runtime.h>

namespace bitfilter::warp {

constexpr unsigned warp_size = 32;

// The thread's linear index in a 1-, 2- or 3-D block, which is what warps are cut from.
__device__ __forceinline__ unsigned thread_id() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

// 0 to 31. Not %laneid, which is a slow special register.
__device__ __forceinline__ unsigned lane_id() {
    return thread_id() % warp_size;
}

// The warp's index in its block. Not %warpid, which is a scheduler slot and can change.
__device__ __forceinline__ unsigned warp_id() {
    return thread_id() / warp_size;
}

} // namespace bitfilter::warp
