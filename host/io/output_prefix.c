#include "host/io/output_prefix.h"

#include "host/base/threads.h"
#include "host/io/folder.h"
#include "host/io/output_object.h"
#include "host/io/remote/marker.h"
#include "host/io/store.h"

typedef enum PrefixUse { PREFIX_NEW, PREFIX_APPENDED, PREFIX_SHARED } PrefixUse;

struct OutputPrefix {
    Arena *arena;
    const char *url;
    PrefixUse use;
    const char *marker;
    Upload **uploads;
    size_t count;
    size_t left_behind; // atomic
};

const char *prefix_member(const char *url, const char *name, Arena *arena, Error *error) {
    return arena_format(arena, error, "%s%s%s", url, url[strlen(url) - 1] == '/' ? "" : "/", name);
}

// ---- A prefix that is to be new

// `own` is a name that does not count, or NULL.
static bool check_is_empty(const char *url, const char *own, Arena *arena, Error *error) {
    StoreEntries entries = {0};
    TRY(store_list(url, (ListOptions){.descends = true, .enough = 2}, arena, &entries, error));
    for (const StoreEntry *entry = entries.items; entry != entries.items + entries.count; entry++) {
        if (own && strcmp(entry->name, own) == 0)
            continue;
        if (string_starts_with(entry->name, UNFINISHED_MARKER))
            return FAIL(error,
                        "%s already exists: another job is writing it, or was killed; name a new "
                        "folder, or delete what that job left",
                        url);
        return FAIL(error, "%s already exists; name a new folder, or add to it with --append", url);
    }
    return true;
}

bool prefix_check_is_no_object(const char *url, Arena *arena, Error *error) {
    Text name = text_of(url);
    name.size -= name.data[name.size - 1] == '/';
    const char *bare = arena_copy(arena, name, error);
    ObjectHead head = {0};
    TRY(bare && (!*url_key(url) || object_head(bare, arena, &head, error) ||
                 FAIL_AT(error, "cannot write %s", url)));
    return !head.status.st_size || FAIL(error, "%s already exists, and is not a folder", bare);
}

static void remove_marker_after_failure(const char *marker, Error *error) {
    if (!object_delete(marker, NULL, &(Error){0}))
        error_append(error, "; %s is left, and should be deleted", marker);
}

bool prefix_claim(const char *url, const char *name, Arena *arena, Error *error) {
    const char *marker = prefix_member(url, name, arena, error);
    TRY(marker && check_is_empty(url, NULL, arena, error) &&
        marker_put(&(Marker){.url = marker}, error));
    // Another job may have come and gone in between.
    if (check_is_empty(url, name, arena, error))
        return true;
    remove_marker_after_failure(marker, error);
    return false;
}

static bool has_marker(const OutputPrefix *prefix, bool *exists, Error *error) {
    ObjectHead head;
    TRY(object_head(prefix->marker, prefix->arena, &head, error) ||
        FAIL_AT(error, "cannot write %s", prefix->url));
    *exists = head.exists;
    return true;
}

OutputPrefix *output_prefix_open(const char *url, const char *append_marker, bool is_shard,
                                 Arena *arena, Error *error) {
    OutputPrefix *prefix = ARENA_ARRAY(arena, OutputPrefix, 1, error);
    TRY(prefix && check_is_in_bucket(url, error) && network_of_process(error));
    *prefix = (OutputPrefix){arena, url, .use = append_marker ? PREFIX_APPENDED : PREFIX_SHARED};
    bool is_shared = false;
    TRY((prefix->marker =
             prefix_member(url, append_marker ? append_marker : SHARDS_MARKER, arena, error)) &&
        prefix_check_is_no_object(url, arena, error) &&
        (append_marker || !is_shard || has_marker(prefix, &is_shared, error)));
    if (append_marker || is_shared)
        return prefix;
    prefix->use = PREFIX_NEW;
    TRY((prefix->marker = prefix_member(url, UNFINISHED_MARKER, arena, error)) &&
        check_is_empty(url, NULL, arena, error));
    return prefix;
}

// ---- Its objects

static unsigned side_by_side(const OutputPrefix *prefix) {
    return store_waiting_threads(prefix->url, 1);
}

static void close_one(void *prefix, size_t index) {
    upload_close(((OutputPrefix *)prefix)->uploads[index]);
}

void output_prefix_close(OutputPrefix *prefix) {
    if (prefix)
        parallel_each(prefix->count, upload_pool_has_begun() ? side_by_side(prefix) : 1, close_one,
                      prefix);
}

bool output_prefix_is_shared(const OutputPrefix *prefix) {
    return prefix->use == PREFIX_SHARED;
}

// A shard that is run again writes the same objects once more.
Upload *output_prefix_add(OutputPrefix *prefix, const char *name, Error *error) {
    Arena *arena = prefix->arena;
    const char *url = prefix_member(prefix->url, name, arena, error);
    TRY(url && ARENA_GROW(arena, prefix->uploads, prefix->count, error));
    TRY(check_is_in_bucket(url, error));
    static const HttpField placeholder = {PLACEHOLDER_METADATA, "true"};
    bool is_shared = prefix->use == PREFIX_SHARED;
    Upload *upload = upload_open(url, is_shared ? NULL : "",
                                 (HttpFields){&placeholder, is_shared && !strchr(name, '/')},
                                 arena->memory, error);
    TRY(upload);
    return prefix->uploads[prefix->count++] = upload;
}

