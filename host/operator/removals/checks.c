#include "host/operator/removals/checks.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/dataset/catalog/folder_listing.h"
#include "host/dataset/catalog/logged_tables.h"
#include "host/io/output_object.h"
#include "host/io/output_prefix.h"
#include "host/io/path.h"
#include "host/io/remote/object.h"
#include "host/operator/removals/changed_objects.h"
#include "host/query/column_names.h"

static bool check_is_named_file(const Input *input, Error *error) {
    if (is_url(input->path))
        return check_is_in_bucket(input->path, error);
    Path resolved;
    // Only a name that the user gave can lead through /proc to an open descriptor.
    bool has_name = input->is_listed ||
                    (strcmp(input->path, "-") != 0 && path_resolve(input->path, &resolved) &&
                     !string_starts_with(resolved.text, "/proc/"));
    return (input->is_repeatable && has_name) ||
           FAIL(error, "%s is not a file that can be replaced; name the file, or write -o FILE",
                input->name);
}

static bool check_folder(const Query *query, const char *folder, Arena *scratch, Error *error) {
    if (query->rest && folder_would_list(folder, query->rest))
        return FAIL(error,
                    "--rest %s lies in the input folder %s, which would so get its rows back; "
                    "write elsewhere, or start its name with _",
                    query->rest, folder);
    Names appends = {0};
    TRY(folder_list_appends(folder, scratch, &appends, error));
    for (size_t i = 0; i < appends.count; i++) {
        bool is_undone = false;
        TRY(!is_url(folder) ||
            prefix_undo_dead_append(folder, appends.items[i], scratch, &is_undone, error));
        TRY(is_undone ||
            FAIL(error,
                 "%s shows an --append that has not finished, whose rows would be "
                 "missed; wait for it or, if it was killed, %s",
                 appends.items[i], is_url(folder) ? "for two minutes" : "run it again"));
    }
    return true;
}

// A second run would find its keys gone.
static bool check_keys_stay(const Plan *plan, Error *error) {
    for (size_t i = 0; i < plan->search_count; i++) {
        const Dataset *keys = plan->searches[i].lookup->dataset;
        for (size_t k = 0; keys && k < keys->input_count; k++)
            if (dataset_reads_file(plan->dataset, &keys->inputs[k].status))
                return FAIL(error, "%s is both a key file and an input; use a copy for the keys",
                            keys->inputs[k].name);
    }
    return true;
}

// Binding writes an added column out where it is used, so only the text shows whether it is.
static bool is_mentioned(const Query *query, const Step *added) {
    for (size_t i = 0; i < query->predicates.count; i++)
        if (text_mentions(query->predicates.items[i], added->name))
            return true;
    for (size_t i = 0; i < query->sort.count; i++)
        if (text_mentions(query->sort.items[i].text, added->name))
            return true;
    for (const Step *step = query->steps; step < query->steps + query->step_count; step++)
        if ((step != added && text_mentions(step->text, added->name)) ||
            names_include(step->columns, added->name))
            return true;
    return names_include(query->unique.names, added->name);
}

static bool fail_on_unused(const char *name, Error *error) {
    return FAIL(error,
                "each file keeps its own columns, so \"%s\" would not be written, and no "
                "condition or --replace uses it; -o FILE writes added columns",
                name);
}

// Someone who adds a column for no other purpose expects to find it in the files.
static bool check_added_columns_serve(const Plan *plan, Error *error) {
    const Query *query = plan->query;
    for (const Search *search = plan->searches; search < plan->searches + plan->search_count;
         search++)
        if (!search->used && search->lookup->column_count)
            return fail_on_unused(search->lookup->columns->field.name, error);
    for (size_t i = 0; i < query->step_count; i++)
        if (query->steps[i].kind == STEP_ADD && !is_mentioned(query, &query->steps[i]))
            return fail_on_unused(query->steps[i].name, error);
    return true;
}

static Uint128 file_number(const Input *input) {
    return (Uint128)input->status.st_dev << 64 | input->status.st_ino;
}

static int compare_files(const void *a, const void *b) {
    Uint128 left = file_number(*(const Input *const *)a),
            right = file_number(*(const Input *const *)b);
    return (left > right) - (left < right);
}

