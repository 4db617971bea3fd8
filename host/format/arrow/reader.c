// Reads Arrow IPC as parts. A part is a record batch, or a range of the rows of a large one.
// Finding a part reads only headers (message_reader.c, record.c), unless the input is a pipe.
// Loading a column fetches just the bytes of its rows (array_slice.c), which become a vector
// (load_flat.c) or opaque rows (load_payloads.c).
#include "host/format/arrow/reader.h"

#include <inttypes.h>

#include "host/format/arrow/arrow.h"
#include "host/format/arrow/fields.h"
#include "host/format/arrow/load.h"
#include "host/format/arrow/meaning.h"
#include "host/format/arrow/schema.h"
#include "host/format/arrow/stored_entries.h"
#include "host/format/metadata/geo.h"
#include "host/format/metadata/pandas.h"

// What a part aims at, so that its columns stay in the cache.
#define PART_BYTES (16 * MIB)
enum { PART_ROWS = 1 << 17 };

// A compressed batch is split only above this many times PART_ROWS, since its parts would wait for
// each other to decompress its buffers.
enum { COMPRESSED_ROWS_FACTOR = 8 };

// Counting rows ahead reads every header, which is not worth it for more batches than this.
enum { MOST_COUNTED_BATCHES = 1 << 14 };

typedef struct SplitBatch {
    Arena arena; // holds this struct and the record
    size_t users;
} SplitBatch;

typedef struct ArrowPart {
    const RecordBatch *record;
    uint64_t number;
    uint64_t first_row;
    uint64_t earlier_rows; // in the input, before the part
} ArrowPart;

typedef struct ArrowReader {
    Reader base;
    Arena arena; // holds this struct too
    MessageReader messages;
    IpcSchema schema;
    const ArrowNode **nodes; // of the columns, but for the labels
    RowLabels labels;
    // A pandas RangeIndex whose length is not the row count is an error only if it is used. In a
    // stream, either fact may be learned first, on any thread.
    bool labels_are_used;
    bool labels_are_stale;
    ArrowInput input;
    Message message;
    bool has_message; // one that was read ahead

    ArrowPart next;
    SplitBatch *split; // while `next` is within a batch
    uint64_t part_rows;
    uint64_t body_size;
} ArrowReader;

static bool fail_in_batch(uint64_t number, Error *error) {
    return FAIL_AT(error, "batch %" PRIu64, number);
}

// ---- Finding parts

// Goes on to a record batch or the end, through any dictionaries.
static bool advance(ArrowReader *reader, Error *error) {
    Message *message = &reader->message;
    while (!reader->has_message) {
        TRY(message_reader_next(&reader->messages, message, error));
        reader->has_message = message->kind != KIND_DICTIONARY;
        if (reader->has_message)
            break;
        int64_t id = flat_number(message->header, DICTIONARY_ID, 8, 0);
        DictionarySlot *slot = arrow_schema_slot(&reader->schema, id);
        TRY(slot || DAMAGED(error, "a dictionary belongs to no field"));
        TRY(dictionary_slot_update(slot, &reader->messages, message, error));
    }
    return true;
}

static void release_split(void *object) {
    SplitBatch *split = object;
    if (!split || __atomic_sub_fetch(&split->users, 1, __ATOMIC_ACQ_REL))
        return;
    Arena arena = split->arena;
    arena_free(&arena);
}

// Equal parts, of whole tiles, leave no small one over.
static uint64_t rows_of_a_part(const Message *message, uint64_t rows) {
    uint64_t parts = MAX((rows + PART_ROWS / 2) / PART_ROWS, message->body_size / PART_BYTES);
    bool is_compressed = flat_table(message->header, RECORD_COMPRESSION).position;
    if (parts <= 1 ||
        (is_compressed && parts <= COMPRESSED_ROWS_FACTOR && message->body_size < 2 * PART_BYTES))
        return rows;
    return round_up(divide_up(rows, parts), TILE_ROWS);
}

