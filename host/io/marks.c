#include "host/io/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "host/base/base64.h"
#include "host/base/checksum.h"
#include "host/io/path.h"
#include "host/io/remote/object_head.h"
#include "host/io/sink.h"
#include "host/io/source.h"
#include "host/io/url.h"

#define BLOCK_BYTES (256 * KIB)

// What is stored is `contents` and the items in use.
static char *stored_start(FileMarks *marks) {
    return (char *)marks + offsetof(FileMarks, contents);
}

static size_t stored_size(size_t count) {
    return sizeof(uint64_t) + count * sizeof(FileMark);
}

static bool side_path(const char *path, Path *side) {
    Path resolved;
    TRY(path_resolve(path, &resolved));
    Path folder = path_parent(resolved.text);
    return path_format(side, "%s/.%s" MARKS_SUFFIX, folder.text, strrchr(resolved.text, '/') + 1);
}

static ssize_t read_side_file(const char *path, FileMarks *marks) {
    Path side;
    int descriptor = side_path(path, &side) ? open(side.text, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return errno == ENOENT || errno == ENAMETOOLONG ? 0 : -1;
    ssize_t size = read(descriptor, stored_start(marks), stored_size(MOST_MARKS));
    int cause = errno;
    close(descriptor);
    errno = cause;
    return size;
}

const char *marks_spell(const FileMarks *marks, size_t room, Arena *arena, Error *error) {
    size_t count = MIN(marks->count, room / 4 * 3 / sizeof(FileMark));
    const FileMark *end = marks->items + marks->count, *first = end - count;
    TRY(first == marks->items || first[-1].job != end[-1].job ||
        FAIL(error, "its user metadata leaves no room for the marks that a second run needs"));
    Text text;
    TRY(base64_encode((Text){(const char *)first, count * sizeof *first}, arena, &text, error));
    return arena_copy(arena, text, error);
}

static bool read_metadata(const char *url, FileMarks *marks, Error *error) {
    const ObjectHead *head = object_first_head(url, error);
    TRY(head || FAIL_AT(error, "%s", url));
    const char *text = head_field(head, MARKS_METADATA);
    Arena arena = {0};
    Text bytes = {0};
    bool is_read = !text || base64_decode(text_of(text), &arena, &bytes, error);
    marks->count = MIN(bytes.size / sizeof(FileMark), MOST_MARKS);
    if (marks->count)
        memcpy(marks->items, bytes.data, marks->count * sizeof(FileMark));
    arena_free(&arena);
    return is_read;
}

bool marks_read(const char *path, FileMarks *marks, Error *error) {
    marks->count = 0;
    if (is_url(path))
        return scheme_of(path) != SCHEME_S3 || read_metadata(path, marks, error);
    ssize_t size = getxattr(path, MARKS_ATTRIBUTE, stored_start(marks), stored_size(MOST_MARKS));
    if (size < 0 && (errno == ENODATA || errno == ENOTSUP))
        size = read_side_file(path, marks);
    TRY(size >= 0 || FAIL_SYSTEM(error, "%s: cannot read the marks of its earlier changes", path));
    marks->count =
        (size_t)size < stored_size(0) ? 0 : ((size_t)size - stored_size(0)) / sizeof(FileMark);
    return true;
}

bool file_checksum(const char *path, Memory *memory, uint64_t *sum, Error *error) {
    Source *source = source_open_given(path, -1, false, memory, error);
    char *block = source ? memory_allocate(memory, BLOCK_BYTES, error) : NULL;
    bool is_read = block;
    *sum = 0;
    if (source)
        source_expect_scan(source);
    for (uint64_t at = 0; is_read && at < source_size(source); at += BLOCK_BYTES) {
        size_t size = MIN(source_size(source) - at, BLOCK_BYTES);
        is_read = source_read_at(source, at, block, size, error);
        *sum = is_read ? checksum(block, size, *sum) : 0;
    }
    if (block)
        memory_free(memory, block, BLOCK_BYTES);
    source_close(source);
    return is_read;
}

bool marks_verify(const char *path, FileMarks *marks, Memory *memory, Error *error) {
    if (is_url(path))
        return true;
    uint64_t contents = 0;
    TRY(!marks->count || file_checksum(path, memory, &contents, error) ||
        FAIL_AT(error, "%s", path));
    if (marks->count && contents != marks->contents)
        marks->count = 0;
    return true;
}

void marks_add(FileMarks *marks, FileMark mark) {
    if (marks->count == MOST_MARKS)
        memmove(marks->items, marks->items + 1, --marks->count * sizeof mark);
    marks->items[marks->count++] = mark;
}

// No hash is likely to be zero. It comes first, since the last mark tells which job is done.
static bool has_emptied(const FileMarks *marks) {
    return marks->count && !marks->items->change && !marks->items->job;
}

void marks_add_emptied(FileMarks *marks) {
    if (has_emptied(marks))
        return;
    if (marks->count < MOST_MARKS)
        memmove(marks->items + 1, marks->items, marks->count++ * sizeof(FileMark));
    *marks->items = (FileMark){0};
}

bool file_is_marked_emptied(const char *path, Memory *memory, bool *is_marked, Error *error) {
    FileMarks marks;
    TRY(marks_read(path, &marks, error) &&
        (!has_emptied(&marks) || marks_verify(path, &marks, memory, error)));
    *is_marked = has_emptied(&marks);
    return true;
}

void marks_remove(const char *path) {
    Path side;
    if (side_path(path, &side))
        (void)unlink(side.text);
}

// If the job stops before the file's own renaming, the checksum tells that these are not its marks.
static bool write_side_file(FileMarks *marks, const Renaming *file, Temporaries *temporaries,
                            Memory *memory, Error *error) {
    Path side;
    TRY(side_path(file->to, &side) || FAIL_SYSTEM(error, "cannot write %s", file->name));
    Sink *sink =
        sink_open(side.text, (Compression){.codec = CODEC_NONE}, temporaries, memory, error);
    TRY(sink);
    sink_demand_sync(sink);
    Renaming renaming;
    bool is_ready = (!sink_is_direct(sink) || FAIL(error, "%s is not a file", side.text)) &&
                    sink_write(sink, stored_start(marks), stored_size(marks->count), error) &&
                    sink_finish(sink, error) && sink_get_ready(sink, &renaming, error);
    renaming.barrier = BARRIER_FOLDER;
    bool is_written = is_ready && rename_together(&renaming, 1, temporaries, error);
    sink_close(sink);
    return is_written;
}

bool marks_attach(FileMarks marks, const Renaming *file, Temporaries *temporaries, Memory *memory,
                  Error *error) {
    TRY(file_checksum(file->from, memory, &marks.contents, error) ||
        FAIL_AT(error, "%s", file->name));
    int descriptor = open(file->from, O_RDONLY | O_CLOEXEC);
    bool is_attached = descriptor >= 0 &&
                       fsetxattr(descriptor, MARKS_ATTRIBUTE, stored_start(&marks),
                                 stored_size(marks.count), 0) == 0 &&
                       fsync(descriptor) == 0;
    bool has_no_attributes = !is_attached && errno == ENOTSUP;
    if (!is_attached && !has_no_attributes)
        error_set_system(error, "cannot write %s", file->name);
    if (descriptor >= 0)
        close(descriptor);
    return is_attached ||
           (has_no_attributes && write_side_file(&marks, file, temporaries, memory, error));
}
