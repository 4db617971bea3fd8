#include "host/operator/removals/partitions.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "host/base/threads.h"
#include "host/io/descriptor.h"
#include "host/io/marks.h"
#include "host/io/path.h"
#include "host/io/remote/object_head.h"
#include "host/io/store.h"
#include "host/operator/removals/emptied_objects.h"

bool find_erased_folder(const Trial *trial, const Input *input, bool *found, Error *error) {
    const Plan *plan = trial->scan->plan;
    *found = false;
    for (size_t i = 0; !*found && i < input->path_value_count; i++) {
        const PathValue *given = &input->path_values[i];
        if (given->is_null || given->text.data == input->path ||
            !clauses_test(trial->clauses, given->column))
            continue;
        Vector value;
        uint64_t *erased = NULL;
        TRY(vector_of_scalars(plan->schema.fields[given->column].type, &given->value, 1,
                              &trial->executor->arena, &value, error) &&
            find_erased(trial, given->column, &value, &erased, error));
        *found = erased;
    }
    return true;
}

// Cuts off the last name, and tells whether the one before it is a partition's.
static bool go_up_to_partition(Path *path) {
    char *slash = strrchr(path->text, '/');
    TRY(slash);
    while (slash > path->text && slash[-1] == '/')
        slash--;
    *slash = '\0';
    slash = strrchr(path->text, '/');
    const char *name = slash ? slash + 1 : path->text;
    return *name != '=' && strchr(name, '=');
}

// How much of a file's path leads to its innermost partition; 0 if it is in none.
static size_t partition_size(const char *file) {
    Path path;
    TRY(path_format(&path, "%s", file));
    while (strchr(path.text, '/'))
        if (go_up_to_partition(&path))
            return strlen(path.text);
    return 0;
}

typedef struct EmptiedSearch {
    FileRemoval *files;
    Memory *memory;
} EmptiedSearch;

static bool find_if_emptied(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const EmptiedSearch *search = context;
    FileRemoval *file = &search->files[index];
    if (file->rows || !partition_size(file->path))
        return true;
    TRY(file_is_marked_emptied(file->path, search->memory, &file->was_emptied, error));
    file->is_replaced = file->was_emptied;
    if (!file->was_emptied || !is_url(file->path))
        return true;
    const ObjectHead *head = object_first_head(file->path, error);
    TRY(head);
    (void)snprintf(file->new_version, sizeof file->new_version, "%s", head->version);
    return true;
}

bool find_emptied_files(const Plan *plan, FileRemoval *files, Error *error) {
    size_t count = plan->dataset->input_count, empty = 0;
    for (size_t i = 0; i < count; i++)
        empty += !files[i].rows;
    return !empty || plan->query->shard.count > 1 ||
           parallel_for(count, (unsigned)MIN(store_waiting_threads(files->path, 1), empty),
                        find_if_emptied, &(EmptiedSearch){files, plan->arena.memory}, error);
}

// Without `usr=007`, `usr=7` would be a number, and a second run would erase it for the key 007.
static bool check_key_stays_text(Plan *plan, const Removals *removals, size_t column,
                                 Error *error) {
    const Dataset *dataset = plan->dataset;
    const Field *field = &dataset->schema.fields[column];
    if (column < dataset->stored_column_count || dataset->declared[column] ||
        field->type.kind != TYPE_STRING)
        return true;
    const PathValue **left =
        ARENA_ARRAY(&plan->arena, const PathValue *, dataset->input_count, error);
    TRY(left);
    size_t count = 0;
    const FileRemoval *file = removals->files, *end = file + removals->count;
    for (size_t i = 0; i < dataset->input_count; i++) {
        bool changes = file != end && file->input == i, is_deleted = changes && file->is_deleted;
        file += changes;
        if (!is_deleted)
            count += (left[count] = input_path_value(&dataset->inputs[i], column)) != NULL;
    }
    Type type;
    TRY(hive_type(left, count, plan->arena.memory, &type, error));
    return type.kind == TYPE_NULL || type_domain(type) == DOMAIN_TEXT ||
           FAIL(error,
                "without the erased partitions \"%s\" would read as %s, and a second run could "
                "match other rows; pass --type %s=string",
                field->name, type_name(type).text, field->name);
}

bool choose_deleted_files(Plan *plan, Clauses clauses, Removals *removals, Error *error) {
    bool deletes = false;
    for (FileRemoval *file = removals->files; file < removals->files + removals->count; file++) {
        // Shards divide the files by their places in the list.
        bool is_shared = plan->query->shard.count > 1;
        if (is_shared && file->has_erased_folder)
            return FAIL(error,
                        "the folder of %s is named after an erased value, and a shard cannot "
                        "delete it; run this job in one process",
                        file->path);
        file->is_deleted = !is_shared && file->removed == file->rows &&
                           (file->removed || file->has_erased_folder || file->was_emptied) &&
                           partition_size(file->path);
        deletes |= file->is_deleted;
    }
    for (size_t i = 0; deletes && i < clauses.count; i++)
        TRY(check_key_stays_text(plan, removals, clauses.items[i].column, error));
    return true;
}

static bool sync_folder(const char *path, Error *error) {
    return is_url(path) || folder_sync_entries(path, false) ||
           FAIL_SYSTEM(error, "cannot write %s", path);
}

