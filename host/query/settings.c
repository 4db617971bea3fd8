// The setters of options.def. Each takes the member that its row names, and the option's value.
#include "host/query/settings.h"

#include "host/expr/time_literal.h"
#include "host/query/column_names.h"
#include "host/query/names.h"
#include "host/query/sort_keys.h"
#include "host/query/steps.h"
#include "host/query/values.h"

enum { MOST_THREADS = 1024, MOST_RULES = 10000 };

// ---- Plain values

static bool leave_to_command(QueryBuilder *builder, const OptionSet *given, const char *value,
                             Error *error) {
    (void)builder, (void)value, (void)error;
    (void)given;
    return true;
}

static bool set_flag(QueryBuilder *builder, bool *flag, const char *value, Error *error) {
    (void)builder, (void)value, (void)error;
    *flag = true;
    return true;
}

static bool set_text(QueryBuilder *builder, const char **text, const char *value, Error *error) {
    (void)builder, (void)error;
    *text = value;
    return true;
}

static bool add_text(QueryBuilder *builder, Names *texts, const char *value, Error *error) {
    return names_add(texts, value, builder->arena, error);
}

static bool add_columns(QueryBuilder *builder, Names *columns, const char *value, Error *error) {
    return parse_columns(text_of(value), columns, builder->arena, error);
}

static bool add_key_columns(QueryBuilder *builder, KeyColumns *columns, const char *value,
                            Error *error) {
    return parse_key_columns(text_of(value), columns, builder->arena, error);
}

static bool set_allowance(QueryBuilder *builder, Allowance *allowance, const char *value,
                          Error *error) {
    (void)builder;
    return parse_allowance(value, allowance, error);
}

static bool set_limit(QueryBuilder *builder, Limit *limit, const char *value, Error *error) {
    (void)builder;
    limit->given = true;
    return parse_count(value, 0, UINT64_MAX, &limit->value, error);
}

static bool set_positive_limit(QueryBuilder *builder, Limit *limit, const char *value,
                               Error *error) {
    (void)builder;
    limit->given = true;
    return parse_count(value, 1, UINT64_MAX, &limit->value, error);
}

static bool set_size(QueryBuilder *builder, size_t *size, const char *value, Error *error) {
    (void)builder;
    return parse_size(value, size, error);
}

// ---- Inputs

static bool set_input_format(QueryBuilder *builder, const Format **format, const char *value,
                             Error *error) {
    (void)builder;
    return (*format = parse_format(value, FOR_READING, error));
}

static bool add_declared_type(QueryBuilder *builder, ReadOptions *read, const char *value,
                              Error *error) {
    Arena *arena = builder->arena;
    DeclaredType declared;
    Text column;
    const char *type;
    TRY(cut_assignment(value, option_table[OPTION_TYPE].argument, &column, &type, error));
    TRY(declared.column = parse_column(column, arena, error));
    TRY(type = arena_copy(arena, trim_spaces(text_of(type)), error));
    TRY(type_parse(type, &declared.type, error));
    for (size_t i = 0; i < read->declared_count; i++)
        if (strcmp(read->declared[i].column, declared.column) == 0)
            return FAIL(error, "'%.200s' is given two types; keep one", declared.column);
    DeclaredType *all = (DeclaredType *)read->declared;
    TRY(ARENA_GROW(arena, all, read->declared_count, error));
    all[read->declared_count++] = declared;
    read->declared = all;
    return true;
}

// It must exist even if the query needs no rules, since outputs are labelled with it.
static bool set_zone(QueryBuilder *builder, ZoneOptions *zones, const char *value, Error *error) {
    const Zone *zone =
        zones_find(&(Zones){.options = *zones, .arena = builder->arena}, value, error);
    return zone && (zones->chosen = zone->name);
}

static bool set_moment(QueryBuilder *builder, const char **text, const char *value, Error *error) {
    Moment moment;
    if (!parse_time_literal(text_of(value), &moment) || !moment.has_date)
        return FAIL(error, "'%s' is not a date and time, such as 2024-01-31T12:30Z", value);
    return set_text(builder, text, value, error);
}

static bool set_delimiter(QueryBuilder *builder, char *delimiter, const char *value, Error *error) {
    (void)builder;
    return parse_delimiter(value, delimiter, error);
}

static bool set_character(QueryBuilder *builder, char *character, const char *value, Error *error) {
    (void)builder;
    return parse_character(value, character, error);
}

static bool set_skip(QueryBuilder *builder, TextOptions *text, const char *value, Error *error) {
    (void)builder;
    text->has_skip = true;
    return parse_count(value, 0, UINT64_MAX, &text->skip, error);
}

static bool set_footer(QueryBuilder *builder, TextOptions *text, const char *value, Error *error) {
    (void)builder;
    text->has_footer = true;
    return parse_count(value, 0, UINT32_MAX, &text->footer, error);
}

static bool add_null_word(QueryBuilder *builder, TextOptions *text, const char *value,
                          Error *error) {
    Names words = {(const char **)text->null_words, text->null_word_count};
    TRY(names_add(&words, value, builder->arena, error));
    text->null_words = words.items;
    text->null_word_count = words.count;
    return true;
}

