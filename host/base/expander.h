// Expands a gzip or zstd stream, of any number of members or frames, as its bytes come.
#pragma once

#include "host/base/codec.h"

typedef struct Expander Expander;

enum { STREAM_MAGIC_BYTES = 4 };

// CODEC_GZIP, CODEC_ZSTD or CODEC_NONE, by a stream's first bytes.
Codec stream_codec(Text start);

MUST_USE Expander *expander_open(Codec codec, Memory *memory, Error *error);
void expander_close(Expander *expander);

// Consumes from the front of `packed`. `*got` is 0 only once more input is needed.
MUST_USE bool expander_run(Expander *expander, Text *packed, void *out, size_t size, size_t *got,
                           Error *error);

// Fails if the stream cannot end here.
MUST_USE bool expander_end(const Expander *expander, Error *error);