static bool begin_batch(ArrowReader *reader, Arena *part_arena, Error *error) {
    const Message *message = &reader->message;
    const ArrowNode *root = &reader->schema.root;
    uint64_t rows = 0;
    TRY(record_rows(message->header, &rows, error));
    reader->part_rows = rows_of_a_part(message, rows);
    reader->body_size = message->body_size;
    if (reader->part_rows < rows) {
        Arena own = {.memory = reader->arena.memory};
        TRY(reader->split = ARENA_ARRAY(&own, SplitBatch, 1, error));
        *reader->split = (SplitBatch){own, .users = 1};
    }
    Arena *arena = reader->split ? &reader->split->arena : part_arena;
    RecordBatch *record = record_read(&reader->messages, message, message->header, root->children,
                                      root->child_count, arena, error);
    reader->next.record = record;
    reader->next.first_row = 0;
    return record && (!reader->split || record_share(record, arena, error));
}

static bool take_part(ArrowReader *reader, Part *part, Error *error) {
    ArrowPart *next = &reader->next, *place = ARENA_ARRAY(part->arena, ArrowPart, 1, error);
    TRY(part->state = place);
    *place = *next;
    uint64_t rows = next->record->rows;
    part->rows = (uint32_t)MIN(reader->part_rows, rows - next->first_row);
    part->stored_bytes = (uint64_t)((Uint128)reader->body_size * part->rows / MAX(rows, 1));
    next->first_row += part->rows;
    next->earlier_rows += part->rows;
    SplitBatch *split = reader->split;
    // A batch's last part takes over the reader's reference to it.
    if (next->first_row == rows)
        reader->split = NULL;
    else
        __atomic_add_fetch(&split->users, 1, __ATOMIC_RELAXED);
    return !split || arena_adopt(part->arena, split, release_split, error);
}

// Sets `labels_are_used` or `labels_are_stale`, and fails once both are set.
static bool note_on_labels(ArrowReader *reader, bool *event, Error *error) {
    __atomic_store_n(event, true, __ATOMIC_SEQ_CST);
    return !__atomic_load_n(&reader->labels_are_used, __ATOMIC_SEQ_CST) ||
           !__atomic_load_n(&reader->labels_are_stale, __ATOMIC_SEQ_CST) ||
           FAIL_WITH_FLAG(error,
                          "its pandas index has %" PRIu64
                          " labels, which is not its number of rows; "
                          "name the other columns with --select",
                          reader->labels.count);
}

static bool next_part(Reader *base, Part *part, bool *found, Error *error) {
    ArrowReader *reader = (ArrowReader *)base;
    *found = false;
    if (!reader->split) {
        reader->next.number++;
        TRY(advance(reader, error));
        if (reader->message.kind == KIND_END)
            return reader->next.earlier_rows == reader->labels.count ||
                   note_on_labels(reader, &reader->labels_are_stale, error);
        reader->has_message = false;
        TRY(begin_batch(reader, part->arena, error) || fail_in_batch(reader->next.number, error));
    }
    return *found = take_part(reader, part, error);
}

static bool open_part(Part *part, Error *error) {
    (void)part;
    (void)error;
    return true;
}

// ---- Loading columns

// NULL for the labels of rows.
static const ArrowNode *column_node(const Part *part, size_t column) {
    const ArrowReader *reader = (const ArrowReader *)part->reader;
    return reader->base.schema.fields[column].labels_rows ? NULL : reader->nodes[column];
}

// A struct's leaf, a dictionary, runs and unions have NULLs that their own array does not count.
static Statistics statistics(const Part *part, size_t column) {
    const RecordBatch *record = ((const ArrowPart *)part->state)->record;
    const ArrowNode *node = column_node(part, column);
    const ArrowReader *reader = (const ArrowReader *)part->reader;
    if (!node && !reader->base.has_total_rows)
        return (Statistics){0};
    if (!node)
        return pandas_label_statistics(reader->labels,
                                       ((const ArrowPart *)part->state)->earlier_rows, part->rows);
    uint64_t nulls = node->layout == LAYOUT_NULL ? record->rows : record->arrays[node->array].nulls;
    if (node->parent->parent || layout_is_encoding(node->layout) || layout_is_union(node->layout) ||
        (part->rows < record->rows && nulls && nulls < record->rows))
        return (Statistics){0};
    return (Statistics){.has_null_count = true, .null_count = MIN(nulls, part->rows)};
}

