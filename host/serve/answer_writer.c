#include "host/serve/answer_writer.h"

#include <unistd.h>

#include "host/serve/cached_reader.h"
#include "host/serve/packet.h"

// The answer is held in memory whole, where the client by itself would stream.
enum { SHARE_OF_MEMORY = 4 };

// With more than one row in this many selected, the client reads columns as fast from the file.
enum { SPARSE_SHARE = 8 };

typedef struct OutputWriter {
    Writer base;
    AnswerWriter *answer;
    AnsweredOutput *output;
} OutputWriter;

static bool takes_stored(const Writer *writer, const Slice *slice) {
    (void)writer;
    return slice->chunk.rows > slice->part->rows / SPARSE_SHARE ||
           !cached_reader_can_send(slice->part->reader, slice->stored_columns, slice->chunk.count);
}

// The client numbers rows itself, and has no use for entries that no row refers to.
static bool trim_vectors(const OutputWriter *writer, Slice *slice, Arena *scratch, Error *error) {
    const Vector *whole = slice->chunk.vectors;
    Vector *vectors = ARENA_ZEROED(scratch, Vector, slice->chunk.count, error);
    TRY(slice->chunk.vectors = vectors);
    for (size_t i = slice->part && writer->answer->question->job.row_number; i < slice->chunk.count;
         i++) {
        vectors[i] = whole[i];
        if (whole[i].encoding == ENCODING_DICTIONARY && whole[i].dictionary->rows > whole[i].rows)
            TRY(vector_flatten(&whole[i], scratch, &vectors[i], error));
    }
    return true;
}

static bool encode(const Writer *base, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    const OutputWriter *writer = (const OutputWriter *)base;
    if (!slice->chunk.rows)
        return true;
    Slice sent = *slice;
    TRY(!sent.chunk.vectors || trim_vectors(writer, &sent, scratch, error));
    Wire wire = wire_to(&piece->bytes, error);
    wire.arena = scratch;
    wire_slice(&wire, &writer->output->schema, slice->part ? slice->part->rows : 0, &sent);
    uint64_t part = slice->part ? slice->part->number : 0;
    return !wire.failed && buffer_align(&piece->bytes, WIRE_ALIGNMENT, error) &&
           buffer_append(&piece->details, &part, sizeof part, error);
}

static bool append_slice(AnswerWriter *answer, AnsweredOutput *output, const Piece *piece,
                         Error *error) {
    SlicePlace place = {*(const uint64_t *)piece->details.data, answer->size, piece->bytes.size};
    if ((answer->size += place.size) > answer->question->job.memory_limit / SHARE_OF_MEMORY)
        return FAIL(error, "the answer is too large to hold");
    TRY(ARENA_GROW(&answer->arena, output->places, output->place_count, error));
    ((SlicePlace *)output->places)[output->place_count++] = place;
    return message_append(answer->descriptor, &piece->bytes, error);
}

static bool commit(Writer *base, Piece *piece, Error *error) {
    OutputWriter *writer = (OutputWriter *)base;
    pthread_mutex_lock(&writer->answer->lock);
    bool added = !piece->bytes.size || append_slice(writer->answer, writer->output, piece, error);
    pthread_mutex_unlock(&writer->answer->lock);
    return added;
}

static void close_output(Writer *writer) {
    (void)writer; // it is in the answer's arena
}

// The plan's schema is gone by the time that the answer is finished.
static bool copy_schema(const Schema *schema, Arena *arena, Schema *copy, Error *error) {
    *copy = (Schema){0};
    for (size_t i = 0; i < schema->count; i++)
        TRY(schema_add_copy(copy, schema->fields[i], arena, error));
    return true;
}

Writer *answer_writer_output(AnswerWriter *answer, Role role, const WriteOptions *options,
                             Error *error) {
    static const WriterOps ops = {takes_stored, encode, commit, NULL, close_output};
    AnsweredOutput *output = &answer->closing.outputs[role];
    OutputWriter *writer = ARENA_ARRAY(&answer->arena, OutputWriter, 1, error);
    TRY(writer && copy_schema(options->schema, &answer->arena, &output->schema, error));
    *writer = (OutputWriter){{&ops, 0, answer->question->shown_rows[role]}, answer, output};
    return &writer->base;
}

static void add_remark(AnswerWriter *answer, bool explains, const char *text) {
    Closing *closing = &answer->closing;
    Error error;
    pthread_mutex_lock(&answer->lock);
    Remark remark = {explains, arena_copy(&answer->arena, text_of(text), &error)};
    if (remark.text && ARENA_GROW(&answer->arena, closing->remarks, closing->remark_count, &error))
        closing->remarks[closing->remark_count++] = remark;
    else
        answer->lost_remark = true;
    pthread_mutex_unlock(&answer->lock);
}

void answer_writer_note(void *answer, const char *text) {
    add_remark(answer, false, text);
}

void answer_writer_explain(void *answer, const char *text) {
    add_remark(answer, true, text);
}

bool answer_writer_open(AnswerWriter *answer, const Question *question, Error *error) {
    *answer = (AnswerWriter){.question = question, .lock = PTHREAD_MUTEX_INITIALIZER};
    return message_open(&answer->descriptor, error);
}

bool answer_writer_finish(AnswerWriter *answer, Error *error) {
    Buffer bytes = {0};
    Wire wire = wire_to(&bytes, error);
    wire_closing(&wire, &answer->closing);
    off_t end = (off_t)(answer->size + bytes.size + WIRE_TAIL);
    bool finished = !wire.failed &&
                    (!answer->lost_remark || FAIL(error, "out of memory for a note")) &&
                    message_append(answer->descriptor, &bytes, error) &&
                    (pwrite(answer->descriptor, &answer->size, sizeof answer->size, end) > 0 ||
                     FAIL_SYSTEM(error, "cannot make a message"));
    buffer_free(&bytes);
    return finished;
}

void answer_writer_close(AnswerWriter *answer) {
    if (answer->descriptor >= 0)
        close(answer->descriptor);
    arena_free(&answer->arena);
}
