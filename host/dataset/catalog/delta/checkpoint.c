// Each row has one action, in a struct named after it. Nested values are printed as JSON, so that
// they look as they do in a commit.
#include "host/dataset/catalog/delta/checkpoint.h"

#include "host/format/choice.h"
#include "host/format/text/json_text.h"

typedef enum CheckpointColumn {
    ADD_PATH,
    ADD_SIZE,
    ADD_STATISTICS,
    ADD_PARTITION_VALUES,
    ADD_DELETION_VECTOR,
    ACTION_PROTOCOL,
    ACTION_METADATA,
    ACTION_SIDECAR,
    ADD_PARSED_STATISTICS, // is loaded only if some file lacks the others
    CHECKPOINT_COLUMNS,
} CheckpointColumn;

static const struct {
    const char *name;
    TypeKind kind;
    const char *key; // of a whole action, in JSON
} known_columns[CHECKPOINT_COLUMNS] = {
    [ADD_PATH] = {"add.path", TYPE_STRING, NULL},
    [ADD_SIZE] = {"add.size", TYPE_INT64, NULL},
    [ADD_STATISTICS] = {"add.stats", TYPE_STRING, NULL},
    [ADD_PARTITION_VALUES] = {"add.partitionValues", TYPE_OPAQUE, NULL},
    [ADD_DELETION_VECTOR] = {"add.deletionVector", TYPE_OPAQUE, NULL},
    [ACTION_PROTOCOL] = {"protocol", TYPE_OPAQUE, "\"protocol\""},
    [ACTION_METADATA] = {"metaData", TYPE_OPAQUE, "\"metaData\""},
    [ACTION_SIDECAR] = {"sidecar", TYPE_OPAQUE, "\"sidecar\""},
    [ADD_PARSED_STATISTICS] = {"add.stats_parsed", TYPE_OPAQUE, NULL},
};

// An object of up to this size is fetched whole, which takes less time than waiting for its footer.
#define SMALL_CHECKPOINT (4 * MIB)

typedef struct CheckpointReading {
    const Source *source;
    size_t columns[CHECKPOINT_COLUMNS]; // the reader's, or NO_COLUMN
    Vector vectors[CHECKPOINT_COLUMNS]; // of one part; without rows unless they are loaded
    NestedReader nested[CHECKPOINT_COLUMNS];
    Arena part_arena;
    Arena row_arena;
    Arena *arena;
    LogActions *actions;
} CheckpointReading;

static bool is_readable(Type type, TypeKind kind, Arena *arena, bool *fits, Error *error) {
    *fits = type.kind == kind || (kind == TYPE_STRING && type.kind == TYPE_BINARY);
    if (!*fits || kind != TYPE_OPAQUE)
        return true;
    const NestedType *root = NULL;
    TRY(!type_is_nested(type) || (root = nested_type_of(type, arena, error)));
    *fits = root && !nested_foreign_part(root);
    return true;
}

static bool find_columns(CheckpointReading *reading, const Schema *schema, Error *error) {
    for (CheckpointColumn i = 0; i < CHECKPOINT_COLUMNS; i++) {
        size_t column = schema_find(schema, known_columns[i].name);
        reading->columns[i] = NO_COLUMN;
        if (column == NO_COLUMN || schema->fields[column].type.kind == TYPE_NULL)
            continue;
        Type type = schema->fields[column].type;
        bool fits = false;
        TRY(is_readable(type, known_columns[i].kind, &reading->part_arena, &fits, error));
        if (fits)
            reading->columns[i] = column;
        else if (i != ADD_PARSED_STATISTICS && i != ADD_SIZE)
            return FAIL(error, "its column %s is %s, so it is no checkpoint", known_columns[i].name,
                        type_name(type).text);
    }
    return schema_find(schema, "add") == NO_COLUMN || reading->columns[ADD_PATH] != NO_COLUMN ||
           FAIL(error, "it has no column add.path, so it is no checkpoint");
}

// A failure comes again when they are loaded.
static void prefetch_columns(const Source *source, Part *part, RangeRequest request) {
    Buffer ranges = {.memory = part->arena->memory};
    if (source_is_remote(source) &&
        part->reader->ops->list_ranges(part, &request, &ranges, &(Error){0}))
        source_prefetch(source, (ByteRange *)ranges.data, ranges.size / sizeof(ByteRange), true,
                        part->arena);
    buffer_free(&ranges);
}