static bool load_column(Part *part, size_t column, const uint64_t *selection, Vector *vector,
                        Error *error) {
    const ArrowPart *place = part->state;
    Type type = part->reader->schema.fields[column].type;
    Arena *arena = part->arena;
    ArraySlice slice;
    if (!part->rows)
        return vector_allocate(type, 0, arena, vector, error);
    ArrowReader *reader = (ArrowReader *)part->reader;
    if (!column_node(part, column))
        return note_on_labels(reader, &reader->labels_are_used, error) &&
               pandas_load_labels(reader->labels, place->earlier_rows, part->rows, arena, vector,
                                  error);
    TRY(array_slice_open(place->record, column_node(part, column), place->first_row, part->rows,
                         arena, &slice, error) &&
        array_slice_inherit_nulls(place->record, &slice, arena, error));
    if (type.kind != TYPE_OPAQUE)
        return arrow_load_flat(&slice, selection, arena, vector, error);
    TRY(arrow_load_payloads(&slice, selection, arena, vector, error));
    vector->type = type;
    return true;
}

bool arrow_stored_entries(const Part *part, size_t column, Vector *entries, Error *error) {
    *entries = (Vector){0};
    const ArrowNode *node =
        part->reader->ops->next_part == next_part ? column_node(part, column) : NULL;
    if (!node || node->layout != LAYOUT_DICTIONARY || !arrow_node_is_flat(node))
        return true;
    const RecordBatch *record = ((const ArrowPart *)part->state)->record;
    return dictionary_entries(record->arrays[node->array].dictionary, node->dictionary->values,
                              false, part->arena, entries, error);
}

static bool fail_in_column(const Part *part, size_t column, Error *error) {
    error_locate(error, "column '%.200s'", part->reader->schema.fields[column].name);
    return fail_in_batch(((const ArrowPart *)part->state)->number, error);
}

static bool load(Part *part, const LoadRequest *request, Vector *vectors, Error *error) {
    const RecordBatch *record = ((const ArrowPart *)part->state)->record;
    for (size_t i = 0; i < request->count; i++)
        TRY(!column_node(part, request->columns[i]) ||
            record_decompress_ahead(record, column_node(part, request->columns[i]), error) ||
            fail_in_column(part, request->columns[i], error));
    for (size_t i = 0; i < request->count; i++)
        TRY(load_column(part, request->columns[i], request->selection, &vectors[i], error) ||
            fail_in_column(part, request->columns[i], error));
    return true;
}

static bool list_ranges(Part *part, const RangeRequest *request, Buffer *ranges, Error *error) {
    const ArrowPart *place = part->state;
    for (size_t i = 0; part->rows && i < request->count; i++) {
        const ArrowNode *node = column_node(part, request->columns[i]);
        TRY(!node ||
            record_list_ranges(place->record, node, place->first_row, part->rows, ranges, error));
    }
    return true;
}

// ---- Opening

// Arrow's writers do not check that a column which is declared to hold no NULL holds none.
static void notice_nulls(ArrowReader *reader, FlatTable header) {
    FlatVector arrays = flat_vector(header, RECORD_ARRAYS, sizeof(FieldNode));
    for (size_t i = 0; i < reader->base.schema.count; i++) {
        Field *field = &reader->base.schema.fields[i];
        const ArrowNode *node = reader->nodes[i];
        for (; field->required && node->parent && node->array < arrays.count; node = node->parent) {
            FieldNode counts;
            FLAT_ITEM(arrays, node->array, counts);
            field->required = counts.nulls == 0;
        }
    }
}

static bool count_rows(ArrowReader *reader, Error *error) {
    MessageReader *messages = &reader->messages;
    reader->base.reads_in_order =
        source_is_remote(messages->source) && !message_reader_prefetch(messages, &reader->arena);
    if (!source_is_seekable(messages->source) || reader->base.reads_in_order ||
        messages->record_blocks.count > MOST_COUNTED_BATCHES)
        return true;
    MessageCursor start = messages->cursor;
    uint64_t total = 0;
    for (size_t batches = 0; !messages->cursor.ended && batches <= MOST_COUNTED_BATCHES;) {
        Message message;
        uint64_t rows = 0;
        TRY(message_reader_next(messages, &message, error));
        if (message.kind == KIND_RECORD) {
            batches++;
            TRY(record_rows(message.header, &rows, error) || fail_in_batch(batches, error));
            notice_nulls(reader, message.header);
        }
        total += rows;
    }
    reader->base.has_total_rows = messages->cursor.ended;
    reader->base.total_rows = messages->cursor.ended ? total : 0;
    messages->cursor = start;
    return true;
}

