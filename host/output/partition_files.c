#include "host/output/partition_files.h"

#include <pthread.h>

#include "host/base/threads.h"
#include "host/io/path.h"
#include "host/output/row_runs.h"
#include "host/spill/spill_buffer.h"

// Rows that wait may take this much memory for each thread, and as much again twice.
#define WAITING_SHARE (16 * MIB)

typedef struct Partition {
    struct Partition *next; // in its bucket
    uint64_t name_hash;
    Text name;
    SpillBuffer waiting;
    uint64_t waiting_rows;
    uint64_t groups;  // that have closed
    uint64_t written; // of those; under the lock
    Sink *sink;       // with the writer, open from the first group to the last
    Writer *writer;
} Partition;

typedef struct Group {
    struct Group *next;
    Partition *partition;
    uint64_t number;
    SpillBuffer rows;
    bool is_last;
} Group;

struct PartitionFiles {
    PartitionLayout layout;
    const WriteOptions *options;
    GroupSize group_size;
    bool takes_text;
    Arena arena;
    SpillStore store;
    Partition **partitions; // in order of their first rows
    size_t count;
    Partition **buckets; // as many as the least power of two that is not below `count`
    size_t bucket_mask;

    pthread_mutex_t lock;
    pthread_cond_t progressed;
    Group *first_full;
    Group *last_full;
    bool has_failed;
    Error failure;
};

PartitionFiles *partition_files_open(const PartitionLayout *layout, const WriteOptions *options,
                                     GroupSize group_size, bool takes_text, Error *error) {
    Memory *memory = options->memory;
    PartitionFiles *files = memory_allocate(memory, sizeof *files, error);
    TRY(files);
    *files = (PartitionFiles){
        .layout = *layout,
        .options = options,
        .group_size = group_size,
        .takes_text = takes_text,
        .arena = {.memory = memory},
        .store = {{memory, folder_is_local(layout->folder) ? layout->folder : NULL},
                  MIN((layout->threads + 2) * WAITING_SHARE, memory->limit / 8)},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .progressed = PTHREAD_COND_INITIALIZER};
    return files;
}

static void close_file(Partition *partition) {
    if (partition->writer)
        partition->writer->ops->close(partition->writer);
    sink_close(partition->sink);
    partition->writer = NULL;
    partition->sink = NULL;
}

void partition_files_close(PartitionFiles *files) {
    if (!files)
        return;
    for (Group *group = files->first_full; group; group = group->next)
        buffer_free(&group->rows.held);
    for (size_t i = 0; i < files->count; i++) {
        buffer_free(&files->partitions[i]->waiting.held);
        close_file(files->partitions[i]);
    }
    spill_close(&files->store.file);
    arena_free(&files->arena);
    memory_free(files->options->memory, files, sizeof *files);
}

// ---- Gathering rows

static void put_in_bucket(PartitionFiles *files, Partition *partition) {
    Partition **bucket = &files->buckets[partition->name_hash & files->bucket_mask];
    partition->next = *bucket;
    *bucket = partition;
}

static bool make_room(PartitionFiles *files, Error *error) {
    size_t count = files->count;
    TRY(ARENA_GROW(&files->arena, files->partitions, count, error));
    if (count & (count - 1))
        return true;
    size_t buckets = MAX(2 * count, 1U);
    TRY(files->buckets = ARENA_ZEROED(&files->arena, Partition *, buckets, error));
    files->bucket_mask = buckets - 1;
    for (size_t i = 0; i < count; i++)
        put_in_bucket(files, files->partitions[i]);
    return true;
}

static Partition *find_partition(PartitionFiles *files, Text name, uint64_t hash, Error *error) {
    Partition *partition = files->count ? files->buckets[hash & files->bucket_mask] : NULL;
    for (; partition; partition = partition->next)
        if (partition->name_hash == hash && text_compare(partition->name, name) == 0)
            return partition;
    TRY(make_room(files, error) && (name.data = arena_copy(&files->arena, name, error)) &&
        (partition = ARENA_ARRAY(&files->arena, Partition, 1, error)));
    *partition = (Partition){.name_hash = hash, .name = name};
    put_in_bucket(files, partition);
    return files->partitions[files->count++] = partition;
}

static bool close_group(PartitionFiles *files, Partition *partition, bool is_last, Error *error) {
    Group *group = ARENA_ARRAY(&files->arena, Group, 1, error);
    TRY(group);
    *group = (Group){.partition = partition,
                     .number = partition->groups++,
                     .rows = spill_detach(&files->store, &partition->waiting),
                     .is_last = is_last};
    partition->waiting_rows = 0;
    pthread_mutex_lock(&files->lock);
    *(files->first_full ? &files->last_full->next : &files->first_full) = group;
    files->last_full = group;
    pthread_mutex_unlock(&files->lock);
    return true;
}

bool partition_files_add(PartitionFiles *files, Text name, uint64_t name_hash, uint32_t rows,
                         Text bytes, Error *error) {
    Partition *partition = find_partition(files, name, name_hash, error);
    TRY(partition && spill_append(&files->store, &partition->waiting, bytes, error));
    partition->waiting_rows += rows;
    return (partition->waiting_rows < files->group_size.rows &&
            partition->waiting.size < files->group_size.bytes) ||
           close_group(files, partition, false, error);
}

