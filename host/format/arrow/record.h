// One record batch, of columns or of a dictionary's entries: its arrays, and their bytes on demand.
#pragma once

#include "host/codec/codec.h"
#include "host/format/arrow/message_reader.h"
#include "host/format/arrow/node.h"

// A dictionary as it was at some point in the input: later batches may have added to it.
typedef struct DictionaryView {
    struct Dictionary *dictionary;
    uint64_t entries; // at most
} DictionaryView;

typedef struct BatchArray {
    uint64_t length;
    uint64_t nulls;
    size_t first_buffer; // where its validity bitmap is, or would be
    size_t buffer_count; // with that
    DictionaryView dictionary;
} BatchArray;

typedef struct RecordBatch {
    const MessageReader *messages;
    uint64_t rows;
    BatchArray *arrays;
    BufferPlace *buffers;
    size_t buffer_count;
    Codec codec;
    uint64_t body_offset;
    Text body;                   // if it came from a pipe; with the slack after it
    struct SharedBuffer *shared; // for each buffer, if many parts read them
} RecordBatch;

// The number of rows, which is checked to be sane.
MUST_USE bool record_rows(FlatTable header, uint64_t *rows, Error *error);

MUST_USE bool record_codec(FlatTable header, Codec *codec, Error *error);

// Takes the message's body if it comes from a pipe. `header` is the message's RecordBatch, whose
// columns are `nodes`. The record lives as long as the arena, and keeps its dictionaries alive.
MUST_USE RecordBatch *record_read(const MessageReader *messages, const Message *message,
                                  FlatTable header, const ArrowNode *nodes, size_t count,
                                  Arena *arena, Error *error);

// For a batch that is split into parts: a buffer that is needed whole, such as a compressed one, is
// from now on read once for all threads.
MUST_USE bool record_share(RecordBatch *record, Arena *arena, Error *error);

// Decompresses those of a column's shared buffers that no other thread has locked. Threads that
// need the same columns then work on different buffers, instead of queueing for the first.
MUST_USE bool record_decompress_ahead(const RecordBatch *record, const ArrowNode *node,
                                      Error *error);

// Appends a ByteRange for each piece of the input that some of a column's rows are expected to
// take.
MUST_USE bool record_list_ranges(const RecordBatch *record, const ArrowNode *node,
                                 uint64_t first_row, uint32_t rows, Buffer *ranges, Error *error);

// Some items of one of an array's buffers, of which the validity bitmap is number 0.
typedef struct BufferSpan {
    size_t buffer;
    uint64_t first;
    uint64_t count;
    size_t width;
    bool is_text; // otherwise they are aligned, and can be read to the end of their last tile
} BufferSpan;

// The result may point into the record or into `arena`.
MUST_USE const void *record_fetch(const RecordBatch *record, const ArrowNode *node, BufferSpan span,
                                  Arena *arena, Error *error);