// In one request, whose columns must ascend.
static bool load_known(CheckpointReading *reading, Part *part, CheckpointColumn first,
                       CheckpointColumn end, Error *error) {
    size_t columns[CHECKPOINT_COLUMNS], places[CHECKPOINT_COLUMNS] = {0}, count = 0;
    for (CheckpointColumn i = first; i < end; i++) {
        if (reading->columns[i] == NO_COLUMN)
            continue;
        for (CheckpointColumn other = first; other < end; other++)
            places[i] += reading->columns[other] < reading->columns[i];
        columns[places[i]] = reading->columns[i];
        count++;
    }
    Vector loaded[CHECKPOINT_COLUMNS] = {0};
    LoadRequest request = {columns, count, .selected = part->rows};
    prefetch_columns(reading->source, part, (RangeRequest){columns, .count = count});
    TRY(!count || part->reader->ops->load(part, &request, loaded, error));
    for (CheckpointColumn i = first; i < end; i++) {
        if (reading->columns[i] == NO_COLUMN)
            continue;
        reading->vectors[i] = loaded[places[i]];
        TRY(known_columns[i].kind != TYPE_OPAQUE ||
            nested_reader_open(&reading->nested[i], &reading->vectors[i], part->arena, error));
    }
    return true;
}

static bool has_value(const CheckpointReading *reading, CheckpointColumn column, uint32_t row) {
    return reading->vectors[column].rows && vector_is_valid(&reading->vectors[column], row);
}

// A string, or the JSON of a nested value. NULL leaves `text` as it is.
static bool read_cell(CheckpointReading *reading, CheckpointColumn column, uint32_t row, Text *text,
                      Error *error) {
    if (!has_value(reading, column, row))
        return true;
    if (known_columns[column].kind == TYPE_OPAQUE)
        return json_print_nested(&reading->nested[column], row, 1, text, &reading->row_arena,
                                 error);
    *text = vector_get(&reading->vectors[column], row).text;
    return true;
}

static bool read_add(CheckpointReading *reading, Part *part, uint32_t row, Error *error) {
    FileAction file = {.is_add = true};
    if (has_value(reading, ADD_SIZE, row))
        file.size = (int64_t)vector_get(&reading->vectors[ADD_SIZE], row).integer;
    bool is_parsed = !has_value(reading, ADD_STATISTICS, row);
    TRY(!is_parsed || reading->vectors[ADD_PARSED_STATISTICS].rows ||
        load_known(reading, part, ADD_PARSED_STATISTICS, CHECKPOINT_COLUMNS, error));
    // A job can do without statistics.
    Json statistics = {0};
    if (!read_cell(reading, is_parsed ? ADD_PARSED_STATISTICS : ADD_STATISTICS, row, &statistics,
                   error))
        statistics = (Json){0};
    return read_cell(reading, ADD_PATH, row, &file.uri, error) &&
           read_cell(reading, ADD_PARTITION_VALUES, row, &file.partition_values, error) &&
           read_cell(reading, ADD_DELETION_VECTOR, row, &file.deletion_vector, error) &&
           actions_add_file(reading->actions, file, statistics, reading->arena, error);
}

static bool read_part(CheckpointReading *reading, Part *part, Error *error) {
    memset(reading->vectors, 0, sizeof reading->vectors);
    TRY(part->reader->ops->open_part(part, error) &&
        (!part->rows || load_known(reading, part, ADD_PATH, ADD_PARSED_STATISTICS, error)));
    for (uint32_t row = 0; row < part->rows; row++) {
        TRY(!has_value(reading, ADD_PATH, row) || read_add(reading, part, row, error));
        for (CheckpointColumn i = ACTION_PROTOCOL; i <= ACTION_SIDECAR; i++) {
            Json action = {0};
            TRY(read_cell(reading, i, row, &action, error) &&
                (!action.size || actions_add(reading->actions, text_of(known_columns[i].key),
                                             action, reading->arena, error)));
        }
        arena_reset(&reading->row_arena);
    }
    return true;
}

static bool read_parts(CheckpointReading *reading, Reader *reader, Error *error) {
    TRY(find_columns(reading, &reader->schema, error));
    for (;; arena_reset(&reading->part_arena)) {
        Part part = {.reader = reader, .arena = &reading->part_arena};
        bool found = false;
        TRY(reader->ops->next_part(reader, &part, &found, error));
        if (!found)
            return true;
        bool is_read = read_part(reading, &part, error);
        reader->ops->close_part(&part);
        TRY(is_read);
    }
}

bool checkpoint_read(Source *source, const ReadOptions *options, Arena *arena, LogActions *actions,
                     Error *error) {
    ReadOptions plain = {
        .zones.folder = options->zones.folder, .threads = 1, .memory = options->memory};
    if (source_size(source) <= SMALL_CHECKPOINT)
        source_prefetch_start(source, source_size(source));
    Reader *reader = format_of_table_files()->open_reader(source, &plain, error);
    TRY(reader);
    CheckpointReading reading = {.source = source,
                                 .part_arena.memory = options->memory,
                                 .row_arena.memory = options->memory,
                                 .arena = arena,
                                 .actions = actions};
    bool is_read = read_parts(&reading, reader, error);
    arena_free(&reading.part_arena);
    arena_free(&reading.row_arena);
    reader->ops->close(reader);
    return is_read;
}
