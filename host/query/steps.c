#include "host/query/steps.h"

#include <ctype.h>
#include <unistd.h>

#include "host/io/url.h"
#include "host/query/names.h"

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

static bool file_exists(const QueryBuilder *builder, const char *path) {
    return builder->files ? given_files_find(builder->files, path, &(Error){0}) != NULL
                          : access(path, F_OK) == 0;
}

// A URL has colons of its own: before its port, and perhaps in its folders, its query or a time.
static bool is_colon_of_url(Text before, Text after) {
    return url_split(before.data).path.data >= before.data + before.size ||
           (*after.data != '"' && (strpbrk(after.data, "/&=?") || isdigit((uint8_t)*after.data)));
}

static bool parse_key_file(const QueryBuilder *builder, Step *step, const char *text,
                           Error *error) {
    Arena *arena = builder->arena;
    step->path = text;
    Text path = text_of(text), keys;
    if (file_exists(builder, text) || !cut_at_last(&path, ":", &keys) ||
        (is_url(text) && is_colon_of_url(path, keys)))
        return true;
    if (!path.size)
        return FAIL(error, "FILE is missing before '%.200s'", text);
    TRY(step->path = arena_copy(arena, path, error));
    return parse_keys(step, keys, arena, error);
}

static bool check_set_is_new(const Query *query, const char *name, Error *error) {
    for (size_t i = 0; i < query->step_count; i++)
        if (query->steps[i].kind == STEP_SET && strcmp(query->steps[i].name, name) == 0)
            return FAIL(error, "two sets are named '%.200s'; rename one", name);
    return true;
}

static bool parse_step(const QueryBuilder *builder, Step *step, Text left, const char *right,
                       Error *error) {
    Arena *arena = builder->arena;
    switch (step->kind) {
    case STEP_ADD:
        step->text = right;
        return (step->name =
                    (*left.data == '"' ? parse_column : parse_new_name)(left, arena, error));
    case STEP_REPLACE: step->text = right; return (step->name = parse_column(left, arena, error));
    case STEP_SET:
        TRY(step->name = parse_new_name(left, arena, error));
        return check_set_is_new(builder->query, step->name, error) &&
               parse_key_file(builder, step, right, error);
    case STEP_BUCKET:
        TRY(parse_columns(left, &step->columns, arena, error));
        if (step->columns.count > 1)
            return FAIL(error, "it takes one column; repeat the option for each");
        return parse_columns(text_of(right), &step->edges, arena, error);
    case STEP_IN:
    case STEP_NOT_IN:
    case STEP_LOOKUP:
    case STEP_ASOF:
        return parse_columns(left, &step->columns, arena, error) &&
               parse_key_file(builder, step, right, error);
    }
    UNREACHABLE();
}

static const struct {
    OptionId option;
    const char *flag;
} step_options[] = {
    [STEP_IN] = {OPTION_IN, "--in"},       [STEP_NOT_IN] = {OPTION_NOT_IN, "--not-in"},
    [STEP_SET] = {OPTION_SET, "--set"},    [STEP_LOOKUP] = {OPTION_LOOKUP, "--lookup"},
    [STEP_ASOF] = {OPTION_ASOF, "--asof"}, [STEP_BUCKET] = {OPTION_BUCKET, "--bucket"},
    [STEP_ADD] = {OPTION_ADD, "--add"},    [STEP_REPLACE] = {OPTION_REPLACE, "--replace"},
};

const char *step_flag(const Step *step) {
    return step_options[step->kind].flag;
}

bool add_step(QueryBuilder *builder, Step **steps, const char *value, Error *error) {
    OptionId option = builder->setting.id;
    Step step = {.kind = STEP_IN, .setting = builder->query->setting_count - 1};
    while (step_options[step.kind].option != option)
        step.kind++;
    Text left;
    const char *right;
    size_t *count = &builder->query->step_count;
    // Its query may have an = of its own.
    TRY(!is_url(value) ||
        FAIL(error, "the URL should come in the form %s", option_table[option].argument));
    TRY(cut_assignment(value, option_table[option].argument, &left, &right, error) &&
        parse_step(builder, &step, left, right, error) &&
        ARENA_GROW(builder->arena, *steps, *count, error));
    (*steps)[(*count)++] = step;
    return true;
}
