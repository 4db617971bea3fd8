#include "host/dataset/catalog/bucket_listing.h"

#include <stdlib.h>

#include "host/base/threads.h"
#include "host/dataset/catalog/folder_listing.h"
#include "host/dataset/catalog/hive.h"
#include "host/dataset/catalog/logged_tables.h"
#include "host/format/choice.h"
#include "host/io/folder.h"
#include "host/io/output_prefix.h"
#include "host/io/remote/range_cache.h"
#include "host/query/names.h"

// Up to this many folders are each listed by themselves, side by side.
enum { FEW_FOLDERS = 16 };

bool list_start_of_prefix(const char *url, Arena *arena, StoreEntries *entries, Error *error) {
    return store_list(url, (ListOptions){.enough = STORE_PAGE_ENTRIES, .is_remembered = true},
                      arena, entries, error);
}

// An object comes before a prefix of the same name, unless it is empty: some tools mark folders so.
bool is_prefix(const char *url) {
    TRY(scheme_of(url) == SCHEME_S3);
    if (!*url_key(url) || url[strlen(url) - 1] == '/')
        return true;
    Error ignored;
    RemoteObject *object = object_find(url, &ignored);
    TRY(object);
    bool is_open = object_open(object, format_with_footer(NULL, url), &ignored);
    TRY(is_open ? !object->size : object->refusal == 404 || object->refusal == 403);
    Arena arena = {0};
    StoreEntries entries = {0};
    Error error;
    // Without the listing, nobody knows that there is nothing.
    if (!list_start_of_prefix(url, &arena, &entries, &error) && object->refusal == 404)
        range_cache_fail(object, &error);
    arena_free(&arena);
    return entries.count;
}

// ---- Asking for the keys

typedef struct KeySearch {
    Arena *arena;
    pthread_mutex_t lock; // for the arena and the entries
    StoreEntries files;
    StoreEntries folders; // those still to be listed
} KeySearch;

typedef struct FolderRound {
    KeySearch *search;
    StoreEntries folders;
    ListOptions options;
} FolderRound;

static bool keep_entries(KeySearch *search, StoreEntries found, Error *error) {
    for (size_t i = 0; i < found.count; i++) {
        StoreEntry entry = found.items[i];
        StoreEntries *kept = entry.is_folder ? &search->folders : &search->files;
        TRY((entry.path = arena_copy(search->arena, text_of(entry.path), error)) &&
            ARENA_GROW(search->arena, kept->items, kept->count, error));
        entry.name = strrchr(entry.path, '/') + 1;
        kept->items[kept->count++] = entry;
    }
    return true;
}

static bool list_one_folder(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const FolderRound *round = context;
    KeySearch *search = round->search;
    Arena scratch = {.memory = search->arena->memory};
    StoreEntries found = {0};
    const char *folder = arena_format(&scratch, error, "%s/", round->folders.items[index].path);
    bool is_listed = folder && store_list(folder, round->options, &scratch, &found, error);
    pthread_mutex_lock(&search->lock);
    is_listed = is_listed && keep_entries(search, found, error);
    pthread_mutex_unlock(&search->lock);
    arena_free(&scratch);
    return is_listed;
}

// Lists the folders that are due side by side. Unless it `descends`, their subfolders are then due.
static bool list_each_folder(KeySearch *search, bool descends, Error *error) {
    FolderRound round = {search, search->folders, {.descends = descends, .is_remembered = true}};
    search->folders = (StoreEntries){0};
    return !round.folders.count ||
           parallel_for(round.folders.count, store_waiting_threads(round.folders.items->path, 1),
                        list_one_folder, &round, error);
}

// A careless joining of paths leaves keys like `t/./a.csv`, which nobody meant to hide.
static bool is_dots(const char *name) {
    size_t size = strcspn(name, "/");
    return size && size <= strlen("..") && strspn(name, ".") == size;
}

