// A source's bytes as UTF-8, from its start onwards.
#pragma once

#include "host/base/buffer.h"
#include "host/io/source.h"

#include <iconv.h>

typedef struct TextInput {
    Source *source;
    uint64_t offset; // bytes taken from the source
    bool has_ended;
    const char *encoding; // NULL for UTF-8, and then the rest is unused
    char start[4];        // its first bytes, as they were
    iconv_t converter;
    Buffer unconverted;
    bool needs_bytes; // what is unconverted is less than a character
} TextInput;

// When to stop waiting for a pipe that has given some bytes: after a pause, or a time in all.
typedef struct ReadTimeout {
    int pause_milliseconds;
    double total_seconds;
} ReadTimeout;

// A zeroed input, or one that failed to open, may be closed too.
MUST_USE bool text_input_open(TextInput *input, Source *source, const char *encoding,
                              Memory *memory, Error *error);
void text_input_close(TextInput *input);

// Whether the rest can be read at offsets instead.
static inline bool text_input_is_seekable(const TextInput *input) {
    return !input->encoding && source_is_seekable(input->source);
}

// Fills `out` to its last whole character, unless the input ends or the timeout passes.
MUST_USE bool text_input_read(TextInput *input, char *out, size_t size, ReadTimeout timeout,
                              size_t *got, Error *error);

// What an input's layout and types come from.
#define PREFIX_BYTES MIB

// Appends that much, or as much as `bytes` has already, or less from a pipe that pauses. One more
// byte may be written.
MUST_USE bool text_input_read_more(TextInput *input, Buffer *bytes, Error *error);

// The same for the first bytes, which are enough to show a byte order mark. It refuses UTF-16's.
MUST_USE bool text_input_read_start(TextInput *input, Buffer *bytes, Error *error);
