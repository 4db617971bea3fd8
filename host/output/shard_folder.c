#include "host/output/shard_folder.h"

#include "host/base/threads.h"
#include "host/dataset/catalog/logged_tables.h"
#include "host/io/output_prefix.h"
#include "host/io/remote/multipart.h"
#include "host/io/store.h"

#define SUCCESS "_SUCCESS"

static bool starts_with(const char *name, const char *start) {
    return strncmp(name, start, strlen(start)) == 0;
}

static bool delete_member(const char *url, const char *name, Arena *arena, Error *error) {
    const char *member = prefix_member(url, name, arena, error);
    return member &&
           (object_delete(member, NULL, error) || FAIL_AT(error, "cannot delete %s", member));
}

static bool delete_entry(void *entries, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const char *url = ((const StoreEntry *)entries)[index].path;
    return object_delete(url, NULL, error) || FAIL_AT(error, "cannot delete %s", url);
}

// Deletes what the shards wrote or, if it `keeps_result`, just their hidden files. A shard without
// rows has left an empty file outside the partitions, which would confuse readers.
static bool sweep(const char *url, bool keeps_result, Arena *arena, bool *was_open, Error *error) {
    StoreEntries all = {0};
    TRY(store_list(url, (ListOptions){.descends = true}, arena, &all, error));
    bool has_partitions = false;
    *was_open = false;
    for (const StoreEntry *entry = all.items; entry != all.items + all.count; entry++) {
        *was_open |= strcmp(entry->name, SHARDS_MARKER) == 0;
        has_partitions |= *entry->name != '.' && strchr(entry->name, '/');
    }
    size_t count = 0;
    for (size_t i = 0; *was_open && i < all.count; i++) {
        const char *name = all.items[i].name, *slash = strrchr(name, '/');
        bool is_part = starts_with(slash ? slash + 1 : name, "part-");
        if ((starts_with(name, ".bitfilter-") && slash) ||
            (is_part && (!keeps_result || (has_partitions && !slash))))
            all.items[count++] = all.items[i];
    }
    const char *start = prefix_member(url, "", arena, error);
    TRY(start);
    // Those of shards that were killed.
    if (*was_open)
        multipart_abort_under(start);
    return parallel_for(count, store_waiting_threads(url, 1), delete_entry, all.items, error);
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
    bool was_open = false;
    ObjectChange success = {.url = prefix_member(url, SUCCESS, arena, error)};
    return success.url && sweep(url, true, arena, &was_open, error) &&
           (!was_open || delete_member(url, SHARDS_MARKER, arena, error)) &&
           (object_put(&success, (HttpFields){0}, text_of(""), error) ||
            FAIL_AT(error, "cannot write %s", success.url));
}

static bool discard_folder(const char *url, Arena *arena, Error *error) {
    bool was_open = false;
    return sweep(url, false, arena, &was_open, error) &&
           (was_open || FAIL(error, "%s is not open, so nothing is deleted", url)) &&
           delete_member(url, SHARDS_MARKER, arena, error);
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
