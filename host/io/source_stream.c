// Reading a source in order. Bytes pass through up to three stages: read_stored takes them from the
// descriptor, read_plain decompresses them if need be, and look_ahead keeps those that were peeked
// at until they are read.
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/io/descriptor.h"
#include "host/io/source_state.h"

#define BLOCK_BYTES (256 * KIB)
enum { FOREVER = -1 };

static bool read_pipe(Source *source, void *out, size_t size, int timeout, size_t *got,
                      Error *error) {
    for (;;) {
        struct pollfd awaited[] = {{.fd = source->descriptor, .events = POLLIN},
                                   {.fd = source->interruption, .events = POLLIN}};
        int ready = poll(awaited, COUNT_OF(awaited), timeout);
        if (ready == 0)
            return true;
        if (awaited[1].revents)
            return FAIL(error, "reading was interrupted");
        ssize_t count = ready < 0 ? -1 : read(source->descriptor, out, size);
        if (count >= 0) {
            *got = (size_t)count;
            source->drained = count == 0;
            return true;
        }
        if (errno != EINTR && errno != EAGAIN)
            return FAIL_SYSTEM(error, "cannot read");
    }
}

// Here and below, `*got` is 0 at the end, which sets `drained`, and after `timeout` milliseconds.
static bool read_stored(Source *source, void *out, size_t size, int timeout, size_t *got,
                        Error *error) {
    *got = 0;
    if (source->drained)
        return true;
    if (!is_regular(source))
        return read_pipe(source, out, size, timeout, got, error);
    *got = MIN(size, source->size - source->position);
    TRY(source_read_at(source, source->position, out, *got, error));
    source->position += *got;
    source->drained = *got == 0;
    return true;
}

// Adds to the unconsumed bytes, until they are `size`.
static bool read_compressed(Source *source, size_t size, int timeout, size_t *got, Error *error) {
    Buffer *buffer = &source->compressed;
    if (source->unconsumed.data != buffer->data)
        memmove(buffer->data, source->unconsumed.data, source->unconsumed.size);
    buffer->size = source->unconsumed.size;
    char *room = buffer_reserve(buffer, size - buffer->size, error);
    source->unconsumed.data = buffer->data;
    TRY(room && read_stored(source, room, size - buffer->size, timeout, got, error));
    source->unconsumed.size += *got;
    return true;
}

// Reads as much as the decompressor's threads can share, but does not wait for it.
static bool feed_threads(Source *source, Error *error) {
    size_t wanted = decompressor_appetite(source->decompressor);
    if (is_regular(source))
        wanted = MIN(wanted, source->unconsumed.size + source->size - source->position);
    // What is left has to be moved, which is not worth it for a few more bytes.
    for (size_t more = 1; more && source->unconsumed.size < wanted - wanted / 4;)
        TRY(read_compressed(source, wanted, 0, &more, error));
    return true;
}

static bool read_plain(Source *source, void *out, size_t size, int timeout, size_t *got,
                       Error *error) {
    if (source->failed) {
        *error = source->failure;
        return false;
    }
    if (!source->decompressor)
        return read_stored(source, out, size, timeout, got, error);
    TRY(feed_threads(source, error));
    for (;;) {
        TRY(decompressor_run(source->decompressor, &source->unconsumed, out, size, got, error));
        if (*got)
            return true;
        size_t more = 0;
        TRY(read_compressed(source, BLOCK_BYTES, timeout, &more, error));
        if (!more)
            return !source->drained ||
                   decompressor_end(source->decompressor, source->unconsumed, error);
    }
}

static size_t bytes_ahead(const Source *source) {
    return source->ahead.size - source->consumed;
}

static bool look_ahead(Source *source, size_t size, int timeout, Error *error) {
    Buffer *ahead = &source->ahead;
    if (bytes_ahead(source) < size && source->consumed) {
        memmove(ahead->data, ahead->data + source->consumed, bytes_ahead(source));
        ahead->size -= source->consumed;
        source->consumed = 0;
    }
    for (size_t got = 1; got && bytes_ahead(source) < size; ahead->size += got) {
        // By blocks, since `size` may be far more than there is.
        size_t step = MIN(size - ahead->size, BLOCK_BYTES);
        char *room = buffer_reserve(ahead, step, error);
        TRY(room && read_plain(source, room, step, timeout, &got, error));
    }
    return true;
}

