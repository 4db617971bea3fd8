#include "host/serve/query_files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "host/dataset/catalog/catalog.h"
#include "host/dataset/catalog/folder_listing.h"
#include "host/io/descriptor.h"

typedef struct Opening {
    ReadOptions read;
    Arena *arena;
    GivenFiles *files;
    size_t most; // the job itself needs descriptors too
} Opening;

static GivenFile *add_entry(Opening *opening, const char *path, Error *error) {
    GivenFiles *files = opening->files;
    TRY((files->count < opening->most ||
         FAIL(error, "the job has too many files to hand over; raise `ulimit -Hn`")) &&
        ARENA_GROW(opening->arena, files->items, files->count, error));
    files->items[files->count] = (GivenFile){.path = path, .descriptor = -1};
    return &files->items[files->count++];
}

static bool add_file(Opening *opening, const char *path, Error *error) {
    struct stat status;
    // Merely opening a FIFO would let its writer go on, and closing it would lose the bytes.
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return FAIL(error, "%s is not a regular file", strcmp(path, "-") ? path : "standard input");
    GivenFile *file = add_entry(opening, path, error);
    TRY(file);
    if ((file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return FAIL_SYSTEM(error, "%s: cannot open", path);
    return given_file_identify(file, error);
}

static bool add_folder(Opening *opening, const char *path, Names members, Error *error) {
    GivenFile *folder = add_entry(opening, path, error);
    TRY(folder);
    folder->members = members.items;
    folder->member_count = members.count;
    for (size_t i = 0; i < members.count; i++)
        TRY(add_file(opening, members.items[i], error));
    return true;
}

// The server gets just those files of the log that the client has read, and so finds the same
// version.
static bool add_snapshot(Opening *opening, const char *path, const Snapshot *snapshot,
                         Error *error) {
    const char *name = catalog_given_name(path, &opening->read, opening->arena, error);
    TRY(name && add_folder(opening, name, snapshot->log_files, error));
    for (size_t i = 0; i < snapshot->file_count; i++) {
        const SnapshotFile *file = &snapshot->files[i];
        TRY(add_file(opening, file->path, error) &&
            (!file->deletions_path || add_file(opening, file->deletions_path, error)));
    }
    return true;
}

static bool add_path(Opening *opening, const char *path, Names outputs, Error *error) {
    const Snapshot *snapshot = NULL;
    TRY(catalog_find(path, &opening->read, &snapshot, error));
    if (snapshot)
        return add_snapshot(opening, path, snapshot, error);
    if (!is_folder(path))
        return add_file(opening, path, error);
    Names members = {0};
    return list_folder(path, outputs, opening->arena, &members, error) &&
           add_folder(opening, path, members, error);
}

// As an input a folder is listed without the outputs, and for keys with them.
static bool check_listings_agree(const GivenFiles *files, Error *error) {
    for (const GivenFile *file = files->items + 1; file < files->items + files->count; file++)
        if (file->member_count != file[-1].member_count && strcmp(file->path, file[-1].path) == 0)
            return FAIL(error, "%s holds inputs, keys and an output", file->path);
    return true;
}

bool query_files_open(const Query *query, const ReadOptions *read, Arena *arena, GivenFiles *files,
                      Error *error) {
    *files = (GivenFiles){0};
    Opening opening = {*read, arena, files, (size_t)(DESCRIPTOR_USES - 1) * descriptor_share()};
    const char *outputs[ROLE_COUNT];
    for (size_t i = 0; i < query->inputs.count; i++)
        TRY(add_path(&opening, query->inputs.items[i], query_output_paths(query, outputs), error));
    opening.read.version = NULL;
    for (size_t i = 0; i < query->step_count; i++)
        TRY(!query->steps[i].path || add_path(&opening, query->steps[i].path, (Names){0}, error));
    for (size_t i = 0; i < query->masks.count; i++)
        TRY(add_file(&opening, query->masks.items[i], error));
    given_files_sort(files);
    return check_listings_agree(files, error);
}

void allow_many_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