// ---- Summaries

static bool add_aggregate(QueryBuilder *builder, Aggregate **aggregates, const char *value,
                          Error *error) {
    size_t *count = &builder->query->aggregate_count;
    TRY(ARENA_GROW(builder->arena, *aggregates, *count, error));
    (*aggregates)[(*count)++] = aggregate_of(option_table[builder->setting.id].name, value);
    return true;
}

static bool add_quantile(QueryBuilder *builder, Aggregate **aggregates, const char *value,
                         Error *error) {
    return add_aggregate(builder, aggregates, value, error) &&
           aggregate_read_fraction(&(*aggregates)[builder->query->aggregate_count - 1], error);
}

static bool add_rule(QueryBuilder *builder, Definition **rules, const char *text, Error *error) {
    Query *query = builder->query;
    Arena *arena = builder->arena;
    Definition rule = {.place = builder->setting.line ? builder->setting.line : "--rule"};
    Text name;
    TRY(cut_assignment(text, "NAME=EXPR", &name, &rule.text, error));
    TRY(rule.name = parse_new_name(name, arena, error));
    rule.text = trim_spaces(text_of(rule.text)).data;
    TRY(parse_unique_rule(rule.text, &rule.unique, arena, error));
    if (query->rule_count == MOST_RULES)
        return FAIL(error, "a command takes at most %d rules; split them among several",
                    MOST_RULES);
    for (size_t i = 0; i < query->rule_count; i++)
        if (strcmp(query->rules[i].name, rule.name) == 0)
            return FAIL(error, "there is already a rule '%.200s', from %s; rename one", rule.name,
                        query->rules[i].place);
    TRY(ARENA_GROW(arena, *rules, query->rule_count, error));
    query->rules[query->rule_count++] = rule;
    return true;
}

// The command reads the file, and gives each of its lines as a further setting.
static bool add_rule_of_file(QueryBuilder *builder, Definition **rules, const char *value,
                             Error *error) {
    return !builder->setting.line || add_rule(builder, rules, value, error);
}

// ---- Outputs and running

static bool add_sort_keys(QueryBuilder *builder, SortKeys *keys, const char *value, Error *error) {
    return parse_sort_keys(value, keys, builder->arena, error);
}

// Letting the last one win would silently leave a file unwritten.
static bool set_output(QueryBuilder *builder, const char **path, const char *value, Error *error) {
    (void)builder;
    if (*path)
        return FAIL(error, "it is given twice, for %.200s and %.200s; keep one", *path, value);
    *path = value;
    return true;
}

static bool set_output_format(QueryBuilder *builder, const Format **format, const char *value,
                              Error *error) {
    (void)builder;
    return (*format = parse_format(value, FOR_WRITING, error));
}

static bool set_compression(QueryBuilder *builder, Compression *compression, const char *value,
                            Error *error) {
    (void)builder;
    return compression_parse(value, compression, error);
}

static bool set_device(QueryBuilder *builder, DeviceKind *device, const char *value, Error *error) {
    return parse_device(value, device, &builder->query->gpu_number, error);
}

static bool set_threads(QueryBuilder *builder, unsigned *threads, const char *value, Error *error) {
    (void)builder;
    uint64_t count;
    TRY(parse_count(value, 1, MOST_THREADS, &count, error));
    *threads = (unsigned)count;
    return true;
}

static bool set_shard(QueryBuilder *builder, Shard *shard, const char *value, Error *error) {
    (void)builder;
    return parse_shard(value, shard, error);
}

static bool ask_for_schema(QueryBuilder *builder, Action *action, const char *value, Error *error) {
    (void)builder, (void)value, (void)error;
    *action = ACTION_SCHEMA;
    return true;
}

static bool ask_to_verify(QueryBuilder *builder, Action *action, const char *value, Error *error) {
    (void)builder, (void)value, (void)error;
    *action = ACTION_VERIFY;
    return true;
}

bool query_set(QueryBuilder *builder, Setting setting, Error *error) {
    assert(setting.id < OPTION_TOTAL && !setting.value == !option_table[setting.id].argument);
    Query *query = builder->query;
    const Option *option = &option_table[setting.id];
    if (setting.value && !*setting.value && setting.id != OPTION_NULL_WORD)
        return FAIL(error, "its value is empty; write --%s %s", option->name, option->argument);
    TRY(ARENA_GROW(builder->arena, query->settings, query->setting_count, error));
    query->settings[query->setting_count++] = builder->setting = setting;
    query->given |= OPTION_BIT(setting.id);
    if (option->section == SECTION_TEXT && !query->read.text.first_flag)
        query->read.text.first_flag = option->name;
    switch (setting.id) {
#define OPTION(id, section, letter, name, argument, setter, member, help)                          \
    case OPTION_##id: return setter(builder, &query->member, setting.value, error);
#include "host/query/options.def"
#undef OPTION
    case OPTION_TOTAL: break;
    }
    UNREACHABLE();
}
