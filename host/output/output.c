// Rows leave in input order, though threads finish their batches in any. Each batch hands over a
// numbered list of entries, which waits until the lists before it have come. Its entries then join
// the line: an encoded slice as it is, small slices gathered into a group, and the whole parts of a
// stored group as one entry, if none of them has lost a row. Whichever thread is here encodes the
// groups in the line and writes what is ready at its head. A thread waits while the line is long,
// so memory does not grow with the input.
#include "host/output/output.h"

#include <pthread.h>

#include "host/base/arena_pool.h"
#include "host/output/repeated_text.h"

// A group of wide rows closes early, to keep memory bounded.
#define GROUP_BYTES (16 * MIB)
// Of encoded slices that wait to be written, for each thread.
#define QUEUED_BYTES (16 * MIB)

// Of columns that wait in memory to be added to a copied group.
enum { MOST_WAITING_ROWS = 1 << 20 };

struct Output {
    Writer *writer;
    Sink *sink;
    WriteOptions options;
    unsigned threads;
    bool defers_columns;
    bool takes_lines;
    ArenaPool scratch;     // for encoding
    uint64_t rows_in_line; // so far

    pthread_mutex_t lock;
    pthread_cond_t has_room;
    Entry *early; // of lists that wait for earlier ones, in order
    uint64_t next_number;
    Entry *filling;   // the group that is not yet full
    PendingList kept; // a group's first parts, none of which has lost a row
    PendingList line; // groups and pieces, in the order of the output
    size_t queued;    // lists that are early, and entries in line
    size_t queued_bytes;
    unsigned encoding; // groups
    bool committing;
    bool released;
};

