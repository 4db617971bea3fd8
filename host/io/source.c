// Bytes pass through up to three stages: read_stored takes them from the descriptor, read_plain
// decompresses them if need be, and look_ahead keeps those that were peeked at until they are read.
#include "host/io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <strings.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/codec/decompressor.h"
#include "host/io/descriptor.h"
#include "host/io/mapped_writes.h"
#include "host/io/remote/range_cache.h"
#include "host/io/url.h"

#define BLOCK_BYTES (256 * KIB)
enum { FOREVER = -1 };

struct Source {
    Memory *memory;
    int descriptor;
    int given;        // what stands in for the path, or -1
    int interruption; // an eventfd if the descriptor can make a read wait, else -1
    bool repeatable;
    bool is_standard;
    bool is_spooled;
    struct stat opened;

    RemoteObject *object; // in place of the descriptor
    Lease *scan;          // `lease`, once it is read in order
    Lease lease;

    // A regular file is read by offset, so standard input can be read again from where it stood.
    uint64_t start;
    uint64_t size;
    uint64_t position;
    bool drained; // the descriptor has no more

    Codec codec;
    Decompressor *decompressor; // NULL for plain bytes
    Buffer compressed;
    Text unconsumed; // the end of `compressed`

    Buffer ahead; // bytes that were looked at, of which the first `consumed` have been read since
    size_t consumed;
    bool failed; // while looking ahead; the next read reports it
    Error failure;
    char name[];
};

static bool is_regular(const Source *source) {
    return source->interruption < 0;
}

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

static int new_descriptor(const Source *source) {
    int original = source->is_standard ? STDIN_FILENO : source->given;
    return original < 0 ? open(source->name, O_RDONLY | O_CLOEXEC)
                        : fcntl(original, F_DUPFD_CLOEXEC, 0);
}

static bool open_descriptor(Source *source, Error *error) {
    bool standard = source->is_standard;
    source->descriptor = new_descriptor(source);
    if (source->descriptor < 0 || fstat(source->descriptor, &source->opened) != 0)
        return FAIL_SYSTEM(error, "cannot open");
    const struct stat status = source->opened;
    if (S_ISDIR(status.st_mode))
        return FAIL(error, "this is a folder, where a file is needed");
    if (S_ISREG(status.st_mode)) {
        off_t start = standard ? lseek(source->descriptor, 0, SEEK_CUR) : 0;
        source->start = (uint64_t)MAX(MIN(start, status.st_size), 0);
        source->size = (uint64_t)status.st_size - source->start;
        source->repeatable = true;
        file_expose_writers(source->descriptor);
        return true;
    }
    descriptor_enlarge_pipe(source->descriptor);
    source->interruption = eventfd(0, EFD_CLOEXEC);
    return source->interruption >= 0 || FAIL_SYSTEM(error, "cannot open");
}

static bool open_object(Source *source, bool from_end, Error *error) {
    TRY((source->object = object_find(source->name, error)) &&
        object_open(source->object, from_end, error));
    source->opened = object_status(source->object);
    source->size = source->object->size;
    source->repeatable = true;
    return true;
}

// An object whose server knows no ranges has been copied to a file.
static RemoteObject *cached_object(const Source *source) {
    return source->object && source->object->copy < 0 ? source->object : NULL;
}

