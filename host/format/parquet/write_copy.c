// Copying a wholly selected row group's pages as they are.
#include "host/format/parquet/group_writer.h"
#include "host/format/parquet/pages.h"
#include "host/format/parquet/statistics.h"

#define SENT_AT_ONCE (512 * KIB)

// The column's types are known to be equal, and so are the structures of opaque ones.
static bool stores_alike(const Node *ours, const Node *theirs) {
    return ours->physical == theirs->physical && ours->max_definition == theirs->max_definition &&
           ours->max_repetition == theirs->max_repetition &&
           (!node_is_leaf(ours) || leaf_width(ours) == leaf_width(theirs));
}

bool can_copy(const Part *part, size_t column, const Node *node, const uint8_t *packings) {
    const Node *source = part_node(part, column);
    TRY(source->size == node->size);
    for (size_t i = 0; i < node->size; i++) {
        ColumnChunk chunk;
        Error ignored;
        TRY(stores_alike(node + i, source + i));
        TRY(!node_is_leaf(node + i) || (part_chunk(part, source + i, &chunk, &ignored) &&
                                        chunk.packing == packings[node[i].first_leaf]));
    }
    return true;
}

static uint64_t layout_bit(int64_t layout) {
    return (uint64_t)layout < 32 ? (uint64_t)1 << layout : 0;
}

// The headers are walked because the footer's offsets and sizes cannot be relied on. The pages of a
// group that was cut are only checked here: they go from the input to the sink when its turn comes.
static bool copy_chunk(GroupWriter *group, Pages *pages, Error *error) {
    const ColumnChunk *chunk = &pages->chunk;
    ChunkRecord record = {pages->part->rows_after ? part_file(pages->part) : NULL,
                          chunk->pages.offset, .entries = chunk->entries,
                          .packing = chunk->packing};
    while (pages->entries_left) {
        Page page;
        Text bytes;
        TRY(pages_next(pages, &page, error));
        if (record.input)
            TRY(!page.crc.type || page_stored(pages, &page, &bytes, error));
        else
            TRY(page_stored(pages, &page, &bytes, error) &&
                buffer_append(&group->piece->bytes, bytes.data, bytes.size, error));
        record.stored_size = pages->next - chunk->pages.offset;
        record.size += (uint64_t)page.header_size + page.size;
        record.layouts |= layout_bit(page.layout);
        if (page_has_data(&page))
            record.layouts |=
                layout_bit(page.definition_layout) | layout_bit(page.repetition_layout);
        else if (page.offset == chunk->pages.offset && page.kind == PAGE_DICTIONARY)
            record.dictionary_size = record.stored_size;
    }
    const Footer *footer = &part_file(pages->part)->footer;
    Statistics statistics = chunk_statistics(footer, pages->leaf, chunk, group->scratch);
    return record_chunk(group, record, pages->leaf, &statistics, false, chunk->metadata, error);
}

bool write_copy(GroupWriter *group, Part *part, size_t column, Error *error) {
    Workspace *workspace = workspace_borrow(part_file(part), error);
    TRY(workspace);
    const Node *node = part_node(part, column);
    bool copied = true;
    for (const Node *leaf = node; copied && leaf < node + node->size; leaf++) {
        Pages pages;
        if (node_is_leaf(leaf))
            copied = pages_open(&pages, part, leaf, workspace, error) &&
                     copy_chunk(group, &pages, error);
    }
    workspace_return(part_file(part), workspace);
    return copied;
}

static bool send_from_input(const ChunkRecord *record, Buffer *block, Sink *sink, Error *error) {
    for (uint64_t sent = 0; sent < record->stored_size; sent += block->size) {
        Extent extent = {record->input_offset + sent,
                         MIN(record->stored_size - sent, SENT_AT_ONCE)};
        TRY(file_read(record->input, extent, block, error) ||
            FAIL_AT(error, "%s", source_name(record->input->source)));
        TRY(sink_write(sink, block->data, block->size, error));
    }
    return true;
}

bool send_chunks(const Piece *piece, Sink *sink, Error *error) {
    Buffer block = {.memory = piece->bytes.memory};
    size_t from = 0, to = 0; // the piece's bytes that are due
    bool sent = true;
    for (size_t at = 0; sent && at < piece->details.size;) {
        ChunkRecord record;
        memcpy(&record, piece->details.data + at, sizeof record);
        at += sizeof record + record.statistics_size + record.metadata_size;
        if (record.input) {
            sent = sink_write(sink, piece->bytes.data + from, to - from, error) &&
                   send_from_input(&record, &block, sink, error);
            from = to;
        } else {
            to += record.stored_size;
        }
    }
    buffer_free(&block);
    return sent && sink_write(sink, piece->bytes.data + from, to - from, error);
}