// Hidden folders are not listed, and a table with a log is refused before its many files are.
static bool drop_hidden_folders(KeySearch *search, Error *error) {
    StoreEntries *folders = &search->folders;
    size_t kept = 0;
    for (size_t i = 0; i < folders->count; i++) {
        StoreEntry folder = folders->items[i];
        TRY(refuse_logged_key(folder.path, (size_t)(folder.name - folder.path), error));
        if (!name_is_hidden(folder.name) || is_dots(folder.name))
            folders->items[kept++] = folder;
    }
    folders->count = kept;
    return true;
}

// The pages of one listing come one after another, so many small folders are best listed as one,
// and large ones each by itself. The first page tells which these are.
static bool list_below(KeySearch *search, const char *url, Error *error) {
    enum { KEYS_OF_SMALL_FOLDER = 10 };
    if (search->folders.count <= FEW_FOLDERS)
        return list_each_folder(search, true, error);
    ListOptions options = {.descends = true, .enough = STORE_PAGE_ENTRIES, .is_remembered = true};
    StoreEntries all = {0};
    TRY(store_list(url, options, search->arena, &all, error));
    size_t reached = 0;
    while (all.count && reached < search->folders.count &&
           strcmp(search->folders.items[reached].path, all.items[all.count - 1].path) < 0)
        reached++;
    if (reached < search->folders.count / 2 && reached * KEYS_OF_SMALL_FOLDER < all.count)
        return list_each_folder(search, true, error);
    options.enough = 0;
    search->files = search->folders = (StoreEntries){0};
    return store_list(url, options, search->arena, &search->files, error);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const StoreEntry *)a)->path, ((const StoreEntry *)b)->path);
}

// Whether the filter tests a key among the folders of a path.
static bool has_tested_key(const PartitionFilter *filter, const char *path, Arena *arena) {
    ArenaMark mark = arena_mark(arena);
    PathValue *values;
    size_t count;
    bool is_tested = false;
    if (hive_split_path(path, arena, &values, &count, &(Error){0}))
        for (size_t i = 0; i < count; i++)
            is_tested |= filter->tests_key(filter, values[i].key);
    arena_rewind(arena, mark);
    return is_tested;
}

static bool name_folders(const KeySearch *search, Names *names, Error *error) {
    for (size_t i = 0; i < search->folders.count; i++) {
        const char *path = arena_format(search->arena, error, "%s/", search->folders.items[i].path);
        TRY(path && names_add(names, path, search->arena, error));
    }
    return true;
}

static bool drop_ruled_out_folders(KeySearch *search, PartitionFilter *filter, Error *error) {
    StoreEntries *folders = &search->folders;
    // Whether a name that starts with _ is left out depends on the folders beside it.
    for (size_t i = 1; i < folders->count; i++)
        if ((*folders->items[i].name == '_') != (*folders->items->name == '_'))
            return true;
    Names names = {0};
    bool *is_ruled_out = ARENA_ZEROED(search->arena, bool, folders->count, error);
    TRY(is_ruled_out && name_folders(search, &names, error) &&
        filter->choose(filter, names, is_ruled_out, error));
    folders->count = 0;
    for (size_t i = 0; i < names.count; i++)
        if (!is_ruled_out[i])
            folders->items[folders->count++] = folders->items[i];
    return true;
}

// By a page of the keys under `url`, which is the first of the folders or has them all. That page
// is needed anyway if the answer is no.
static bool has_tested_key_below(KeySearch *search, const PartitionFilter *filter, const char *url,
                                 bool *has_key, Error *error) {
    ListOptions options = {.descends = true, .enough = STORE_PAGE_ENTRIES, .is_remembered = true};
    StoreEntries keys = {0};
    TRY(store_list(url ? url : search->folders.items->path, options, search->arena, &keys, error));
    *has_key = false;
    for (size_t i = 0; i < keys.count && !*has_key; i++) {
        const char *name = keys.items[i].name;
        *has_key = has_tested_key(filter, url ? name + strcspn(name, "/") : name, search->arena);
    }
    return true;
}

