#include "host/engine/earlier_runs.h"

#include <ctype.h>
#include <strings.h>

#include "host/base/checksum.h"
#include "host/base/threads.h"
#include "host/engine/fingerprint.h"
#include "host/engine/shard.h"
#include "host/operator/removals/removals.h"
#include "host/query/column_names.h"

#define ADVICE "to make them once more, give this run a --run-id"

// ---- Hashes of changes

// A command that is typed again may differ in spaces and letter case.
static uint64_t add_text(uint64_t hash, const char *text) {
    for (; text && *text; text++)
        if (!isspace((unsigned char)*text))
            hash = checksum(&(char){(char)tolower((unsigned char)*text)}, 1, hash);
    return checksum("", 1, hash);
}

static uint64_t hash_of(const Query *query, const char *flag, const char *column) {
    return add_text(add_text(add_text(0, query->run_id), flag), column);
}

static uint64_t drop_hash(const Query *query, const char *column) {
    return hash_of(query, "drop", column);
}

static uint64_t rename_hash(const Query *query, NewName rename) {
    return add_text(hash_of(query, "rename", rename.column), rename.name);
}

static uint64_t replace_hash(const Query *query, const char *column) {
    uint64_t hash = hash_of(query, "replace", column);
    for (const Step *step = query->steps; step < query->steps + query->step_count; step++)
        if (step->kind == STEP_REPLACE && strcasecmp(step->name, column) == 0)
            hash = add_text(hash, step->text);
    return hash;
}

static bool has_change(const FileMarks *marks, uint64_t change) {
    for (size_t i = 0; i < marks->count; i++)
        if (marks->items[i].change == change)
            return true;
    return false;
}

// ---- Before the first pass

static bool is_changed(const Query *query, const char *column) {
    for (const Step *step = query->steps; step < query->steps + query->step_count; step++)
        if (step->kind == STEP_REPLACE && strcasecmp(step->name, column) == 0)
            return true;
    for (size_t i = 0; i < query->rename.count; i++)
        if (strcasecmp(query->rename.items[i].column, column) == 0 ||
            strcmp(query->rename.items[i].name, column) == 0)
            return true;
    return names_include(query->drop, column);
}

// A file that is passed over still gives the table its other columns and its folders' values, so
// that every run and shard sees the same types. Of the columns that the job changes it may have
// either form, so those lose their types, and a new name must not clash with the old one.
static void disregard_changed_columns(const Query *query, Schema *schema) {
    for (size_t i = 0; i < schema->count; i++)
        if (is_changed(query, schema->fields[i].name))
            schema->fields[i] = (Field){schema->fields[i].name, .hidden = schema->fields[i].hidden};
    for (size_t i = 0; i < query->rename.count; i++) {
        NewName rename = query->rename.items[i];
        size_t column = schema_find(schema, rename.name);
        bool is_only_case = strcasecmp(rename.column, rename.name) == 0;
        if (column != NO_COLUMN && is_only_case &&
            schema_find(schema, rename.column) == NO_COLUMN) {
            schema->fields[column].name = rename.column;
            schema->chains = NULL;
        } else if (column != NO_COLUMN) {
            schema->fields[column].hidden = true;
        }
    }
}

static bool was_last(const EarlierRuns *runs, const FileMarks *marks) {
    const FileMark *last = marks->count ? &marks->items[marks->count - 1] : NULL;
    return last && (last->job == runs->job || last->job == runs->job_now);
}

static void note_changes_made(EarlierRuns *runs, const FileMarks *marks) {
    const Query *query = runs->query;
    if (was_last(runs, marks))
        __atomic_store_n(&runs->has_run, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < query->drop.count + query->rename.count; i++)
        if (has_change(marks, i < query->drop.count
                                  ? drop_hash(query, query->drop.items[i])
                                  : rename_hash(query, query->rename.items[i - query->drop.count])))
            __atomic_store_n(&runs->were_made[i], true, __ATOMIC_RELAXED);
}

// The marks are read after the file was opened, so a new file never comes without them.
static bool open_input(InputFilter *filter, const Dataset *dataset, Input *input, Error *error) {
    EarlierRuns *runs = (EarlierRuns *)filter;
    bool is_own =
        shard_has_file(runs->query->shard, (size_t)(input - dataset->inputs), dataset->input_count);
    TRY(input_open(input, is_own ? &dataset->options : &runs->for_other_shards, error));
    if (!source_is_repeatable(input->source) || strcmp(input->path, "-") == 0)
        return true;
    FileMarks marks;
    TRY(marks_read(input->path, &marks, error));
    note_changes_made(runs, &marks);
    if (!is_own || !was_last(runs, &marks))
        marks.count = 0;
    TRY(marks_verify(input->path, &marks, runs->memory, error));
    input->is_passed_over = !is_own || marks.count;
    if (input->is_passed_over)
        disregard_changed_columns(runs->query, &input->reader->schema);
    return true;
}

// Another job would take NULLs for its values.
static bool next_lost_column(const InputFilter *filter, size_t *next, Field *field) {
    const EarlierRuns *runs = (const EarlierRuns *)filter;
    const Query *query = runs->query;
    while (*next < query->drop.count + query->rename.count) {
        size_t i = (*next)++;
        *field = (Field){i < query->drop.count ? query->drop.items[i]
                                               : query->rename.items[i - query->drop.count].column,
                         .hidden = true,
                         .conflict = runs->has_run ? NULL : "an earlier job dropped or renamed it"};
        if (runs->has_run || runs->were_made[i])
            return true;
    }
    return false;
}

