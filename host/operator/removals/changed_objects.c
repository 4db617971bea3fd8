#include "host/operator/removals/changed_objects.h"

#include "host/base/threads.h"
#include "host/dataset/catalog/logged_tables.h"
#include "host/io/output_object.h"
#include "host/io/path.h"
#include "host/io/remote/condition_probe.h"
#include "host/io/store.h"

typedef struct ObjectChecks {
    const Dataset *dataset;
    const Removals *removals;
} ObjectChecks;

static Text folder_of(const FileRemoval *file) {
    const char *slash = strrchr(file->path, '/');
    return (Text){file->path, slash ? (size_t)(slash - file->path) : 0};
}

// There are two tasks for each file. A folder is checked with its first object.
static bool check_object(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const ObjectChecks *checks = context;
    const FileRemoval *file = &checks->removals->files[index / 2];
    if (!is_url(file->path))
        return true;
    if (index % 2)
        return check_object_can_be_replaced(file->path, error);
    Path folder, checked = {{0}};
    const Input *inputs = checks->dataset->inputs;
    if (index && inputs[file[-1].input].is_listed == inputs[file->input].is_listed)
        (void)!path_format(&checked, "%.*s", (int)folder_of(file - 1).size, file[-1].path);
    return (path_format(&folder, "%.*s", (int)folder_of(file).size, file->path) ||
            FAIL_SYSTEM(error, "cannot write %s", file->path)) &&
           refuse_to_change_listed_objects(folder.text, inputs[file->input].is_listed, checked.text,
                                           error);
}

bool check_changed_objects(const Plan *plan, const Removals *removals, Error *error) {
    const char *last = NULL;
    bool changes_files = plan->query->rest;
    for (size_t i = 0; i < removals->count; i++) {
        const char *path = removals->files[i].path;
        changes_files |= !is_url(path) || removals->files[i].was_emptied;
        if (!is_url(path) || (last && !text_compare(url_split(last).host, url_split(path).host)))
            continue;
        TRY(condition_probe_start(last = path, error));
    }
    // Only objects that are written wait for the probes by themselves.
    return !last || (parallel_for(2 * removals->count, store_waiting_threads(last, 1), check_object,
                                  &(ObjectChecks){plan->dataset, removals}, error) &&
                     (!changes_files || upload_pool_await_probes(error)));
}

// They stay in the cache until the job ends, so most of that is left to the others.
void prefetch_changed_objects(Plan *plan, const Removals *removals) {
    uint64_t total = 0;
    for (size_t i = 0; i < removals->count; i++) {
        const FileRemoval *file = &removals->files[i];
        if (!is_url(file->path) || file->removed == file->rows || plan->query->drop.count)
            continue;
        Source *source = source_open_at_footer(file->path, plan->arena.memory, &(Error){0});
        // The opening magic of a file with a footer is not read, and would take a request.
        const char *magic = file->original.format->closing_magic;
        uint64_t size = (uint64_t)file->original.version.st_size;
        uint64_t start = magic ? MIN(strlen(magic), size) : 0;
        ByteRange all = {start, size - start};
        bool fits = source && (total += all.size) <= source_prefetch_window() / 2;
        if (fits)
            source_prefetch(source, &all, 1, true, &plan->arena);
        source_close(source);
        if (!fits)
            return;
    }
}
