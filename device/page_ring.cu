#include "device/page_ring.cuh"

namespace bitfilter {

// Few threads are held up by reading, which is quickest into a ring that stays in a core's cache.
// Many are held up by the link, where starting a copy costs as much as moving 400 KiB.
static bool fills_link(const PageRing *ring) {
    constexpr unsigned threads_to_fill = 10;
    return ring->executor->base.backend->threads >= threads_to_fill;
}

// Either holds the usual page of a megabyte and a bit.
static size_t ring_bytes(const PageRing *ring) {
    return fills_link(ring) ? 4 * MIB : 2 * MIB;
}

static size_t copy_bytes(const PageRing *ring) {
    return fills_link(ring) ? 2 * MIB : 512 * KIB;
}

constexpr size_t piece_bytes = 512 * KIB;

bool ring_flush(PageRing *ring, Error *error) {
    const Queue &queue = ring->executor->queue;
    const size_t size = ring->filled - ring->started;
    if (size == 0)
        return true;
    TRY_CUDA(cudaMemcpyAsync(ring->device, ring->executor->ring + ring->started, size,
                             cudaMemcpyHostToDevice, queue.stream));
    __atomic_add_fetch(&queue.backend->bytes_sent, size, __ATOMIC_RELAXED);
    ring->device += size;
    ring->started = ring->filled;
    return true;
}

static char *take_room(PageRing *ring, size_t size, Error *error) {
    GpuExecutor *executor = ring->executor;
    TRY(executor->ring ||
        (executor->ring = ARENA_ARRAY(&executor->base.arena, char, ring_bytes(ring), error)));
    const bool wraps = ring->filled + size > ring_bytes(ring);
    TRY((!wraps && ring->filled - ring->started < copy_bytes(ring)) || ring_flush(ring, error));
    if (wraps) {
        TRY(drain(executor->queue, error));
        ring->started = ring->filled = 0;
    }
    ring->filled += size;
    return executor->ring + ring->filled - size;
}

// `fill(first, size, out)` gives some of the bytes.
template <typename Fill>
static bool send_in_pieces(PageRing *ring, uint32_t size, size_t most, Error *error, Fill fill) {
    for (uint32_t first = 0; first < size;) {
        const auto piece = static_cast<uint32_t>(MIN(size_t{size - first}, most));
        char *room = take_room(ring, piece, error);
        TRY(room);
        fill(first, piece, room);
        first += piece;
    }
    return true;
}

bool ring_send(PageRing *ring, const EncodedColumn &column, size_t page, bool *is_read,
               Error *error) {
    const uint32_t size = column.pages[page].sent_size;
    const bool is_whole = column.pages[page].is_expanded_by_reader;
    const auto read = [&](uint32_t first, uint32_t piece, char *out) {
        Error ignored;
        *is_read = *is_read && column.read(column.reader, page, first, piece, out, &ignored);
    };
    if (!is_whole || size <= ring_bytes(ring))
        return send_in_pieces(ring, size, is_whole ? size : piece_bytes, error, read);
    char *whole = buffer_reserve(&ring->executor->long_page, size, error);
    TRY(whole);
    read(0, size, whole);
    return !*is_read || send_in_pieces(ring, size, piece_bytes, error,
                                       [&](uint32_t first, uint32_t piece, char *out) {
                                           memcpy(out, whole + first, piece);
                                       });
}

} // namespace bitfilter
