// Small writes are gathered, compressed if the output is, and passed to the file. Two things need
// care on a pipe, where bytes cannot be taken back.
//
// A job may start again, with other types. The sink then drops as many bytes as it has already
// sent, and checks by their hash that they are the same.
//
// A job may die. Its reader must then see a truncated stream, and not a shorter valid one. So at
// each point where the format could end, the last byte is held back until what follows it is known,
// and they go in one write.
#include "host/io/sink.h"

#include <limits.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "host/base/escape.h"
#include "host/io/output_file.h"
#include "host/io/output_object.h"
#include "host/io/url.h"

// Bytes that have left for good are remembered by their hash, to recognise them after a rewind.
typedef struct SentBytes {
    bool expected;
    uint64_t departed; // in earlier passes
    uint64_t departed_hash;
    XXH3_state_t state; // of this pass
} SentBytes;

struct Sink {
    Memory *memory;
    OutputFile file; // of an object, only its kind
    OutputObject object;
    Upload *upload; // the object's, or a folder's
    bool stages;
    Compression compression;
    bool is_terminal;
    bool escapes;
    bool syncs;
    bool has_joints; // sink_write_joined is in use, so a last byte waits in `gathered`
    bool withholds;  // whether `withheld` has the last byte of a gzip member or zstd frame
    char withheld;
    void (*before_first_bytes)(void *context);
    void *context;
    uint64_t position;
    uint64_t emitted; // in this pass, after compression
    Buffer gathered;
    SentBytes replay;
    char name[];
};

static Sink *sink_new(const char *name, Compression compression, Memory *memory, Error *error) {
    assert(compression.codec <= CODEC_NONE || compression.codec == CODEC_GZIP ||
           compression.codec == CODEC_ZSTD);
    size_t name_size = strlen(name) + 1;
    Sink *sink = memory_allocate(memory, sizeof *sink + name_size, error);
    TRY(sink);
    *sink = (Sink){.memory = memory,
                   .file = {OUTPUT_FILE_STAGED, .descriptor = -1},
                   .compression = compression,
                   .gathered = {.memory = memory}};
    memcpy(sink->name, name, name_size);
    return sink;
}

static bool fail_to_write(const Sink *sink, Error *error) {
    return FAIL_SYSTEM(error, "cannot write %s", sink->name);
}

static Sink *fail_to_open(Sink *sink, Error *error) {
    (void)fail_to_write(sink, error);
    sink_close(sink);
    return NULL;
}

static Sink *open_object(Sink *sink, const struct FileMarks *marks, Error *error) {
    bool is_open = output_object_open(&sink->object, sink->name, marks, sink->memory, error);
    sink->upload = sink->object.upload;
    if (is_open)
        return sink;
    sink_close(sink);
    return NULL;
}

Sink *sink_open(const char *path, Compression compression, Temporaries *temporaries, Memory *memory,
                Error *error) {
    return sink_open_in_place(path, compression, NULL, temporaries, memory, error);
}

Sink *sink_open_in_place(const char *path, Compression compression, const struct FileMarks *marks,
                         Temporaries *temporaries, Memory *memory, Error *error) {
    Sink *sink = sink_new(strcmp(path, "-") ? path : "standard output", compression, memory, error);
    TRY(sink);
    if (is_url(path)) {
        sink->file.temporaries = temporaries;
        return open_object(sink, marks, error);
    }
    if (!output_file_open(&sink->file, path, temporaries))
        return fail_to_open(sink, error);
    sink->is_terminal = isatty(sink->file.descriptor);
    return sink;
}

Sink *sink_open_member(const char *path, const char *name, Compression compression,
                       Temporaries *temporaries, Memory *memory, Error *error) {
    Sink *sink = sink_new(name, compression, memory, error);
    TRY(sink);
    return output_file_open_member(&sink->file, path, temporaries) ? sink
                                                                   : fail_to_open(sink, error);
}

Sink *sink_open_upload(Upload *upload, Compression compression, Memory *memory, Error *error) {
    Sink *sink = sink_new(upload_change(upload)->url, compression, memory, error);
    TRY(sink);
    sink->file.kind = OUTPUT_FILE_MEMBER;
    sink->upload = upload;
    return sink;
}

void sink_close(Sink *sink) {
    if (!sink)
        return;
    output_object_close(&sink->object);
    output_file_close(&sink->file);
    buffer_free(&sink->gathered);
    memory_free(sink->memory, sink, sizeof *sink + strlen(sink->name) + 1);
}

