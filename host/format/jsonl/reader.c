// Opening reads a prefix of the input, whose keys and values give the columns and their types
// (inference.c). The rest is cut into blocks, as delimited text is. Each block is a part, which any
// thread opens: splitter.c makes whole rows of it, and rows.c checks them and finds their values. A
// column is parsed only when it is loaded (load.c).
#include "host/format/jsonl/reader.h"

#include "host/format/jsonl/inference.h"
#include "host/format/jsonl/jsonl.h"
#include "host/format/jsonl/load.h"
#include "host/format/jsonl/value.h"
#include "host/format/text/type_mismatch.h"

#include <inttypes.h>

typedef struct JsonPart {
    TextBlock block;
    JsonRows rows;
} JsonPart;

const JsonRows *json_part_rows(const Part *part) {
    return &((const JsonPart *)part->state)->rows;
}

// ---- Parts

static bool next_part(Reader *base, Part *part, bool *found, Error *error) {
    JsonReader *reader = (JsonReader *)base;
    *found = false;
    if (reader->has_ended)
        return true;
    JsonPart *state = part->state = ARENA_ZEROED(part->arena, JsonPart, 1, error);
    TRY(state);
    state->block.number = reader->next_block;
    Text prefix = {reader->prefix.data, reader->prefix.size};
    TRY(block_take(&reader->input, prefix, part, &state->block, error));
    reader->next_block++;
    reader->has_ended = state->block.is_last;
    return *found = true;
}

bool json_part_split(Part *part, JsonPassage *source, Error *error) {
    JsonReader *reader = (JsonReader *)part->reader;
    TextBlock *block = &((JsonPart *)part->state)->block;
    return line_splitter_read(&reader->splitter.lines, reader->input.source, block, part->arena,
                              error) &&
           json_split_block(&reader->splitter, block, part->arena, source, error);
}

static Type likely_type(Text value) {
    TextSigns signs = {.seen = SEEN_QUANTITY};
    if (value.data[0] == 't' || value.data[0] == 'f')
        return type_of(TYPE_BOOL);
    return number_type(number_fits(value, &signs), signs);
}

bool fail_late_member(const JsonReader *reader, const JsonRows *rows, Text member, Error *error) {
    JsonCursor cursor = {.at = member.data, .has_keys = true};
    (void)json_cursor_next(&cursor);
    Respelled room;
    FieldExcerpt name = excerpt(json_value_content(cursor.key, &room));
    error_set_with_flag(
        error, "line %" PRIu64 " is the first with the key \"%s\", too late to make it a column; ",
        passage_line(&rows->source.passage, member.data), name.text);
    if (reader->options->key_name_count)
        error_append(error, "save the input to a file first");
    else
        error_append(error, "pass %s, or --select the columns that you need",
                     type_flag(name.text, likely_type(cursor.value)).text);
    error->kind = ERROR_TYPE_MISMATCH;
    return false;
}

static bool check_columns(const Part *part, const uint64_t *selection, Error *error) {
    const JsonRows *rows = json_part_rows(part);
    const ValuePlace *first = NULL;
    for (uint32_t at = rows->latest[KEY_LATE]; at; at = rows->values[at].earlier) {
        const ValuePlace *place = &rows->values[at];
        if (place->row != NO_ROW && (!selection || bitmap_get(selection, place->row)))
            first = place;
    }
    return !first || fail_late_member((const JsonReader *)part->reader, rows,
                                      json_rows_late_member(rows, *first), error);
}

static bool open_part(Part *part, Error *error) {
    JsonReader *reader = (JsonReader *)part->reader;
    const ReadOptions *options = reader->options;
    RowSearch search = {.keys = &reader->keys,
                        .places_all =
                            __atomic_load_n(&reader->places_all, __ATOMIC_RELAXED) ||
                            (options->text.sets_bad_rows_aside && options->declared_count),
                        .options = options};
    JsonRows *rows = &((JsonPart *)part->state)->rows;
    JsonPassage source;
    TRY(json_part_split(part, &source, error) &&
        json_rows_find(&source, search, part->arena, rows, error));
    part->rows = rows->count;
    part->bad_rows = rows->bad;
    part->bad_row_count = rows->bad_count;
    return options->late_columns != LATE_COLUMNS_REFUSED || check_columns(part, NULL, error);
}

