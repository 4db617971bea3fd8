#include "host/dataset/pipe_copies.h"

#include <unistd.h>

#include "host/spill/spill_file.h"

#define BLOCK_BYTES (256 * KIB)

// A path that cannot be looked at is left for the dataset to complain of.
static bool is_pipe(const char *path) {
    struct stat status;
    if (strcmp(path, "-") == 0)
        return fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode);
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static void close_copy(void *file) {
    spill_close(file);
}

static bool copy_bytes(Source *source, char *block, SpillFile *file, Error *error) {
    for (size_t got = 1; got;)
        TRY(source_read(source, block, BLOCK_BYTES, &got, error) &&
            spill_write(file, block, got, &(SpillExtent){0}, error));
    return true;
}

// Compressed bytes stay so.
static bool copy_pipe(GivenFile *copy, char *block, Arena *arena, Error *error) {
    SpillFile *file = ARENA_ARRAY(arena, SpillFile, 1, error);
    TRY(file);
    *file = (SpillFile){.memory = arena->memory};
    TRY(arena_adopt(arena, file, close_copy, error));
    Source *source = source_open_given(copy->path, -1, false, arena->memory, error);
    bool is_copied = source && copy_bytes(source, block, file, error) &&
                     spill_descriptor(file, &copy->descriptor, error);
    source_close(source);
    return is_copied;
}

bool copy_pipes(Names paths, Arena *arena, GivenFiles *copies, Error *error) {
    *copies = (GivenFiles){0};
    char *block = NULL;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        if (!is_pipe(path))
            continue;
        TRY((block || (block = arena_allocate(arena, BLOCK_BYTES, 1, error))) &&
            ARENA_GROW(arena, copies->items, copies->count, error));
        GivenFile *copy = &copies->items[copies->count++];
        *copy = (GivenFile){.path = path};
        if (!copy_pipe(copy, block, arena, error))
            return FAIL_AT(error, "%s", source_name_of(path));
    }
    given_files_sort(copies);
    return true;
}
