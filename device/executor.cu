#include "device/executor.cuh"

namespace bitfilter {

constexpr size_t page_bytes = 4 * KIB;
constexpr size_t arena_block_bytes = 8 * MIB;
// Copying this much more is cheaper than starting another copy.
constexpr size_t widest_gap = 64 * KIB;
// A copy of this size keeps the link busy while the next is read, and a tenth of its time is its
// start.
constexpr size_t upload_bytes = 4 * MIB;

static Mirror *mirror_holding(const GpuExecutor *executor, const void *buffer) {
    for (Mirror &mirror : Items<Mirror>{executor->mirrors})
        if (reinterpret_cast<uintptr_t>(buffer) - reinterpret_cast<uintptr_t>(mirror.host) <
            mirror.size)
            return &mirror;
    return nullptr;
}

static bool pin(Mirror *mirror, Error *error) {
    TRY_CUDA(cudaHostRegister(mirror->host, mirror->size - MEMORY_SLACK, cudaHostRegisterDefault));
    mirror->device = static_cast<char *>(device_allocate(mirror->size, "the rows in hand", error));
    if (!mirror->device)
        (void)cudaHostUnregister(mirror->host);
    return mirror->device;
}

static bool add_mirror(void *context, void *block, size_t size, Error *error) {
    auto *executor = static_cast<GpuExecutor *>(context);
    Mirror mirror = {static_cast<char *>(block), nullptr, size + MEMORY_SLACK, 0};
    TRY(buffer_reserve(&executor->mirrors, sizeof mirror, error));
    // The driver would fault the pages in too, but under a lock that the other threads need.
    for (size_t offset = 0; offset < size; offset += page_bytes)
        mirror.host[offset] = 0;
    return (!executor->queue.stream || pin(&mirror, error)) &&
           buffer_append(&executor->mirrors, &mirror, sizeof mirror, error);
}

static void remove_mirror(void *context, void *block) {
    auto *executor = static_cast<GpuExecutor *>(context);
    Mirror *mirror = mirror_holding(executor, block);
    device_free(mirror->device);
    if (mirror->device)
        (void)cudaHostUnregister(block);
    *mirror = Items<Mirror>{executor->mirrors}.end()[-1];
    executor->mirrors.size -= sizeof *mirror;
}

static void forget_buffers(GpuExecutor *executor) {
    executor->upload_count = executor->fetches.size = 0;
    buffer_map_clear(&executor->buffers);
    for (Mirror &mirror : Items<Mirror>{executor->mirrors})
        mirror.results_end = 0;
    pool_reset(&executor->scratch);
    executor->ring = nullptr;
}

static GpuExecutor *take_idle(Gpu *gpu) {
    const Lock lock(&gpu->lock);
    GpuExecutor *idle = gpu->idle;
    gpu->idle = idle ? idle->next_idle : nullptr;
    return idle;
}

static void free_executor(GpuExecutor *executor) {
    Executor *base = &executor->base;
    arena_free(&base->arena);
    pool_free(&executor->scratch);
    pool_free(&executor->pages);
    buffer_free(&executor->long_page);
    if (executor->queue.stream)
        (void)cudaStreamDestroy(executor->queue.stream);
    buffer_free(&executor->mirrors);
    buffer_free(&executor->fetches);
    buffer_free(&executor->kept.ranges);
    buffer_map_free(&executor->buffers);
    memory_free(base->arena.memory, executor, sizeof *executor);
}

void free_executors(GpuExecutor *idle) {
    while (GpuExecutor *executor = idle) {
        idle = executor->next_idle;
        free_executor(executor);
    }
}

bool prepare_executor(Memory *memory, GpuExecutor **idle, Error *error) {
    auto *executor =
        static_cast<GpuExecutor *>(memory_allocate(memory, sizeof(GpuExecutor), error));
    TRY(executor);
    *executor = {{nullptr, 0, {memory, &executor->watcher}},
                 {},
                 {arena_block_bytes, add_mirror, remove_mirror, executor}};
    executor->mirrors.memory = executor->fetches.memory = executor->buffers.memory = memory;
    executor->long_page.memory = memory;
    executor->scratch.what = "the rows in hand";
    executor->pages.what = "the pages in hand";
    // Pinning is slow, and the first allocation may be made under a lock that all threads need.
    if (!arena_allocate(&executor->base.arena, 1, 1, error)) {
        free_executor(executor);
        return false;
    }
    executor->next_idle = *idle;
    *idle = executor;
    return true;
}

static bool attach_to_device(GpuExecutor *executor, Queue queue, Error *error) {
    TRY_CUDA(cudaStreamCreateWithFlags(&queue.stream, cudaStreamNonBlocking));
    executor->queue = queue;
    return pin(Items<Mirror>{executor->mirrors}.begin(), error);
}

Executor *gpu_open_executor(Backend *backend, Memory *memory, Error *error) {
    TRY(make_current(backend, error));
    Gpu *gpu = gpu_of(backend);
    GpuExecutor *executor = take_idle(gpu->root);
    // The executor may be reused after a shared backend closes, so it is charged to the root.
    TRY(executor ||
        prepare_executor(gpu == gpu->root ? memory : gpu->root->base.memory, &executor, error));
    if (!executor->queue.stream && !attach_to_device(executor, gpu->queue, error)) {
        free_executor(executor);
        return nullptr;
    }
    executor->base.backend = executor->queue.backend = backend;
    return &executor->base;
}

void gpu_close_executor(Executor *base) {
    Gpu *gpu = gpu_of(base->backend)->root;
    // After a failure, work may still be on its way.
    (void)cudaStreamSynchronize(gpu_executor_of(base)->queue.stream);
    forget_buffers(gpu_executor_of(base));
    arena_reset(&base->arena);
    // A server would rather have the memory for its cache than for pages that may never come again.
    if (GpuExecutor *executor = gpu_executor_of(base);
        gpu != gpu_of(base->backend) && executor->pages.block_count) {
        pool_free(&executor->pages);
        pool_free(&executor->scratch);
        buffer_free(&executor->long_page);
        executor->scratch.usual_size = 0;
    }
    const Lock lock(&gpu->lock);
    gpu_executor_of(base)->next_idle = gpu->idle;
    gpu->idle = gpu_executor_of(base);
}

static bool start_upload(GpuExecutor *executor, Transfer *waiting, Error *error) {
    const Transfer upload = *waiting;
    for (Transfer *last = executor->uploads + --executor->upload_count; waiting < last; waiting++)
        waiting[0] = waiting[1];
    TRY_CUDA(cudaMemcpyAsync(upload.device, upload.host, upload.size, cudaMemcpyHostToDevice,
                             executor->queue.stream));
    __atomic_add_fetch(&executor->base.backend->bytes_sent, upload.size, __ATOMIC_RELAXED);
    return true;
}

bool start_uploads(GpuExecutor *executor, Error *error) {
    while (executor->upload_count)
        TRY(start_upload(executor, executor->uploads, error));
    return true;
}

// Joins the two if they are near, and no result lies in the gap between them.
static bool join_uploads(Transfer *waiting, Transfer added, const Mirror &mirror) {
    if (waiting->host < mirror.host || waiting->host >= mirror.host + mirror.size)
        return false;
    const Transfer first = waiting->host < added.host ? *waiting : added;
    const Transfer second = waiting->host < added.host ? added : *waiting;
    const char *gap = first.host + first.size;
    if (gap < second.host && (static_cast<size_t>(second.host - gap) > widest_gap ||
                              gap < mirror.host + mirror.results_end))
        return false;
    const char *end = MAX(gap, second.host + second.size);
    *waiting = {first.host, first.device, static_cast<size_t>(end - first.host)};
    return true;
}

static bool add_upload(GpuExecutor *executor, Transfer added, const Mirror &mirror, Error *error) {
    Transfer *uploads = executor->uploads;
    size_t place = 0;
    while (place < executor->upload_count && !join_uploads(uploads + place, added, mirror))
        place++;
    if (place == executor->upload_count) {
        TRY(place < most_waiting_uploads || start_upload(executor, uploads, error));
        uploads[place = executor->upload_count++] = added;
    }
    return uploads[place].size < upload_bytes || start_upload(executor, uploads + place, error);
}

static void *queue_upload(GpuExecutor *executor, const void *buffer, size_t size, Error *error) {
    const Mirror *mirror = mirror_holding(executor, buffer);
    if (!mirror) {
        void *pinned = arena_allocate(&executor->base.arena, size + tile_padding, 1, error);
        return pinned ? queue_upload(executor, memcpy(pinned, buffer, size), size, error) : nullptr;
    }
    const ptrdiff_t offset = static_cast<const char *>(buffer) - mirror->host;
    const Transfer upload = {mirror->host + offset, mirror->device + offset, size};
    TRY(!size || add_upload(executor, upload, *mirror, error));
    return upload.device;
}

void *input_address(GpuExecutor *executor, const void *buffer, size_t size, Error *error) {
    const DeviceBuffer *known = buffer_map_find(&executor->buffers, buffer);
    if (known && known->size >= size)
        return known->device;
    Gpu *gpu = gpu_of(executor->base.backend);
    if (void *kept = kept_address(gpu, &executor->kept, buffer, size))
        return kept;
    void *device = queue_upload(executor, buffer, size, error);
    TRY(device && buffer_map_add(&executor->buffers, {buffer, device, size, false}, error));
    return device;
}

void *result_address(GpuExecutor *executor, void *buffer, size_t size, bool fetched, Error *error) {
    Mirror *mirror = mirror_holding(executor, buffer);
    TRY(mirror || FAIL(error, "internal error: a result's buffer is not the executor's"));
    const auto offset = static_cast<size_t>(static_cast<char *>(buffer) - mirror->host);
    mirror->results_end = MAX(mirror->results_end, offset + size);
    TRY(buffer_map_add(&executor->buffers, {buffer, mirror->device + offset, size, true}, error) &&
        (!fetched || gpu_fetch(&executor->base, buffer, error)));
    return mirror->device + offset;
}

bool gpu_fetch(Executor *base, const void *buffer, Error *error) {
    GpuExecutor *executor = gpu_executor_of(base);
    DeviceBuffer *result = buffer_map_find(&executor->buffers, buffer);
    if (!result || !result->needs_fetch)
        return true;
    result->needs_fetch = false;
    const Transfer fetch = {static_cast<char *>(const_cast<void *>(buffer)),
                            static_cast<char *>(result->device), result->size};
    Transfer *last =
        executor->fetches.size ? Items<Transfer>{executor->fetches}.end() - 1 : nullptr;
    if (!last || last->host + last->size != fetch.host)
        return buffer_append(&executor->fetches, &fetch, sizeof fetch, error);
    last->size += fetch.size;
    return true;
}

bool gpu_wait(Executor *base, Error *error) {
    GpuExecutor *executor = gpu_executor_of(base);
    for (const Transfer &fetch : Items<Transfer>{executor->fetches})
        TRY_CUDA(cudaMemcpyAsync(fetch.host, fetch.device, fetch.size, cudaMemcpyDeviceToHost,
                                 executor->queue.stream));
    executor->fetches.size = 0;
    return drain(executor->queue, error);
}

bool gpu_reset(Executor *base, Error *error) {
    GpuExecutor *executor = gpu_executor_of(base);
    const bool drained = drain(executor->queue, error);
    forget_buffers(executor);
    return drained;
}

} // namespace bitfilter