// One depth at a time, for as long as that may rule out more.
static bool list_partitions(KeySearch *search, PartitionFilter *filter, const char *url,
                            Error *error) {
    for (StoreEntries *folders = &search->folders; folders->count; url = NULL) {
        size_t count = folders->count;
        qsort(folders->items, count, sizeof(StoreEntry), compare_entries);
        TRY(drop_ruled_out_folders(search, filter, error));
        url = folders->count == count ? url : NULL;
        bool goes_on = true;
        TRY(folders->count <= FEW_FOLDERS ||
            has_tested_key_below(search, filter, url, &goes_on, error));
        if (!goes_on)
            return url ? list_below(search, url, error) : list_each_folder(search, true, error);
        TRY(list_each_folder(search, false, error) && drop_hidden_folders(search, error));
    }
    return true;
}

bool list_subfolders(Names folders, Arena *arena, Names *subfolders, Error *error) {
    KeySearch search = {arena, .lock = PTHREAD_MUTEX_INITIALIZER};
    StoreEntries *due = &search.folders;
    for (; due->count < folders.count; due->count++) {
        Text path = {folders.items[due->count], strlen(folders.items[due->count]) - 1};
        TRY(ARENA_GROW(arena, due->items, due->count, error) &&
            (due->items[due->count].path = arena_copy(arena, path, error)));
    }
    return list_each_folder(&search, false, error) && drop_hidden_folders(&search, error) &&
           name_folders(&search, subfolders, error);
}

static bool find_keys(KeySearch *search, PartitionFilter *filter, const char *url, Error *error) {
    StoreEntries top = {0};
    TRY(store_list(url, (ListOptions){.is_remembered = true}, search->arena, &top, error) &&
        keep_entries(search, top, error) && drop_hidden_folders(search, error) &&
        (filter ? list_partitions(search, filter, url, error) : list_below(search, url, error)));
    if (search->files.count)
        qsort(search->files.items, search->files.count, sizeof(StoreEntry), compare_entries);
    return true;
}

// ---- Which of them are data

typedef struct KeyWalk {
    Arena *arena;
    Names *files;
    Names *markers;
} KeyWalk;

// Those of `keys` that lie in the same subfolder as the first, or else just that file. Their names
// begin at `start`.
static StoreEntries first_child(StoreEntries keys, size_t start) {
    const char *path = keys.items->path, *slash = strchr(path + start, '/');
    StoreEntries child = {keys.items, 1};
    while (slash && child.count < keys.count &&
           strncmp(keys.items[child.count].path, path, (size_t)(slash + 1 - path)) == 0)
        child.count++;
    return child;
}

#define FOR_EACH_CHILD(child, keys, start)                                                         \
    for (StoreEntries rest = (keys), (child);                                                      \
         rest.count && ((child) = first_child(rest, start)).count;                                 \
         rest = (StoreEntries){rest.items + (child).count, rest.count - (child).count})

// Hadoop and some mounts mark a folder with an empty object.
static bool marks_folder(const StoreEntry *file, const StoreEntry *end) {
    static const char ending[] = "_$folder$";
    size_t size = strlen(file->path);
    TRY(!file->size);
    for (const StoreEntry *next = file + 1;
         next < end && strncmp(next->path, file->path, size) == 0; next++)
        if (next->path[size] == '/')
            return true;
    return size > strlen(ending) && strcmp(file->path + size - strlen(ending), ending) == 0;
}

static bool add_file(KeyWalk *walk, const char *path, const char *name, Error *error) {
    if (string_starts_with(name, UNFINISHED_MARKER))
        return FAIL(error,
                    "%s shows that a job is still writing that folder, or was killed, so rows may "
                    "be missing",
                    path);
    if (string_starts_with(name, APPEND_MARKER))
        return names_add(walk->markers, path, walk->arena, error);
    return *name == '.' || *name == '_' || names_add(walk->files, path, walk->arena, error);
}