static bool commit_one(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const OutputPrefix *prefix = context;
    return (!uploads_are_stopping() || FAIL(error, "the job was stopped")) &&
           upload_commit(prefix->uploads[index], false, error);
}

static bool commit_all(OutputPrefix *prefix, Error *error) {
    return parallel_for(prefix->count, side_by_side(prefix), commit_one, prefix, error);
}

static void take_one_back(void *context, size_t index) {
    OutputPrefix *prefix = context;
    if (!upload_take_back(prefix->uploads[index]))
        __atomic_add_fetch(&prefix->left_behind, 1, __ATOMIC_RELAXED);
}

static bool take_all_back(OutputPrefix *prefix) {
    prefix->left_behind = 0;
    parallel_each(prefix->count, side_by_side(prefix), take_one_back, prefix);
    return !prefix->left_behind;
}

// ---- The commit

static bool commit_as_shard(OutputPrefix *prefix, Error *error) {
    bool is_open = false;
    return has_marker(prefix, &is_open, error) &&
           (is_open || FAIL(error, "%s was closed or discarded while the job ran", prefix->url)) &&
           commit_all(prefix, error);
}

// Deleting the marker is what makes the objects count.
static bool remove_marker(const OutputPrefix *prefix, Error *error) {
    return object_delete(prefix->marker, NULL, error) ||
           FAIL_AT(error, "cannot delete %s", prefix->marker);
}

static bool commit_as_append(OutputPrefix *prefix, Marker *marker, Error *error) {
    TRY(marker_start_renewing(marker, error));
    bool are_stored = commit_all(prefix, error);
    marker_stop_renewing(marker);
    // The deletion may itself take long, and succeeds also if another job has come first.
    return are_stored && marker_check_is_fresh(marker, error) && remove_marker(prefix, error) &&
           marker_check_is_fresh(marker, error);
}

static void undo_under_marker(OutputPrefix *prefix, Error *error) {
    if (take_all_back(prefix))
        remove_marker_after_failure(prefix->marker, error);
    else
        error_append(error, "; %zu objects are left, which %s marks as unfinished",
                     prefix->left_behind, prefix->marker);
}

static bool commit_under_marker(OutputPrefix *prefix, Error *error) {
    Marker marker = {.url = prefix->marker};
    bool is_new = prefix->use == PREFIX_NEW;
    TRY(is_new ? prefix_claim(prefix->url, UNFINISHED_MARKER, prefix->arena, error)
               : marker_put(&marker, error));
    if (is_new ? commit_all(prefix, error) && remove_marker(prefix, error)
               : commit_as_append(prefix, &marker, error))
        return true;
    undo_under_marker(prefix, error);
    return false;
}

static bool needs_marker(const OutputPrefix *prefix) {
    return prefix->use == PREFIX_NEW || (prefix->use == PREFIX_APPENDED && prefix->count > 1);
}

static bool make(void *context, Error *error) {
    OutputPrefix *prefix = context;
    if (prefix->use == PREFIX_SHARED)
        return commit_as_shard(prefix, error);
    return needs_marker(prefix) ? commit_under_marker(prefix, error) : commit_all(prefix, error);
}

// After a later output has failed. The marker comes back first, since what a failure here leaves
// would otherwise look whole.
static bool take_back(void *context, Error *error) {
    OutputPrefix *prefix = context;
    if (!needs_marker(prefix))
        return take_all_back(prefix);
    TRY(marker_put(&(Marker){.url = prefix->marker}, &(Error){0}));
    undo_under_marker(prefix, error);
    return true;
}

bool output_prefix_get_ready(OutputPrefix *prefix, Commit *commit, Error *error) {
    for (size_t i = 0; i < prefix->count; i++)
        TRY(upload_wait(prefix->uploads[i], error));
    *commit = (Commit){make, take_back, prefix, .is_final = prefix->use == PREFIX_SHARED};
    return true;
}

// ---- Appends that were killed

static bool delete_entry(void *entries, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const char *url = ((const StoreEntry *)entries)[index].path;
    return object_delete(url, NULL, error) || FAIL_AT(error, "cannot delete %s", url);
}

static bool list_appended(const char *url, const char *stem, Arena *arena, StoreEntries *objects,
                          Error *error) {
    TRY(store_list(url, (ListOptions){.descends = true}, arena, objects, error));
    size_t count = 0;
    for (size_t i = 0; *stem && i < objects->count; i++)
        if (string_starts_with(strrchr(objects->items[i].path, '/') + 1, stem))
            objects->items[count++] = objects->items[i];
    objects->count = count;
    return true;
}

bool prefix_undo_dead_append(const char *url, const char *marker, Arena *arena, bool *is_undone,
                             Error *error) {
    ObjectHead head;
    StoreEntries objects = {0};
    *is_undone = false;
    TRY(object_head(marker, arena, &head, error) || FAIL_AT(error, "%s", marker));
    if (head.is_refused || (head.exists && head.age < MARKER_LAPSE_SECONDS))
        return true;
    // A listing from before that look may lack the append's last objects.
    TRY(list_appended(url, strrchr(marker, '/') + 1 + strlen(APPEND_MARKER), arena, &objects,
                      error));
    // Since the marker was listed, the append may have finished, or another job undone it.
    *is_undone = head.exists || !objects.count;
    return !head.exists || (parallel_for(objects.count, store_waiting_threads(url, 1), delete_entry,
                                         objects.items, error) &&
                            delete_entry(&(StoreEntry){.path = marker}, 0, 0, error));
}
