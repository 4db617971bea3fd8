// Batches are encoded in parallel, each with dictionaries of its own (body.h), but an output has
// one dictionary for each id. So as a batch is committed, its entries are merged into that one, and
// its codes are renumbered into the final indices. If the output has a b and the batch has c a, the
// output gets a b c, and the codes 0 1 become 2 0. Only then are the sizes of all buffers known,
// and the header can be written.
#include "host/format/arrow/batch_writer.h"

#include "host/format/arrow/body.h"
#include "host/format/arrow/dictionary.h"
#include "host/table/nested/items.h"

// One message on its way out.
typedef struct PendingBatch {
    BatchWriter *batches;
    const Piece *piece;
    BatchHeader batch;
    Body late;         // the dictionaries' indices
    BodyNote *sources; // where each buffer is: a NOTE_CODES is in `late`
} PendingBatch;

static bool write_piece(BatchWriter *batches, const Piece *piece, const ArrowNode *dictionary,
                        Error *error);

static Piece new_piece(const BatchWriter *batches, size_t rows) {
    Memory *memory = batches->scratch.memory;
    return (Piece){{.memory = memory}, {.memory = memory}, rows};
}

static void free_piece(Piece *piece) {
    buffer_free(&piece->bytes);
    buffer_free(&piece->details);
}

static bool write_dictionary(BatchWriter *batches, OutputDictionary *dictionary, Error *error) {
    if (dictionary->is_written)
        return true;
    dictionary->is_written = true;
    const EntrySet *set = &dictionary->set;
    Piece piece = new_piece(batches, set->count);
    Body body = {&piece, batches->compression, &batches->scratch, error};
    bool written = body_add_items(&body, dictionary->node->children,
                                  set->count ? set->entries : &(Text){0}, set->count) &&
                   write_piece(batches, &piece, dictionary->node, error);
    free_piece(&piece);
    return written;
}

static size_t most_entries(const ArrowNode *node) {
    return (size_t)MIN(type_greatest(node->type) + 1, INT32_MAX);
}

// Returns each of the note's entries' number in the dictionary.
static uint32_t *merge_entries(PendingBatch *pending, const BodyNote *note,
                               OutputDictionary *dictionary) {
    const Body *late = &pending->late;
    EntrySet *set = &dictionary->set;
    uint32_t *numbers = ARENA_ARRAY(late->scratch, uint32_t, note->count, late->error);
    TRY(numbers);
    size_t codes_size = note->rows * sizeof(uint32_t), known = set->count;
    Text rest = {0};
    if (note->count)
        rest = (Text){pending->piece->bytes.data + note->place.offset + codes_size,
                      (size_t)note->place.size - codes_size};
    for (size_t i = 0; i < note->count; i++)
        TRY(entry_set_add(set, item_take(&rest), &numbers[i], late->error));
    dictionary->is_written &= set->count == known;
    return numbers;
}

// A stream's dictionary starts afresh if it is full, or has more entries than the batch has rows.
static uint32_t *number_entries(PendingBatch *pending, const BodyNote *note,
                                OutputDictionary *dictionary) {
    const ArrowNode *node = note->node;
    uint32_t *numbers = merge_entries(pending, note, dictionary);
    if (numbers && !pending->batches->messages.is_file && !node->is_ordered &&
        !dictionary->is_written && dictionary->set.count > MIN(most_entries(node), note->rows)) {
        entry_set_free(&dictionary->set);
        numbers = merge_entries(pending, note, dictionary);
    }
    TRY(dictionary->set.count <= most_entries(node) ||
        FAIL(pending->late.error,
             "column '%.200s' has more distinct values than its dictionary's %s indices can "
             "number; write it without one by giving its type to --type, or leave it out",
             dictionary->column, type_name(node->type).text));
    return numbers;
}

ALWAYS_INLINE void renumber(const uint32_t *codes, const uint32_t *numbers, size_t rows,
                            size_t width, char *indices) {
    for (size_t row = 0; row < rows; row++)
        memcpy(indices + row * width, &(uint64_t){numbers[codes[row]]}, width);
}

static bool add_indices(PendingBatch *pending, const BodyNote *note, const uint32_t *numbers) {
    size_t width = note->node->width, rows = note->rows;
    const uint32_t *codes = (const uint32_t *)(pending->piece->bytes.data + note->place.offset);
    char *indices = body_room(&pending->late, rows * width);
    TRY(indices);
    switch (note->count ? width : 0) {
    case 0: memset(indices, 0, rows * width); break;
    case 1: renumber(codes, numbers, rows, 1, indices); break;
    case 2: renumber(codes, numbers, rows, 2, indices); break;
    case 4: renumber(codes, numbers, rows, 4, indices); break;
    default: renumber(codes, numbers, rows, 8, indices);
    }
    return body_add_buffer(&pending->late, indices, rows * width);
}