static bool walk_keys(KeyWalk *walk, StoreEntries keys, size_t start, Error *error) {
    const StoreEntry *end = keys.items + keys.count;
    bool has_files = false, has_folders = false;
    for (const StoreEntry *key = keys.items; key < end; key++) {
        const char *name = key->path + start;
        TRY(refuse_logged_key(key->path, start, error));
        if (*name != '.' && *name != '_' && !marks_folder(key, end))
            *(strchr(name, '/') ? &has_folders : &has_files) = true;
    }
    FOR_EACH_CHILD (child, keys, start) {
        const char *path = child.items->path, *name = path + start, *slash = strchr(name, '/');
        if (!slash) {
            TRY(marks_folder(child.items, end) || add_file(walk, path, name, error));
        } else if (is_dots(name)) {
            return FAIL(error, "%s has . or .. as a folder; move it, or name the objects", path);
        } else if (!name_is_hidden(name) && (*name != '_' || !has_folders)) {
            TRY((*name != '_' || !has_files ||
                 refuse_partition_beside_files((Text){path, (size_t)(slash - path)}, error)) &&
                walk_keys(walk, child, (size_t)(slash + 1 - path), error));
        }
    }
    return true;
}

// ---- The folders above

typedef struct LogSearch {
    Names parents; // each with its slash
    Memory *memory;
} LogSearch;

static const char *const log_starts[] = {"_delta_log/", "_spark_metadata/", ".hoodie", "metadata/"};

// Keys are often allowed to list only their own prefix.
static bool look_for_log(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const LogSearch *search = context;
    const char *parent = search->parents.items[index / COUNT_OF(log_starts)];
    ListOptions options = {.start = log_starts[index % COUNT_OF(log_starts)],
                           .descends = true,
                           .enough = STORE_PAGE_ENTRIES,
                           .is_remembered = true,
                           .may_be_refused = true};
    Arena arena = {.memory = search->memory};
    StoreEntries found = {0};
    bool is_plain = store_list(parent, options, &arena, &found, error);
    for (size_t i = 0; is_plain && i < found.count; i++)
        is_plain = refuse_logged_key(found.items[i].path, strlen(parent), error);
    arena_free(&arena);
    return is_plain;
}

static bool refuse_logs_above(const char *url, Arena *arena, Error *error) {
    LogSearch search = {.memory = arena->memory};
    const char *key = url_key(url), *end = key + strlen(key);
    for (end -= end > key && end[-1] == '/'; end > key;) {
        const char *slash = memrchr(key - 1, '/', (size_t)(end - key) + 1), *parent;
        Text name = {slash + 1, (size_t)(end - slash - 1)};
        if (!may_be_folder_of_table(name))
            break;
        TRY((parent = arena_copy(arena, (Text){url, (size_t)(name.data - url)}, error)) &&
            names_add(&search.parents, parent, arena, error));
        end = slash;
    }
    return parallel_for(search.parents.count * COUNT_OF(log_starts), store_waiting_threads(url, 1),
                        look_for_log, &search, error);
}

bool list_prefix(const char *url, PartitionFilter *filter, Arena *arena, Names *files,
                 Names *markers, Error *error) {
    KeySearch search = {arena, .lock = PTHREAD_MUTEX_INITIALIZER};
    size_t start = strlen(url) + (url[strlen(url) - 1] != '/');
    bool is_listed = refuse_logs_above(url, arena, error) && find_keys(&search, filter, url, error);
    if (filter && !is_listed)
        filter->has_failed = true;
    return is_listed && (!search.files.count ||
                         walk_keys(&(KeyWalk){arena, files, markers}, search.files, start, error));
}
