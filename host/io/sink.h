// Where one output's bytes go. A file appears whole when it is published, or not at all.
// The errors here name the output.
#pragma once

#include "host/codec/codec.h"
#include "host/io/renaming.h"

typedef struct Sink Sink;
struct FileMarks;
struct ObjectChange;
struct Upload;

// A URL is an object. "-" is standard output; it, FIFOs and devices are written directly.
// `compression` is CODEC_NONE, CODEC_GZIP or CODEC_ZSTD, for the output as a whole.
MUST_USE Sink *sink_open(const char *path, Compression compression, Temporaries *temporaries,
                         Memory *memory, Error *error);

// For folder.h: a new file at `path`, which errors call `name`.
MUST_USE Sink *sink_open_member(const char *path, const char *name, Compression compression,
                                Temporaries *temporaries, Memory *memory, Error *error);

// The same for an object. The upload stays the caller's, and sink_finish does not wait for it.
MUST_USE Sink *sink_open_upload(struct Upload *upload, Compression compression, Memory *memory,
                                Error *error);

// As sink_open, for an input that is rewritten in place. An object takes its marks now, and a file
// by marks_attach.
MUST_USE Sink *sink_open_in_place(const char *path, Compression compression,
                                  const struct FileMarks *marks, Temporaries *temporaries,
                                  Memory *memory, Error *error);

// Discards a file that was not published.
void sink_close(Sink *sink);

bool sink_is_terminal(const Sink *sink);

// For lines of text on a terminal: their control characters are shown as escapes.
void sink_escape_controls(Sink *sink);

// Has `call` run once, just before the first bytes leave.
void sink_before_first_bytes(Sink *sink, void (*call)(void *context), void *context);

// Whether it is written directly, not published.
bool sink_is_direct(const Sink *sink);

// Bytes written so far: the offset of the next one in the uncompressed output.
uint64_t sink_position(const Sink *sink);

// Small writes are gathered. One thread at a time.
MUST_USE bool sink_write(Sink *sink, const void *data, size_t size, Error *error);

// For a format whose readers would take a stream that stops here for a whole one: writes the `mark`
// that starts whatever follows. A pipe's reader gets everything so far at once, and never its last
// byte without the mark.
MUST_USE bool sink_write_joined(Sink *sink, Text mark, Error *error);

// sink_write in two steps, so that threads can compress side by side: any thread prepares
// `bytes`, in place, and one at a time writes them. A pipe's reader gets them at once.
MUST_USE bool sink_prepare(const Sink *sink, Buffer *bytes, Error *error);
MUST_USE bool sink_write_prepared(Sink *sink, const Buffer *bytes, Error *error);

// Starts the output again. A file is emptied. Bytes that have left for a pipe cannot be called
// back, so the same bytes must be written again, and are dropped; if they differ, a write or
// sink_finish fails with ERROR_TYPE_MISMATCH. Needs sink_expect_rewind before the first write.
void sink_expect_rewind(Sink *sink);
MUST_USE bool sink_rewind(Sink *sink, Error *error);

// Writes what is pending, and syncs a file that will replace another, or any after the demand.
// Until then a compressed stream ends within a member, so that no reader takes it for a whole one.
void sink_demand_sync(Sink *sink);
MUST_USE bool sink_finish(Sink *sink, Error *error);

// Before sink_finish, where there are other outputs: even a small object is then sent ahead, so
// that little can fail once the first of them has its name.
void sink_demand_staging(Sink *sink);

// Of an object's bytes and, once it is published, its version; NULL for a file.
const struct ObjectChange *sink_object_change(const Sink *sink);

// Gives a finished file its name.
MUST_USE bool sink_publish(Sink *sink, Error *error);

// In place of that, for a file that gets its name together with others.
MUST_USE bool sink_get_ready(Sink *sink, Renaming *renaming, Error *error);

// The file that it will replace, as that was when the sink was opened; or NULL.
const struct stat *sink_old_file(const Sink *sink);