static bool detect_compression(Source *source, Error *error) {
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

// Some servers call any text HTML, so the bytes must agree.
static bool refuse_web_page(Source *source, Error *error) {
    static const char *const tags[] = {"<!doctype", "<html", "<head", "<body", "<!--", "<?xml"};
    if (!source->object || !source->object->is_called_html)
        return true;
    char start[KIB] = {0};
    TRY(source_read_at(source, 0, start, MIN(source->size, sizeof start - 1), error));
    const char *first = start + strspn(start, " \t\r\n\xEF\xBB\xBF");
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (strncasecmp(first, tags[i], strlen(tags[i])) == 0)
            return FAIL(error, "it is a web page, such as one for signing in; name the raw file");
    return true;
}

static Source *new_source(const char *path, int descriptor, Memory *memory, Error *error) {
    bool is_standard = descriptor < 0 && strcmp(path, "-") == 0;
    const char *name = source_name_of(path);
    size_t name_size = strlen(name) + 1;
    Source *source = memory_allocate(memory, sizeof *source + name_size, error);
    TRY(source);
    *source = (Source){.memory = memory,
                       .descriptor = -1,
                       .given = descriptor,
                       .interruption = -1,
                       .codec = CODEC_NONE,
                       .is_standard = is_standard,
                       .compressed = {.memory = memory},
                       .ahead = {.memory = memory}};
    memcpy(source->name, name, name_size);
    return source;
}

Source *source_open_given(const char *path, int descriptor, bool decompresses, Memory *memory,
                          Error *error) {
    Source *source = new_source(path, descriptor, memory, error);
    TRY(source);
    if ((descriptor < 0 && is_url(path) ? open_object(source, false, error)
                                        : open_descriptor(source, error)) &&
        refuse_web_page(source, error) && (!decompresses || detect_compression(source, error)))
        return source;
    source_close(source);
    return NULL;
}

Source *source_open_at_footer(const char *url, Memory *memory, Error *error) {
    Source *source = new_source(url, -1, memory, error);
    if (!source || !open_object(source, true, error)) {
        source_close(source);
        return NULL;
    }
    if (cached_object(source))
        range_cache_prefetch_footer(source->object, &source->lease);
    return source;
}

Source *source_open(const char *path, Memory *memory, Error *error) {
    return source_open_given(path, -1, true, memory, error);
}

Source *source_open_again(const Source *source, Error *error) {
    assert(source->repeatable);
    Source *second = source_open_given(source->is_standard ? "-" : source->name, source->given,
                                       true, source->memory, error);
    if (second)
        source_expect_scan(second);
    return second;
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

static void release_stream(Source *source) {
    if (source->descriptor >= 0)
        close(source->descriptor);
    if (source->interruption >= 0)
        close(source->interruption);
    lease_end(&source->lease);
    decompressor_close(source->decompressor);
    buffer_free(&source->compressed);
    buffer_free(&source->ahead);
}

void source_close(Source *source) {
    if (!source)
        return;
    release_stream(source);
    memory_free(source->memory, source, sizeof *source + strlen(source->name) + 1);
}

void source_suspend(Source *source) {
    lease_end(&source->lease);
    source->scan = NULL;
    if (!is_regular(source) || source->is_standard || source->is_spooled || source->object)
        return;
    close(source->descriptor);
    source->descriptor = -1;
}

bool source_is_suspended(const Source *source) {
    return source->descriptor < 0;
}

static bool check_unchanged(const Source *source, Error *error) {
    struct stat status;
    if (fstat(source->descriptor, &status) != 0)
        return FAIL_SYSTEM(error, "cannot read");
    return file_is_unchanged(&source->opened, &status) ||
           FAIL(error, "it changed while the job ran; run the job again, or pipe in a file that "
                       "keeps growing");
}

bool source_resume(Source *source, Error *error) {
    if (!source_is_suspended(source) || source->object)
        return true;
    source->descriptor = new_descriptor(source);
    if (source->descriptor < 0)
        return FAIL_SYSTEM(error, "cannot open");
    if (check_unchanged(source, error))
        return true;
    source_suspend(source);
    return false;
}

const char *source_name(const Source *source) {
    return source->name;
}

const char *source_name_of(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

bool source_is_seekable(const Source *source) {
    return is_regular(source) && !source->decompressor;
}

bool source_is_repeatable(const Source *source) {
    return source->repeatable;
}

bool source_would_repeat(const char *path) {
    struct stat status;
    return is_url(path) || (strcmp(path, "-") != 0 && stat(path, &status) == 0 &&
                            (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)));
}

uint64_t source_size(const Source *source) {
    return source->size;
}

const struct stat *source_status(const Source *source) {
    return &source->opened;
}

bool source_is_remote(const Source *source) {
    return source->object;
}

const char *source_version(const Source *source) {
    return source->object ? source->object->version : "";
}

static void end_lease(void *lease) {
    lease_end(lease);
}

void source_prefetch(const Source *source, ByteRange *ranges, size_t count, bool is_due,
                     Arena *owner) {
    Error ignored;
    Lease *lease = count && cached_object(source) ? ARENA_ZEROED(owner, Lease, 1, &ignored) : NULL;
    if (lease && arena_adopt(owner, lease, end_lease, &ignored))
        range_cache_prefetch(source->object, ranges, count, is_due, lease);
}

size_t source_prefetch_window(void) {
    return range_cache_window(environment()->network->memory);
}

void source_prefetch_start(Source *source, uint64_t size) {
    if (!cached_object(source) || source->scan)
        return;
    lease_end(&source->lease);
    source->scan = &source->lease;
    ByteRange start = {source->decompressor ? source->position : 0, size};
    range_cache_prefetch(source->object, &start, 1, false, source->scan);
}

void source_expect_scan(Source *source) {
    source_prefetch_start(source, 0);
}

void source_note_footer(const Source *source, uint64_t size) {
    if (source->object)
        range_cache_note_footer(source->object, size);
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

bool source_read_ahead(const Source *source, uint64_t offset, uint64_t size,
                       const bool *is_enough) {
    // Linux fetches no more for one call than its usual window.
    const uint64_t step = 128 * KIB;
    TRY(!source->object);
    for (uint64_t done = 0; done < size; done += step) {
        TRY(!__atomic_load_n(is_enough, __ATOMIC_RELAXED));
        (void)posix_fadvise(source->descriptor, (off_t)(source->start + offset + done),
                            (off_t)MIN(step, size - done), POSIX_FADV_WILLNEED);
    }
    return true;
}

bool source_read_at(const Source *source, uint64_t offset, void *out, size_t size, Error *error) {
    if (offset > source->size || size > source->size - offset)
        return FAIL(error,
                    "the file is truncated or damaged: it has %" PRIu64
                    " bytes, but %zu are needed at offset %" PRIu64,
                    source->size, size, offset);
    if (source->scan)
        range_cache_stream(source->object, offset, source->scan);
    if (cached_object(source))
        return range_cache_read(source->object, (ByteRange){offset, size}, out, error);
    int descriptor = source->object ? source->object->copy : source->descriptor;
    offset += source->object ? source->object->copy_offset : source->start;
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return FAIL(error, "the file was truncated while it was being read");
        else if (errno != EINTR)
            return FAIL_SYSTEM(error, "cannot read");
    }
    // A write updates the file's time before its bytes, so a read that saw any new byte fails here.
    return source->is_spooled || source->object || check_unchanged(source, error);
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
    release_stream(source);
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
