#include "host/engine/output.h"

#include <pthread.h>

// A group of wide rows closes early, to keep memory bounded.
#define GROUP_BYTES (16 * MIB)
// Of encoded slices that wait to be written, for each thread.
#define QUEUED_BYTES (16 * MIB)

typedef enum EntryState {
    ENTRY_MARK,     // the end of a parcel
    ENTRY_ROWS,     // a copy of a small slice, to be joined with its neighbours
    ENTRY_GROUP,    // such copies, waiting to be encoded together
    ENTRY_ENCODING, // some thread is at it
    ENTRY_ENCODED,
} EntryState;

struct Entry {
    Entry *next;
    Arena arena; // holds the chunk
    EntryState state;
    uint64_t number; // of its parcel
    Chunk chunk;
    size_t bytes;
    size_t queued_bytes; // its part of the output's
    Parcel members;
    Piece piece;
};

struct Output {
    Writer *writer;
    Sink *sink;
    WriteOptions options;
    unsigned threads;
    uint64_t rows_in_line; // so far

    pthread_mutex_t lock;
    pthread_cond_t has_room;
    Entry *early; // of parcels that wait for earlier ones, in order
    uint64_t next_number;
    Entry *filling; // the group that is not yet full
    Parcel line;    // groups and pieces, in the order of the output
    size_t queued;  // parcels that are early, and entries in line
    size_t queued_bytes;
    unsigned encoding; // groups
    bool committing;
    bool released;
};

static void parcel_append(Parcel *parcel, Entry *entry) {
    entry->next = NULL;
    *(parcel->last ? &parcel->last->next : &parcel->first) = entry;
    parcel->last = entry;
}

static Entry *new_entry(const Output *output, EntryState state, Error *error) {
    Memory *memory = output->options.memory;
    Entry *entry = memory_allocate(memory, sizeof *entry, error);
    TRY(entry);
    *entry = (Entry){.arena = {.memory = memory},
                     .state = state,
                     .piece = {.bytes = {.memory = memory}, .details = {.memory = memory}}};
    return entry;
}

static void free_entry(Entry *entry) {
    parcel_discard(&entry->members);
    buffer_free(&entry->piece.bytes);
    buffer_free(&entry->piece.details);
    arena_free(&entry->arena);
    memory_free(entry->arena.memory, entry, sizeof *entry);
}

void parcel_discard(Parcel *parcel) {
    while (parcel->first) {
        Entry *entry = parcel->first;
        parcel->first = entry->next;
        free_entry(entry);
    }
    parcel->last = NULL;
}

static Output *new_output(Sink *sink, const WriteOptions *options, unsigned threads, Error *error) {
    Output *output = memory_allocate(options->memory, sizeof *output, error);
    TRY(output);
    *output = (Output){.sink = sink,
                       .options = *options,
                       .threads = threads,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .has_room = PTHREAD_COND_INITIALIZER};
    return output;
}

Output *output_open(Sink *sink, const Format *format, const WriteOptions *options, unsigned threads,
                    Error *error) {
    Output *output = new_output(sink, options, threads, error);
    if (output && (output->writer = format->open_writer(sink, &output->options, error)))
        return output;
    output_close(output);
    return NULL;
}

Output *output_open_partitions(const PartitionLayout *layout, const WriteOptions *options,
                               Error *error) {
    Output *output = new_output(NULL, options, layout->threads, error);
    if (output && (output->writer = partition_writer_open(layout, &output->options, error)))
        return output;
    output_close(output);
    return NULL;
}

Output *output_of_writer(Writer *writer, const WriteOptions *options, unsigned threads,
                         Error *error) {
    Output *output = new_output(NULL, options, threads, error);
    if (output)
        output->writer = writer;
    else
        writer->ops->close(writer);
    return output;
}

void output_close(Output *output) {
    if (!output)
        return;
    parcel_discard(&(Parcel){.first = output->early});
    parcel_discard(&output->line);
    if (output->filling)
        free_entry(output->filling);
    if (output->writer)
        output->writer->ops->close(output->writer);
    memory_free(output->options.memory, output, sizeof *output);
}

bool output_takes_stored(const Output *output, const Slice *slice) {
    const WriterOps *ops = output->writer->ops;
    return ops->takes_stored && ops->takes_stored(output->writer, slice);
}

bool output_is_sated(const Output *output) {
    uint32_t shown = output->writer->shown_rows;
    return shown && __atomic_load_n(&output->rows_in_line, __ATOMIC_RELAXED) >= shown;
}

