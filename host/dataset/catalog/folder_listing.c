#include "host/dataset/catalog/folder_listing.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/dataset/catalog/bucket_listing.h"
#include "host/dataset/catalog/logged_tables.h"
#include "host/dataset/stray_files.h"
#include "host/io/folder.h"
#include "host/io/path.h"

typedef struct Identity {
    dev_t device;
    ino_t inode;
    const char *path;
} Identity;

typedef struct ListedFile {
    Identity identity; // its device is 0 until it is needed
    size_t folder;
    bool is_link;
} ListedFile;

typedef struct Listing {
    Arena *arena;
    ListedFile *files;
    size_t file_count;
    Names append_stems;
    size_t current;    // of the folders
    Names underscored; // its partitions whose keys start with _
    Names folders;     // in the order of reading
    void *visited;     // a search tree of their identities
    PartitionFilter *filter;
    Names output_paths;
    Identity *outputs;
    size_t output_count;
    const char *found_output;
} Listing;

bool is_folder(const char *path) {
    if (is_url(path))
        return is_prefix(path);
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

// ---- The walk

static bool add_file(Listing *listing, const char *path, const struct stat *status, bool is_link,
                     Error *error) {
    Identity identity = {status->st_dev, status->st_ino, path};
    for (size_t i = 0; i < listing->output_count; i++) {
        if (compare_identities(&identity, &listing->outputs[i]) != 0)
            continue;
        // The shell makes the file of `> out` before the command starts.
        if (status->st_size == 0)
            return true;
        listing->found_output = path;
    }
    identity.device = 0;
    TRY(ARENA_GROW(listing->arena, listing->files, listing->file_count, error));
    listing->files[listing->file_count++] = (ListedFile){identity, listing->current, is_link};
    return true;
}

static bool is_append_marker(const char *name) {
    return string_starts_with(name, APPEND_MARKER);
}

static bool note_append(Listing *listing, const char *name, Error *error) {
    if (!is_append_marker(name))
        return true;
    const char *stem = arena_format(listing->arena, error, "/%s.", name + strlen(APPEND_MARKER));
    return stem && append_path(&listing->append_stems, stem, listing->arena, error);
}

bool name_is_hidden(const char *name) {
    return name[0] == '.' || (name[0] == '_' && name[strcspn(name, "=/")] != '=');
}

static bool add_entry(Listing *listing, const char *folder, const struct dirent *entry,
                      Error *error) {
    TRY(refuse_logged_table(folder, entry->d_name, error));
    if (name_is_hidden(entry->d_name))
        return note_append(listing, entry->d_name, error);
    const char *joint = folder[strlen(folder) - 1] == '/' ? "" : "/";
    const char *path = arena_format(listing->arena, error, "%s%s%s", folder, joint, entry->d_name);
    TRY(path);
    if (entry->d_name[0] == '_')
        return !is_folder(path) || append_path(&listing->underscored, path, listing->arena, error);
    struct stat status = {.st_mode = (mode_t)DTTOIF(entry->d_type), .st_ino = entry->d_ino};
    bool is_known = entry->d_type == DT_DIR || entry->d_type == DT_LNK ||
                    (entry->d_type == DT_REG && !listing->output_count);
    if (!is_known && lstat(path, &status) != 0)
        return FAIL_SYSTEM(error, "%s: cannot open", path);
    bool is_link = S_ISLNK(status.st_mode);
    if (is_link && stat(path, &status) != 0)
        return FAIL_SYSTEM(error, "%s: cannot open", path);
    if (S_ISDIR(status.st_mode))
        return append_path(&listing->folders, path, listing->arena, error);
    if (!S_ISREG(status.st_mode))
        return FAIL(error,
                    "%s is neither a file nor a folder; start its name with _ to leave it out",
                    path);
    return add_file(listing, path, &status, is_link, error);
}

bool refuse_partition_beside_files(Text folder, Error *error) {
    return FAIL(error,
                "%.*s is a partition, but lies beside files that are in none; start its name with "
                ". to leave it out, or move them",
                (int)folder.size, folder.data);
}

// Spark's `_c0=a` is a partition, but `_month=01` beside `month=02` has been put aside.
static bool settle_underscored(Listing *listing, bool has_folders, bool has_files, Error *error) {
    Names found = listing->underscored;
    listing->underscored = (Names){0};
    if (found.count && has_files && !has_folders)
        return refuse_partition_beside_files(text_of(found.items[0]), error);
    for (size_t i = 0; !has_folders && i < found.count; i++)
        TRY(append_path(&listing->folders, found.items[i], listing->arena, error));
    return true;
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
    size_t folders = listing->folders.count, files = listing->file_count;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return (errno == 0 || FAIL_SYSTEM(error, "%s: cannot read", folder)) &&
                   settle_underscored(listing, listing->folders.count > folders,
                                      listing->file_count > files, error);
        TRY(add_entry(listing, folder, entry, error));
    }
}

