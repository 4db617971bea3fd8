// The messages of one input: found through a file's footer, or one after another in a stream.
#pragma once

#include "host/base/buffer.h"
#include "host/format/arrow/constants.h"
#include "host/format/arrow/flat_reader.h"
#include "host/format/reader.h"

// Which message is next.
typedef struct InletCursor {
    uint64_t position;
    size_t block; // of a file: its dictionaries count first, wherever they lie
    bool ended;
} InletCursor;

typedef struct Inlet {
    Source *source;
    Reader *reader; // counts the bytes
    bool is_file;
    FlatTable schema;
    FlatTable footer; // absent in a stream
    FlatVector dictionary_blocks;
    FlatVector record_blocks;
    InletCursor cursor; // if the source is seekable, a copy can be put back
    Flat lasting;       // the footer, or a stream's first message
    Buffer header_bytes;
    Flat header;
} Inlet;

// It is valid until the inlet's next message.
typedef struct Message {
    MessageKind kind;
    FlatTable header;
    int64_t version;
    uint64_t body_offset;
    uint64_t body_size;
} Message;

// Reads as far as the schema. The inlet lives as long as the arena, and must not move.
MUST_USE bool inlet_open(Inlet *inlet, Source *source, Reader *reader, Arena *arena, Error *error);

// A dictionary, a record batch or the end. If the source is not seekable, the body of the message
// before must have been taken.
MUST_USE bool inlet_next(Inlet *inlet, Message *message, Error *error);

// From any thread if the source is seekable. Otherwise these must be the next bytes.
MUST_USE bool inlet_read(const Inlet *inlet, uint64_t offset, void *out, size_t size, Error *error);