bool json_part_whole_rows(const Part *part, Arena *arena, JsonRows *rows, Error *error) {
    JsonReader *reader = (JsonReader *)part->reader;
    const JsonRows found = *rows = *json_part_rows(part);
    if (found.has_all_places)
        return true;
    __atomic_store_n(&reader->places_all, true, __ATOMIC_RELAXED);
    RowSearch search = {.keys = &reader->keys, .places_all = true, .options = reader->options};
    return json_rows_find(&found.source, search, arena, rows, error);
}

static bool load(Part *part, const LoadRequest *request, Vector *vectors, Error *error) {
    JsonReader *reader = (JsonReader *)part->reader;
    JsonRows *rows = &((JsonPart *)part->state)->rows;
    JsonLoad column = {
        .rows = rows, .keys = &reader->keys, .options = reader->options, .arena = part->arena};
    TRY(choose_rows(part, request, &column.choice, error));
    for (size_t i = 0; i < request->count; i++) {
        column.key = reader->column_keys[request->columns[i]];
        JsonKey *key = &reader->keys.items[column.key];
        __atomic_store_n(&key->was_loaded, true, __ATOMIC_RELAXED);
        TRY(key->is_expected || json_part_whole_rows(part, part->arena, rows, error));
        TRY(json_load_column(&column, &vectors[i], error));
    }
    return true;
}

// ---- The reader

static void adopt_type(Reader *base, size_t column, const Field *wanted, bool declared) {
    JsonReader *reader = (JsonReader *)base;
    column_adopt_field(&reader->keys.items[reader->column_keys[column]].column,
                       &base->schema.fields[column], wanted, declared, &reader->zones);
}

static bool add_column(Reader *base, const Field *field, Error *error) {
    JsonReader *reader = (JsonReader *)base;
    KeyId id = KEY_UNLISTED;
    TRY(json_keys_expect(&reader->keys, text_of(field->name), &id, error) &&
        ARENA_GROW(&reader->arena, reader->column_keys, base->schema.count, error));
    JsonKey *key = &reader->keys.items[id];
    key->is_column |= !field->hidden;
    key->column.is_final = !base->has_open_schema;
    reader->column_keys[base->schema.count] = id;
    return schema_add(&base->schema, (Field){.name = key->name.data, .hidden = field->hidden},
                      &reader->arena, error);
}

// The keys above it need places too, since a repeat of one voids all that it held. Which those are
// is not known of a key that has only its name.
static void expect(Reader *base, size_t column) {
    JsonReader *reader = (JsonReader *)base;
    KeyId id = reader->column_keys[column];
    for (; id >= KEY_FIRST; id = reader->keys.items[id].parent)
        reader->keys.items[id].is_expected = true;
    reader->places_all |= id != KEY_ROOT;
}

static void close_reader(Reader *base) {
    JsonReader *reader = (JsonReader *)base;
    const ReadOptions *options = reader->options;
    for (KeyId id = KEY_FIRST; id < reader->keys.count; id++)
        if (reader->keys.items[id].was_loaded)
            note_text_column(&reader->keys.items[id].column, json_value_syntax(options),
                             source_name(reader->input.source), options->notes);
    line_splitter_destroy(&reader->splitter.lines);
    text_input_close(&reader->input);
    buffer_free(&reader->prefix);
    arena_free(&reader->arena);
    memory_free(options->memory, reader, sizeof *reader);
}

static const ReaderOps ops = {.next_part = next_part,
                              .open_part = open_part,
                              .load = load,
                              .adopt_type = adopt_type,
                              .add_column = add_column,
                              .check_columns = check_columns,
                              .expect = expect,
                              .close = close_reader};

const JsonReader *as_json_reader(const Reader *reader) {
    return reader && reader->ops == &ops ? (const JsonReader *)reader : NULL;
}

