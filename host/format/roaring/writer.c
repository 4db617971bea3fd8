// The headers come first and list every container, so the containers' bytes wait in a spool.
#include "host/format/roaring/container.h"
#include "host/format/roaring/roaring.h"
#include "host/spill/spool.h"

typedef struct RoaringWriter {
    PositionWriter positions;
    Sink *sink;
    bool wide;
    Buffer containers;
    Spool contents;
} RoaringWriter;

static bool take_window(PositionWriter *positions, uint32_t rows, Error *error) {
    (void)rows;
    RoaringWriter *writer = (RoaringWriter *)positions;
    uint16_t stored[WINDOW_ROWS / 16];
    Container container = container_encode(positions->window, stored);
    if (container.cardinality == 0)
        return true;
    container.window_number = positions->window_number;
    if (!writer->wide && container.window_number >= WINDOWS_PER_BUCKET)
        return FAIL(error, "a selected row's number is above 4294967295, the most that the 32-bit "
                           "Roaring form holds; use --to roaring64");
    return buffer_append(&writer->containers, &container, sizeof container, error) &&
           spool_write(&writer->contents, stored, container.size, error);
}

// The low `size` bytes.
static bool write_number(Sink *sink, uint64_t number, size_t size, Error *error) {
    return sink_write(sink, &number, size, error);
}

static bool write_run_flags(Sink *sink, const Container *containers, size_t count, Error *error) {
    uint64_t flags[WINDOWS_PER_BUCKET / 64] = {0};
    for (size_t i = 0; i < count; i++)
        if (containers[i].is_runs)
            bitmap_set(flags, i);
    return sink_write(sink, flags, divide_up(count, 8), error);
}

static bool write_bucket(RoaringWriter *writer, const Container *containers, size_t count,
                         Error *error) {
    Sink *sink = writer->sink;
    uint64_t start = sink_position(sink);
    bool has_runs = false;
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        has_runs |= containers[i].is_runs;
        size += containers[i].size;
    }
    if (has_runs)
        TRY(write_number(sink, COOKIE_WITH_RUNS | (count - 1) << 16, 4, error) &&
            write_run_flags(sink, containers, count, error));
    else
        TRY(write_number(sink, COOKIE_WITHOUT_RUNS | count << 32, 8, error));
    for (size_t i = 0; i < count; i++)
        TRY(write_number(sink, containers[i].window_number, 2, error) &&
            write_number(sink, containers[i].cardinality - 1, 2, error));
    uint64_t offset = sink_position(sink) - start + 4 * count;
    for (size_t i = 0; i < count && header_has_offsets(has_runs, count); i++) {
        TRY(write_number(sink, offset, 4, error));
        offset += containers[i].size;
    }
    return spool_send(&writer->contents, size, sink, error);
}

static uint64_t bucket_of(const Container *container) {
    return container->window_number / WINDOWS_PER_BUCKET;
}

static size_t bucket_end(const Container *containers, size_t count, size_t first) {
    size_t end = first;
    while (end < count && bucket_of(&containers[end]) == bucket_of(&containers[first]))
        end++;
    return end;
}

static bool finish(Writer *base, Error *error) {
    RoaringWriter *writer = (RoaringWriter *)base;
    TRY(positions_finish(base, error));
    const Container *containers = (const Container *)writer->containers.data;
    size_t count = writer->containers.size / sizeof *containers;
    if (!writer->wide)
        return write_bucket(writer, containers, count, error);
    uint64_t buckets = 0;
    for (size_t first = 0; first < count; first = bucket_end(containers, count, first))
        buckets++;
    TRY(write_number(writer->sink, buckets, 8, error));
    for (size_t first = 0, end; first < count; first = end) {
        end = bucket_end(containers, count, first);
        TRY(write_number(writer->sink, bucket_of(&containers[first]), 4, error) &&
            write_bucket(writer, containers + first, end - first, error));
    }
    return true;
}

static void close_writer(Writer *base) {
    RoaringWriter *writer = (RoaringWriter *)base;
    spool_free(&writer->contents);
    buffer_free(&writer->containers);
    memory_free(writer->containers.memory, writer, sizeof *writer);
}

Writer *roaring_open_writer(Sink *sink, Memory *memory, bool wide, Error *error) {
    static const WriterOps ops = {.encode = positions_encode,
                                  .commit = positions_commit,
                                  .finish = finish,
                                  .close = close_writer};
    RoaringWriter *writer = memory_allocate(memory, sizeof *writer, error);
    TRY(writer);
    *writer = (RoaringWriter){.positions = {.base.ops = &ops, .take_window = take_window},
                              .sink = sink,
                              .wide = wide,
                              .containers.memory = memory,
                              .contents.held.memory = memory};
    return &writer->positions.base;
}
