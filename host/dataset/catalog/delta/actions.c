#include "host/dataset/catalog/delta/actions.h"

#include "host/dataset/catalog/delta/locations.h"
#include "host/query/names.h"

#define BLOCK_BYTES MIB

static bool keep(Text *text, Arena *arena, Error *error) {
    return !text->size || (text->data = arena_copy(arena, *text, error));
}

// Some checkpoints have a descriptor whose members are NULL or empty.
static bool describes_vector(Json descriptor) {
    Json storage = json_member(descriptor, "storageType");
    return json_is_string(storage) && !json_equals(storage, "");
}

static bool check_vector(FileAction *file, Error *error) {
    if (describes_vector(file->deletion_vector))
        return true;
    int64_t deleted = 0;
    (void)!json_integer(json_member(file->deletion_vector, "cardinality"), &deleted);
    file->deletion_vector = (Json){0};
    return deleted <= 0 || FAIL(error, "a deletion vector has no storageType");
}

bool actions_add_file(LogActions *actions, FileAction file, Json statistics, Arena *arena,
                      Error *error) {
    if (!file.uri.size)
        return FAIL(error, "an action that %s a file has no path",
                    file.is_add ? "adds" : "removes");
    TRY(file.path = location_decode(file.uri, arena, error));
    file.uri = (Text){0};
    if (text_compare(file.partition_values, text_of("{}")) == 0)
        file.partition_values = (Json){0};
    TRY(check_vector(&file, error) && keep(&file.deletion_vector, arena, error) &&
        keep(&file.partition_values, arena, error) &&
        statistics_pack(statistics, arena, &file.statistics, error) &&
        ARENA_GROW(arena, actions->files, actions->file_count, error));
    actions->files[actions->file_count++] = file;
    return true;
}

static bool parse_file(Json action, Arena *scratch, FileAction *file, Json *statistics,
                       Error *error) {
    for (JsonItems member = json_items(action); json_next(&member);) {
        if (json_equals(member.key, "path"))
            TRY(json_text(member.value, scratch, &file->uri, error));
        else if (json_equals(member.key, "deletionVector"))
            file->deletion_vector = member.value;
        else if (file->is_add && json_equals(member.key, "size"))
            (void)!json_integer(member.value, &file->size);
        else if (file->is_add && json_equals(member.key, "partitionValues"))
            file->partition_values = member.value;
        else if (file->is_add && json_equals(member.key, "stats"))
            TRY(json_text(member.value, scratch, statistics, error));
    }
    return true;
}

bool actions_add(LogActions *actions, Json name, Json action, Arena *arena, Error *error) {
    if (json_equals(name, "sidecar")) {
        const char *uri = json_content(json_member(action, "path"), arena, error);
        return uri && (!*uri || names_add(&actions->sidecars, uri, arena, error));
    }
    bool is_protocol = json_equals(name, "protocol");
    if (!is_protocol && !json_equals(name, "metaData"))
        return true;
    Json *latest = is_protocol ? &actions->protocol : &actions->metadata;
    *latest = action;
    return keep(latest, arena, error);
}

static bool parse_line(Text line, Arena *arena, Arena *scratch, LogActions *actions, Error *error) {
    Json object = json_parse(line);
    if (!json_is_object(object))
        return FAIL(error, "it is not a JSON object, so the log is damaged");
    for (JsonItems action = json_items(object); json_next(&action);) {
        FileAction file = {.is_add = json_equals(action.key, "add")};
        Json statistics = {0};
        if (text_compare(action.value, text_of("null")) == 0)
            continue;
        TRY(file.is_add || json_equals(action.key, "remove")
                ? parse_file(action.value, scratch, &file, &statistics, error) &&
                      actions_add_file(actions, file, statistics, arena, error)
                : actions_add(actions, action.key, action.value, arena, error));
    }
    return true;
}

static bool is_blank(Text line) {
    for (size_t i = 0; i < line.size; i++)
        TRY(line.data[i] == ' ' || line.data[i] == '\t' || line.data[i] == '\r');
    return true;
}

// `*number` is that of the last line so far.
static bool parse_lines(Text lines, size_t *number, Arena *arena, LogActions *actions,
                        Error *error) {
    Arena scratch = {.memory = arena->memory};
    bool parsed = true;
    for (size_t at = 0; parsed && at < lines.size;) {
        const char *end = memchr(lines.data + at, '\n', lines.size - at);
        Text line = {lines.data + at, end ? (size_t)(end - lines.data) - at : lines.size - at};
        ++*number;
        parsed = is_blank(line) || parse_line(line, arena, &scratch, actions, error) ||
                 FAIL_AT(error, "line %zu", *number);
        arena_reset(&scratch);
        at += line.size + 1;
    }
    arena_free(&scratch);
    return parsed;
}

// `held` keeps the start of a line from one block to the next.
static bool read_blocks(Source *source, Buffer *held, Arena *arena, LogActions *actions,
                        Error *error) {
    size_t number = 0;
    for (uint64_t at = 0, end = source_size(source); at < end; at += BLOCK_BYTES) {
        size_t size = MIN(end - at, BLOCK_BYTES);
        char *block = buffer_reserve(held, size, error);
        TRY(block && source_read_at(source, at, block, size, error));
        held->size += size;
        const char *last = at + size == end ? block + size - 1 : memrchr(block, '\n', size);
        if (!last)
            continue;
        Text lines = {held->data, (size_t)(last + 1 - held->data)};
        TRY(parse_lines(lines, &number, arena, actions, error));
        held->size -= lines.size;
        memmove(held->data, last + 1, held->size);
    }
    return true;
}

bool actions_read_lines(Source *source, Arena *arena, LogActions *actions, Error *error) {
    source_expect_scan(source);
    Buffer held = {.memory = arena->memory};
    bool is_read = read_blocks(source, &held, arena, actions, error);
    buffer_free(&held);
    return is_read;
}
