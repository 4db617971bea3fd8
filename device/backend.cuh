// The GPU behind the backend interface: its state, and each file's operations.
#pragma once

#include "device/buffer_map.cuh"
#include "device/kept.cuh"
#include "device/pool.cuh"

#include <pthread.h>

namespace bitfilter {

struct GpuExecutor;

struct Gpu {
    Backend base;
    Gpu *root; // the backend that it was shared from, or itself
    int number;
    Queue queue; // for what happens before and after the executors' work
    DevicePool kept_memory;
    char *kept_blocks;

    // Only the root's are in use.
    pthread_mutex_t lock;
    KeptRanges kept;
    // Closed executors wait here for reuse: their memory is slow to pin and to release.
    GpuExecutor *idle;
};

template <typename T>
struct Items {
    const Buffer &buffer;

    T *begin() const {
        return reinterpret_cast<T *>(buffer.data);
    }
    T *end() const {
        return begin() + buffer.size / sizeof(T);
    }
};

// Holds a mutex until the end of its scope.
class Lock {
  public:
    explicit Lock(pthread_mutex_t *held) : mutex(held) {
        pthread_mutex_lock(mutex);
    }
    Lock(const Lock &) = delete;
    Lock &operator=(const Lock &) = delete;
    ~Lock() {
        pthread_mutex_unlock(mutex);
    }

  private:
    pthread_mutex_t *mutex;
};

inline Gpu *gpu_of(Backend *backend) {
    return reinterpret_cast<Gpu *>(backend);
}

// CUDA's current device is each thread's own, and a backend may have been opened on another.
MUST_USE inline bool make_current(Backend *backend, Error *error) {
    TRY_CUDA(cudaSetDevice(gpu_of(backend)->number));
    return true;
}

// Kernels may read an operand's data to the end of its last tile.
constexpr size_t tile_padding = TILE_ROWS * sizeof(Int128);

// Calls `place(buffer, size)`, which returns the device's copy or NULL, for each of the operand's
// buffers, and makes the operand point at the copies.
template <typename Place>
MUST_USE bool place_operand(Operand *operand, Place place) {
    const bool is_text = operand->domain == DOMAIN_TEXT;
    const bool sends_values = operand->values && !operand->has_values_on_device;
    if (is_text && sends_values) {
        // Slices of one array may share its bytes, so each takes only its own.
        const auto *offsets = static_cast<const uint64_t *>(operand->values);
        const size_t size = offsets[operand->value_count] - offsets[0];
        const void *bytes = size ? place(operand->bytes + offsets[0], size) : nullptr;
        TRY(bytes || !size);
        operand->bytes = size ? static_cast<const char *>(bytes) - offsets[0] : nullptr;
    }
    if (operand->validity && !operand->has_rows_on_device)
        TRY(operand->validity = static_cast<const uint64_t *>(
                place(operand->validity, bitmap_bytes(operand->rows))));
    if (sends_values)
        TRY(operand->values = place(operand->values, (operand->value_count + size_t{is_text}) *
                                                         operand->value_width));
    if (operand->encoding == ENCODING_PLAIN || operand->width == 0)
        operand->data = operand->values;
    else if (!operand->has_rows_on_device)
        TRY(operand->data =
                place(operand->data, operand->packed ? packed_bytes(operand->rows, operand->width)
                                                     : size_t{operand->rows} * operand->width / 8));
    return true;
}

bool gpu_decode(Executor *base, DecodeTask *tasks, size_t count, Error *error);
bool gpu_select(Executor *base, const SelectTask *tasks, size_t count, Error *error);
bool gpu_compute(Executor *base, const ComputeTask *tasks, size_t count, Error *error);
bool gpu_compact(Executor *base, const CompactTask *tasks, size_t count, Error *error);

bool gpu_sort(Backend *backend, uint64_t *codes, uint32_t *rows, uint32_t count, Error *error);
KeyIndex *gpu_open_index(Backend *backend, const KeyTable *table, Error *error);
bool gpu_sort_and_index(Backend *backend, const KeyTable *table, uint32_t *rows, bool wants_bitmap,
                        KeyIndex **built, Error *error);
void gpu_close_index(KeyIndex *index);
bool gpu_search(Executor *base, const KeyIndex *index, const SearchTask *tasks, size_t count,
                Error *error);

Counter *gpu_open_counter(Backend *backend, const CounterShape *shape, Error *error);
void gpu_close_counter(Counter *counter);
bool gpu_count(Executor *executor, Counter *counter, const CountTask *tasks, size_t count,
               Error *error);
void gpu_join_counter(Counter *counter, Backend *cpu, Counter *joined);
bool gpu_finish_counter(Counter *counter, uint64_t top, Groups *groups, Error *error);

ValueStore *gpu_open_values(Backend *backend, const QuantileShape *shape, Error *error);
void gpu_close_values(ValueStore *store);
bool gpu_keep_values(Executor *base, ValueStore *store, const CountTask *tasks, size_t count,
                     bool *are_kept, Error *error);
bool gpu_finish_values(ValueStore *store, const GroupVisitor *quantiles, const GroupVisitor *values,
                       Error *error);

} // namespace bitfilter