static bool asks_the_time(const Query *query) {
    for (size_t i = 0; query->now && i < query->setting_count; i++)
        if (query->settings[i].value && text_mentions(query->settings[i].value, "now"))
            return true;
    return false;
}

bool earlier_runs_open(EarlierRuns *runs, const Query *query, const ReadOptions *read, Arena *arena,
                       Error *error) {
    *runs = (EarlierRuns){{open_input, next_lost_column}, query, .memory = read->memory};
    TRY((runs->were_made =
             ARENA_ZEROED(arena, bool, query->drop.count + query->rename.count, error)) &&
        hash_upkeep(query, read, arena, &runs->job, error));
    runs->job_now = asks_the_time(query) ? add_text(runs->job, query->now) : runs->job;
    return true;
}

// ---- After it

// A second run would take a renamed column for the one that had its name before.
static bool reuses_names(const Query *query) {
    for (size_t i = 0; i < query->rename.count; i++) {
        const char *name = query->rename.items[i].name;
        if (names_include(query->drop, name))
            return true;
        for (size_t k = 0; k < query->rename.count; k++)
            if (k != i && strcasecmp(query->rename.items[k].column, name) == 0)
                return true;
    }
    return false;
}

// The column that the edit would change in a way that it has been changed before, or NULL.
static const char *find_repeat(const Query *query, const FileEdit *edit, const FileMarks *marks) {
    for (size_t i = 0; i < edit->patch_count; i++) {
        const ColumnChange *change = edit->patches[i].change;
        if (!change->is_repeatable && has_change(marks, replace_hash(query, change->field.name)))
            return change->field.name;
    }
    TRY(marks->count && reuses_names(query));
    for (size_t i = 0; i < edit->drop.count; i++)
        if (has_change(marks, drop_hash(query, edit->drop.items[i])))
            return edit->drop.items[i];
    for (size_t i = 0; i < edit->rename.count; i++)
        if (has_change(marks, rename_hash(query, edit->rename.items[i])))
            return edit->rename.items[i].column;
    return NULL;
}

typedef struct Checking {
    const EarlierRuns *runs;
    const Removals *removals;
} Checking;

static bool check_file(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const Checking *checking = context;
    const EarlierRuns *runs = checking->runs;
    const FileRemoval *file = &checking->removals->files[index];
    FileMarks marks;
    TRY(marks_read(file->path, &marks, error));
    const char *column = find_repeat(runs->query, &file->edit, &marks);
    TRY(!column || marks_verify(file->path, &marks, runs->memory, error));
    return !column || !marks.count ||
           FAIL(error,
                "--in-place: %s already has these changes to \"%s\", from a job with other options "
                "or keys, or from before a later change; repeat that job exactly to finish it "
                "or, " ADVICE,
                file->path, column);
}

bool earlier_runs_check(const EarlierRuns *runs, const Plan *plan, const Removals *removals,
                        Error *error) {
    TRY(parallel_for(removals->count, plan->dataset->options.threads, check_file,
                     &(Checking){runs, removals}, error));
    size_t done = 0;
    for (size_t i = 0; i < plan->dataset->input_count; i++)
        done += plan->dataset->inputs[i].is_passed_over &&
                shard_has_file(runs->query->shard, i, plan->dataset->input_count);
    if (done)
        note(&plan->context->notes, "%zu %s these changes from an earlier run, and %s; " ADVICE,
             done, done == 1 ? "file has" : "files have",
             done == 1 ? "stays as it is" : "stay as they are");
    return true;
}

static bool is_repeatable(const ColumnChanges *changes) {
    for (const ColumnChange *change = changes->items; change < changes->items + changes->count;
         change++)
        TRY(change->is_repeatable && !change->changes_type && !change->name);
    return true;
}

// At a later time a job has more to do in the files that it has done, and they must not be passed
// over. But if it cannot be repeated, that is the only way to finish it.
static uint64_t job_to_mark(const EarlierRuns *runs, const ColumnChanges *changes) {
    const Query *query = runs->query;
    bool removes_rows =
        query->predicates.count || query_has(query, OPTION_IN) || query_has(query, OPTION_NOT_IN);
    for (size_t i = 0; !removes_rows && i < changes->replaced; i++)
        if (!changes->items[i].is_repeatable || changes->items[i].changes_type)
            return runs->job;
    return runs->job_now;
}

void earlier_runs_mark(const EarlierRuns *runs, const Removals *removals, const FileEdit *edit,
                       FileMarks *marks) {
    const Query *query = runs->query;
    if (is_repeatable(&removals->changes))
        return;
    uint64_t job = job_to_mark(runs, &removals->changes);
    for (size_t i = 0; i < edit->drop.count; i++)
        marks_add(marks, (FileMark){drop_hash(query, edit->drop.items[i]), job});
    for (size_t i = 0; i < edit->rename.count; i++)
        marks_add(marks, (FileMark){rename_hash(query, edit->rename.items[i]), job});
    for (size_t i = 0; i < edit->patch_count; i++)
        marks_add(marks, (FileMark){replace_hash(query, edit->patches[i].change->field.name), job});
}