static Output *new_output(Sink *sink, const WriteOptions *options, unsigned threads, Error *error) {
    Output *output = memory_allocate(options->memory, sizeof *output, error);
    TRY(output);
    *output = (Output){.sink = sink,
                       .options = *options,
                       .threads = threads,
                       .scratch = arena_pool(options->memory),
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
    if (!output) {
        writer->ops->close(writer);
        return NULL;
    }
    output->writer = writer;
    output->defers_columns = true;
    return output;
}

void output_close(Output *output) {
    if (!output)
        return;
    pending_discard(&(PendingList){.first = output->early});
    pending_discard(&output->kept);
    pending_discard(&output->line);
    if (output->filling)
        entry_free(output->filling);
    if (output->writer)
        output->writer->ops->close(output->writer);
    arena_pool_free(&output->scratch);
    memory_free(output->options.memory, output, sizeof *output);
}

bool output_takes_stored(const Output *output, const Slice *slice) {
    const WriterOps *ops = output->writer->ops;
    return ops->takes_stored && ops->takes_stored(output->writer, slice);
}

bool output_defers_columns(const Output *output) {
    return output->defers_columns;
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

// Whether the slice is all of a part whose group may yet be copied whole.
static bool waits_for_group(const Output *output, const Slice *slice) {
    const Part *part = slice->part;
    TRY(output->writer->copies_groups && slice->stored && !slice->selection);
    uint64_t rows = part->rows_before + part->rows + part->rows_after;
    bool adds_columns = false;
    for (size_t column = 0; column < slice->chunk.count; column++)
        adds_columns |= slice->stored_columns[column] == NO_COLUMN;
    return rows > part->rows && rows <= (adds_columns ? MOST_WAITING_ROWS : UINT32_MAX);
}

bool output_add(Output *output, const Slice *slice, PendingList *list, Error *error) {
    bool has_repeats = !slice->stored && !slice->has_lines && has_long_repeats(&slice->chunk);
    if (has_repeats && !output->writer->keeps_dictionaries)
        return cut_into_runs(&slice->chunk, output->options.memory, list, error);
    bool is_small =
        !slice->stored && !has_repeats && slice->chunk.rows < output->writer->group_rows / 2;
    EntryState state = is_small                         ? ENTRY_ROWS
                       : waits_for_group(output, slice) ? ENTRY_KEPT
                                                        : ENTRY_ENCODED;
    Entry *entry = entry_new(output->options.memory, state, error);
    TRY(entry);
    pending_append(list, entry);
    entry->chunk.rows = slice->chunk.rows;
    if (state != ENTRY_ENCODED)
        return entry_keep_slice(entry, slice, error);
    Arena *scratch = arena_pool_take(&output->scratch, error);
    TRY(scratch);
    bool encoded = encode(output, slice, scratch, &entry->piece, error);
    arena_pool_return(&output->scratch, scratch);
    return encoded;
}

static bool encode_entry(const Output *output, Entry *entry, bool is_run, unsigned spare_threads,
                         Arena *scratch, Error *error) {
    Slice slice;
    TRY(is_run ? expand_run(entry, scratch, &slice, error)
               : entry_to_slice(entry, scratch, &slice, error));
    slice.spare_threads = spare_threads;
    return encode(output, &slice, scratch, &entry->piece, error) ||
           (slice.stored && FAIL_AT(error, "%s", ((const TablePart *)slice.part)->input->name));
}

static void join_line(Output *output, Entry *entry) {
    pending_append(&output->line, entry);
    output->queued++;
    __atomic_add_fetch(&output->rows_in_line, entry->chunk.rows, __ATOMIC_RELAXED);
}

static void close_group(Output *output) {
    if (output->filling)
        join_line(output, output->filling);
    output->filling = NULL;
}

// Their group will not be whole, so each is encoded by itself.
static void release_kept(Output *output) {
    for (Entry *entry = output->kept.first, *next; entry; entry = next) {
        next = entry->next;
        join_line(output, entry);
    }
    output->kept = (PendingList){0};
}

static bool continues_kept(const Output *output, const Entry *entry) {
    const Entry *last = output->kept.last;
    if (entry->state == ENTRY_MARK)
        return last && last->number == entry->number;
    return last && entry->part && entry->part->part.number == last->part->part.number + 1;
}

static bool admit_kept(Output *output, Entry *entry, Error *error) {
    close_group(output);
    pending_append(&output->kept, entry);
    const Part *part = &entry->part->part;
    if (output->kept.first->part->part.rows_before) {
        release_kept(output);
    } else if (!part->rows_after) {
        Entry *group = entry_new(output->options.memory, ENTRY_GROUP, error);
        TRY(group);
        group->chunk.rows = (uint32_t)part->rows_before + part->rows;
        group->members = output->kept;
        output->kept = (PendingList){0};
        join_line(output, group);
    }
    return true;
}

// The entry's turn has come. It is the output's, on failure too.
static bool admit(Output *output, Entry *entry, Error *error) {
    if (!continues_kept(output, entry))
        release_kept(output);
    if (entry->state == ENTRY_KEPT)
        return admit_kept(output, entry, error);
    if (entry->state == ENTRY_MARK) {
        output->next_number++;
        output->queued--;
        entry_free(entry);
        return true;
    }
    Entry *group = output->filling;
    bool stands_alone = entry->state == ENTRY_ENCODED || entry->state == ENTRY_RUN;
    if (stands_alone ||
        (group && (group->chunk.rows + entry->chunk.rows > output->writer->group_rows ||
                   group->bytes + entry->bytes > GROUP_BYTES)))
        close_group(output);
    if (stands_alone) {
        join_line(output, entry);
        return true;
    }
    if (!output->filling &&
        !(output->filling = entry_new(output->options.memory, ENTRY_GROUP, error))) {
        entry_free(entry);
        return false;
    }
    pending_append(&output->filling->members, entry);
    output->filling->chunk.rows += entry->chunk.rows;
    output->filling->bytes += entry->bytes;
    return true;
}

static bool commit(Output *output, Entry *entry, Error *error) {
    const WriterOps *ops = output->writer->ops;
    bool written = ops->commit ? ops->commit(output->writer, &entry->piece, error)
                               : sink_write_prepared(output->sink, &entry->piece.bytes, error);
    entry_free(entry);
    return written;
}

// A kept part or a run takes no memory until it is encoded, so that waits until its turn is near.
static Entry *waiting_entry(const Output *output) {
    size_t place = 0;
    for (Entry *entry = output->line.first; entry; entry = entry->next, place++)
        if (entry->state == ENTRY_GROUP ||
            ((entry->state == ENTRY_KEPT || entry->state == ENTRY_RUN) && place <= output->threads))
            return entry;
    return NULL;
}

// Groups of small slices are few, and the last would keep every thread waiting. So would a long run
// of kept parts that is released when the scan has ended.
static unsigned spare_threads_for(const Output *output, const Entry *entry) {
    bool is_short_run = entry->part && output->queued <= 4 * (size_t)output->threads;
    return is_short_run ? 0 : (output->threads - 1) / (output->encoding + 1);
}

// Holds the lock, except while it works. After a failure the line stands still.
static bool work_off_line(Output *output, Stopwatch *stopwatch, Error *error) {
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
        } else if ((entry = waiting_entry(output))) {
            bool is_run = entry->state == ENTRY_RUN;
            entry->state = ENTRY_ENCODING;
            unsigned spare_threads = spare_threads_for(output, entry);
            output->encoding++;
            pthread_mutex_unlock(&output->lock);
            stopwatch_switch(stopwatch, STAGE_ENCODE);
            Arena *scratch = arena_pool_take(&output->scratch, error);
            bool encoded =
                scratch && encode_entry(output, entry, is_run, spare_threads, scratch, error);
            if (scratch)
                arena_pool_return(&output->scratch, scratch);
            pthread_mutex_lock(&output->lock);
            output->encoding--;
            TRY(encoded);
            entry->state = ENTRY_ENCODED;
        } else {
            return true;
        }
    }
}

