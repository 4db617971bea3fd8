// The bytes of one input: a file or an object that threads read at offsets, or a stream that is
// read once.
// The errors here do not name the input: the dataset that opened it does.
#pragma once

#include <sys/stat.h>

#include "host/base/arena.h"
#include "host/codec/codec.h"
#include "host/io/byte_range.h"

typedef struct Source Source;

// "-" is standard input, and a URL an object. Gzip and zstd are known by their magic and expanded:
// such a source is a stream.
MUST_USE Source *source_open(const char *path, Memory *memory, Error *error);

// The same, on a copy of a regular file's descriptor, which outlives it; with -1, on the path.
// `decompresses` is false for bytes that may look like that magic by chance.
MUST_USE Source *source_open_given(const char *path, int descriptor, bool decompresses,
                                   Memory *memory, Error *error);

// For an object that is read from its footer on: nothing else is fetched, and nothing expanded.
MUST_USE Source *source_open_at_footer(const char *url, Memory *memory, Error *error);

// A second source of the same bytes, if the first is repeatable.
MUST_USE Source *source_open_again(const Source *source, Error *error);

void source_close(Source *source);

// From now on, a read may expand far ahead on this many threads.
void source_use_threads(Source *source, unsigned threads);

// Expands a small compressed file now, into at most `room` bytes, so that threads can share many of
// them. A failure comes when reading reaches it.
void source_expand_ahead(Source *source, size_t room);

// Gives up the descriptor of a file that has a name, and keeps all else; any other source stays as
// it is. It must be resumed before it is read, which fails if the file has changed.
void source_suspend(Source *source);
bool source_is_suspended(const Source *source);
MUST_USE bool source_resume(Source *source, Error *error);

// The path, or "standard input".
const char *source_name(const Source *source);
const char *source_name_of(const char *path);

// Whether source_size and source_read_at work.
bool source_is_seekable(const Source *source);

// Whether opening the path again gives the same bytes: a regular file, compressed or not.
bool source_is_repeatable(const Source *source);

// The same before it is opened; also true of a folder.
bool source_would_repeat(const char *path);

uint64_t source_size(const Source *source);

// Of a repeatable source: its file, as that was when it was opened.
const struct stat *source_status(const Source *source);

// ---- Objects. Each read that was not foreseen waits for the network. With a file, these do
// nothing.

bool source_is_remote(const Source *source);

// The ETag of the version that is read, with its quotes; empty if there is none.
const char *source_version(const Source *source);

// From any thread: these ranges will be read, at once if that `is_due`. They are kept until `owner`
// is reset. They may be any, and are reordered.
void source_prefetch(const Source *source, ByteRange *ranges, size_t count, bool is_due,
                     Arena *owner);

// How many bytes of all the objects may be prefetched before they are due.
size_t source_prefetch_window(void);

// All of it is about to be read, roughly in order.
void source_expect_scan(Source *source);

// The same for later, and so many of its first bytes are to be there by then.
void source_prefetch_start(Source *source, uint64_t size);

// Its footer takes this many bytes at its end, and so may those of the objects to come.
void source_note_footer(const Source *source, uint64_t size);

// ---- Reading

// What the input as a whole is compressed with, or CODEC_NONE.
Codec source_codec(const Source *source);

// For progress through a compressed file: its size, and how much of that has been expanded. Both
// are 0 for any other source.
uint64_t source_compressed_size(const Source *source);
uint64_t source_compressed_position(const Source *source);

// Reads exactly `size` bytes, from any thread. A range past the end is a truncation error, and any
// read of a file that has changed since it was opened is an error too.
MUST_USE bool source_read_at(const Source *source, uint64_t offset, void *out, size_t size,
                             Error *error);

// Asks the system to fetch a range of a seekable source. False if `*is_enough`, which is atomic,
// stopped that.
bool source_read_ahead(const Source *source, uint64_t offset, uint64_t size, const bool *is_enough);

// The next `size` bytes, or all that remain, without consuming them. Valid until the next call.
MUST_USE bool source_peek(Source *source, size_t size, Text *bytes, Error *error);

// Consumes what has arrived, up to `size` bytes, waiting only for the first. 0 means the end.
MUST_USE bool source_read_some(Source *source, void *out, size_t size, size_t *got, Error *error);

// Consumes `size` bytes, fewer only at the end.
MUST_USE bool source_read(Source *source, void *out, size_t size, size_t *got, Error *error);

// Whether source_read_some would wait for longer than `milliseconds`.
bool source_is_stalled(Source *source, int milliseconds);

// Makes a waiting read, and all later ones from a pipe, fail at once. Any thread may call it.
void source_interrupt(Source *source);

// Copies an unread stream to a nameless temporary file, which makes it seekable.
MUST_USE bool source_spool(Source *source, Error *error);