bool sink_is_terminal(const Sink *sink) {
    return sink->is_terminal;
}

void sink_escape_controls(Sink *sink) {
    sink->escapes = true;
}

void sink_before_first_bytes(Sink *sink, void (*call)(void *context), void *context) {
    sink->before_first_bytes = call;
    sink->context = context;
}

bool sink_is_direct(const Sink *sink) {
    return sink->file.kind == OUTPUT_FILE_DIRECT;
}

uint64_t sink_position(const Sink *sink) {
    return sink->position;
}

static bool is_compressed(const Sink *sink) {
    return sink->compression.codec > CODEC_NONE;
}

static bool fail_to_repeat(const Sink *sink, Error *error) {
    error_set(error, "what was already written to %s would have to change", sink->name);
    error->kind = ERROR_TYPE_MISMATCH;
    return false;
}

// A gzip member or zstd frame ends in a checksum, so a reader has all its rows a byte before its
// end. That byte leaves only with the next member's first. A pipe takes so small a write whole, so
// not even SIGKILL can end the stream between members.
static bool send_member(Sink *sink, const char *data, size_t size) {
    size_t joined = sink->withholds && size > 1;
    TRY(!sink->withholds ||
        output_file_write(&sink->file, (char[]){sink->withheld, *data}, 1 + joined));
    sink->withholds = true;
    sink->withheld = data[size - 1];
    return output_file_write(&sink->file, data + joined, size - 1 - joined);
}

static bool send_bytes(Sink *sink, const char *data, size_t size) {
    return is_compressed(sink) && sink_is_direct(sink) ? send_member(sink, data, size)
                                                       : output_file_write(&sink->file, data, size);
}

static bool emit(Sink *sink, const char *data, size_t size, Error *error) {
    SentBytes *replay = &sink->replay;
    size_t repeated = 0;
    if (sink->emitted < replay->departed) {
        repeated = MIN(size, replay->departed - sink->emitted);
        XXH3_64bits_update(&replay->state, data, repeated);
        if (sink->emitted + repeated == replay->departed &&
            XXH3_64bits_digest(&replay->state) != replay->departed_hash)
            return fail_to_repeat(sink, error);
    }
    sink->emitted += size;
    if (repeated == size)
        return true;
    if (sink->before_first_bytes)
        sink->before_first_bytes(sink->context);
    sink->before_first_bytes = NULL;
    if (sink->upload)
        return upload_write(sink->upload, (Text){data, size}, error);
    if (replay->expected)
        XXH3_64bits_update(&replay->state, data + repeated, size - repeated);
    return send_bytes(sink, data + repeated, size - repeated) || fail_to_write(sink, error);
}

static bool emit_plain(Sink *sink, Text plain, Error *error) {
    if (!is_compressed(sink) && !sink->escapes)
        return emit(sink, plain.data, plain.size, error);
    Buffer compressed = {.memory = sink->memory};
    bool emitted = (sink->escapes ? append_escaped_lines(&compressed, plain, error)
                                  : compress_block(sink->compression, plain, &compressed, error)) &&
                   emit(sink, compressed.data, compressed.size, error);
    buffer_free(&compressed);
    return emitted;
}

static bool flush(Sink *sink, Error *error) {
    Text gathered = {sink->gathered.data, sink->gathered.size};
    sink->gathered.size = 0;
    return !gathered.size || emit_plain(sink, gathered, error);
}

// A folder may have thousands of files. Otherwise, larger blocks compress better.
static size_t gather_limit(const Sink *sink) {
    if (sink->file.kind == OUTPUT_FILE_MEMBER)
        return 8 * KIB;
    return is_compressed(sink) ? MIB : 64 * KIB;
}

bool sink_write(Sink *sink, const void *data, size_t size, Error *error) {
    sink->position += size;
    if (sink->gathered.size + size > gather_limit(sink))
        TRY(flush(sink, error));
    if (size < gather_limit(sink))
        return buffer_append(&sink->gathered, data, size, error);
    size_t sent = size - sink->has_joints;
    return emit_plain(sink, (Text){data, sent}, error) &&
           (sent == size || buffer_append(&sink->gathered, (const char *)data + sent, 1, error));
}

