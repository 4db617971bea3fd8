#include "cmd/steps.h"

#include <unistd.h>

#include "cmd/names.h"

static bool parse_keys(Step *step, Text keys, Arena *arena, Error *error) {
    Text end;
    if (step->kind == STEP_ASOF && cut_at_last(&keys, "..", &end))
        TRY(step->end_key = parse_column(end, arena, error));
    TRY(parse_columns(keys, &step->keys, arena, error));
    if (step->kind == STEP_SET)
        return step->keys.count == 1 ||
               FAIL(error, "a set has one KEY; --in and --not-in take compound keys");
    return step->keys.count == step->columns.count ||
           FAIL(error, "%zu named before the '=' and %zu after the ':'; each COL needs one KEY",
                step->columns.count, step->keys.count);
}

static bool parse_key_file(Step *step, const char *text, Arena *arena, Error *error) {
    step->path = text;
    Text path = text_of(text), keys;
    if (access(text, F_OK) == 0 || !cut_at_last(&path, ":", &keys))
        return true;
    if (!path.size)
        return FAIL(error, "FILE is missing before '%.200s'", text);
    TRY(step->path = arena_copy(arena, path, error));
    return parse_keys(step, keys, arena, error);
}

static bool check_set_is_new(const Job *job, const char *name, Error *error) {
    for (size_t i = 0; i < job->step_count; i++)
        if (job->steps[i].kind == STEP_SET && strcmp(job->steps[i].name, name) == 0)
            return FAIL(error, "two sets are named '%.200s'; rename one", name);
    return true;
}

static bool parse_step(const Job *job, Step *step, Text left, const char *right, Arena *arena,
                       Error *error) {
    switch (step->kind) {
    case STEP_ADD:
        step->text = right;
        return (step->name =
                    (*left.data == '"' ? parse_column : parse_new_name)(left, arena, error));
    case STEP_SET:
        TRY(step->name = parse_new_name(left, arena, error));
        return check_set_is_new(job, step->name, error) &&
               parse_key_file(step, right, arena, error);
    case STEP_BUCKET:
        TRY(parse_columns(left, &step->columns, arena, error));
        if (step->columns.count > 1)
            return FAIL(error, "it takes one column; repeat the option for each");
        return parse_columns(text_of(right), &step->edges, arena, error);
    default:
        return parse_columns(left, &step->columns, arena, error) &&
               parse_key_file(step, right, arena, error);
    }
}

bool add_step(Job *job, StepKind kind, const char *value, const char *form, Arena *arena,
              Error *error) {
    Step step = {.kind = kind};
    Text left;
    const char *right;
    TRY(cut_assignment(value, form, &left, &right, error));
    TRY(parse_step(job, &step, left, right, arena, error));
    TRY(ARENA_GROW(arena, job->steps, job->step_count, error));
    job->steps[job->step_count++] = step;
    return true;
}
