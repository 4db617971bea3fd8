#include "host/io/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "host/io/descriptor.h"
#include "host/io/output_prefix.h"
#include "host/io/path.h"
#include "host/io/url.h"

struct Folder {
    Arena arena;
    Temporaries *temporaries;
    Temporary *hidden;
    OutputPrefix *prefix; // in place of that and `path`
    const char *name;
    Path path;
    char stem[64];

    bool appends;
    int marker;
    pthread_mutex_t lock; // for the arena and the files, while they are being added
    const char **files;
    size_t file_count;
};

static bool fail_to_make(const Folder *folder, Error *error) {
    return FAIL_SYSTEM(error, "cannot make the folder %s", folder->name);
}

static bool make_folder(const char *path, void *context) {
    (void)context;
    return mkdir(path, ACCESSPERMS) == 0;
}

static bool choose_unique_stem(Folder *folder) {
    struct timespec now;
    struct tm utc;
    uint64_t random;
    char seconds[20];
    TRY(clock_gettime(CLOCK_REALTIME, &now) == 0 && gmtime_r(&now.tv_sec, &utc) &&
        strftime(seconds, sizeof seconds, "%Y%m%dT%H%M%S", &utc) &&
        getrandom(&random, sizeof random, 0) == sizeof random);
    (void)snprintf(folder->stem, sizeof folder->stem, "part-%s%06u-%016" PRIx64, seconds,
                   (unsigned)now.tv_nsec / 1000, random);
    return true;
}

static bool start(Folder *folder, Error *error) {
    if (!path_resolve(folder->name, &folder->path))
        return fail_to_make(folder, error);
    struct stat old;
    bool exists = lstat(folder->path.text, &old) == 0;
    if (exists && !folder->appends)
        return FAIL(error, "%s already exists; name a new folder, or add to it with --append",
                    folder->name);
    if (exists && !S_ISDIR(old.st_mode))
        return FAIL(error, "--append: %s is not a folder", folder->name);
    // Inside a folder that exists, the new files are on its disk and inherit its group and ACL.
    Path beside;
    return (path_format(&beside, "%s%s", folder->path.text, exists ? "/" : "") &&
            (!folder->appends || choose_unique_stem(folder)) &&
            (folder->hidden =
                 temporary_create(folder->temporaries, beside.text, make_folder, NULL))) ||
           fail_to_make(folder, error);
}

static bool start_prefix(Folder *folder, uint32_t shard, uint32_t shard_count, Error *error) {
    const char *marker = NULL;
    TRY(!folder->appends ||
        ((choose_unique_stem(folder) || fail_to_make(folder, error)) &&
         (marker = arena_format(&folder->arena, error, APPEND_MARKER "%s", folder->stem))));
    TRY(folder->prefix =
            output_prefix_open(folder->name, marker, shard_count, &folder->arena, error));
    int digits = snprintf(NULL, 0, "%" PRIu32, shard_count);
    if (output_prefix_is_shared(folder->prefix))
        (void)snprintf(folder->stem, sizeof folder->stem, "part-%0*" PRIu32,
                       MIN(MAX(digits, 5), 10), shard);
    return true;
}

Folder *folder_open(const char *path, bool appends, Temporaries *temporaries, Memory *memory,
                    Error *error) {
    return folder_open_as_shard(path, appends, 0, 0, temporaries, memory, error);
}

