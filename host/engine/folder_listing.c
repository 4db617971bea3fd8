#include "host/engine/folder_listing.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/path.h"

typedef struct Identity {
    dev_t device;
    ino_t inode;
    const char *path;
} Identity;

typedef struct Listing {
    Arena *arena;
    Names *files;
    Names folders; // in the order of reading
    void *visited; // a search tree of their identities
    Identity *outputs;
    size_t output_count;
    const char *found_output;
} Listing;

bool is_folder(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int compare_identities(const void *a, const void *b) {
    const Identity *left = a, *right = b;
    if (left->device != right->device)
        return left->device < right->device ? -1 : 1;
    return (left->inode > right->inode) - (left->inode < right->inode);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool append_path(Names *paths, const char *path, Arena *arena, Error *error) {
    TRY(ARENA_GROW(arena, paths->items, paths->count, error));
    paths->items[paths->count++] = path;
    return true;
}

// ---- Tables whose files hold rows that a log has deleted

static bool holds_name_ending(const char *folder, const char *ending) {
    DIR *entries = opendir(folder);
    TRY(entries);
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(entries));) {
        const char *match = strstr(entry->d_name, ending);
        found = match && strcmp(match, ending) == 0;
    }
    closedir(entries);
    return found;
}

typedef struct LoggedTable {
    const char *kind;
    const char *log;    // a folder in the table's own
    const char *ending; // of some name in the log
} LoggedTable;

static const LoggedTable logged_tables[] = {
    {"a Delta", "_delta_log", NULL},
    {"an Iceberg", "metadata", ".metadata.json"},
    {"a Hudi", ".hoodie", NULL},
};

// `name` is an entry of the folder, or NULL to look for every kind of log.
static bool refuse_logged_table(const char *folder, const char *name, Error *error) {
    for (size_t i = 0; i < COUNT_OF(logged_tables); i++) {
        const LoggedTable *table = &logged_tables[i];
        Path log;
        if ((!name || strcmp(name, table->log) == 0) &&
            path_format(&log, "%s/%s", folder, table->log) &&
            (table->ending ? holds_name_ending(log.text, table->ending) : is_folder(log.text)))
            return FAIL(error,
                        "%s is %s table, whose files also hold deleted and replaced rows; export "
                        "it with a tool that reads its log, or name the files to read",
                        folder, table->kind);
    }
    return true;
}

// The folder may be a table's data folder, or one of its partitions.
static bool refuse_part_of_logged_table(const char *folder, Error *error) {
    Path path;
    if (!realpath(folder, path.text))
        return FAIL_SYSTEM(error, "%s: cannot open", folder);
    for (char *slash; (slash = strrchr(path.text, '/')) &&
                      (strchr(slash, '=') || strcmp(slash, "/data") == 0);) {
        *slash = '\0';
        TRY(refuse_logged_table(path.text, NULL, error));
    }
    return true;
}

// ---- The walk

static bool add_file(Listing *listing, const char *path, const struct stat *status, Error *error) {
    Identity identity = {status->st_dev, status->st_ino, path};
    for (size_t i = 0; i < listing->output_count; i++) {
        if (compare_identities(&identity, &listing->outputs[i]) != 0)
            continue;
        // The shell makes the file of `> out` before the command starts.
        if (status->st_size == 0)
            return true;
        listing->found_output = path;
    }
    return append_path(listing->files, path, listing->arena, error);
}

static bool add_entry(Listing *listing, const char *folder, const struct dirent *entry,
                      Error *error) {
    TRY(refuse_logged_table(folder, entry->d_name, error));
    if (entry->d_name[0] == '.' || entry->d_name[0] == '_')
        return true;
    const char *joint = folder[strlen(folder) - 1] == '/' ? "" : "/";
    const char *path = arena_format(listing->arena, error, "%s%s%s", folder, joint, entry->d_name);
    TRY(path);
    struct stat status = {.st_mode = (mode_t)DTTOIF(entry->d_type)};
    bool is_known = entry->d_type == DT_DIR || (entry->d_type == DT_REG && !listing->output_count);
    if (!is_known && stat(path, &status) != 0)
        return FAIL_SYSTEM(error, "%s: cannot open", path);
    if (S_ISDIR(status.st_mode))
        return append_path(&listing->folders, path, listing->arena, error);
    if (!S_ISREG(status.st_mode))
        return FAIL(error,
                    "%s is neither a file nor a folder; start its name with _ to leave it out",
                    path);
    return add_file(listing, path, &status, error);
}

static bool visit_once(Listing *listing, const char *folder, Error *error) {
    struct stat status;
    if (stat(folder, &status) != 0)
        return FAIL_SYSTEM(error, "%s: cannot read", folder);
    Identity *identity = ARENA_ARRAY(listing->arena, Identity, 1, error);
    TRY(identity);
    *identity = (Identity){status.st_dev, status.st_ino, folder};
    Identity *const *first = tsearch(identity, &listing->visited, compare_identities);
    if (!first)
        return FAIL(error, "out of memory while listing %s", folder);
    return *first == identity ||
           FAIL(error,
                "%s and %s are one folder, whose rows would be read more than once; remove the "
                "symbolic link, or start its name with _",
                (*first)->path, folder);
}

static bool add_entries(Listing *listing, const char *folder, DIR *entries, Error *error) {
    TRY(visit_once(listing, folder, error));
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return errno == 0 || FAIL_SYSTEM(error, "%s: cannot read", folder);
        TRY(add_entry(listing, folder, entry, error));
    }
}

// Breadth first, so that any depth takes one descriptor.
static bool walk(Listing *listing, Error *error) {
    Names *folders = &listing->folders;
    for (size_t i = 0; i < folders->count; i++) {
        const char *folder = folders->items[i];
        DIR *entries = opendir(folder);
        if (!entries)
            return FAIL_SYSTEM(error, "%s: cannot open", folder);
        bool added = add_entries(listing, folder, entries, error);
        closedir(entries);
        TRY(added);
    }
    return true;
}

static bool identify_outputs(Listing *listing, Names outputs, Error *error) {
    TRY(listing->outputs = ARENA_ARRAY(listing->arena, Identity, outputs.count, error));
    for (size_t i = 0; i < outputs.count; i++) {
        const char *path = outputs.items[i];
        struct stat status;
        if ((strcmp(path, "-") ? stat(path, &status) : fstat(STDOUT_FILENO, &status)) == 0 &&
            S_ISREG(status.st_mode))
            listing->outputs[listing->output_count++] =
                (Identity){status.st_dev, status.st_ino, path};
    }
    return true;
}

static void leave_in_arena(void *identity) {
    (void)identity;
}

bool list_folder(const char *folder, Names outputs, Arena *arena, Names *files, Error *error) {
    Listing listing = {.arena = arena, .files = files};
    size_t first = files->count;
    bool walked = refuse_part_of_logged_table(folder, error) &&
                  identify_outputs(&listing, outputs, error) &&
                  append_path(&listing.folders, folder, arena, error) && walk(&listing, error);
    tdestroy(listing.visited, leave_in_arena);
    TRY(walked);
    size_t count = files->count - first;
    if (count == 0)
        return FAIL(error,
                    "%s: the folder holds no data (names that start with . or _ are not read)",
                    folder);
    // An earlier result would repeat the other files' rows, and anything else would be lost.
    if (listing.found_output && count > 1)
        return FAIL(error,
                    "%s is an output, but also lies in the input folder %s; remove it, write "
                    "elsewhere, or start its name with _",
                    listing.found_output, folder);
    qsort(files->items + first, count, sizeof *files->items, compare_paths);
    return true;
}
