#include "host/dataset/catalog/delta/log_folder.h"

#include <inttypes.h>

#include "host/dataset/catalog/bucket_listing.h"
#include "host/dataset/catalog/delta/locations.h"
#include "host/dataset/catalog/folder_listing.h"
#include "host/format/metadata/json.h"
#include "host/query/names.h"

// The version comes first, and a schema or a whole checkpoint may follow it.
#define HINT_BYTES (4 * KIB)

static bool holds_log(StoreEntries entries) {
    for (size_t i = 0; i < entries.count; i++)
        if (entries.items[i].is_folder && strcmp(entries.items[i].name, DELTA_LOG) == 0)
            return true;
    return false;
}

bool log_folder_exists(const char *path, Arena *scratch, bool *exists, Error *error) {
    *exists = false;
    if (!is_url(path)) {
        const char *log = arena_format(scratch, error, "%s/" DELTA_LOG, path);
        *exists = log && is_folder(log);
        return log;
    }
    StoreEntries first = {0}, alike = {0};
    TRY(!is_folder(path) || list_start_of_prefix(path, scratch, &first, error));
    bool may_follow = first.count >= STORE_PAGE_ENTRIES &&
                      strcmp(first.items[first.count - 1].name, DELTA_LOG "/") < 0;
    TRY(!may_follow || store_list(path, (ListOptions){.start = DELTA_LOG, .is_remembered = true},
                                  scratch, &alike, error));
    *exists = holds_log(first) || holds_log(alike);
    return true;
}

// A hint that cannot be had is none.
static bool read_hint(const char *log, const ReadOptions *options, Arena *arena, int64_t *version) {
    Error ignored;
    const char *path = arena_format(arena, &ignored, "%s/_last_checkpoint", log);
    Source *source = path ? location_open(path, options, &ignored) : NULL;
    Text start = {0};
    bool has_version = source && source_peek(source, HINT_BYTES, &start, &ignored) &&
                       json_integer(json_member(start, "version"), version) && *version > 0;
    source_close(source);
    return has_version && (!options->version || (uint64_t)*version <= *options->version);
}

bool log_folder_list(const char *table, const ReadOptions *options, bool *takes_hint, Arena *arena,
                     Names *paths, Error *error) {
    const char *log = arena_format(arena, error, "%s/" DELTA_LOG, table);
    ListOptions asked = {.enough = *takes_hint && is_url(table) ? STORE_PAGE_ENTRIES : 0};
    StoreEntries entries = {0};
    TRY(log && store_list(log, asked, arena, &entries, error));
    bool has_more = asked.enough && entries.count >= asked.enough;
    int64_t version = 0;
    *takes_hint = has_more && read_hint(log, options, arena, &version);
    if (has_more) {
        asked = (ListOptions){.after = entries.items[entries.count - 1].name};
        if (*takes_hint) {
            entries = (StoreEntries){0};
            TRY(asked.after = arena_format(arena, error, "%020" PRId64, version));
        }
        TRY(store_list(log, asked, arena, &entries, error));
    }
    *paths = (Names){0};
    for (size_t i = 0; i < entries.count; i++)
        TRY(entries.items[i].is_folder || names_add(paths, entries.items[i].path, arena, error));
    return true;
}
