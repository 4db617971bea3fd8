#include "host/operator/removals/emptied_objects.h"

#include "host/io/marks.h"
#include "host/io/remote/object_change.h"
#include "host/io/store.h"

// What a killed job leaves of an output or a probe. An old file that it kept ends in `~` instead.
static bool name_is_temporary(const char *name) {
    enum { DIGITS = 16 };
    static const char start[] = ".bitfilter-";
    TRY(string_starts_with(name, start));
    name += strlen(start);
    return strspn(name, "0123456789abcdef") == DIGITS && !name[DIGITS];
}

bool name_is_marker(const char *name) {
    const char *dot = strrchr(name, '.');
    return strcmp(name, "_SUCCESS") == 0 || name_is_temporary(name) ||
           (*name == '.' && (strcmp(dot, ".crc") == 0 || strcmp(dot, MARKS_SUFFIX) == 0));
}

bool name_is_data(const char *name) {
    return !strchr("._", *name) || (*name == '_' && strchr(name, '='));
}

static bool copy_object(const FileRemoval *file, const char *target, Arena *arena, Error *error) {
    const ObjectHead *old = object_first_head(file->path, error);
    size_t count = 0;
    const HttpField *fields =
        old ? head_inherited_fields(old, true, 0, arena, &count, error) : NULL;
    HttpField is_still_empty = {"if-match", file->new_version};
    HttpRequest request = {.message = {.url = file->path, .headers = {&is_still_empty, 1}}};
    ObjectChange change = {.url = target, .expected = ""};
    bool is_settled =
        fields && http_run(&request, error) && http_check(&request, error) &&
        ((object_check_condition(&change, error) &&
          object_put(&change, (HttpFields){fields, count}, http_body(&request), error)) ||
         change.met_other_writer);
    http_free(&request);
    return is_settled || FAIL_AT(error, "cannot write %s", target);
}

bool remove_emptied_object(const FileRemoval *file, const char *target, Memory *memory,
                           Error *error) {
    Arena arena = {.memory = memory};
    bool is_copied = !target || copy_object(file, target, &arena, error);
    arena_free(&arena);
    return is_copied && (object_delete_unchanged(file->path, file->new_version, error) ||
                         FAIL_AT(error, "cannot delete %s", file->path));
}

// Consoles and Hadoop mark a folder with an empty object.
static bool delete_folder_markers(const char *url, Arena *arena, Error *error) {
    static const char *const endings[] = {"/", "_$folder$"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const char *marker = arena_format(arena, error, "%s%s", url, endings[i]);
        ObjectHead head;
        TRY(marker && object_head(marker, arena, &head, error) &&
            (!head.exists || head.status.st_size || object_delete(marker, NULL, error)));
    }
    return true;
}

static bool clear_prefix(const char *url, bool is_partition, Arena *arena, bool *is_gone,
                         Error *error) {
    StoreEntries entries = {0};
    *is_gone = false;
    TRY(store_list(url, (ListOptions){.enough = STORE_PAGE_ENTRIES}, arena, &entries, error));
    for (size_t i = 0; i < entries.count; i++)
        if (name_is_data(entries.items[i].name))
            return true;
    const char *other = NULL;
    for (const StoreEntry *entry = entries.items; entry != entries.items + entries.count; entry++)
        if (entry->is_folder || !name_is_marker(entry->name))
            other = entry->name;
        else
            TRY(object_delete(entry->path, NULL, error));
    if (other)
        return !is_partition || FAIL(error, "it still holds %s", other);
    return (*is_gone = delete_folder_markers(url, arena, error));
}

bool delete_prefix_if_empty(const char *url, bool is_partition, bool *is_gone, Error *error) {
    Arena arena = {0};
    bool is_settled = clear_prefix(url, is_partition, &arena, is_gone, error);
    arena_free(&arena);
    return is_settled ||
           FAIL_AT(error, "the rows are removed, but their folder %s cannot be deleted", url);
}