// A file would lose the rows that stay under its other name.
static bool check_files_differ(const Dataset *dataset, Arena *scratch, Error *error) {
    const Input **inputs = ARENA_ARRAY(scratch, const Input *, dataset->input_count, error);
    TRY(inputs);
    for (size_t i = 0; i < dataset->input_count; i++)
        inputs[i] = &dataset->inputs[i];
    qsort(inputs, dataset->input_count, sizeof *inputs, compare_files);
    for (size_t i = 1; i < dataset->input_count; i++)
        if (file_number(inputs[i - 1]) == file_number(inputs[i]))
            return FAIL(error, "%s and %s are the same file; name it once", inputs[i - 1]->name,
                        inputs[i]->name);
    return true;
}

static bool check_inputs(const Plan *plan, Arena *scratch, Error *error) {
    const Query *query = plan->query;
    const Dataset *dataset = plan->dataset;
    for (size_t i = 0; i < dataset->input_count; i++)
        TRY(check_is_named_file(&dataset->inputs[i], error));
    for (size_t i = 0; i < query->inputs.count; i++)
        TRY(!is_folder(query->inputs.items[i]) ||
            check_folder(query, query->inputs.items[i], scratch, error));
    struct stat rest;
    if (query->rest && is_url(query->rest))
        rest = object_status(&(RemoteObject){.url = query->rest, .version = ""});
    if (query->rest && (is_url(query->rest) || stat(query->rest, &rest) == 0) &&
        dataset_reads_file(dataset, &rest))
        return FAIL(error, "--rest %s is also an input; name a new file", query->rest);
    if (query->masks.count && dataset->input_count > 1)
        return FAIL(error, "--mask goes with one file only: once some of several had lost rows, a "
                           "second run would apply it to other rows");
    return (!query_thins_rows(query) || check_files_differ(dataset, scratch, error)) &&
           check_keys_stay(plan, error) && (query->rest || check_added_columns_serve(plan, error));
}

bool in_place_check_inputs(const Plan *plan, Error *error) {
    Arena scratch = {.memory = plan->arena.memory};
    bool is_sound = check_inputs(plan, &scratch, error);
    arena_free(&scratch);
    return is_sound || FAIL_AT(error, "--in-place");
}

// Every test of a column that a file lacks is NULL, and selects nothing.
static bool check_has_tested_columns(const Plan *plan, const FileRemoval *file, Error *error) {
    const Dataset *dataset = plan->dataset;
    ColumnList tested = plan->predicate.needs;
    for (size_t i = 0;
         file->rows && file->removed == file->rows && !plan->query->invert && i < tested.count; i++)
        if (tested.items[i] < dataset->schema.count &&
            !input_has_column(&dataset->inputs[file->input], tested.items[i]))
            return FAIL(error,
                        "%s has no column \"%s\", and would lose every row; keep them with IS "
                        "NULL, or say with -v which rows to remove",
                        file->path, dataset->schema.fields[tested.items[i]].name);
    return true;
}

static bool check_file(const Plan *plan, const FileRemoval *file, const char **resolved,
                       Arena *scratch, Error *error) {
    Path path;
    if (!file->was_emptied && !file->original.format->open_writer)
        return FAIL(error, "%s is %s, which bitfilter does not write", file->path,
                    file->original.format->name);
    if (is_url(file->path))
        return check_has_tested_columns(plan, file, error) && (*resolved = file->path);
    if (!path_resolve(file->path, &path))
        return FAIL_SYSTEM(error, "cannot write %s", file->path);
    Path folder = path_parent(path.text);
    if (access(path.text, W_OK) != 0 || access(folder.text, W_OK) != 0)
        return FAIL_SYSTEM(error, "cannot write %s", file->path);
    return check_has_tested_columns(plan, file, error) &&
           refuse_to_change_listed_files(folder.text, error) &&
           (*resolved = arena_copy(scratch, text_of(path.text), error));
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_removals(const Plan *plan, const Removals *removals, Arena *scratch,
                           Error *error) {
    const char **paths = ARENA_ARRAY(scratch, const char *, removals->count, error);
    TRY(paths);
    for (size_t i = 0; i < removals->count; i++)
        TRY(check_file(plan, &removals->files[i], &paths[i], scratch, error));
    qsort(paths, removals->count, sizeof *paths, compare_paths);
    for (size_t i = 1; i < removals->count; i++)
        if (strcmp(paths[i - 1], paths[i]) == 0)
            return FAIL(error, "%s is among the inputs twice; name it once", paths[i]);
    return check_changed_objects(plan, removals, error);
}

bool in_place_check_removals(const Plan *plan, const Removals *removals, Error *error) {
    Arena scratch = {.memory = plan->arena.memory};
    bool is_sound = check_removals(plan, removals, &scratch, error);
    arena_free(&scratch);
    return is_sound || FAIL_AT(error, "--in-place");
}