// ---- Opening

static const char *flag_of_delimited_text(const TextOptions *text) {
    const struct {
        bool is_given;
        const char *name;
    } flags[] = {{text->delimiter, "delimiter"},
                 {text->quote, "quote"},
                 {text->escape, "escape"},
                 {text->comment, "comment"},
                 {text->no_header, "no-header"},
                 {text->has_skip, "skip"},
                 {text->has_footer, "footer"},
                 {text->decimal_comma, "decimal-comma"},
                 {text->formatted_numbers, "formatted-numbers"},
                 {text->keep_empty_rows, "keep-empty-rows"}};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].is_given)
            return flags[i].name;
    return NULL;
}

static bool check_options(const TextOptions *text, Error *error) {
    if (text->shows_types)
        return FAIL(error, "it is JSON, which no shard writes for --merge");
    const char *flag = flag_of_delimited_text(text);
    return !flag || FAIL(error,
                         "--%s describes delimited text, but this is JSON; drop it, or pass "
                         "--from csv",
                         flag);
}

static bool has_content(Text text) {
    for (size_t at = 0; at < text.size; at++)
        if ((uint8_t)text.data[at] > ' ')
            return true;
    return false;
}

// A fixed amount, or more if that holds no row, or less from a pipe that pauses.
static bool read_prefix(JsonReader *reader, Error *error) {
    Buffer *prefix = &reader->prefix;
    bool *spans_lines = &reader->splitter.spans_lines;
    TRY(text_input_read_start(&reader->input, prefix, error));
    if ((reader->had_byte_order_mark =
             text_starts_with((Text){prefix->data, prefix->size}, BYTE_ORDER_MARK))) {
        prefix->size -= strlen(BYTE_ORDER_MARK);
        memmove(prefix->data, prefix->data + strlen(BYTE_ORDER_MARK), prefix->size);
    }
    for (;;) {
        Text text = {prefix->data, prefix->size};
        bool is_known = false;
        *spans_lines = json_spans_lines(text, &is_known);
        text.size = is_known ? json_rows_size(text, *spans_lines, &(JsonNesting){0}) : 0;
        if (reader->input.has_ended || has_content(text))
            return buffer_reserve(prefix, 1, error);
        TRY(prefix->size <= ROW_MAX_BYTES || fail_long_object(1, *spans_lines, error));
        TRY(text_input_read_more(&reader->input, prefix, error));
    }
}

JsonReader *jsonl_open_untyped(Source *source, const ReadOptions *options, Error *error) {
    TRY(check_options(&options->text, error));
    JsonReader *reader = memory_allocate(options->memory, sizeof *reader, error);
    TRY(reader);
    *reader = (JsonReader){.base = {.ops = &ops, .format = &format_jsonl},
                           .options = options,
                           .arena.memory = options->memory,
                           .prefix.memory = options->memory,
                           .zones = {.options = options->zones, .arena = &reader->arena}};
    line_splitter_init(&reader->splitter.lines, options->memory);
    reader->splitter.lines.line = 1;
    if (text_input_open(&reader->input, source, options->text.encoding, options->memory, error) &&
        read_prefix(reader, error))
        return reader;
    close_reader(&reader->base);
    return NULL;
}

// It would come back in another form.
static bool check_rewritable(const JsonReader *reader, Error *error) {
    if (reader->options->text.use != TEXT_REWRITTEN)
        return true;
    if (reader->input.encoding)
        return FAIL(error, "--in-place writes JSON Lines only in UTF-8; write a new file with -o");
    return !reader->splitter.spans_lines ||
           FAIL(error, "--in-place needs one JSON object on each line; convert the file with -o "
                       "FILE.jsonl");
}

Reader *jsonl_open_reader(Source *source, const ReadOptions *options, Error *error) {
    JsonReader *reader = jsonl_open_untyped(source, options, error);
    TRY(reader);
    if (check_rewritable(reader, error) && json_infer_columns(reader, error))
        return &reader->base;
    close_reader(&reader->base);
    return NULL;
}