static bool read_categories(ArrowReader *reader, ArrowNode *node, Error *error) {
    Arena *arena = &reader->arena;
    Vector *entries = ARENA_ARRAY(arena, Vector, 1, error);
    DictionaryView view;
    TRY(entries && advance(reader, error) &&
        dictionary_view(node->dictionary, false, arena, &view, error) &&
        dictionary_entries(view, node->dictionary->values, true, arena, entries, error));
    node->categories = entries;
    if (!entries->validity)
        return true;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, entries->rows, error);
    return rows &&
           vector_take(entries, rows, (uint32_t)bitmap_rows(entries->validity, entries->rows, rows),
                       arena, entries, error);
}

// Reads ordered dictionaries now: a writer needs them before its first row, when the source may be
// suspended.
static bool find_categories(ArrowReader *reader, ArrowNode *node, Error *error) {
    TRY(!node->is_ordered || read_categories(reader, node, error));
    for (size_t i = 0; i < node->child_count; i++)
        TRY(find_categories(reader, &node->children[i], error));
    return true;
}

static bool note_meanings(ArrowReader *reader, const ReadOptions *options, Error *error) {
    Reader *base = &reader->base;
    Arena *arena = &reader->arena;
    base->metadata = reader->schema.root.metadata;
    for (size_t i = 0; i < base->schema.count; i++) {
        Field *field = &base->schema.fields[i];
        if (!field->origin.format)
            continue;
        field->categories = reader->nodes[i]->categories;
        TRY(arrow_note_meaning(reader->nodes[i], arena, field, error));
    }
    return geo_annotate(base->metadata, arena, &base->schema, error) &&
           pandas_add_labels(base, options, arena, &reader->labels, error);
}

// The codec is that of the first batch. A pipe is not asked, since that could wait for long.
static bool describe_input(ArrowReader *reader, Error *error) {
    reader->input.is_file = reader->messages.is_file;
    if (!source_is_repeatable(reader->messages.source))
        return true;
    TRY(advance(reader, error));
    return reader->message.kind == KIND_END ||
           record_codec(reader->message.header, &reader->input.codec, error) ||
           fail_in_batch(1, error);
}

static bool start(ArrowReader *reader, Source *source, const ReadOptions *options, Error *error) {
    Arena *arena = &reader->arena;
    MessageReader *messages = &reader->messages;
    ArrowNode *root = &reader->schema.root;
    return message_reader_open(messages, source, &reader->base, arena, error) &&
           arrow_schema_read(messages->schema, arena, &reader->schema, error) &&
           arrow_metadata_read(messages->footer, FOOTER_METADATA, arena,
                               &reader->input.footer_metadata, error) &&
           arrow_fields(root, options, arena, &reader->base.schema, &reader->nodes, error) &&
           count_rows(reader, error) && find_categories(reader, root, error) &&
           note_meanings(reader, options, error) && describe_input(reader, error);
}

static void close_reader(Reader *base) {
    ArrowReader *reader = (ArrowReader *)base;
    release_split(reader->split);
    Arena arena = reader->arena;
    arena_free(&arena);
}

Reader *arrow_open_reader(Source *source, const ReadOptions *options, Error *error) {
    static const ReaderOps ops = {.next_part = next_part,
                                  .open_part = open_part,
                                  .load = load,
                                  .list_ranges = list_ranges,
                                  .statistics = statistics,
                                  .close = close_reader};
    Arena arena = {.memory = options->memory};
    ArrowReader *reader = ARENA_ARRAY(&arena, ArrowReader, 1, error);
    TRY(reader);
    *reader = (ArrowReader){{&ops, &format_arrow, .counts_rows_ahead = true}, .arena = arena};
    if (start(reader, source, options, error))
        return &reader->base;
    close_reader(&reader->base);
    return NULL;
}

const ArrowInput *arrow_input_of(const Reader *reader) {
    return reader && reader->format == &format_arrow ? &((const ArrowReader *)reader)->input : NULL;
}
