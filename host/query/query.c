#include "host/query/query.h"

#include "host/io/url.h"

bool query_has_counters(const Query *query) {
    return query->count || query->count_by.count || query->aggregate_count;
}

bool query_has_summary(const Query *query) {
    return query_has_counters(query) || query->rule_count || query->describe;
}

bool query_sorts_summary(const Query *query) {
    return query_has_summary(query) && !query->passed && !query->failed;
}

bool query_selects_from_summary(const Query *query) {
    return query_has_summary(query) && !query_writes_rows(query);
}

bool query_changes_columns(const Query *query) {
    return query->drop.count || query->rename.count || query_has(query, OPTION_REPLACE) ||
           query->edit;
}

bool query_thins_rows(const Query *query) {
    return query->sample.given || key_columns_given(query->unique);
}

// Thinning leaves a row if there was one, which is all that --quiet asks.
bool query_needs_passes(const Query *query) {
    bool needs_some = (query_thins_rows(query) && !query->quiet) || query_selects_by_rank(query);
    for (size_t i = 0; i < query->rule_count; i++)
        needs_some |= key_columns_given(query->rules[i].unique) && !query->merge;
    return needs_some;
}

bool query_sorts_rows(const Query *query) {
    return query->sort.count && !query->in_place &&
           (!query_has_summary(query) || query->passed || query->failed);
}

bool query_marks_rows(const Query *query) {
    const Format *format =
        query->to || !query->output ? query->to : format_of_path(query->output, &(Codec){0});
    return format && format->takes_positions;
}

bool query_selects_by_rank(const Query *query) {
    return query_sorts_rows(query) && !query_has_summary(query) &&
           (query->top.given || query->offset.value) && (query->rest || query_marks_rows(query));
}

Limit query_sorted_rows_needed(const Query *query) {
    uint64_t skipped = MIN(query->offset.value, UINT64_MAX - query->top.value);
    return (Limit){query->top.given, query->top.given ? skipped + query->top.value : 0};
}

ReadOptions query_read_options(const Query *query) {
    ReadOptions options = query->read;
    options.version = query->at_version.given ? &query->at_version.value : NULL;
    return options;
}

bool query_writes_rows(const Query *query) {
    bool result_is_rows = !(query_has_summary(query) || query->quiet || query->in_place);
    return query->action == ACTION_QUERY &&
           (result_is_rows || query->rest || query->passed || query->failed);
}

bool query_keeps_all_rows(const Query *query) {
    for (size_t i = 0; i < query->step_count; i++)
        TRY(query->steps[i].kind != STEP_IN && query->steps[i].kind != STEP_NOT_IN);
    return !query->predicates.count && !query->masks.count && !query->invert &&
           !query->max_count.given && !query->shard.count && !query->partition_by.count &&
           !query->top.given && !query->offset.value && !query->merge && !query->rest &&
           !query->rule_count && !query_thins_rows(query);
}

const char *query_output_path(const Query *query, Role role) {
    switch (role) {
    case ROLE_RESULT:
        if (query->quiet || query->action == ACTION_VERIFY)
            return NULL;
        return query->output ? query->output : "-";
    case ROLE_REST: return query->rest;
    case ROLE_PASSED: return query->passed;
    case ROLE_FAILED: return query->failed;
    case ROLE_BAD: return query->bad_rows;
    case ROLE_COUNT: break;
    }
    UNREACHABLE();
}

static bool has_url(Names paths) {
    for (size_t i = 0; i < paths.count; i++)
        if (is_url(paths.items[i]))
            return true;
    return false;
}

bool query_writes_urls(const Query *query) {
    const char *outputs[ROLE_COUNT];
    return has_url(query_output_paths(query, outputs)) ||
           (query->in_place && has_url(query->inputs));
}

bool query_reads_urls(const Query *query) {
    for (size_t i = 0; i < query->step_count; i++)
        if (query->steps[i].path && is_url(query->steps[i].path))
            return true;
    return has_url(query->inputs) || has_url(query->masks);
}

Names query_output_paths(const Query *query, const char *room[ROLE_COUNT]) {
    Names paths = {room, 0};
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        if (query_output_path(query, role))
            room[paths.count++] = query_output_path(query, role);
    return paths;
}

bool query_spell_settings(const Query *query, OptionSet wanted, Buffer *out, Error *error) {
    for (OptionId id = 0; id < OPTION_TOTAL; id++) {
        for (size_t i = 0; (wanted & query->given & OPTION_BIT(id)) && i < query->setting_count;
             i++) {
            const char *value = query->settings[i].value ? query->settings[i].value : "";
            TRY(query->settings[i].id != id ||
                (buffer_append(out, option_table[id].name, strlen(option_table[id].name) + 1,
                               error) &&
                 buffer_append(out, value, strlen(value) + 1, error)));
        }
    }
    return true;
}
