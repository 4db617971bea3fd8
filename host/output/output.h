// One output. Threads encode its slices side by side, in any order, and they leave in order.
#pragma once

#include "host/output/partition_writer.h"
#include "host/output/stopwatch.h"
#include "host/table/row_stream.h"

typedef struct Output Output;
typedef struct Entry Entry;

// What one batch gives to one output. It starts zeroed.
typedef struct PendingList {
    Entry *first;
    Entry *last;
} PendingList;

// The sink is borrowed.
MUST_USE Output *output_open(Sink *sink, const Format *format, const WriteOptions *options,
                             unsigned threads, Error *error);

// The same for a folder, whose writer is a partition_writer.
MUST_USE Output *output_open_partitions(const PartitionLayout *layout, const WriteOptions *options,
                                        Error *error);

// The same for a WriterSource's writer, which commits its pieces itself. The output owns it, on
// failure too.
MUST_USE Output *output_of_writer(Writer *writer, const WriteOptions *options, unsigned threads,
                                  Error *error);
void output_close(Output *output);

// As in WriterOps.
bool output_takes_stored(const Output *output, const Slice *slice);

// Whether its rows are finished by someone who reads the inputs too, so that it can take any of
// their columns as stored, whatever its type and use.
bool output_defers_columns(const Output *output);

// Whether it has all the rows that it will show, and only counts more.
bool output_is_sated(const Output *output);

// Encodes the slice into the list, or copies it there to be joined with others. Its part, if it
// has one, is a TablePart's.
MUST_USE bool output_add(Output *output, const Slice *slice, PendingList *list, Error *error);

// Hands over and empties a list. They are numbered from 0, with no gaps. The caller then does any
// encoding and writing that is due, and waits while too much is queued.
MUST_USE bool output_deliver(Output *output, uint64_t number, PendingList *list,
                             Stopwatch *stopwatch, Error *error);
void pending_discard(PendingList *list);

// For a thread with nothing more to deliver, which shares the encoding until all `lists` are in.
// One late list can let many groups through, which its thread would else encode one by one.
MUST_USE bool output_help(Output *output, uint64_t lists, Stopwatch *stopwatch, Error *error);

// Nobody waits from now on, since some list will never come.
void output_release_waiters(Output *output);

// For an output that gets no lists: these are all of its rows.
MUST_USE bool output_write_stream(Output *output, RowStream *rows, Error *error);

// Whether its rows are lines of text, which can be encoded first and put in order afterwards.
bool output_gives_lines(const Output *output);

// Makes `lines` a vector of the slice's lines, whose bytes are in `text`.
MUST_USE bool output_encode_lines(const Output *output, const Slice *slice, Buffer *text,
                                  Arena *arena, Vector *lines, Error *error);

// As output_write_stream, for chunks that have such lines, and then any keys of partitions.
MUST_USE bool output_write_lines(Output *output, RowStream *lines, Error *error);

// Writes what is left, and the format's ending.
MUST_USE bool output_finish(Output *output, Error *error);
