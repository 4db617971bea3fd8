#include "host/format/arrow/arrow.h"

#include "host/format/arrow/constants.h"

// Before Arrow 0.15, a stream began with the length of its first message. Then comes the offset of
// that FlatBuffer's root, which only a short table of its fields precedes.
static bool is_unmarked_stream(Text start) {
    enum { LEAST_MESSAGE = 32, LONGEST_MESSAGE = 1 << 24, FURTHEST_ROOT = 24 };
    uint32_t words[2];
    TRY(start.size >= sizeof words);
    memcpy(words, start.data, sizeof words);
    uint32_t length = words[0], root = words[1];
    return length >= LEAST_MESSAGE && length < LONGEST_MESSAGE && length % 4 == 0 && root > 0 &&
           root <= FURTHEST_ROOT && root % 4 == 0;
}

// Text may start with the same letters, but goes on without a NUL. Feather's first version is
// claimed so that it can be refused by name.
static bool has_magic(Text start) {
    bool has_nul = memchr(start.data, '\0', start.size);
    if (text_starts_with(start, ARROW_MAGIC))
        return has_nul || start.size == ARROW_MAGIC_BYTES;
    return text_starts_with(start, "\xFF\xFF\xFF\xFF") || is_unmarked_stream(start) ||
           (text_starts_with(start, FEATHER_1_MAGIC) && has_nul);
}

static Writer *open_writer(Sink *sink, const WriteOptions *options, Error *error) {
    return arrow_open_writer(sink, options, options->to_pipe, error);
}

static Writer *open_stream_writer(Sink *sink, const WriteOptions *options, Error *error) {
    return arrow_open_writer(sink, options, true, error);
}

const Format format_arrow = {
    .name = ARROW_NAME,
    .extensions = (const char *const[]){"arrow", "feather", "ipc", NULL},
    .is_binary = true,
    .has_codecs = true,
    .has_metadata = true,
    .has_magic = has_magic,
    .open_reader = arrow_open_reader,
    .open_writer = open_writer,
};

const Format format_arrow_stream = {
    .name = "arrows",
    .extensions = (const char *const[]){"arrows", NULL},
    .is_binary = true,
    .has_codecs = true,
    .has_metadata = true,
    .open_reader = arrow_open_reader,
    .open_writer = open_stream_writer,
};
