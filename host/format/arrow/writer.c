// Each slice becomes one record batch.
#include "host/format/arrow/arrow.h"
#include "host/format/arrow/batch_writer.h"
#include "host/format/arrow/body.h"
#include "host/format/arrow/nested_type.h"
#include "host/format/arrow/reader.h"
#include "host/format/metadata/rewrite.h"
#include "host/table/nested/convert.h"

enum { BATCH_ROWS = 1 << 16 };

typedef struct ArrowWriter {
    Writer base;
    const WriteOptions *options;
    Arena arena; // holds this struct too
    ArrowNode root;
    Type *converted; // for each column: the type that its nested rows must be given, if any
    Metadata footer_metadata;
    BatchWriter batches;
} ArrowWriter;

// Enough for most batches, which saves the copies of a growing buffer.
static size_t likely_bytes(const ArrowWriter *writer, const Chunk *chunk) {
    size_t bytes = 0;
    for (size_t i = 0; i < chunk->count; i++) {
        const Vector *vector = &chunk->vectors[i];
        const Vector *values = vector->dictionary ? vector->dictionary : vector;
        size_t width = MAX(writer->root.children[i].width, sizeof(uint32_t)) + 1;
        if (type_domain(vector->type) == DOMAIN_TEXT)
            width += ((const uint64_t *)values->data)[values->rows] / values->rows + 1;
        bytes += chunk->rows * width + 4 * BUFFER_ALIGNMENT;
    }
    return MIN(bytes, 64 * MIB);
}

static bool encode(const Writer *base, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    const ArrowWriter *writer = (const ArrowWriter *)base;
    const Body body = {piece, writer->batches.compression, scratch, error};
    TRY(buffer_reserve(&piece->bytes, likely_bytes(writer, &slice->chunk), error));
    ArenaMark mark = arena_mark(scratch);
    for (size_t i = 0; i < slice->chunk.count; i++) {
        Vector vector = slice->chunk.vectors[i];
        Type type = writer->converted[i];
        TRY(((type.kind == TYPE_NULL || nested_convert(&vector, type, scratch, &vector, error)) &&
             body_add_vector(&body, &writer->root.children[i], &vector)) ||
            FAIL_AT(error, "column '%.200s'", writer->options->schema->fields[i].name));
        arena_rewind(scratch, mark);
    }
    return true;
}

static bool commit(Writer *base, Piece *piece, Error *error) {
    return batch_writer_write(&((ArrowWriter *)base)->batches, piece, error);
}

static bool finish(Writer *base, Error *error) {
    ArrowWriter *writer = (ArrowWriter *)base;
    return batch_writer_end(&writer->batches, writer->footer_metadata, error);
}

static void close_writer(Writer *base) {
    ArrowWriter *writer = (ArrowWriter *)base;
    batch_writer_free(&writer->batches);
    Arena arena = writer->arena;
    arena_free(&arena);
}

// Gives each node that needs one a dictionary of its own.
static bool adopt_node(ArrowWriter *writer, ArrowNode *node, const char *column, Error *error) {
    BatchWriter *batches = &writer->batches;
    if (node->layout == LAYOUT_DICTIONARY) {
        TRY(ARENA_GROW(&writer->arena, batches->dictionaries, batches->dictionary_count, error));
        node->dictionary_id = (int64_t)batches->dictionary_count;
        batches->dictionaries[batches->dictionary_count++] =
            (OutputDictionary){node, column, .set.arena.memory = writer->arena.memory};
    }
    if (node->layout == LAYOUT_RUNS)
        writer->base.group_rows =
            (uint32_t)MIN(writer->base.group_rows, type_greatest(node->children->type));
    for (size_t i = 0; i < node->child_count; i++)
        TRY(adopt_node(writer, &node->children[i], column, error));
    return true;
}

static bool has_arrow_origin(const Field *field) {
    const ArrowNode *node = field->origin.arrow_field;
    return node && strcmp(field->origin.format, ARROW_NAME) == 0 &&
           (field->type.kind == TYPE_OPAQUE ||
            type_equal(field->type, arrow_values_node(node)->type));
}

static bool make_column(ArrowWriter *writer, size_t column, Error *error) {
    const Field *field = &writer->options->schema->fields[column];
    ArrowNode *node = &writer->root.children[column];
    FieldRequest request = {field, has_arrow_origin(field), .stored = field->type};
    return arrow_describe(request, &writer->arena, node, error) &&
           adopt_node(writer, node, field->name, error) &&
           (request.keeps_storage || field->type.kind != TYPE_OPAQUE ||
            arrow_opaque_type(node, &writer->arena, &writer->converted[column], error));
}

static bool choose_compression(Compression asked, Compression *chosen, Error *error) {
    *chosen = asked;
    if (asked.codec == CODEC_DEFAULT || asked.codec == CODEC_LZ4)
        chosen->codec = asked.codec == CODEC_LZ4 ? CODEC_LZ4_FRAME : CODEC_NONE;
    return chosen->codec == CODEC_NONE || chosen->codec == CODEC_LZ4_FRAME ||
           chosen->codec == CODEC_ZSTD ||
           FAIL(error, "Arrow cannot be compressed with %s; give --compress lz4, zstd or none",
                codec_name(asked.codec));
}

static bool start(ArrowWriter *writer, Error *error) {
    const WriteOptions *options = writer->options;
    BatchWriter *batches = &writer->batches;
    ArrowNode *root = &writer->root;
    const ArrowInput *input = arrow_input_of(options->first_input);
    Compression asked = options->compression;
    if (input && options->replaces_input) {
        batches->messages.is_file = input->is_file;
        asked.codec = asked.codec == CODEC_DEFAULT ? input->codec : asked.codec;
    }
    TRY(choose_compression(asked, &batches->compression, error));
    batches->messages.codec = batches->compression.codec;
    Rewrite rewrite = rewrite_of(options, ARROW_NAME, &writer->arena, error);
    TRY(rewrite_table_metadata(&rewrite, options, &root->metadata) &&
        (!input || rewrite_metadata(&rewrite, input->footer_metadata, &writer->footer_metadata)));
    root->child_count = options->schema->count;
    TRY(root->children = ARENA_ARRAY(&writer->arena, ArrowNode, root->child_count, error));
    TRY(writer->converted = ARENA_ZEROED(&writer->arena, Type, root->child_count, error));
    for (size_t i = 0; i < root->child_count; i++)
        TRY(make_column(writer, i, error));
    return batch_writer_begin(batches, error);
}

Writer *arrow_open_writer(Sink *sink, const WriteOptions *options, bool as_stream, Error *error) {
    static const WriterOps ops = {NULL, encode, commit, finish, close_writer};
    Arena arena = {.memory = options->memory};
    ArrowWriter *writer = ARENA_ARRAY(&arena, ArrowWriter, 1, error);
    TRY(writer);
    const Buffer empty = {.memory = options->memory};
    // Rows that go to a pipe do not wait for a batch to fill.
    *writer = (ArrowWriter){
        .base = {.ops = &ops, .group_rows = options->to_pipe ? 0 : BATCH_ROWS},
        .options = options,
        .arena = arena,
        .batches = {.messages = {sink, !as_stream, CODEC_NONE, &writer->root, empty, empty, empty},
                    .scratch.memory = options->memory},
    };
    if (start(writer, error))
        return &writer->base;
    close_writer(&writer->base);
    return NULL;
}
