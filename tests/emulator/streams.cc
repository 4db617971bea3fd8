// Streams run their work as late as CUDA allows: when somebody waits for it. So a missing wait, or
// a buffer reused too early, gives a wrong result every time.
#include "cuda_runtime_api.h"

#include <map>
#include <mutex>
#include <vector>

struct CUstream_st {
    bool blocking = true; // Whether it takes turns with the default stream.
    std::mutex mutex;     // Held while work runs, so that a second waiter waits for it too.
    std::vector<emulator::Work> queue;

    void drain() {
        const std::lock_guard lock(mutex);
        for (const emulator::Work &work : queue)
            work();
        queue.clear();
    }
};

namespace {

CUstream_st default_stream;
std::mutex streams_mutex;
std::map<cudaStream_t, std::shared_ptr<CUstream_st>> created_streams;

std::shared_ptr<CUstream_st> find_stream(cudaStream_t handle) {
    const std::lock_guard lock(streams_mutex);
    const auto found = created_streams.find(handle);
    if (found == created_streams.end())
        emulator::abort_with("stream %p was destroyed or never created",
                             static_cast<void *>(handle));
    return found->second;
}

void drain_created_streams(bool only_blocking) {
    std::unique_lock lock(streams_mutex);
    const auto streams = created_streams;
    lock.unlock();
    for (const auto &[handle, stream] : streams)
        if (stream->blocking || !only_blocking)
            stream->drain();
}

} // namespace

void emulator::enqueue(cudaStream_t handle, Work work) {
    if (handle == nullptr)
        drain_created_streams(true);
    else if (find_stream(handle)->blocking)
        default_stream.drain();
    CUstream_st &stream = handle == nullptr ? default_stream : *handle;
    const std::lock_guard lock(stream.mutex);
    stream.queue.push_back(std::move(work));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    if (const cudaError_t error = emulator::check_device())
        return error;
    const auto created = std::make_shared<CUstream_st>();
    created->blocking = (flags & cudaStreamNonBlocking) == 0;
    *stream = created.get();
    const std::lock_guard lock(streams_mutex);
    created_streams[*stream] = created;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    find_stream(stream)->drain();
    const std::lock_guard lock(streams_mutex);
    created_streams.erase(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (stream == nullptr) {
        default_stream.drain();
        drain_created_streams(true);
    } else {
        find_stream(stream)->drain();
    }
    return emulator::check_device();
}

cudaError_t cudaDeviceSynchronize() {
    default_stream.drain();
    drain_created_streams(false);
    return emulator::check_device();
}
