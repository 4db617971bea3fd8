#include "device/executor.cuh"

#include <stdio.h>

extern "C" {
#include "host/base/threads.h"
#include "host/io/descriptor.h"
}

namespace bitfilter {

// A launch and its wait cost as much as copying a megabyte.
constexpr size_t batch_bytes = 8 * MIB;
// One part in this many of the free memory. Most is left for key tables, groups and other programs.
constexpr size_t share_for_decoding = 12;

static Gpu *new_gpu(const Backend &base, int number, Queue queue, Error *error) {
    auto *gpu = static_cast<Gpu *>(memory_allocate(nullptr, sizeof(Gpu), error));
    TRY(gpu);
    queue.backend = &gpu->base;
    *gpu = {base,
            gpu,
            number,
            queue,
            {"the key sets and lookup tables"},
            nullptr,
            PTHREAD_MUTEX_INITIALIZER};
    return gpu;
}

static bool affordable_decoding(size_t *bytes, Error *error) {
    size_t available = 0, total = 0;
    TRY_CUDA(cudaMemGetInfo(&available, &total));
    *bytes = available / share_for_decoding;
    return true;
}

static Backend *gpu_share(Backend *backend, Error *error) {
    Gpu *root = gpu_of(backend);
    Backend base = *backend;
    TRY(make_current(backend, error) && affordable_decoding(&base.decode_bytes, error));
    Gpu *gpu = new_gpu(base, root->number, root->queue, error);
    TRY(gpu);
    gpu->root = root;
    return &gpu->base;
}

static void gpu_close(Backend *backend) {
    Gpu *gpu = gpu_of(backend);
    free_executors(gpu->idle);
    release_kept(gpu);
    buffer_free(&gpu->kept.ranges);
    if (gpu == gpu->root)
        (void)cudaStreamDestroy(gpu->queue.stream);
    memory_free(nullptr, gpu, sizeof *gpu);
}

// The driver takes 0.1 s to release a context, so that is left until after the process has ended.
// A card in an exclusive compute mode is the exception: the next command could not open it yet.
static void gpu_abandon(Backend *backend) {
    int mode = 0;
    if (cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, gpu_of(backend)->number) ==
            cudaSuccess &&
        mode == cudaComputeModeDefault)
        descriptors_release_devices_later();
}

static constexpr BackendOps make_ops() {
    BackendOps ops = {};
    ops.open_executor = gpu_open_executor;
    ops.close_executor = gpu_close_executor;
    ops.share = gpu_share;
    ops.close = gpu_close;
    ops.select = gpu_select;
    ops.compute = gpu_compute;
    ops.compact = gpu_compact;
    ops.sort = gpu_sort;
    ops.open_index = gpu_open_index;
    ops.sort_and_index = gpu_sort_and_index;
    ops.close_index = gpu_close_index;
    ops.search = gpu_search;
    ops.open_counter = gpu_open_counter;
    ops.close_counter = gpu_close_counter;
    ops.count = gpu_count;
    ops.finish_counter = gpu_finish_counter;
    ops.join_counter = gpu_join_counter;
    ops.open_values = gpu_open_values;
    ops.close_values = gpu_close_values;
    ops.keep_values = gpu_keep_values;
    ops.finish_values = gpu_finish_values;
    ops.abandon = gpu_abandon;
    ops.keep = gpu_keep;
    ops.keep_vector = gpu_keep_vector;
    ops.keep_blocks = gpu_keep_blocks;
    ops.send = gpu_send;
    ops.decode = gpu_decode;
    ops.fetch = gpu_fetch;
    ops.wait = gpu_wait;
    ops.reset = gpu_reset;
    return ops;
}

static constexpr BackendOps gpu_ops = make_ops();

static __global__ void probe_kernel() {}

// A card that the build has no code for shows it only at a launch.
static cudaError_t probe() {
    const cudaLaunchConfig_t config = {dim3(1), dim3(1)};
    return cudaLaunchKernelEx(&config, probe_kernel);
}

static bool is_usable(int number, cudaError_t status, Error *error) {
    return status == cudaSuccess ||
           FAIL(error, "cannot use GPU %d: %s; use --device cpu", number,
                status == cudaErrorInsufficientDriver
                    ? "there is no NVIDIA driver, or it is too old for this build"
                    : cudaGetErrorString(status));
}

static bool find_device(int number, Error *error) {
    int count = 0;
    TRY(is_usable(number, cudaGetDeviceCount(&count), error));
    return number < count ||
           FAIL(error, "cannot use GPU %d: this machine has %d, numbered from 0", number, count);
}

static bool reach_device(int number, cudaDeviceProp *properties, Error *error) {
    cudaError_t status = cudaSetDevice(number);
    // A thread that waits for the GPU leaves its core to one that can read.
    if (status == cudaSuccess)
        status = cudaSetDeviceFlags(cudaDeviceScheduleYield);
    if (status == cudaSuccess)
        status = cudaGetDeviceProperties(properties, number);
    if (status == cudaSuccess)
        status = probe();
    return is_usable(number, status, error);
}

static Backend *open_gpu(int number, Error *error) {
    cudaDeviceProp properties;
    cudaStream_t stream = nullptr;
    TRY(reach_device(number, &properties, error));
    size_t decode_bytes = 0;
    TRY(affordable_decoding(&decode_bytes, error));
    TRY_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const Queue queue = {nullptr, static_cast<unsigned>(properties.multiProcessorCount), stream};
    Gpu *gpu = new_gpu({&gpu_ops}, number, queue, error);
    if (!gpu) {
        (void)cudaStreamDestroy(stream);
        return nullptr;
    }
    gpu->base.batch_bytes = batch_bytes;
    gpu->base.decode_bytes = decode_bytes;
    (void)snprintf(gpu->base.name, sizeof gpu->base.name, "GPU %d (%.100s)", number,
                   properties.name);
    return &gpu->base;
}

struct GpuStart {
    int number;
    GpuWarmUp warm_up;
    bool was_tried; // atomic
    Backend *backend;
    GpuExecutor *idle;
};

// Afterwards, the threads' page faults would contend with the driver's pinning.
static bool open_or_prepare(void *context, size_t index, unsigned, Error *error) {
    auto *start = static_cast<GpuStart *>(context);
    if (index == 0) {
        start->backend = open_gpu(start->number, error);
        __atomic_store_n(&start->was_tried, true, __ATOMIC_RELAXED);
        return start->backend;
    }
    for (unsigned left = start->warm_up.executors;
         left && !__atomic_load_n(&start->was_tried, __ATOMIC_RELAXED) &&
         prepare_executor(start->warm_up.memory, &start->idle, error);)
        left--;
    return true;
}

} // namespace bitfilter

Backend *gpu_backend_open(int number, GpuWarmUp warm_up, Error *error) {
    TRY(bitfilter::find_device(number, error));
    bitfilter::GpuStart start = {number, warm_up};
    if (parallel_for(warm_up.executors ? 2 : 1, 2, bitfilter::open_or_prepare, &start, error))
        bitfilter::gpu_of(start.backend)->idle = start.idle;
    else
        bitfilter::free_executors(start.idle);
    return start.backend;
}
