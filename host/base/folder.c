#include "host/base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/path.h"

struct Folder {
    Memory *memory;
    Temporaries *temporaries;
    Temporary *hidden;
    const char *name;
    Path path;
};

static bool fail_to_make(const Folder *folder, Error *error) {
    return FAIL_SYSTEM(error, "cannot make the folder %s", folder->name);
}

static bool make_folder(const char *path, void *context) {
    (void)context;
    return mkdir(path, ACCESSPERMS) == 0;
}

static bool start(Folder *folder, Error *error) {
    if (!path_resolve(folder->name, &folder->path))
        return fail_to_make(folder, error);
    struct stat old;
    if (lstat(folder->path.text, &old) == 0)
        return FAIL(error, "%s already exists; remove it or name a new folder", folder->name);
    folder->hidden = temporary_create(folder->temporaries, folder->path.text, make_folder, NULL);
    return folder->hidden || fail_to_make(folder, error);
}

Folder *folder_open(const char *path, Temporaries *temporaries, Memory *memory, Error *error) {
    Folder *folder = memory_allocate(memory, sizeof *folder, error);
    TRY(folder);
    *folder = (Folder){.memory = memory, .temporaries = temporaries, .name = path};
    if (start(folder, error))
        return folder;
    folder_close(folder);
    return NULL;
}

void folder_close(Folder *folder) {
    if (!folder)
        return;
    temporary_close(folder->hidden);
    memory_free(folder->memory, folder, sizeof *folder);
}

static bool make_subfolders(const Folder *folder, char *path) {
    sigset_t signals = temporaries_lock(folder->temporaries);
    bool made = true;
    char *slash = path + strlen(temporary_path(folder->hidden));
    while (made && (slash = strchr(slash + 1, '/'))) {
        *slash = '\0';
        made = make_folder(path, NULL) || errno == EEXIST;
        *slash = '/';
    }
    temporaries_unlock(folder->temporaries, &signals);
    return made;
}

Sink *folder_add_file(Folder *folder, const char *name, Compression compression, Error *error) {
    Path path, shown;
    if (path_format(&shown, "%s/%s", folder->name, name) &&
        path_format(&path, "%s/%s", temporary_path(folder->hidden), name) &&
        make_subfolders(folder, path.text))
        return sink_open_member(path.text, shown.text, compression, folder->temporaries,
                                folder->memory, error);
    error_set_system(error, "cannot write %s/%.400s", folder->name, name);
    return NULL;
}

const char *folder_name(const Folder *folder) {
    return folder->name;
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

// One call for the whole file system costs less than one for each of thousands of files.
bool folder_sync(const Folder *folder, Error *error) {
    int descriptor = open(temporary_path(folder->hidden), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_to_make(folder, error);
    bool synced = syncfs(descriptor) == 0 || fail_to_make(folder, error);
    close(descriptor);
    return synced;
}

Renaming folder_renaming(const Folder *folder) {
    return (Renaming){folder->hidden, folder->path.text, folder->name};
}