Folder *folder_open_as_shard(const char *path, bool appends, uint32_t number, uint32_t count,
                             Temporaries *temporaries, Memory *memory, Error *error) {
    Folder *folder = memory_allocate(memory, sizeof *folder, error);
    TRY(folder);
    *folder = (Folder){.arena = {.memory = memory},
                       .temporaries = temporaries,
                       .name = path,
                       .stem = "part-0",
                       .appends = appends,
                       .marker = -1,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    if (is_url(path) ? start_prefix(folder, number, count, error) : start(folder, error))
        return folder;
    folder_close(folder);
    return NULL;
}

void folder_close(Folder *folder) {
    if (!folder)
        return;
    if (folder->marker >= 0)
        close(folder->marker);
    temporary_close(folder->hidden);
    output_prefix_close(folder->prefix);
    arena_free(&folder->arena);
    memory_free(folder->arena.memory, folder, sizeof *folder);
}

// Makes the folders on the way to `path`, but for those in its first `known` bytes.
static bool make_subfolders(const Folder *folder, char *path, size_t known) {
    sigset_t signals = temporaries_lock(folder->temporaries);
    bool made = true;
    for (char *slash = path + known; made && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        made = make_folder(path, NULL) || errno == EEXIST;
        *slash = '/';
    }
    temporaries_unlock(folder->temporaries, &signals);
    return made;
}

static bool remember_file(Folder *folder, const char *name, Error *error) {
    pthread_mutex_lock(&folder->lock);
    bool remembered = (name = arena_copy(&folder->arena, text_of(name), error)) &&
                      ARENA_GROW(&folder->arena, folder->files, folder->file_count, error);
    if (remembered)
        folder->files[folder->file_count++] = name;
    pthread_mutex_unlock(&folder->lock);
    return remembered;
}

static Sink *add_object(Folder *folder, const char *name, Compression compression, Error *error) {
    pthread_mutex_lock(&folder->lock);
    Upload *upload = output_prefix_add(folder->prefix, name, error);
    folder->file_count += folder->appends;
    pthread_mutex_unlock(&folder->lock);
    return upload ? sink_open_upload(upload, compression, folder->arena.memory, error) : NULL;
}

Sink *folder_add_file(Folder *folder, const char *name, Compression compression, Error *error) {
    if (folder->prefix)
        return add_object(folder, name, compression, error);
    TRY(!folder->appends || remember_file(folder, name, error));
    const char *hidden = temporary_path(folder->hidden);
    Path path, shown;
    if (path_format(&shown, "%s/%s", folder->name, name) &&
        path_format(&path, "%s/%s", hidden, name) &&
        make_subfolders(folder, path.text, strlen(hidden)))
        return sink_open_member(path.text, shown.text, compression, folder->temporaries,
                                folder->arena.memory, error);
    error_set_system(error, "cannot write %s/%.400s", folder->name, name);
    return NULL;
}

const char *folder_file_stem(const Folder *folder) {
    return folder->stem;
}

bool folder_has_files(const Folder *folder) {
    return folder->file_count;
}

const char *folder_name(const Folder *folder) {
    return folder->name;
}

bool folder_is_local(const Folder *folder) {
    return !folder->prefix;
}

bool folder_open_scratch(Folder *folder, int *descriptor, Error *error) {
    Path path;
    if (!path_format(&path, "%s/.scratch-XXXXXX", temporary_path(folder->hidden)))
        return fail_to_make(folder, error);
    sigset_t signals = temporaries_lock(folder->temporaries);
    *descriptor = mkostemp(path.text, O_CLOEXEC);
    if (*descriptor >= 0)
        unlink(path.text);
    temporaries_unlock(folder->temporaries, &signals);
    return *descriptor >= 0 || fail_to_make(folder, error);
}

static bool plan_move(Folder *folder, const char *file, Renaming *move, Error *error) {
    Arena *arena = &folder->arena;
    char *to = arena_format(arena, error, "%s/%s", folder->path.text, file);
    *move = (Renaming){.to = to};
    TRY(to && (move->name = arena_format(arena, error, "%s/%s", folder->name, file)) &&
        (move->from = arena_format(arena, error, "%s/%s", temporary_path(folder->hidden), file)));
    return make_subfolders(folder, to, strlen(folder->path.text)) || fail_to_make(folder, error);
}

static bool create_marker(Folder *folder, const char *path) {
    sigset_t signals = temporaries_lock(folder->temporaries);
    folder->marker = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    temporaries_unlock(folder->temporaries, &signals);
    return folder->marker >= 0 && (descriptor_lock(folder->marker, false) || errno == ENOLCK);
}

// The marker moves in, then every file, and then the marker moves out again.
static bool plan_append(Folder *folder, Renaming *moves, Error *error) {
    size_t count = folder->file_count;
    const char *marker = arena_format(&folder->arena, error, APPEND_MARKER "%s", folder->stem);
    TRY(marker &&
        (make_folder(folder->path.text, NULL) || errno == EEXIST || fail_to_make(folder, error)) &&
        plan_move(folder, marker, &moves[0], error) &&
        (create_marker(folder, moves[0].from) || fail_to_make(folder, error)));
    for (size_t i = 0; i < count; i++)
        TRY(plan_move(folder, folder->files[i], &moves[1 + i], error));
    moves[0].barrier = BARRIER_FOLDER;
    moves[count].barrier = BARRIER_FILE_SYSTEM;
    moves[count + 1] = (Renaming){.from = moves[0].to,
                                  .to = moves[0].from,
                                  .name = folder->name,
                                  .barrier = BARRIER_FILE_SYSTEM};
    return true;
}

static Renaming *plan_commit(Folder *folder, size_t spare, Error *error) {
    Renaming *renamings = ARENA_ZEROED(&folder->arena, Renaming, 1 + spare, error);
    TRY(renamings && output_prefix_get_ready(folder->prefix, &renamings->commit, error));
    renamings->name = folder->name;
    return renamings;
}

Renaming *folder_get_ready(Folder *folder, bool syncs, size_t spare, size_t *count, Error *error) {
    *count = 1;
    if (folder->prefix)
        return plan_commit(folder, spare, error);
    const char *hidden = temporary_path(folder->hidden);
    *count = folder->appends ? folder->file_count + 2 : 1;
    Renaming *renamings = ARENA_ARRAY(&folder->arena, Renaming, *count + spare, error);
    // One call for the whole file system costs less than one for each of thousands of files.
    TRY(renamings && (!(syncs || folder->appends) || folder_sync_entries(hidden, true) ||
                      fail_to_make(folder, error)));
    if (folder->appends)
        return plan_append(folder, renamings, error) ? renamings : NULL;
    *renamings = (Renaming){.from = hidden,
                            .to = folder->path.text,
                            .name = folder->name,
                            .barrier = syncs ? BARRIER_FOLDER : BARRIER_NONE};
    return renamings;
}
