#include "host/format/arrow/arrow.h"

#include "host/format/arrow/constants.h"

// Text may start with the same letters, but goes on without a NUL. Feather's first version is
// claimed so that it can be refused by name.
static bool has_magic(Text start) {
    bool has_nul = memchr(start.data, '\0', start.size);
    if (arrow_starts_with(start, ARROW_MAGIC))
        return has_nul || start.size == ARROW_MAGIC_BYTES;
    return arrow_starts_with(start, "\xFF\xFF\xFF\xFF") ||
           (arrow_starts_with(start, FEATHER_1_MAGIC) && has_nul);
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
    .has_magic = has_magic,
    .open_reader = arrow_open_reader,
    .open_writer = open_writer,
};

const Format format_arrow_stream = {
    .name = "arrows",
    .extensions = (const char *const[]){"arrows", NULL},
    .is_binary = true,
    .has_codecs = true,
    .open_reader = arrow_open_reader,
    .open_writer = open_stream_writer,
};
