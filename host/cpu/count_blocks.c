#include "host/cpu/count_blocks.h"

enum { SPARE_LIST_BLOCKS = 32, SLAB_SHARE = 4 };

struct BlockSlab {
    _Alignas(MEMORY_SLACK) BlockSlab *next;
    size_t size;
};

static size_t block_bytes(size_t room) {
    return sizeof(RecordBlock) + room * sizeof(uint64_t) + MEMORY_SLACK;
}

// The first is too small for a huge page, which few groups would not fill. Later ones grow, since
// each takes a lock of the kernel's that page faults wait for.
static bool add_slab(BlockSupply *supply, Error *error) {
    size_t size = round_up(MIN(supply->slab_bytes / SLAB_SHARE, 64 * MIB), 2 * MIB);
    size = MAX(size, 256 * KIB);
    BlockSlab *slab = memory_allocate(supply->pool->memory, size, error);
    TRY(slab);
    *slab = (BlockSlab){supply->slabs, size};
    supply->slabs = slab;
    supply->slab_used = sizeof *slab;
    supply->slab_bytes += size;
    return true;
}

static RecordBlock *take_spare_list(BlockPool *pool) {
    TRY(__atomic_load_n(&pool->spare, __ATOMIC_RELAXED));
    pthread_mutex_lock(&pool->lock);
    RecordBlock *list = pool->spare;
    if (list)
        __atomic_store_n(&pool->spare, list->next_list, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&pool->lock);
    return list;
}

static void give_spare_list(BlockPool *pool, RecordBlock *list) {
    pthread_mutex_lock(&pool->lock);
    list->next_list = pool->spare;
    __atomic_store_n(&pool->spare, list, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&pool->lock);
}

static RecordBlock *pooled_block(BlockSupply *supply, Error *error) {
    RecordBlock *block = supply->spare ? supply->spare : take_spare_list(supply->pool);
    if (block) {
        supply->spare = block->next;
        return block;
    }
    size_t size = block_bytes(POOLED_BLOCK_WORDS);
    if (!supply->slabs || supply->slabs->size - supply->slab_used < size)
        TRY(add_slab(supply, error));
    block = (RecordBlock *)((char *)supply->slabs + supply->slab_used);
    supply->slab_used += size;
    return block;
}

RecordBlock *block_new(BlockSupply *supply, const RecordLayout *layout, size_t room, Error *error) {
    RecordBlock *block = room == POOLED_BLOCK_WORDS
                             ? pooled_block(supply, error)
                             : memory_allocate(supply->pool->memory, block_bytes(room), error);
    TRY(block);
    *block = (RecordBlock){.layout = layout, .room = room};
    return block;
}

void blocks_free(BlockPool *pool, RecordBlock *blocks) {
    RecordBlock *list = NULL;
    size_t listed = 0;
    for (RecordBlock *block = blocks, *next; block; block = next) {
        next = block->next;
        if (block->room != POOLED_BLOCK_WORDS) {
            memory_free(pool->memory, block, block_bytes(block->room));
            continue;
        }
        block->next = list;
        list = block;
        if (++listed % SPARE_LIST_BLOCKS == 0) {
            give_spare_list(pool, list);
            list = NULL;
        }
    }
    if (list)
        give_spare_list(pool, list);
}

void supply_free(BlockSupply *supply) {
    for (BlockSlab *slab = supply->slabs, *next; slab; slab = next) {
        next = slab->next;
        memory_free(supply->pool->memory, slab, slab->size);
    }
    buffer_free(&supply->run);
    *supply = (BlockSupply){.pool = supply->pool};
}

// Gives each record its count back, and lists it.
static KeyedRecords unpack_short_counts(uint64_t *first, size_t count, size_t words,
                                        RecordList *list) {
    uint64_t any = 0;
    for (size_t i = 0; words == 1 && i < count; i++)
        any |= first[i];
    if (words == 1 && !(any >> COUNT_SHIFT))
        return (KeyedRecords){count, first, NULL};
    for (size_t i = 0; i < count; i++) {
        uint64_t *record = list->records[i] = first + i * words;
        list->tags[i] = *record & low_bits(COUNT_SHIFT);
        *record = (*record >> COUNT_SHIFT) + 1;
    }
    list->count = count;
    return listed_records(list);
}

KeyedRecords block_unpack(RecordBlock *block, size_t *next, RecordList *list) {
    // Serialised records are listed a few at a time, so that they are still in the nearest cache.
    enum { SERIALISED_LISTED = 64 };
    const RecordLayout layout = *block->layout;
    size_t word = *next, end = block->used, count = 0;
    if (layout.serialised) {
        for (; word < end && count < SERIALISED_LISTED;
             word += record_words(&layout, block->words + word))
            list->records[count++] = block->words + word;
    } else if (block->has_long_counts) {
        for (; word < end && count < TILE_ROWS; word += layout.words + 1) {
            list->tags[count] = block->words[word + layout.words];
            list->records[count++] = block->words + word;
        }
    } else {
        count = MIN((end - word) / layout.words, TILE_ROWS);
        *next += count * layout.words;
        return unpack_short_counts(block->words + word, count, layout.words, list);
    }
    *next = word;
    return (KeyedRecords){count, list->tags, list->records};
}