// Renumbers the codes, and points the note at the resulting indices. A stream writes the dictionary
// now. So does a file for one that is nested in another dictionary's entries, since no more can be
// added to it.
static bool settle_codes(PendingBatch *pending, BodyNote *note) {
    assert((size_t)note->node->dictionary_id < pending->batches->dictionary_count);
    BatchWriter *batches = pending->batches;
    OutputDictionary *dictionary = &batches->dictionaries[note->node->dictionary_id];
    const uint32_t *numbers = number_entries(pending, note, dictionary);
    TRY(numbers && add_indices(pending, note, numbers));
    const Buffer *details = &pending->late.piece->details;
    note->place = ((const BodyNote *)(details->data + details->size))[-1].place;
    return (batches->messages.is_file && !pending->batch.dictionary) ||
           write_dictionary(batches, dictionary, pending->late.error);
}

static bool follow_note(PendingBatch *pending, BodyNote note) {
    BatchHeader *batch = &pending->batch;
    if (note.kind == NOTE_ARRAY) {
        batch->arrays[batch->array_count++] = (FieldNode){(int64_t)note.rows, (int64_t)note.count};
    } else if (note.kind == NOTE_VARIADIC) {
        batch->variadic_counts[batch->view_count++] = (int64_t)note.count;
    } else {
        TRY(note.kind == NOTE_BUFFER || settle_codes(pending, &note));
        pending->sources[batch->buffer_count] = note;
        batch->buffers[batch->buffer_count++] =
            (BufferPlace){(int64_t)batch->body_size, note.place.size};
        batch->body_size += round_up((size_t)note.place.size, BUFFER_ALIGNMENT);
    }
    return true;
}

static bool build_header(PendingBatch *pending, Arena *arena, Error *error) {
    const BodyNote *notes = (const BodyNote *)pending->piece->details.data;
    size_t count = pending->piece->details.size / sizeof *notes;
    BatchHeader *batch = &pending->batch;
    TRY((batch->arrays = ARENA_ARRAY(arena, FieldNode, count, error)) &&
        (batch->buffers = ARENA_ARRAY(arena, BufferPlace, count, error)) &&
        (batch->variadic_counts = ARENA_ARRAY(arena, int64_t, count, error)) &&
        (pending->sources = ARENA_ARRAY(arena, BodyNote, count, error)));
    for (size_t i = 0; i < count; i++)
        TRY(follow_note(pending, notes[i]));
    return true;
}

// Neighbouring buffers go in one write.
static bool write_body(const PendingBatch *pending, Error *error) {
    Sink *sink = pending->batches->messages.sink;
    Text run = {0};
    for (size_t i = 0; i < pending->batch.buffer_count; i++) {
        const BodyNote *note = &pending->sources[i];
        const Piece *piece = note->kind == NOTE_CODES ? pending->late.piece : pending->piece;
        if (!note->place.size)
            continue;
        const char *data = piece->bytes.data + note->place.offset;
        if (!run.size || data != run.data + run.size) {
            TRY(sink_write(sink, run.data, run.size, error));
            run = (Text){data, 0};
        }
        run.size += round_up((size_t)note->place.size, BUFFER_ALIGNMENT);
    }
    return sink_write(sink, run.data, run.size, error);
}

static bool write_piece(BatchWriter *batches, const Piece *piece, const ArrowNode *dictionary,
                        Error *error) {
    Arena *scratch = &batches->scratch;
    ArenaMark mark = arena_mark(scratch);
    Piece late = new_piece(batches, 0);
    PendingBatch pending = {batches,
                            piece,
                            {dictionary, .rows = piece->rows},
                            .late = {&late, batches->compression, scratch, error}};
    bool written = build_header(&pending, scratch, error) &&
                   message_writer_write_header(&batches->messages, &pending.batch, error) &&
                   write_body(&pending, error);
    free_piece(&late);
    arena_rewind(scratch, mark);
    return written;
}

bool batch_writer_write(BatchWriter *batches, const Piece *piece, Error *error) {
    return write_piece(batches, piece, NULL, error) &&
           message_writer_mark_next(&batches->messages, error);
}

static bool copy_input_entries(OutputDictionary *dictionary, Error *error) {
    const Vector *entries = dictionary->node->categories;
    size_t count = MIN(entries->rows, most_entries(dictionary->node));
    for (uint32_t row = 0, number = 0; row < count; row++)
        TRY(entry_set_add(&dictionary->set, vector_text(entries, row), &number, error));
    return true;
}

bool batch_writer_begin(BatchWriter *batches, Error *error) {
    for (size_t i = 0; i < batches->dictionary_count; i++)
        if (batches->dictionaries[i].node->categories)
            TRY(copy_input_entries(&batches->dictionaries[i], error));
    return message_writer_begin(&batches->messages, error);
}

bool batch_writer_end(BatchWriter *batches, Metadata footer_metadata, Error *error) {
    for (size_t i = 0; i < batches->dictionary_count; i++)
        TRY(write_dictionary(batches, &batches->dictionaries[i], error));
    return message_writer_end(&batches->messages, footer_metadata, error);
}

void batch_writer_free(BatchWriter *batches) {
    for (size_t i = 0; i < batches->dictionary_count; i++)
        entry_set_free(&batches->dictionaries[i].set);
    message_writer_free(&batches->messages);
    arena_free(&batches->scratch);
}