bool sink_write_joined(Sink *sink, Text mark, Error *error) {
    Buffer *gathered = &sink->gathered;
    sink->has_joints = sink_is_direct(sink) && !is_compressed(sink);
    if (!sink->has_joints || !gathered->size)
        return sink_write(sink, mark.data, mark.size, error);
    // A write of no more than PIPE_BUF bytes is never cut.
    size_t before = gathered->size + mark.size <= PIPE_BUF ? 0 : gathered->size - 1;
    TRY(buffer_append(gathered, mark.data, mark.size, error));
    size_t joint = gathered->size - before;
    sink->position += mark.size;
    gathered->size = 0;
    return emit(sink, gathered->data, before, error) &&
           emit(sink, gathered->data + before, joint, error);
}

// Compressed bytes carry their plain size after them, for sink_position.
bool sink_prepare(const Sink *sink, Buffer *bytes, Error *error) {
    if (!is_compressed(sink) || !bytes->size)
        return true;
    Buffer plain = *bytes;
    *bytes = (Buffer){.memory = plain.memory};
    bool compressed =
        compress_block(sink->compression, (Text){plain.data, plain.size}, bytes, error) &&
        buffer_append(bytes, &plain.size, sizeof plain.size, error);
    buffer_free(&plain);
    return compressed;
}

bool sink_write_prepared(Sink *sink, const Buffer *bytes, Error *error) {
    if (!is_compressed(sink))
        return sink_write(sink, bytes->data, bytes->size, error) &&
               (!sink_is_direct(sink) || flush(sink, error));
    if (!bytes->size)
        return true;
    size_t plain_size, compressed_size = bytes->size - sizeof plain_size;
    memcpy(&plain_size, bytes->data + compressed_size, sizeof plain_size);
    sink->position += plain_size;
    return flush(sink, error) && emit(sink, bytes->data, compressed_size, error);
}

void sink_expect_rewind(Sink *sink) {
    if (sink->replay.expected || !sink_is_direct(sink))
        return;
    sink->replay.expected = true;
    XXH3_64bits_reset(&sink->replay.state);
}

bool sink_rewind(Sink *sink, Error *error) {
    SentBytes *replay = &sink->replay;
    if (replay->expected) {
        if (sink->emitted > replay->departed) {
            replay->departed = sink->emitted;
            replay->departed_hash = XXH3_64bits_digest(&replay->state);
        }
        XXH3_64bits_reset(&replay->state);
    } else if (sink->emitted) {
        if (sink_is_direct(sink))
            return fail_to_repeat(sink, error);
        if (sink->upload)
            upload_empty(sink->upload);
        else if (!output_file_empty(&sink->file))
            return fail_to_write(sink, error);
    }
    sink->position = sink->emitted = sink->gathered.size = 0;
    return true;
}

void sink_demand_sync(Sink *sink) {
    sink->syncs = true;
}

void sink_demand_staging(Sink *sink) {
    sink->stages = true;
}

bool sink_finish(Sink *sink, Error *error) {
    TRY(flush(sink, error));
    // No bytes at all are not a valid gzip or zstd stream.
    if (!sink->emitted)
        TRY(emit_plain(sink, text_of(""), error));
    if (sink->emitted < sink->replay.departed)
        return fail_to_repeat(sink, error);
    buffer_free(&sink->gathered);
    if (sink->upload)
        return upload_finish(sink->upload, sink->stages, error);
    return ((!sink->withholds || output_file_write(&sink->file, &sink->withheld, 1)) &&
            output_file_finish(&sink->file, sink->syncs)) ||
           fail_to_write(sink, error);
}

const ObjectChange *sink_object_change(const Sink *sink) {
    return sink->upload ? upload_change(sink->upload) : NULL;
}

const struct stat *sink_old_file(const Sink *sink) {
    if (sink->object.old)
        return sink->object.old->exists ? &sink->object.old->status : NULL;
    return sink->file.replaces ? &sink->file.old : NULL;
}

bool sink_get_ready(Sink *sink, Renaming *renaming, Error *error) {
    assert(sink->file.kind == OUTPUT_FILE_STAGED);
    if (sink->upload) {
        *renaming = (Renaming){output_object_commit(&sink->object), .name = sink->name};
        return upload_wait(sink->upload, error);
    }
    TRY(output_file_hide(&sink->file) || fail_to_write(sink, error));
    *renaming = (Renaming){.from = temporary_path(sink->file.hidden),
                           .to = sink->file.path,
                           .name = sink->name,
                           .old = sink_old_file(sink)};
    return true;
}

bool sink_publish(Sink *sink, Error *error) {
    Renaming renaming;
    return sink->file.kind != OUTPUT_FILE_STAGED ||
           (sink_get_ready(sink, &renaming, error) &&
            rename_together(&renaming, 1, sink->file.temporaries, error));
}
