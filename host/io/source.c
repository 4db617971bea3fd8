// Opening a source, and reading it at offsets.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <strings.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/io/descriptor.h"
#include "host/io/mapped_writes.h"
#include "host/io/source_state.h"
#include "host/io/url.h"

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
        refuse_web_page(source, error) &&
        (!decompresses || source_detect_compression(source, error)))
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

void source_release(Source *source) {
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
    source_release(source);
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
