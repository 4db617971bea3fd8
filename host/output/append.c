#include "host/output/append.h"

#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "host/dataset/catalog/folder_listing.h"
#include "host/dataset/catalog/logged_tables.h"
#include "host/dataset/read_all.h"
#include "host/format/choice.h"
#include "host/io/descriptor.h"
#include "host/io/folder.h"
#include "host/io/output_prefix.h"
#include "host/io/remote/object.h"
#include "host/io/url.h"
#include "host/table/nested/convert.h"

// ---- Appends that were killed

static bool remove_file(const char *path, Error *error) {
    return unlink(path) == 0 || FAIL_SYSTEM(error, "cannot remove %s", path);
}

static bool remove_unfinished_files(Append *append, const char *marker, Error *error) {
    const char *stem = strrchr(marker, '/') + 1 + strlen(APPEND_MARKER);
    Names files = {0}, unfinished = {0};
    TRY(list_folder_with_appends(append->folder, &append->arena, &files, &unfinished, error));
    for (size_t i = 0; i < unfinished.count; i++)
        TRY(!strstr(unfinished.items[i], stem) || remove_file(unfinished.items[i], error));
    return (folder_sync_entries(append->folder, true) ||
            FAIL_SYSTEM(error, "cannot remove %s", marker)) &&
           remove_file(marker, error);
}

