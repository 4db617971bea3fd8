// It takes two passes. The first is an ordinary query over all the inputs as one table, so its
// conditions, keys, statistics and device work as always. It records a mask for each file that
// loses rows, and writes those rows to --rest. The second, here, copies each such file through its
// mask, as a query of its own that sees only that file, and so keeps its schema and format. Columns
// change the same way: the first pass records an edit for each file, with its new values.
#include "host/engine/in_place.h"

#include "host/base/threads.h"
#include "host/engine/rest_journal.h"
#include "host/format/choice.h"
#include "host/io/descriptor.h"
#include "host/io/remote/object_change.h"
#include "host/io/store.h"
#include "host/operator/removals/partitions.h"

static bool publish_rest(Run *run, const Removals *removals, Error *error) {
    Destination *rest = &run->destinations.roles[ROLE_REST];
    sink_demand_sync(rest->sink);
    TRY(output_finish(rest->output, error) && sink_finish(rest->sink, error) &&
        rest_publish(rest->sink, removals, &run->context, error));
    destination_close(rest);
    return true;
}

typedef struct Rewriting {
    const Run *first_pass;
    const Removals *removals;
    unsigned threads; // for each file
    size_t replaced;
    bool removes_rows; // which files have their turn
    DeclaredType *strings;
    size_t string_count;
} Rewriting;

static bool rewrite_file(void *shared, size_t index, unsigned thread, Error *error) {
    (void)thread;
    Rewriting *rewriting = shared;
    const Run *first = rewriting->first_pass;
    FileRemoval *file = &rewriting->removals->files[index];
    if ((file->removed > 0) != rewriting->removes_rows || file->is_replaced)
        return true;
    const FileEdit *edit = &file->edit;
    FileMarks marks;
    TRY(marks_read(file->path, &marks, error) &&
        marks_verify(file->path, &marks, first->context.memory, error));
    if (!file_edit_is_empty(edit))
        earlier_runs_mark(&first->earlier, rewriting->removals, edit, &marks);
    if (file->is_deleted)
        marks_add_emptied(&marks);
    Replacement original = file->original;
    original.marks = &marks;
    original.keeps_all_rows = !file->removed && !file->categories.has_erased;
    Query query = {.inputs = {&file->path, 1},
                   .read = {.format = first->read.format,
                            .text = first->read.text,
                            .zones.folder = first->read.zones.folder,
                            .is_reopened = true,
                            .is_only_copied = !file_edit_reads_times(edit)},
                   .drop = edit->drop,
                   .rename = edit->rename,
                   .edit = file_edit_is_empty(edit) ? NULL : edit,
                   .output = file->path,
                   .device = DEVICE_CPU};
    query.read.text.first_flag = NULL; // it was meant for the other files, if this one is not text
    if (format_keeps_late_columns(file->original.format)) {
        query.read.declared = rewriting->strings;
        query.read.declared_count = rewriting->string_count;
    }
    CategoryEraser eraser = category_eraser(&file->categories, first->context.memory);
    Context context = {.memory = first->context.memory,
                       .threads = rewriting->threads,
                       .temporaries = first->context.temporaries,
                       .readers = &eraser.readers};
    Run run;
    Report report;
    InPlaceCopy copy = {&file->kept_rows, &original};
    bool replaced = run_open(&run, &query, &context, &copy, &report, error) &&
                    run_scan(&run, error) && run_publish(&run, error);
    const ObjectChange *change =
        replaced ? sink_object_change(run.destinations.roles[ROLE_RESULT].sink) : NULL;
    if (change)
        memcpy(file->new_version, change->version, sizeof file->new_version);
    run_close(&run);
    arena_free(&eraser.arena);
    TRY(file->is_replaced = replaced);
    __atomic_add_fetch(&rewriting->replaced, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&first->report->bytes_read, report.bytes_read, __ATOMIC_RELAXED);
    if (first->context.progress)
        __atomic_add_fetch(&first->context.progress->done_bytes,
                           (uint64_t)file->original.version.st_size, __ATOMIC_RELAXED);
    return true;
}

// An object of JSON that --type keeps as text may have too many keys to be read in any other way.
static bool find_declared_strings(Run *run, Rewriting *rewriting, Error *error) {
    const ReadOptions *read = &run->read;
    TRY(rewriting->strings = ARENA_ARRAY(&run->arena, DeclaredType, read->declared_count, error));
    for (size_t i = 0; i < read->declared_count; i++)
        if (read->declared[i].type.kind == TYPE_STRING)
            rewriting->strings[rewriting->string_count++] = read->declared[i];
    return true;
}

// Small objects mostly wait for the store, so more of them are taken than there are threads.
static unsigned most_side_by_side(const Rewriting *rewriting) {
    const Context *context = &rewriting->first_pass->context;
    const Removals *removals = rewriting->removals;
    size_t largest = 0;
    for (size_t i = 0; i < removals->count; i++)
        largest = MAX(largest, (size_t)removals->files[i].original.version.st_size);
    size_t affordable =
        memory_room(context->memory) / (THREAD_BYTES + 8 * MIN(largest, 1024 * MIB));
    size_t waiting = MIN(store_waiting_threads(removals->files->path, 1), affordable);
    return (unsigned)MIN(MIN(MAX(context->threads, waiting), descriptor_share()), removals->count);
}

// A long row group's new values are held whole, so several at once may not fit where one does.
static bool rewrite_in_turn(Rewriting *rewriting, Error *error) {
    size_t count = rewriting->removals->count;
    unsigned threads = rewriting->first_pass->context.threads;
    for (unsigned side_by_side = most_side_by_side(rewriting);; side_by_side /= 2) {
        rewriting->threads = MAX(threads / MAX(side_by_side, 1U), 1U);
        if (parallel_for(count, side_by_side, rewrite_file, rewriting, error))
            return true;
        TRY(error->kind == ERROR_MEMORY && side_by_side > 1 &&
            (rewriting->removals->changes.replaced || side_by_side > threads));
    }
}

static bool rewrite_files(Run *run, const Removals *removals, Error *error) {
    if (!removals->count)
        return true;
    uint64_t bytes = 0;
    for (size_t i = 0; i < removals->count; i++)
        bytes += (uint64_t)removals->files[i].original.version.st_size;
    progress_restart(run->context.progress, bytes);
    Rewriting rewriting = {.first_pass = run, .removals = removals};
    TRY(find_declared_strings(run, &rewriting, error));
    // Files that only lose categories come first: a second run finds those by the rows to remove.
    bool are_clean = rewrite_in_turn(&rewriting, error);
    rewriting.removes_rows = true;
    if (are_clean && rewrite_in_turn(&rewriting, error))
        return true;
    if (rewriting.replaced)
        error_append(error, " (%zu of %zu files were replaced; a second run %s)",
                     rewriting.replaced, removals->count,
                     run->query->sample.given ? "would sample what is left" : "does the others");
    return false;
}

bool in_place_apply(Run *run, Error *error) {
    const Removals *removals = removals_in(run->attempt.operators);
    const char *rest = run->query->rest;
    TRY(!run->read.filter ||
        earlier_runs_check(&run->earlier, &run->attempt.plan, removals, error));
    TRY((!rest || publish_rest(run, removals, error)) && rewrite_files(run, removals, error) &&
        delete_partitions(&run->attempt.plan, removals, error));
    if (rest)
        rest_forget_journal(rest);
    return true;
}
