#include "host/cpu/count_partitions.h"

static bool add_records(GroupTable *table, Keys keys, const uint64_t *weights,
                        const uint64_t *const *records, Error *error) {
    uint32_t slots[TILE_ROWS];
    TRY(table_has_room(table, keys) || table_make_room(table, keys, error));
    TRY(table_count(table, keys, weights, slots, error));
    return table_fold(table, slots, records, keys.count, error);
}

bool partition_merge(Partition *partition, uint64_t tag, const uint64_t *spelling, uint64_t rows,
                     const uint64_t *record, Error *error) {
    uint64_t high_bits = tag >> PARTITION_BITS;
    pthread_mutex_lock(&partition->lock);
    bool done =
        add_records(&partition->table, (Keys){1, &high_bits, &spelling}, &rows, &record, error);
    pthread_mutex_unlock(&partition->lock);
    return done;
}

static bool is_tag_alone(const RecordLayout *layout) {
    return !layout->spelled && !layout->measure_count;
}

static bool add_queued(GroupTable *table, const uint64_t *next, const uint64_t *end, Error *error) {
    const RecordLayout layout = *table->layout;
    uint64_t tags[TILE_ROWS];
    const uint64_t *records[TILE_ROWS], *spellings[TILE_ROWS];
    while (next < end) {
        Keys keys = {0, tags, spellings};
        if (is_tag_alone(&layout)) {
            keys = (Keys){MIN((size_t)(end - next), TILE_ROWS), next, spellings};
            next += keys.count;
        }
        for (; next < end && keys.count < TILE_ROWS; keys.count++) {
            tags[keys.count] = *next;
            records[keys.count] = next;
            spellings[keys.count] = next += record_words(&layout);
            next += layout.spelled ? spelling_words(next) : 0;
        }
        TRY(add_records(table, keys, NULL, records, error));
    }
    return true;
}

static bool flush(Queues *queues, size_t index, Error *error) {
    Queue *queue = &queues->queues[index];
    if (queue->next == queues->starts[index])
        return true;
    Partition *partition = &queues->partitions[index];
    pthread_mutex_lock(&partition->lock);
    bool done = add_queued(&partition->table, queues->starts[index], queue->next, error);
    pthread_mutex_unlock(&partition->lock);
    queue->next = queues->starts[index];
    return done;
}

static size_t queue_words(const Queues *queues, size_t index) {
    return (size_t)(queues->queues[index].end - queues->starts[index]);
}

static void free_queue(Queues *queues, size_t index) {
    memory_free(queues->layout->memory, queues->starts[index],
                queue_words(queues, index) * sizeof(uint64_t));
    queues->starts[index] = NULL;
    queues->queues[index] = (Queue){NULL, NULL};
}

__attribute__((noinline)) static bool make_room(Queues *queues, size_t index, size_t words,
                                                Error *error) {
    TRY(flush(queues, index, error));
    if (words <= queue_words(queues, index))
        return true;
    free_queue(queues, index);
    words = MAX(words, queues->burst_words);
    uint64_t *start = memory_allocate(queues->layout->memory, words * sizeof *start, error);
    TRY(queues->starts[index] = start);
    queues->queues[index] = (Queue){start, start + words};
    return true;
}

ALWAYS_INLINE bool add_rows(Queues *queues, uint32_t measures, bool spelled, Keys keys,
                            Register *const *values, const uint32_t *rows, Error *error) {
    for (size_t i = 0; i < keys.count; i++) {
        uint64_t tag = keys.tags[i];
        size_t index = partition_of(tag);
        size_t key_words = spelled ? spelling_words(keys.spellings[i]) : 0;
        size_t words = total_word(measures) + key_words;
        Queue *queue = &queues->queues[index];
        if (__builtin_expect((size_t)(queue->end - queue->next) < words, 0))
            TRY(make_room(queues, index, words, error));
        uint64_t *record = queue->next;
        queue->next = record + words;
        // The processor cannot follow so many streams by itself.
        __builtin_prefetch(record + words + MEMORY_SLACK / sizeof *record, 1);
        record[0] = tag >> PARTITION_BITS;
        for (uint32_t measure = 0; measure < measures; measure++)
            *(Total *)(record + total_word(measure)) = total_of_row(values[measure], rows[i]);
        for (size_t word = 0; word < key_words; word++)
            record[total_word(measures) + word] = keys.spellings[i][word];
    }
    return true;
}

bool queues_add(Queues *queues, Keys keys, Register *const *values, const uint32_t *rows,
                Error *error) {
    const RecordLayout *layout = queues->layout;
    if (is_tag_alone(layout))
        return add_rows(queues, 0, false, keys, values, rows, error);
    return add_rows(queues, layout->measure_count, layout->spelled, keys, values, rows, error);
}

bool queues_flush(Queues *queues, Error *error) {
    // Threads tend to flush at the same time, and would follow each other from lock to lock.
    for (size_t i = 0; i < PARTITIONS; i++)
        TRY(flush(queues, (queues->first_to_flush + i) % PARTITIONS, error));
    return true;
}

void queues_free(Queues *queues) {
    for (size_t index = 0; index < PARTITIONS; index++)
        free_queue(queues, index);
}