bool source_detect_compression(Source *source, Error *error) {
    Text start;
    TRY(source_peek(source, STREAM_MAGIC_BYTES, &start, error));
    Codec codec = source->codec = stream_codec(start);
    if (codec == CODEC_NONE)
        return true;
    TRY(buffer_reserve(&source->compressed, BLOCK_BYTES, error));
    memcpy(source->compressed.data, start.data, start.size);
    source->unconsumed = (Text){source->compressed.data, start.size};
    source->ahead.size = 0;
    return (source->decompressor = decompressor_open(codec, source->memory, error));
}

void source_use_threads(Source *source, unsigned threads) {
    if (source->decompressor)
        decompressor_use_threads(source->decompressor, threads);
}

void source_expand_ahead(Source *source, size_t room) {
    enum { USUAL_RATIO = 3, HIGH_RATIO = 12 };
    uint64_t packed = source_compressed_size(source);
    if (!packed || packed > room / USUAL_RATIO || source->drained || source->failed)
        return;
    size_t size = MIN(room, packed * HIGH_RATIO);
    Error ignored;
    if (buffer_reserve(&source->ahead, size, &ignored))
        source->failed = !look_ahead(source, size, FOREVER, &source->failure);
}

Codec source_codec(const Source *source) {
    return source->codec;
}

uint64_t source_compressed_size(const Source *source) {
    return source->decompressor ? source->size : 0;
}

uint64_t source_compressed_position(const Source *source) {
    return source_compressed_size(source) ? source->position - source->unconsumed.size : 0;
}

bool source_peek(Source *source, size_t size, Text *bytes, Error *error) {
    TRY(look_ahead(source, size, FOREVER, error));
    *bytes = (Text){source->ahead.data + source->consumed, MIN(size, bytes_ahead(source))};
    return true;
}

bool source_read_some(Source *source, void *out, size_t size, size_t *got, Error *error) {
    *got = MIN(size, bytes_ahead(source));
    if (!*got)
        return !size || read_plain(source, out, size, FOREVER, got, error);
    memcpy(out, source->ahead.data + source->consumed, *got);
    source->consumed += *got;
    // Also take what else has arrived, without waiting. A failure is reported by the next read.
    size_t more = 0;
    if (*got < size && !is_regular(source) && !source->failed)
        source->failed =
            !read_plain(source, (char *)out + *got, size - *got, 0, &more, &source->failure);
    *got += source->failed ? 0 : more;
    return true;
}

bool source_read(Source *source, void *out, size_t size, size_t *got, Error *error) {
    *got = 0;
    for (size_t step = 1; step && *got < size; *got += step)
        TRY(source_read_some(source, (char *)out + *got, size - *got, &step, error));
    return true;
}

bool source_is_stalled(Source *source, int milliseconds) {
    if (is_regular(source) || source->failed)
        return false;
    // Compressed bytes may have come that expand to nothing yet, so only a read can tell.
    source->failed = !look_ahead(source, 1, milliseconds, &source->failure);
    return !source->failed && !source->drained && !bytes_ahead(source);
}

void source_interrupt(Source *source) {
    if (!is_regular(source))
        (void)eventfd_write(source->interruption, 1);
}

static bool copy_stream(Source *source, int copy, uint64_t *size, Error *error) {
    for (Text block;; source->consumed += block.size) {
        TRY(source_peek(source, BLOCK_BYTES, &block, error));
        if (!block.size)
            return true;
        if (!descriptor_write(copy, block.data, block.size))
            return FAIL_SYSTEM(error, "cannot keep a copy in %s (TMPDIR chooses where)",
                               environment()->scratch_folder);
        *size += block.size;
    }
}

bool source_spool(Source *source, Error *error) {
    if (source_is_seekable(source))
        return true;
    int copy;
    TRY(descriptor_open_scratch(&copy, error));
    uint64_t size = 0;
    source_expect_scan(source);
    if (!copy_stream(source, copy, &size, error)) {
        close(copy);
        return false;
    }
    source_release(source);
    source->descriptor = copy;
    source->object = NULL;
    source->scan = NULL;
    source->is_spooled = true;
    source->interruption = -1;
    source->decompressor = NULL;
    source->size = size;
    source->start = source->position = source->consumed = 0;
    source->drained = false;
    return true;
}
