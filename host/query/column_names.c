#include "host/query/column_names.h"

#include <ctype.h>
#include <strings.h>

#include "host/query/names.h"

static bool add_new_name(NewNames *names, NewName item, Arena *arena, Error *error) {
    TRY(ARENA_GROW(arena, names->items, names->count, error));
    names->items[names->count++] = item;
    return true;
}

bool add_renames(QueryBuilder *builder, NewNames *renames, const char *value, Error *error) {
    Arena *arena = builder->arena;
    Text rest = text_of(value);
    for (bool more = true; more;) {
        Text old = rest, name;
        more = cut_at_first(&old, ",", &rest);
        if (!cut_at_first(&old, "=", &name))
            return FAIL(error, "'%.200s' should have the form OLD=NEW", value);
        NewName item;
        TRY((item.column = parse_column(old, arena, error)) &&
            (item.name = parse_column(name, arena, error)) &&
            add_new_name(renames, item, arena, error));
    }
    return true;
}

static bool cut_at_as(Text *text, Text *name) {
    static const char *const spellings[] = {" AS ", " as ", " As "};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (cut_at_last(text, spellings[i], name))
            return true;
    return false;
}

bool add_taken(QueryBuilder *builder, Step **steps, const char *value, Error *error) {
    Arena *arena = builder->arena;
    size_t count = builder->query->step_count;
    while (count && (*steps)[count - 1].kind != STEP_LOOKUP &&
           (*steps)[count - 1].kind != STEP_ASOF)
        count--;
    TRY(count || FAIL(error, "it must follow the --lookup or --asof whose columns it names; to "
                             "choose the input's, use --select"));
    Text rest = text_of(value);
    for (bool more = true; more;) {
        Text column = rest, name;
        more = cut_at_first(&column, ",", &rest);
        NewName item = {0};
        TRY((!cut_at_as(&column, &name) || (item.name = parse_column(name, arena, error))) &&
            (item.column = parse_column(column, arena, error)) &&
            add_new_name(&(*steps)[count - 1].taken, item, arena, error));
    }
    return true;
}

const char *query_output_name(const Query *query, const char *column) {
    for (size_t i = 0; i < query->rename.count; i++)
        if (strcasecmp(query->rename.items[i].column, column) == 0)
            return query->rename.items[i].name;
    return column;
}

static bool is_name_byte(char byte) {
    return byte == '_' || isalnum((unsigned char)byte);
}

bool text_mentions(const char *text, const char *column) {
    for (const char *at = text; text && *at && (at = strcasestr(at, column)); at++)
        if ((at == text || !is_name_byte(at[-1])) && !is_name_byte(at[strlen(column)]))
            return true;
    return false;
}

bool names_include(Names names, const char *column) {
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.items[i], column) == 0)
            return true;
    return false;
}

static bool is_tested_before(const Query *query, const Step *replace) {
    for (const Step *step = query->steps; step < replace; step++)
        if ((step->kind == STEP_IN || step->kind == STEP_NOT_IN) &&
            names_include(step->columns, replace->name))
            return true;
    for (size_t i = 0; i < replace->setting; i++)
        if (query->settings[i].id == OPTION_PRED &&
            text_mentions(query->settings[i].value, replace->name))
            return true;
    return false;
}

const char *query_tests_before_replacing(const Query *query) {
    for (size_t i = 0; i < query->step_count; i++)
        if (query->steps[i].kind == STEP_REPLACE && is_tested_before(query, &query->steps[i]))
            return query->steps[i].name;
    return NULL;
}