// Breadth first, so that any depth takes one descriptor.
static bool walk(Listing *listing, Error *error) {
    Names *folders = &listing->folders;
    for (; listing->current < folders->count; listing->current++) {
        const char *folder = folders->items[listing->current];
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

// ---- Several names for one file

// Within one file's names: by folder, a link after the file itself, and then by path.
static int compare_files(const void *a, const void *b) {
    const ListedFile *left = a, *right = b;
    int order = compare_identities(&left->identity, &right->identity);
    if (order || left->is_link != right->is_link)
        return order ? order : left->is_link - right->is_link;
    if (left->folder != right->folder)
        return left->folder < right->folder ? -1 : 1;
    return strcmp(left->identity.path, right->identity.path);
}

// A folder's entries give only inode numbers, so just the files that share one are asked for more.
static bool identify_twins(Listing *listing, Error *error) {
    ListedFile *files = listing->files, *end = files + listing->file_count;
    qsort(files, listing->file_count, sizeof *files, compare_files);
    bool has_twins = false;
    for (ListedFile *first = files, *last = files; first < end; first = last) {
        while (last < end && last->identity.inode == first->identity.inode)
            last++;
        for (ListedFile *twin = first; last - first > 1 && twin < last; twin++) {
            struct stat status;
            if (stat(twin->identity.path, &status) != 0)
                return FAIL_SYSTEM(error, "%s: cannot open", twin->identity.path);
            twin->identity = (Identity){status.st_dev, status.st_ino, twin->identity.path};
            has_twins = true;
        }
    }
    if (has_twins)
        qsort(files, listing->file_count, sizeof *files, compare_files);
    return true;
}

// A link beside its file, such as `latest.parquet`, is left out. Equal files in two partitions may
// share their storage, by hard links or by links into a cache, and both count.
static bool check_twin(const ListedFile *first, const ListedFile *file, bool *counts,
                       Error *error) {
    const ListedFile *previous = file - 1;
    bool leads_to_listed = file->is_link && !first->is_link;
    *counts = !leads_to_listed;
    return (leads_to_listed ? file->folder == first->folder : file->folder != previous->folder) ||
           FAIL(error,
                "%s and %s are one file, whose rows would be read more than once; remove the "
                "link, or start its name with _",
                (leads_to_listed ? first : previous)->identity.path, file->identity.path);
}

static bool is_being_appended(const Listing *listing, const char *path) {
    for (size_t i = 0; i < listing->append_stems.count; i++)
        if (strstr(path, listing->append_stems.items[i]))
            return true;
    return false;
}

static bool collect_files(Listing *listing, Names *files, Names *unfinished, Error *error) {
    TRY(!listing->file_count || identify_twins(listing, error));
    for (size_t i = 0, first = 0; i < listing->file_count; i++) {
        const ListedFile *file = &listing->files[i];
        const char *path = file->identity.path;
        bool counts = true;
        if (compare_identities(&file->identity, &listing->files[first].identity) != 0)
            first = i;
        TRY(i == first || check_twin(&listing->files[first], file, &counts, error));
        TRY(!counts || append_path(is_being_appended(listing, path) ? unfinished : files, path,
                                   listing->arena, error));
    }
    return true;
}

static bool collect_objects(Listing *listing, const char *folder, Names *files, Names *unfinished,
                            Error *error) {
    Names objects = {0}, markers = {0};
    TRY(list_prefix(folder, listing->filter, listing->arena, &objects, &markers, error));
    for (size_t i = 0; i < markers.count; i++)
        TRY(note_append(listing, strrchr(markers.items[i], '/') + 1, error));
    for (size_t i = 0; i < objects.count; i++) {
        const char *path = objects.items[i];
        for (size_t output = 0; output < listing->output_paths.count; output++)
            if (strcmp(path, listing->output_paths.items[output]) == 0)
                listing->found_output = path;
        TRY(append_path(is_being_appended(listing, path) ? unfinished : files, path, listing->arena,
                        error));
    }
    return true;
}

static bool collect_local_files(Listing *listing, const char *folder, Names *files,
                                Names *unfinished, Error *error) {
    bool walked = refuse_part_of_logged_table(folder, error) &&
                  append_path(&listing->folders, folder, listing->arena, error) &&
                  walk(listing, error);
    tdestroy(listing->visited, leave_in_arena);
    return walked && collect_files(listing, files, unfinished, error);
}

static bool list_files(Listing *listing, const char *folder, Names *files, Names *unfinished,
                       Error *error) {
    size_t first = files->count;
    TRY((is_url(folder) ? collect_objects : collect_local_files)(listing, folder, files, unfinished,
                                                                 error));
    if (files->count == first)
        return true;
    Names found = {files->items + first, files->count - first};
    qsort(found.items, found.count, sizeof *found.items, compare_paths);
    return refuse_backups(found, error);
}

bool list_folder_with_appends(const char *folder, Arena *arena, Names *files, Names *unfinished,
                              Error *error) {
    return list_files(&(Listing){.arena = arena}, folder, files, unfinished, error);
}

bool list_folder(const char *folder, Names outputs, Arena *arena, Names *files, Error *error) {
    return list_folder_filtered(folder, outputs, NULL, arena, files, error);
}

bool list_folder_filtered(const char *folder, Names outputs, PartitionFilter *filter, Arena *arena,
                          Names *files, Error *error) {
    Listing listing = {.arena = arena, .filter = filter, .output_paths = outputs};
    size_t first = files->count;
    TRY(identify_outputs(&listing, outputs, error) &&
        list_files(&listing, folder, files, &(Names){0}, error));
    size_t count = files->count - first;
    if (count == 0)
        return FAIL(error,
                    "%s: the folder holds no data (names that start with . or _ are not read)",
                    folder);
    // An earlier result would repeat the other files' rows, and anything else would be lost.
    return !listing.found_output || count == 1 ||
           FAIL(error,
                "%s is an output, but also lies in the input folder %s; remove it, write "
                "elsewhere, or start its name with _",
                listing.found_output, folder);
}

// Reading the prefix takes the same listing.
static bool list_appends_to_prefix(const char *url, Arena *arena, Names *markers, Error *error) {
    StoreEntries top = {0};
    TRY(store_list(url, (ListOptions){.is_remembered = true}, arena, &top, error));
    for (size_t i = 0; i < top.count; i++)
        TRY(!is_append_marker(top.items[i].name) ||
            append_path(markers, top.items[i].path, arena, error));
    return true;
}

bool folder_list_appends(const char *folder, Arena *arena, Names *markers, Error *error) {
    if (is_url(folder))
        return list_appends_to_prefix(folder, arena, markers, error);
    DIR *entries = opendir(folder);
    if (!entries)
        return FAIL_SYSTEM(error, "%s: cannot open", folder);
    bool listed = true;
    for (const struct dirent *entry; listed && (errno = 0, entry = readdir(entries));) {
        const char *path = NULL;
        listed = !is_append_marker(entry->d_name) ||
                 ((path = arena_format(arena, error, "%s/%s", folder, entry->d_name)) &&
                  append_path(markers, path, arena, error));
    }
    listed = listed && (errno == 0 || FAIL_SYSTEM(error, "%s: cannot read", folder));
    closedir(entries);
    return listed;
}

bool folder_would_list(const char *folder, const char *path) {
    Path inner, outer;
    TRY(is_url(folder) == is_url(path) && is_folder(folder));
    int bare = (int)strlen(folder) - (folder[strlen(folder) - 1] == '/');
    TRY(is_url(path) ? path_format(&outer, "%.*s", bare, folder) && path_format(&inner, "%s", path)
                     : realpath(folder, outer.text) && path_resolve(path, &inner));
    size_t size = strlen(outer.text);
    TRY(strncmp(inner.text, outer.text, size) == 0 && inner.text[size] == '/');
    for (const char *slash = inner.text + size; slash; slash = strchr(slash + 1, '/'))
        TRY(!name_is_hidden(slash + 1));
    return true;
}