static bool encode(const Output *output, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    const WriterOps *ops = output->writer->ops;
    piece->rows = slice->chunk.rows;
    return ops->encode(output->writer, slice, scratch, piece, error) &&
           (ops->commit || sink_prepare(output->sink, &piece->bytes, error));
}

static bool copy_rows(Entry *entry, const Chunk *chunk, Error *error) {
    entry->chunk.count = chunk->count;
    TRY(entry->chunk.vectors = ARENA_ARRAY(&entry->arena, Vector, chunk->count, error));
    for (size_t column = 0; column < chunk->count; column++) {
        Vector *copy = &entry->chunk.vectors[column];
        TRY(vector_concatenate(&chunk->vectors[column], 1, &entry->arena, copy, error));
        // Copies are padded to a whole tile, which counts when they are tiny.
        entry->bytes += round_up(copy->rows, TILE_ROWS) * type_width(copy->type);
        if (type_domain(copy->type) == DOMAIN_TEXT)
            entry->bytes += ((const uint64_t *)copy->data)[copy->rows];
    }
    return true;
}

bool output_add(Output *output, const Slice *slice, Arena *scratch, Parcel *parcel, Error *error) {
    bool is_small = !slice->stored && slice->chunk.rows < output->writer->group_rows / 2;
    Entry *entry = new_entry(output, is_small ? ENTRY_ROWS : ENTRY_ENCODED, error);
    TRY(entry);
    parcel_append(parcel, entry);
    entry->chunk.rows = slice->chunk.rows;
    if (is_small)
        return copy_rows(entry, &slice->chunk, error);
    ArenaMark mark = arena_mark(scratch);
    bool encoded = encode(output, slice, scratch, &entry->piece, error);
    arena_rewind(scratch, mark);
    return encoded;
}

static bool encode_group(const Output *output, Entry *group, unsigned spare_threads, Arena *scratch,
                         Error *error) {
    size_t count = 0, columns = group->members.first->chunk.count;
    for (const Entry *member = group->members.first; member; member = member->next)
        count++;
    Slice slice = {.chunk = {group->chunk.rows, columns, NULL}, .spare_threads = spare_threads};
    Vector *parts = ARENA_ARRAY(scratch, Vector, count, error);
    TRY(parts && (slice.chunk.vectors = ARENA_ARRAY(scratch, Vector, columns, error)));
    for (size_t column = 0; column < columns; column++) {
        Vector *part = parts;
        for (const Entry *member = group->members.first; member; member = member->next)
            *part++ = member->chunk.vectors[column];
        TRY(vector_concatenate(parts, count, scratch, &slice.chunk.vectors[column], error));
    }
    parcel_discard(&group->members);
    return encode(output, &slice, scratch, &group->piece, error);
}

static void join_line(Output *output, Entry *entry) {
    parcel_append(&output->line, entry);
    output->queued++;
    __atomic_add_fetch(&output->rows_in_line, entry->chunk.rows, __ATOMIC_RELAXED);
}

static void close_group(Output *output) {
    if (output->filling)
        join_line(output, output->filling);
    output->filling = NULL;
}

// The entry's turn has come. On failure it is freed.
static bool admit(Output *output, Entry *entry, Error *error) {
    if (entry->state == ENTRY_MARK) {
        output->next_number++;
        output->queued--;
        free_entry(entry);
        return true;
    }
    Entry *group = output->filling;
    if (entry->state == ENTRY_ENCODED ||
        (group && (group->chunk.rows + entry->chunk.rows > output->writer->group_rows ||
                   group->bytes + entry->bytes > GROUP_BYTES)))
        close_group(output);
    if (entry->state == ENTRY_ENCODED) {
        join_line(output, entry);
        return true;
    }
    if (!output->filling && !(output->filling = new_entry(output, ENTRY_GROUP, error))) {
        free_entry(entry);
        return false;
    }
    parcel_append(&output->filling->members, entry);
    output->filling->chunk.rows += entry->chunk.rows;
    output->filling->bytes += entry->bytes;
    return true;
}

static bool commit(Output *output, Entry *entry, Error *error) {
    const WriterOps *ops = output->writer->ops;
    bool written = ops->commit ? ops->commit(output->writer, &entry->piece, error)
                               : sink_write_prepared(output->sink, &entry->piece.bytes, error);
    free_entry(entry);
    return written;
}

static Entry *waiting_group(const Output *output) {
    Entry *entry = output->line.first;
    while (entry && entry->state != ENTRY_GROUP)
        entry = entry->next;
    return entry;
}

