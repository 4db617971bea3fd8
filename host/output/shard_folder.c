#include "host/output/shard_folder.h"

#include "host/base/threads.h"
#include "host/dataset/catalog/logged_tables.h"
#include "host/io/output_prefix.h"
#include "host/io/remote/multipart.h"
#include "host/io/store.h"

#define SUCCESS "_SUCCESS"

static bool delete_member(const char *url, const char *name, Arena *arena, Error *error) {
    const char *member = prefix_member(url, name, arena, error);
    return member &&
           (object_delete(member, NULL, error) || FAIL_AT(error, "cannot delete %s", member));
}

typedef struct FolderSweep {
    StoreEntries objects;
    bool keeps_result;
    bool is_open;
    bool has_partitions;
    bool has_result; // some object that readers see
} FolderSweep;

static bool survey(const char *url, Arena *arena, FolderSweep *sweep, Error *error) {
    StoreEntries *all = &sweep->objects;
    TRY(store_list(url, (ListOptions){.descends = true}, arena, all, error));
    for (const StoreEntry *entry = all->items; entry != all->items + all->count; entry++) {
        const char *name = entry->name, *slash = strchr(name, '/');
        sweep->is_open |= strcmp(name, SHARDS_MARKER) == 0;
        sweep->has_result |= *name != '.';
        sweep->has_partitions |= *name != '.' && slash && memchr(name, '=', (size_t)(slash - name));
    }
    return true;
}

static bool find_if_placeholder(const char *url, bool *is_placeholder, Error *error) {
    Arena arena = {0};
    ObjectHead head;
    bool is_known = object_head(url, &arena, &head, error) || FAIL_AT(error, "%s", url);
    *is_placeholder = is_known && head_field(&head, PLACEHOLDER_METADATA);
    arena_free(&arena);
    return is_known;
}

// A shard without rows has left an empty file outside the partitions, which would confuse readers.
// But a part there may also have rows, and the partitions be another output's.
static bool sweep_object(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const FolderSweep *sweep = context;
    const StoreEntry *object = &sweep->objects.items[index];
    const char *slash = strrchr(object->name, '/');
    bool is_part = string_starts_with(slash ? slash + 1 : object->name, "part-");
    bool goes = (slash && string_starts_with(object->name, ".bitfilter-")) ||
                (is_part && !sweep->keeps_result);
    TRY(goes || !is_part || slash || !sweep->has_partitions ||
        find_if_placeholder(object->path, &goes, error));
    return !goes || object_delete(object->path, NULL, error) ||
           FAIL_AT(error, "cannot delete %s", object->path);
}

// Deletes what the shards wrote or, if it `keeps_result`, just their hidden and empty files; and
// then the marker.
static bool sweep_open_folder(const char *url, FolderSweep *sweep, Arena *arena, Error *error) {
    const char *start = prefix_member(url, "", arena, error);
    TRY(start);
    // Those of shards that were killed.
    multipart_abort_under(start);
    return parallel_for(sweep->objects.count, store_waiting_threads(url, 1), sweep_object, sweep,
                        error) &&
           delete_member(url, SHARDS_MARKER, arena, error);
}

static bool open_folder(const char *url, Arena *arena, Error *error) {
    return prefix_check_is_no_object(url, arena, error) &&
           prefix_claim(url, SHARDS_MARKER, arena, error);
}

static bool reopen_folder(const char *url, Arena *arena, Error *error) {
    return prefix_check_is_no_object(url, arena, error) &&
           delete_member(url, SUCCESS, arena, error);
}

static bool close_folder(const char *url, Arena *arena, Error *error) {
    FolderSweep sweep = {.keeps_result = true};
    ObjectChange success = {.url = prefix_member(url, SUCCESS, arena, error)};
    TRY(success.url && survey(url, arena, &sweep, error));
    TRY(sweep.is_open
            ? sweep_open_folder(url, &sweep, arena, error)
            : sweep.has_result || FAIL(error, "%s was never opened, or was discarded", url));
    return object_put(&success, (HttpFields){0}, text_of(""), error) ||
           FAIL_AT(error, "cannot write %s", success.url);
}

static bool discard_folder(const char *url, Arena *arena, Error *error) {
    FolderSweep sweep = {0};
    return survey(url, arena, &sweep, error) &&
           (sweep.is_open || FAIL(error, "%s is not open, so nothing is deleted", url)) &&
           sweep_open_folder(url, &sweep, arena, error);
}

bool shard_folder_step(const char *step, const char *url, Memory *memory, Error *error) {
    static const struct {
        const char *name;
        bool (*take)(const char *url, Arena *arena, Error *error);
    } steps[] = {{"open", open_folder},
                 {"reopen", reopen_folder},
                 {"close", close_folder},
                 {"discard", discard_folder}};
    size_t i = 0;
    while (i < COUNT_OF(steps) && strcmp(step, steps[i].name) != 0)
        i++;
    if (i == COUNT_OF(steps) || scheme_of(url) != SCHEME_S3)
        return FAIL(
            error,
            "--shard-folder takes open, reopen, close or discard, and then one s3:// prefix");
    TRY(refuse_output_in_delta_table(url, error));
    Arena arena = {.memory = memory};
    uploads_guard();
    bool is_taken = steps[i].take(url, &arena, error);
    uploads_unguard();
    arena_free(&arena);
    return is_taken;
}