// A live append holds its marker's lock, and takes the marker away before it lets go.
static bool undo_if_killed(Append *append, const char *marker, Error *error) {
    int descriptor = open(marker, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    bool was_killed = descriptor_lock(descriptor, false) && access(marker, F_OK) == 0;
    bool is_settled = !was_killed || remove_unfinished_files(append, marker, error);
    close(descriptor);
    return is_settled;
}

// ---- The old files

static bool find_placeholder(Append *append, Error *error) {
    const Input *only = append->old->inputs;
    if (append->old->input_count > 1 || strchr(only->path + strlen(append->folder), '='))
        return true;
    WholeTable table;
    TRY(dataset_read_all(append->old, &(ReadColumns){0}, &append->arena, &table, error));
    append->placeholder = table.rows ? NULL : only;
    return true;
}

bool append_open(Append *append, const char *folder, const ReadOptions *options, Error *error) {
    *append = (Append){.arena = {.memory = options->memory}, .folder = folder};
    if (is_url(folder) ? scheme_of(folder) != SCHEME_S3 : !is_folder(folder))
        return true;
    Names markers = {0}, files = {0};
    TRY(refuse_to_change_listed_files(folder, error) &&
        folder_list_appends(folder, &append->arena, &markers, error));
    for (size_t i = 0; i < markers.count; i++)
        TRY(is_url(folder) ? prefix_undo_dead_append(folder, markers.items[i], &append->arena,
                                                     &(bool){0}, error)
                           : undo_if_killed(append, markers.items[i], error));
    TRY(list_folder_with_appends(folder, &append->arena, &files, &(Names){0}, error));
    ReadOptions plain = {.threads = options->threads, .memory = options->memory};
    return !files.count || ((append->old = dataset_open(files, (Names){0}, &plain, error)) &&
                            find_placeholder(append, error));
}

void append_close(Append *append) {
    dataset_close(append->old);
    arena_free(&append->arena);
}

// The placeholder stores the keys as columns, which other readers refuse beside partitions.
void append_remove_placeholder(const Append *append) {
    const Input *empty = append->placeholder;
    if (!empty)
        return;
    Error ignored;
    struct stat now;
    const RemoteObject *object = is_url(empty->path) ? object_find(empty->path, &ignored) : NULL;
    if (object)
        (void)!object_delete_unchanged(object->url, object->version, &ignored);
    else if (stat(empty->path, &now) == 0 && file_is_unchanged(&empty->status, &now))
        (void)unlink(empty->path);
}

// ---- What the new rows must be like

static bool fail_on_keys(const Input *input, const Schema *keys, Error *error) {
    error_set(error, "%s is not in partitions by ", input->name);
    for (size_t i = 0; i < keys->count; i++)
        error_append(error, "%s%s", i ? "," : "", keys->fields[i].name);
    error_append(error, "; give --partition-by the folder's own keys, in their order");
    return false;
}

// `month=1` beside `month=01` would turn the column into text.
static bool check_keys(Append *append, const Schema *keys, bool *is_padded, Error *error) {
    bool *is_bare = ARENA_ZEROED(&append->arena, bool, keys->count, error);
    TRY(is_bare);
    for (size_t i = 0; !append->placeholder && i < append->old->input_count; i++) {
        const Input *input = &append->old->inputs[i];
        PathValue *values = NULL;
        size_t count = 0;
        TRY(hive_split_path(input->path + strlen(append->folder), &append->arena, &values, &count,
                            error));
        if (count != keys->count)
            return fail_on_keys(input, keys, error);
        for (size_t key = 0; key < count; key++) {
            if (strcmp(values[key].key, keys->fields[key].name) != 0)
                return fail_on_keys(input, keys, error);
            Text text = values[key].text;
            is_padded[key] |= text.size == 2 && text.data[0] == '0';
            is_bare[key] |= text.size == 1;
        }
    }
    for (size_t key = 0; key < keys->count; key++)
        is_padded[key] &= !is_bare[key];
    return true;
}

static bool widen_leaves(const void *unused, Type a, Type b, Type *wider) {
    (void)unused;
    return type_widen(a, b, wider);
}

static bool can_be_joined(Type a, Type b, Memory *memory) {
    Arena scratch = {.memory = memory};
    Error ignored;
    Type joint;
    bool is_joined = nested_join(a, b, widen_leaves, NULL, &scratch, &joint, &ignored) &&
                     joint.kind != TYPE_NULL;
    arena_free(&scratch);
    return is_joined;
}

static bool can_be_read_together(const Field *old, const Field *new, Memory *memory) {
    Type wider;
    if (old->type.kind == TYPE_NULL || new->type.kind == TYPE_NULL)
        return true;
    if (old->type.kind == TYPE_OPAQUE || new->type.kind == TYPE_OPAQUE)
        return type_equal(old->type, new->type) || can_be_joined(old->type, new->type, memory);
    return old->duration == new->duration && type_widen(old->type, new->type, &wider);
}

static bool check_column(const Dataset *old, size_t column, const Field *new, Error *error) {
    const Field *field = &old->schema.fields[column];
    if (strcmp(field->name, new->name) != 0)
        return FAIL(error, "\"%s\" differs only in letter case from the folder's column \"%s\"",
                    new->name, field->name);
    // Text and paths have no types of their own.
    return !old->typed_by[column] || field->conflict ||
           can_be_read_together(field, new, old->options.memory) ||
           FAIL(error, "column \"%s\" is %s, but %s in %s, and no type holds both; see --type",
                new->name, field_type_name(new).text, field_type_name(field).text,
                old->typed_by[column]);
}

static bool check_columns(const Append *append, const Format *format, const Schema *stored,
                          Error *error) {
    const Dataset *old = append->old;
    bool shares_a_column = false;
    for (size_t i = 0; i < stored->count; i++) {
        Field field = stored->fields[i];
        field.type = format_stored_type(format, field.type);
        size_t column = 0;
        Error unknown;
        if (!schema_resolve(&old->schema, field.name, &column, &unknown))
            continue;
        shares_a_column = true;
        TRY(check_column(old, column, &field, error));
    }
    return shares_a_column ||
           FAIL(error, "the new rows have none of the columns of %s", old->inputs->name);
}

bool append_check(Append *append, const Format *format, const Schema *schema, size_t key_count,
                  const bool **is_padded, Error *error) {
    bool *padded = ARENA_ZEROED(&append->arena, bool, key_count, error);
    TRY(*is_padded = padded);
    if (!append->old)
        return true;
    const Input *first = append->old->inputs;
    if (strcmp(first->reader->format->name, format->name) != 0)
        return FAIL(error, "%s is %s, and other tools cannot read %s beside it; leave out --to",
                    first->name, first->reader->format->name, format->name);
    Schema stored = {.fields = schema->fields, .count = schema->count - key_count};
    Schema keys = {.fields = schema->fields + stored.count, .count = key_count};
    return check_keys(append, &keys, padded, error) &&
           check_columns(append, format, &stored, error);
}