// Holds the lock, except while it works. After a failure the line stands still.
static bool work_off_line(Output *output, Arena *scratch, Stopwatch *stopwatch, Error *error) {
    for (;;) {
        Entry *entry = output->line.first;
        if (entry && entry->state == ENTRY_ENCODED && !output->committing) {
            if (!(output->line.first = entry->next))
                output->line.last = NULL;
            output->committing = true;
            size_t bytes = entry->queued_bytes;
            pthread_mutex_unlock(&output->lock);
            stopwatch_switch(stopwatch, STAGE_WRITE);
            bool written = commit(output, entry, error);
            pthread_mutex_lock(&output->lock);
            TRY(written);
            output->committing = false;
            output->queued_bytes -= bytes;
            output->queued--;
            pthread_cond_broadcast(&output->has_room);
        } else if ((entry = waiting_group(output))) {
            entry->state = ENTRY_ENCODING;
            // Groups of small slices are few, and the last would keep every thread waiting.
            unsigned spare_threads = (output->threads - 1) >> MIN(output->encoding, 8U);
            output->encoding++;
            pthread_mutex_unlock(&output->lock);
            stopwatch_switch(stopwatch, STAGE_ENCODE);
            ArenaMark mark = arena_mark(scratch);
            bool encoded = encode_group(output, entry, spare_threads, scratch, error);
            arena_rewind(scratch, mark);
            pthread_mutex_lock(&output->lock);
            output->encoding--;
            TRY(encoded);
            entry->state = ENTRY_ENCODED;
        } else {
            return true;
        }
    }
}

static bool admit_in_order(Output *output, uint64_t number, Parcel *parcel, Error *error) {
    for (Entry *entry = parcel->first; entry; entry = entry->next) {
        entry->number = number;
        output->queued_bytes += entry->queued_bytes = entry->piece.bytes.size;
    }
    Entry **place = &output->early;
    while (*place && (*place)->number < number)
        place = &(*place)->next;
    parcel->last->next = *place;
    *place = parcel->first;
    *parcel = (Parcel){0};
    output->queued++;
    if (number != output->next_number)
        return true;
    while (output->early && output->early->number == output->next_number) {
        Entry *entry = output->early;
        output->early = entry->next;
        TRY(admit(output, entry, error));
    }
    pthread_cond_broadcast(&output->has_room);
    return true;
}

static bool is_crowded(const Output *output) {
    return output->queued > 2 * (size_t)output->threads ||
           output->queued_bytes > QUEUED_BYTES * output->threads;
}

bool output_deliver(Output *output, uint64_t number, Parcel *parcel, Arena *scratch,
                    Stopwatch *stopwatch, Error *error) {
    Entry *mark = new_entry(output, ENTRY_MARK, error);
    TRY(mark);
    parcel_append(parcel, mark);
    pthread_mutex_lock(&output->lock);
    bool succeeded = admit_in_order(output, number, parcel, error) &&
                     work_off_line(output, scratch, stopwatch, error);
    // Whatever is queued now waits for a thread that is at work, and that will see to it.
    while (succeeded && !output->released && is_crowded(output)) {
        stopwatch_switch(stopwatch, STAGE_WAIT);
        pthread_cond_wait(&output->has_room, &output->lock);
    }
    pthread_mutex_unlock(&output->lock);
    return succeeded;
}

void output_release_waiters(Output *output) {
    pthread_mutex_lock(&output->lock);
    output->released = true;
    pthread_cond_broadcast(&output->has_room);
    pthread_mutex_unlock(&output->lock);
}

typedef struct ChunkWriting {
    Output *output;
    const Chunk *chunks;
} ChunkWriting;

static bool write_chunk(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    ChunkWriting *writing = context;
    Output *output = writing->output;
    Arena scratch = {.memory = output->options.memory};
    Slice slice = {.chunk = writing->chunks[index]};
    Parcel parcel = {0};
    bool written = (!slice.chunk.rows || output_add(output, &slice, &scratch, &parcel, error)) &&
                   output_deliver(output, index, &parcel, &scratch, &(Stopwatch){0}, error);
    if (!written)
        output_release_waiters(output);
    parcel_discard(&parcel);
    arena_free(&scratch);
    return written;
}

bool output_write_chunks(Output *output, const Chunk *chunks, size_t count, Error *error) {
    return parallel_for(count, output->threads, write_chunk, &(ChunkWriting){output, chunks},
                        error);
}

bool output_finish(Output *output, Error *error) {
    Arena scratch = {.memory = output->options.memory};
    pthread_mutex_lock(&output->lock);
    close_group(output);
    bool written = work_off_line(output, &scratch, &(Stopwatch){0}, error);
    pthread_mutex_unlock(&output->lock);
    arena_free(&scratch);
    const WriterOps *ops = output->writer->ops;
    return written && (!ops->finish || ops->finish(output->writer, error));
}
