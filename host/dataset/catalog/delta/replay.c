#include "host/dataset/catalog/delta/replay.h"

#include <stdlib.h>

#include "host/base/threads.h"
#include "host/dataset/catalog/delta/checkpoint.h"
#include "host/dataset/catalog/delta/deletion_vector.h"
#include "host/dataset/catalog/delta/locations.h"
#include "host/io/store.h"
#include "host/query/names.h"

// Some files of the log, oldest first.
typedef struct LogReading {
    Names paths;
    LogActions *actions; // for each
    const ReadOptions *options;
    Arena *arenas; // for each thread
} LogReading;

static bool read_actions(const char *path, Source *source, const ReadOptions *options, Arena *arena,
                         LogActions *actions, Error *error) {
    TRY(source_is_seekable(source) || FAIL(error, "it is not a regular file"));
    return path_has_extension(path, "json")
               ? actions_read_lines(source, arena, actions, error)
               : checkpoint_read(source, options, arena, actions, error);
}

static bool read_file(void *context, size_t index, unsigned thread, Error *error) {
    const LogReading *reading = context;
    const char *path = reading->paths.items[index];
    Source *source = location_open(path, reading->options, error);
    bool is_read = source && read_actions(path, source, reading->options, &reading->arenas[thread],
                                          &reading->actions[index], error);
    source_close(source);
    return is_read || FAIL_AT(error, "%s", path);
}

static bool read_files(LogReading *reading, Arena *arena, Error *error) {
    if (!reading->paths.count)
        return true;
    unsigned threads = (unsigned)MIN(
        reading->paths.count,
        store_waiting_threads(reading->paths.items[0], MAX(reading->options->threads, 1U)));
    TRY((reading->actions = ARENA_ZEROED(arena, LogActions, reading->paths.count, error)) &&
        (reading->arenas = arena_children(arena, threads, error)));
    return parallel_for(reading->paths.count, threads, read_file, reading, error);
}

// They always lie in the table's own folder for them, whatever their paths say.
static bool list_sidecars(const char *log_folder, Names uris, Arena *arena, Names *paths,
                          Error *error) {
    for (size_t i = 0; i < uris.count; i++) {
        const char *path = location_decode(text_of(uris.items[i]), arena, error);
        TRY(path);
        const char *slash = strrchr(path, '/');
        TRY((path = arena_format(arena, error, "%s/_sidecars/%s", log_folder,
                                 slash ? slash + 1 : path)) &&
            names_add(paths, path, arena, error));
    }
    return true;
}

static bool concatenate(const LogReading *readings, size_t count, Arena *arena, LogActions *all,
                        Error *error) {
    size_t total = 0;
    for (const LogReading *reading = readings; reading < readings + count; reading++)
        for (size_t i = 0; i < reading->paths.count; i++)
            total += reading->actions[i].file_count;
    *all = (LogActions){.files = ARENA_ARRAY(arena, FileAction, total, error)};
    TRY(all->files);
    for (const LogReading *reading = readings; reading < readings + count; reading++) {
        for (size_t i = 0; i < reading->paths.count; i++) {
            const LogActions *next = &reading->actions[i];
            all->protocol = next->protocol.size ? next->protocol : all->protocol;
            all->metadata = next->metadata.size ? next->metadata : all->metadata;
            for (size_t file = 0; file < next->file_count; file++, all->file_count++) {
                all->files[all->file_count] = next->files[file];
                all->files[all->file_count].order = all->file_count;
            }
        }
    }
    return true;
}

static int compare_actions(const void *a, const void *b) {
    const FileAction *left = a, *right = b;
    int order = location_compare(left->path, right->path);
    return order ? order : (left->order > right->order) - (left->order < right->order);
}

// A path's newest `add` counts, unless a later `remove` has its deletion vector too. One with
// another vector is about the file as it was before, and may come after the `add` in one commit.
static bool reconcile(LogActions *state, Arena *scratch, Error *error) {
    FileAction *files = state->files;
    qsort(files, state->file_count, sizeof *files, compare_actions);
    size_t kept = 0;
    for (size_t i = 0; i < state->file_count; i++) {
        bool is_in_table = kept && location_compare(files[kept - 1].path, files[i].path) == 0;
        bool is_replaced = is_in_table;
        TRY(!is_in_table || files[i].is_add ||
            deletion_vectors_match(files[kept - 1].deletion_vector, files[i].deletion_vector,
                                   scratch, &is_replaced, error));
        kept -= is_replaced;
        if (files[i].is_add)
            files[kept++] = files[i];
    }
    state->file_count = kept;
    return true;
}

static bool add_all(Names *names, Names more, Arena *arena, Error *error) {
    for (size_t i = 0; i < more.count; i++)
        TRY(names_add(names, more.items[i], arena, error));
    return true;
}

bool log_replay(const char *log_folder, LogSegment segment, const ReadOptions *options,
                Arena *arena, LogActions *state, Names *files_read, Error *error) {
    LogReading readings[] = {{.options = options}, {.options = options}};
    LogReading *sidecars = &readings[0], *named = &readings[1];
    TRY(add_all(&named->paths, segment.checkpoint, arena, error) &&
        add_all(&named->paths, segment.commits, arena, error) && read_files(named, arena, error));
    for (size_t i = 0; i < segment.checkpoint.count; i++)
        TRY(list_sidecars(log_folder, named->actions[i].sidecars, arena, &sidecars->paths, error));
    TRY(read_files(sidecars, arena, error) &&
        concatenate(readings, COUNT_OF(readings), arena, state, error));
    *files_read = named->paths;
    return reconcile(state, arena, error) && add_all(files_read, sidecars->paths, arena, error);
}