static bool admit_in_order(Output *output, uint64_t number, PendingList *list, Error *error) {
    for (Entry *entry = list->first; entry; entry = entry->next) {
        entry->number = number;
        output->queued_bytes += entry->queued_bytes = entry->piece.bytes.size;
    }
    Entry **place = &output->early;
    while (*place && (*place)->number < number)
        place = &(*place)->next;
    list->last->next = *place;
    *place = list->first;
    *list = (PendingList){0};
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

bool output_deliver(Output *output, uint64_t number, PendingList *list, Stopwatch *stopwatch,
                    Error *error) {
    Entry *mark = entry_new(output->options.memory, ENTRY_MARK, error);
    TRY(mark);
    pending_append(list, mark);
    pthread_mutex_lock(&output->lock);
    bool succeeded =
        admit_in_order(output, number, list, error) && work_off_line(output, stopwatch, error);
    // Whatever is queued now waits for a thread that is at work, and that will see to it.
    while (succeeded && !output->released && is_crowded(output)) {
        stopwatch_switch(stopwatch, STAGE_WAIT);
        pthread_cond_wait(&output->has_room, &output->lock);
        succeeded = output->released || work_off_line(output, stopwatch, error);
    }
    pthread_mutex_unlock(&output->lock);
    return succeeded;
}

// Under the lock, once every list has come: nothing waits for further rows any more.
static bool write_the_rest(Output *output, Stopwatch *stopwatch, Error *error) {
    release_kept(output);
    close_group(output);
    return work_off_line(output, stopwatch, error);
}

bool output_help(Output *output, uint64_t lists, Stopwatch *stopwatch, Error *error) {
    pthread_mutex_lock(&output->lock);
    bool succeeded = true;
    while (succeeded && !output->released) {
        bool has_all = output->next_number == lists;
        if (has_all) {
            succeeded = write_the_rest(output, stopwatch, error);
            break;
        }
        succeeded = work_off_line(output, stopwatch, error);
        stopwatch_switch(stopwatch, STAGE_WAIT);
        if (succeeded && !output->released && output->next_number != lists)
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

static bool write_chunk(void *context, uint64_t number, const Chunk *chunk, Arena *scratch,
                        Error *error) {
    (void)scratch;
    Output *output = context;
    Slice slice = {.chunk = *chunk, .has_lines = output->takes_lines};
    PendingList list = {0};
    bool written = (!chunk->rows || output_add(output, &slice, &list, error)) &&
                   output_deliver(output, number, &list, &(Stopwatch){0}, error);
    pending_discard(&list);
    return written;
}

static void stop_writing(void *output) {
    output_release_waiters(output);
}

bool output_write_stream(Output *output, RowStream *rows, Error *error) {
    return row_stream_visit(rows, (ChunkVisitor){write_chunk, stop_writing, output},
                            output->threads, output->options.memory, error);
}

bool output_gives_lines(const Output *output) {
    return output->writer->gives_lines;
}

bool output_encode_lines(const Output *output, const Slice *slice, Buffer *text, Arena *arena,
                         Vector *lines, Error *error) {
    uint64_t *offsets =
        vector_allocate(type_of(TYPE_BINARY), slice->chunk.rows, arena, lines, error);
    TRY(offsets);
    Slice asked = *slice;
    asked.line_ends = offsets + 1;
    Piece piece = {.bytes = *text};
    bool encoded = output->writer->ops->encode(output->writer, &asked, arena, &piece, error);
    *text = piece.bytes;
    lines->bytes = text->data;
    return encoded;
}

bool output_write_lines(Output *output, RowStream *lines, Error *error) {
    output->takes_lines = true;
    return output_write_stream(output, lines, error);
}

bool output_finish(Output *output, Error *error) {
    pthread_mutex_lock(&output->lock);
    bool written = write_the_rest(output, &(Stopwatch){0}, error);
    pthread_mutex_unlock(&output->lock);
    const WriterOps *ops = output->writer->ops;
    return written && (!ops->finish || ops->finish(output->writer, error));
}