// ---- Writing groups

static bool open_file(const PartitionFiles *files, Partition *partition,
                      const WriteOptions *options, Error *error) {
    const PartitionLayout *layout = &files->layout;
    Codec codec = layout->compression.codec;
    const char *packing = codec == CODEC_GZIP ? ".gz" : codec == CODEC_ZSTD ? ".zst" : "";
    Path name;
    if (!path_format(&name, "%s%s.%s%s", partition->name.data, folder_file_stem(layout->folder),
                     layout->format->extensions[0], packing))
        return FAIL_SYSTEM(error, "cannot write %s/%.200s...", folder_name(layout->folder),
                           partition->name.data);
    return (partition->sink =
                folder_add_file(layout->folder, name.text, layout->compression, error)) &&
           (partition->writer = layout->format->open_writer(partition->sink, options, error));
}

static bool finish_file(Partition *partition, Error *error) {
    const WriterOps *ops = partition->writer->ops;
    bool finished = (!ops->finish || ops->finish(partition->writer, error)) &&
                    sink_finish(partition->sink, error);
    close_file(partition);
    return finished;
}

// Groups are taken in order, so the ones that it waits for are in other threads' hands.
static bool wait_for_groups(PartitionFiles *files, const Partition *partition, uint64_t count,
                            Error *error) {
    pthread_mutex_lock(&files->lock);
    while (partition->written < count && !files->has_failed)
        pthread_cond_wait(&files->progressed, &files->lock);
    bool goes_on = !files->has_failed;
    if (!goes_on)
        *error = files->failure;
    pthread_mutex_unlock(&files->lock);
    return goes_on;
}

// Replaces the group's bytes, which are in the piece, with what is to be written.
static bool encode_group(const PartitionFiles *files, const Partition *partition, Arena *scratch,
                         Piece *piece, Error *error) {
    if (files->takes_text)
        return sink_prepare(partition->sink, &piece->bytes, error);
    Slice slice = {0};
    TRY(row_runs_read((Text){piece->bytes.data, piece->bytes.size}, files->options->schema, scratch,
                      &slice.chunk, error));
    piece->bytes.size = 0;
    piece->rows = slice.chunk.rows;
    return partition->writer->ops->encode(partition->writer, &slice, scratch, piece, error);
}

static bool write_group(PartitionFiles *files, Group *group, Arena *scratch, Piece *piece,
                        Error *error) {
    Partition *partition = group->partition;
    bool has_rows = group->rows.size;
    TRY(spill_collect(&files->store, &group->rows, &piece->bytes, error));
    TRY(group->number ? wait_for_groups(files, partition, 1, error)
                      : open_file(files, partition, files->options, error));
    TRY((!has_rows || encode_group(files, partition, scratch, piece, error)) &&
        wait_for_groups(files, partition, group->number, error));
    if (has_rows)
        TRY(files->takes_text ? sink_write_prepared(partition->sink, &piece->bytes, error)
                              : partition->writer->ops->commit(partition->writer, piece, error));
    return !group->is_last || finish_file(partition, error);
}

bool partition_files_work(PartitionFiles *files, Arena *scratch, Error *error) {
    Memory *memory = files->options->memory;
    ArenaMark mark = arena_mark(scratch);
    bool written = true;
    pthread_mutex_lock(&files->lock);
    for (Group *group; written && (group = files->first_full);) {
        files->first_full = group->next;
        pthread_mutex_unlock(&files->lock);
        Piece piece = {.details = {.memory = memory}};
        written = write_group(files, group, scratch, &piece, error);
        buffer_free(&piece.bytes);
        buffer_free(&piece.details);
        arena_rewind(scratch, mark);
        pthread_mutex_lock(&files->lock);
        group->partition->written += written;
        if (!written && !files->has_failed)
            files->failure = *error;
        files->has_failed |= !written;
        pthread_cond_broadcast(&files->progressed);
    }
    pthread_mutex_unlock(&files->lock);
    return written;
}

static bool work_to_the_end(void *context, size_t index, unsigned thread, Error *error) {
    (void)index, (void)thread;
    PartitionFiles *files = context;
    Arena scratch = {.memory = files->options->memory};
    bool written = partition_files_work(files, &scratch, error);
    arena_free(&scratch);
    return written;
}

bool partition_files_finish(PartitionFiles *files, const WriteOptions *empty_options,
                            Error *error) {
    // A thread that failed after the scan was complete has not been heard.
    if (files->has_failed) {
        *error = files->failure;
        return false;
    }
    if (!files->count && !files->layout.has_files) {
        Partition *top = find_partition(files, text_of(""), 0, error);
        return top && open_file(files, top, empty_options, error) && finish_file(top, error);
    }
    for (size_t i = 0; i < files->count; i++)
        TRY(close_group(files, files->partitions[i], true, error));
    unsigned threads = files->layout.threads;
    TRY(parallel_for(threads, threads, work_to_the_end, files, error));
    spill_close(&files->store.file);
    return true;
}
