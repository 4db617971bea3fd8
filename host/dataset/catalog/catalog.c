#include "host/dataset/catalog/catalog.h"

#include <inttypes.h>

#include "host/dataset/catalog/delta/delta.h"
#include "host/dataset/catalog/delta/log_folder.h"

struct CatalogEntry {
    const char *name; // as catalog_given_name has it
    Snapshot *snapshot;
    CatalogEntry *next;
};

void catalog_init(Catalog *catalog, Memory *memory) {
    *catalog = (Catalog){.lock = PTHREAD_MUTEX_INITIALIZER, .arena.memory = memory};
}

void catalog_free(Catalog *catalog) {
    arena_free(&catalog->arena);
    catalog->entries = NULL;
}

static int size_without_slashes(const char *path) {
    size_t size = strlen(path);
    while (size && path[size - 1] == '/')
        size--;
    return (int)size;
}

const char *catalog_given_name(const char *path, const ReadOptions *options, Arena *arena,
                               Error *error) {
    int size = size_without_slashes(path);
    return options->version
               ? arena_format(arena, error, "%.*s/" DELTA_LOG "/version %" PRIu64, size, path,
                              *options->version)
               : arena_format(arena, error, "%.*s/" DELTA_LOG "/latest version", size, path);
}

static bool read_listed(const char *path, const char *folder, const ReadOptions *options,
                        Arena *scratch, Snapshot **snapshot, Error *error) {
    bool has_log = false;
    TRY(log_folder_exists(path, scratch, &has_log, error));
    for (bool takes_hint = true; has_log && !*snapshot; takes_hint = false) {
        Names log;
        TRY(log_folder_list(folder, options, &takes_hint, scratch, &log, error) &&
            ((*snapshot = delta_open(folder, log, options, error)) || takes_hint));
    }
    return true;
}

static bool read_given(const char *name, const char *folder, const ReadOptions *options,
                       Snapshot **snapshot, Error *error) {
    const GivenFile *log = given_files_find(options->given, name, &(Error){0});
    return !log || (*snapshot = delta_open(folder, (Names){log->members, log->member_count},
                                           options, error));
}

static void close_snapshot(void *snapshot) {
    snapshot_close(snapshot);
}

static bool remember(Catalog *catalog, const char *name, Snapshot *snapshot, Error *error) {
    TRY(arena_adopt(&catalog->arena, snapshot, close_snapshot, error));
    CatalogEntry *entry = ARENA_ARRAY(&catalog->arena, CatalogEntry, 1, error);
    TRY(entry && (name = arena_copy(&catalog->arena, text_of(name), error)));
    *entry = (CatalogEntry){name, snapshot, catalog->entries};
    catalog->entries = entry;
    return true;
}

static bool find(const char *path, const ReadOptions *options, Arena *scratch,
                 const Snapshot **found, Error *error) {
    const char *name = catalog_given_name(path, options, scratch, error);
    const char *folder = arena_format(scratch, error, "%.*s", size_without_slashes(path), path);
    TRY(name && folder);
    for (const CatalogEntry *entry = options->catalog->entries; entry; entry = entry->next)
        if (strcmp(entry->name, name) == 0)
            return (*found = entry->snapshot);
    // The catalog may outlast the memory of whoever asks first.
    ReadOptions own = *options;
    own.memory = options->catalog->arena.memory;
    Snapshot *snapshot = NULL;
    TRY(options->given ? read_given(name, folder, &own, &snapshot, error)
                       : read_listed(path, folder, &own, scratch, &snapshot, error));
    return !snapshot || (remember(options->catalog, name, snapshot, error) && (*found = snapshot));
}

bool catalog_find(const char *path, const ReadOptions *options, const Snapshot **snapshot,
                  Error *error) {
    *snapshot = NULL;
    if (!*path || strcmp(path, "-") == 0)
        return true;
    Arena scratch = {.memory = options->catalog->arena.memory};
    pthread_mutex_lock(&options->catalog->lock);
    bool succeeded = find(path, options, &scratch, snapshot, error);
    pthread_mutex_unlock(&options->catalog->lock);
    arena_free(&scratch);
    return succeeded;
}
