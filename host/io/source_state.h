// What the files that implement source.h share.
#pragma once

#include "host/codec/decompressor.h"
#include "host/io/remote/range_cache.h"
#include "host/io/source.h"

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

static inline bool is_regular(const Source *source) {
    return source->interruption < 0;
}

// An object whose server knows no ranges has been copied to a file.
static inline RemoteObject *cached_object(const Source *source) {
    return source->object && source->object->copy < 0 ? source->object : NULL;
}

// Before anything is read. If the bytes are compressed, reading will expand them.
MUST_USE bool source_detect_compression(Source *source, Error *error);

// Frees all that it holds but itself.
void source_release(Source *source);
