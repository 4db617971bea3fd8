// The messages of one input: found through a file's footer, or one after another in a stream.
#pragma once

#include "host/base/buffer.h"
#include "host/format/arrow/constants.h"
#include "host/format/arrow/flat_reader.h"
#include "host/format/reader.h"

// Which message is next.
typedef struct MessageCursor {
    uint64_t position;
    size_t block; // of a file: its dictionaries count first, wherever they lie
    bool ended;
} MessageCursor;

typedef struct MessageReader {
    Source *source;
    Reader *reader; // counts the bytes
    bool is_file;
    FlatTable schema;
    FlatTable footer; // absent in a stream
    FlatVector dictionary_blocks;
    FlatVector record_blocks;
    MessageCursor cursor; // if the source is seekable, a copy can be put back
    Flat lasting;         // the footer, or a stream's first message
    Buffer header_bytes;
    Flat header;
} MessageReader;

// It is valid until the next message is read.
typedef struct Message {
    MessageKind kind;
    FlatTable header;
    int64_t version;
    uint64_t body_offset;
    uint64_t body_size;
} Message;

// Reads as far as the schema. `messages` lives as long as the arena, and must not move.
MUST_USE bool message_reader_open(MessageReader *messages, Source *source, Reader *reader,
                                  Arena *arena, Error *error);

// A dictionary, a record batch or the end. If the source is not seekable, the body of the message
// before must have been taken.
MUST_USE bool message_reader_next(MessageReader *messages, Message *message, Error *error);

// From any thread if the source is seekable. Otherwise these must be the next bytes.
MUST_USE bool message_reader_read(const MessageReader *messages, uint64_t offset, void *out,
                                  size_t size, Error *error);

// For an object: has every message's header fetched, and kept as long as `arena`. False for a
// stream or for many small batches, which are sooner read whole.
bool message_reader_prefetch(const MessageReader *messages, Arena *arena);
