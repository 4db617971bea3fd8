// Copying a wholly selected row group's pages as they are.
#include "host/format/parquet/group_writer.h"
#include "host/format/parquet/pages.h"
#include "host/format/parquet/statistics.h"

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

// The headers are walked because the footer's offsets and sizes cannot be relied on.
static bool copy_chunk(GroupWriter *group, Pages *pages, Error *error) {
    Buffer *out = &group->piece->bytes;
    const ColumnChunk *chunk = &pages->chunk;
    ChunkRecord record = {out->size, out->size, .entries = chunk->entries,
                          .packing = chunk->packing};
    while (pages->entries_left) {
        Page page;
        Text bytes;
        TRY(pages_next(pages, &page, error) && page_stored(pages, &page, &bytes, error));
        TRY(buffer_append(out, bytes.data, bytes.size, error));
        record.size += (uint64_t)page.header_size + page.size;
        record.layouts |= layout_bit(page.layout);
        if (page_has_data(&page))
            record.layouts |=
                layout_bit(page.definition_layout) | layout_bit(page.repetition_layout);
        else if (page.offset == chunk->pages.offset && page.kind == PAGE_DICTIONARY)
            record.data_offset = out->size;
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
