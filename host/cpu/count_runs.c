#include "host/cpu/count_runs.h"

// The block follows it.
typedef struct RunLink {
    _Alignas(MEMORY_SLACK) SpillExtent previous;
} RunLink;

enum { HEADER_BYTES = sizeof(RunLink) + sizeof(RecordBlock) };

static RecordBlock *block_in(const Buffer *run) {
    return (RecordBlock *)(run->data + sizeof(RunLink));
}

// NULL unless the record has text for that accumulator.
static Total *text_total(const RecordLayout *layout, uint64_t *record, uint32_t accumulator) {
    Total *total = (Total *)(record + total_word(accumulator));
    return accumulates_text(layout->ops[accumulator]) && total->state ? total : NULL;
}

// ---- Writing

static bool write_run(RunWriter *writer, PendingRun *run, Error *error) {
    if (!run->block.size)
        return true;
    ((RunLink *)run->block.data)->previous = writer->list->last;
    block_in(&run->block)->used = (run->block.size - HEADER_BYTES) / sizeof(uint64_t);
    Text pieces[] = {{run->block.data, run->block.size}, {run->text.data, run->text.size}};
    run->block.size = run->text.size = 0;
    SpillExtent written;
    TRY(spill_write_pieces(writer->file, pieces, COUNT_OF(pieces), &written, error));
    writer->list->last = written;
    writer->list->bytes += written.size;
    return true;
}

static bool start_run(RunWriter *writer, const RecordLayout *layout, bool has_long_counts,
                      size_t size, Error *error) {
    PendingRun *run = &writer->pending[has_long_counts];
    run->block.memory = run->text.memory = layout->memory;
    // Long counts are rare.
    size_t room = MAX(HEADER_BYTES + size, has_long_counts ? 0 : writer->run_bytes);
    TRY(write_run(writer, run, error) && buffer_reserve(&run->block, room, error));
    memset(run->block.data, 0, run->block.size = HEADER_BYTES);
    block_in(&run->block)->layout = layout;
    block_in(&run->block)->has_long_counts = has_long_counts;
    return true;
}

// Where so many more words go.
ALWAYS_INLINE uint64_t *extend_run(RunWriter *writer, const RecordLayout *layout,
                                   bool has_long_counts, size_t words, Error *error) {
    Buffer *block = &writer->pending[has_long_counts].block;
    size_t size = words * sizeof(uint64_t), text = writer->pending[has_long_counts].text.size;
    if (!block->size || block->size + text + size > writer->run_bytes ||
        block_in(block)->layout != layout)
        TRY(start_run(writer, layout, has_long_counts, size, error));
    TRY(block->size + size <= block->capacity || buffer_reserve(block, size, error));
    block->size += size;
    return (uint64_t *)(block->data + block->size - size);
}

// Each total then has its text's offset in place of its address.
static bool store_text(const RecordLayout *layout, uint64_t *record, Buffer *text, Error *error) {
    for (uint32_t i = 0; i < layout->accumulator_count; i++) {
        Total *total = text_total(layout, record, i);
        if (!total)
            continue;
        const uint8_t *bytes = text_bytes((Value){total->low, total->high, 0});
        total->low = text->size;
        TRY(buffer_append(text, bytes, total->high, error));
    }
    return true;
}

static void add_range(RunList *list, TagRange more) {
    TagRange old = list->tags.groups ? list->tags : more;
    list->tags = (TagRange){list->tags.groups + more.groups, MIN(old.least, more.least),
                            MAX(old.greatest, more.greatest)};
}

bool run_writer_add(RunWriter *writer, const RecordLayout *layout, KeyedRecords groups,
                    Error *error) {
    TagRange tags = {0, UINT64_MAX, 0};
    for (size_t i = 0; i < groups.count; i++) {
        const uint64_t *record = groups.records ? groups.records[i] : NULL;
        uint64_t rows = record ? *record : 1, tag = layout->serialised ? 0 : groups.tags[i];
        size_t words = record ? record_words(layout, record) : 1;
        bool is_long = !layout->serialised && rows > MOST_QUEUED_ROWS;
        uint64_t *copy = extend_run(writer, layout, is_long, words + is_long, error);
        TRY(copy);
        if (words > 1)
            memcpy(copy, record, words * sizeof *copy);
        copy[0] = layout->serialised || is_long ? rows : (rows - 1) << COUNT_SHIFT | tag;
        if (is_long)
            copy[words] = tag;
        TRY(!layout->keeps_text || store_text(layout, copy, &writer->pending[is_long].text, error));
        range_add(&tags, tag);
    }
    add_range(writer->list, tags);
    return true;
}

bool run_writer_add_blocks(RunWriter *writer, const RecordBlock *blocks, TagRange tags,
                           Error *error) {
    for (const RecordBlock *block = blocks; block; block = block->next) {
        assert(!block->layout->keeps_text);
        uint64_t *copy = extend_run(writer, block->layout, false, block->used, error);
        TRY(copy);
        memcpy(copy, block->words, block->used * sizeof *copy);
    }
    add_range(writer->list, tags);
    return true;
}

bool run_writer_flush(RunWriter *writer, Error *error) {
    return write_run(writer, &writer->pending[false], error) &&
           write_run(writer, &writer->pending[true], error);
}

void run_writer_free(RunWriter *writer) {
    for (size_t i = 0; i < COUNT_OF(writer->pending); i++) {
        buffer_free(&writer->pending[i].block);
        buffer_free(&writer->pending[i].text);
    }
}

// ---- Reading

static void find_text(RecordBlock *block) {
    const RecordLayout *layout = block->layout;
    uint64_t *end = block->words + block->used;
    for (uint64_t *record = block->words; record < end;
         record += record_words(layout, record) + block->has_long_counts)
        for (uint32_t i = 0; i < layout->accumulator_count; i++)
            if (text_total(layout, record, i))
                text_total(layout, record, i)->low += (uintptr_t)end;
}

RecordBlock *runs_take(RunList *list, SpillFile *file, Buffer *storage, Error *error) {
    SpillExtent extent = list->last;
    TRY(buffer_reserve(storage, extent.size, error) &&
        spill_read(file, extent, storage->data, error));
    spill_release(file, extent);
    list->last = ((const RunLink *)storage->data)->previous;
    list->bytes -= extent.size;
    RecordBlock *block = block_in(storage);
    if (block->layout->keeps_text)
        find_text(block);
    return block;
}