// `*is_gone` stays false if it still has data. Hidden files alone would keep its name unnoticed.
static bool delete_if_empty(const char *path, bool is_partition, bool *is_gone, Error *error) {
    if (is_url(path))
        return delete_prefix_if_empty(path, is_partition, is_gone, error);
    DIR *folder = opendir(path);
    if (!folder)
        return FAIL_SYSTEM(error, "cannot delete %s", path);
    bool has_data = false;
    for (const struct dirent *entry; !has_data && (entry = readdir(folder));)
        has_data = name_is_data(entry->d_name);
    rewinddir(folder);
    Path marker;
    for (const struct dirent *entry; !has_data && (entry = readdir(folder));)
        if (name_is_marker(entry->d_name) && path_format(&marker, "%s/%s", path, entry->d_name))
            (void)unlink(marker.text);
    (void)closedir(folder);
    *is_gone = !has_data && rmdir(path) == 0;
    if (has_data)
        return sync_folder(path, error);
    return *is_gone || !is_partition ||
           FAIL_SYSTEM(error, "the rows are removed, but their folder %s cannot be deleted", path);
}

static bool is_input(const Query *query, const char *folder) {
    for (size_t i = 0; is_url(folder) && i < query->inputs.count; i++) {
        const char *input = query->inputs.items[i];
        if (string_starts_with(input, folder) &&
            (!input[strlen(folder)] || strcmp(input + strlen(folder), "/") == 0))
            return true;
    }
    struct stat ours, theirs;
    for (size_t i = 0; stat(folder, &ours) == 0 && i < query->inputs.count; i++)
        if (stat(query->inputs.items[i], &theirs) == 0 && ours.st_dev == theirs.st_dev &&
            ours.st_ino == theirs.st_ino)
            return true;
    return false;
}

// A table keeps its last file, and so its columns, above the partitions.
static bool remove_file(const Plan *plan, const FileRemoval *file, bool is_last, Error *error) {
    Path top, target;
    TRY(path_format(&top, "%.*s", (int)partition_size(file->path), file->path));
    bool is_partition = true;
    while (is_partition && strchr(top.text, '/'))
        is_partition = go_up_to_partition(&top);
    bool moves_up = is_last && !is_partition && is_input(plan->query, top.text) &&
                    path_format(&target, "%s%s", top.text, strrchr(file->path, '/'));
    if (is_url(file->path))
        return remove_emptied_object(file, moves_up ? target.text : NULL, plan->arena.memory,
                                     error);
    // The mark lapses if another program writes the file.
    bool is_still_empty = false;
    TRY(file_is_marked_emptied(file->path, plan->arena.memory, &is_still_empty, error) &&
        (is_still_empty ||
         FAIL(error, "%s changed while the job ran, so it was not deleted; run the job again",
              file->path)));
    marks_remove(file->path);
    if (moves_up && renameat2(AT_FDCWD, file->path, AT_FDCWD, target.text, RENAME_NOREPLACE) == 0)
        return true;
    return unlink(file->path) == 0 || FAIL_SYSTEM(error, "cannot delete %s", file->path);
}

static bool delete_folders(const char *file, Error *error) {
    Path path;
    TRY(path_format(&path, "%s", file));
    size_t innermost = partition_size(file);
    for (bool is_gone = true; is_gone;) {
        if (!strchr(path.text, '/'))
            return sync_folder(".", error);
        bool is_partition = go_up_to_partition(&path);
        if (!is_partition && strlen(path.text) < innermost)
            return sync_folder(*path.text ? path.text : "/", error);
        TRY(delete_if_empty(path.text, is_partition, &is_gone, error));
    }
    return true;
}

typedef struct Deletion {
    const Plan *plan;
    const Removals *removals;
    bool empties_table;
} Deletion;

static bool delete_file(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const Deletion *deletion = context;
    const FileRemoval *file = &deletion->removals->files[index];
    bool is_last = deletion->empties_table && index + 1 == deletion->removals->count;
    if (!file->is_deleted)
        return true;
    // A signal waits, since no later job would see a folder that has lost its files.
    Temporaries *temporaries = is_url(file->path) ? NULL : deletion->plan->context->temporaries;
    if (is_url(file->path))
        uploads_guard();
    sigset_t signals = temporaries_lock(temporaries);
    bool is_gone =
        remove_file(deletion->plan, file, is_last, error) && delete_folders(file->path, error);
    temporaries_unlock(temporaries, &signals);
    if (is_url(file->path))
        uploads_unguard();
    return is_gone;
}

bool delete_partitions(const Plan *plan, const Removals *removals, Error *error) {
    size_t count = 0;
    bool are_objects = true, deletes_objects = false;
    for (const FileRemoval *file = removals->files; file < removals->files + removals->count;
         file++) {
        count += file->is_deleted;
        are_objects &= is_url(file->path);
        deletes_objects |= file->is_deleted && is_url(file->path);
    }
    // The hidden object of the job's own probe may lie in a partition until then.
    if (deletes_objects)
        uploads_await_guards();
    unsigned threads = count && are_objects ? store_waiting_threads(removals->files->path, 1) : 1;
    return parallel_for(removals->count, threads, delete_file,
                        &(Deletion){plan, removals, count == plan->dataset->input_count}, error);
}
