// Writes a piece's row groups to the sink. A chunk's bytes are in the piece, or, for a large group
// that is copied, still in the input file. The group's Bloom filters follow its chunks.
#include "host/format/parquet/group_writer.h"

#define COPIED_AT_ONCE (512 * KIB)

static bool copy_blocks(const ChunkRecord *record, Buffer *block, Sink *sink, Error *error) {
    for (uint64_t done = 0; done < record->stored_size; done += block->size) {
        ByteRange range = {record->input_offset + done,
                           MIN(record->stored_size - done, COPIED_AT_ONCE)};
        TRY(file_read(record->input, range, block, error) ||
            FAIL_AT(error, "%s", source_name(record->input->source)));
        TRY(sink_write(sink, block->data, block->size, error));
    }
    return true;
}

static bool copy_from_input(const ChunkRecord *record, Buffer *block, Sink *sink, Error *error) {
    Arena prefetched = {.memory = block->memory};
    source_prefetch(record->input->source, &(ByteRange){record->input_offset, record->stored_size},
                    1, true, &prefetched);
    bool is_copied = copy_blocks(record, block, sink, error);
    arena_free(&prefetched);
    return is_copied;
}

// `held` is the rest of the piece's bytes. Adjacent chunks among them go in one write.
static bool commit_group(ByteCursor *details, size_t leaves, ByteCursor *held, Buffer *block,
                         Sink *sink, Error *error) {
    take_group_details(details, &(Text){0});
    ByteCursor again = *details;
    size_t due = 0;
    for (size_t i = 0; i < leaves; i++) {
        ChunkRecord record = take_chunk_details(details).record;
        TRY(!record.input || (sink_write(sink, cursor_take(held, due).data, due, error) &&
                              copy_from_input(&record, block, sink, error)));
        due = record.input ? 0 : due + record.stored_size;
    }
    TRY(sink_write(sink, cursor_take(held, due).data, due, error));
    for (size_t i = 0; i < leaves; i++) {
        Text bloom = take_chunk_details(&again).bloom;
        TRY(!bloom.size || sink_write(sink, bloom.data, bloom.size, error));
    }
    return true;
}

bool commit_chunks(const Piece *piece, size_t leaves, Sink *sink, Error *error) {
    Buffer block = {.memory = piece->bytes.memory};
    ByteCursor details = cursor_of((Text){piece->details.data, piece->details.size});
    ByteCursor held =
        cursor_of(piece->bytes.size ? (Text){piece->bytes.data, piece->bytes.size} : text_of(""));
    bool done = true;
    while (done && cursor_left(&details))
        done = commit_group(&details, leaves, &held, &block, sink, error);
    buffer_free(&block);
    return done;
}
