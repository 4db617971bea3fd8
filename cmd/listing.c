#include "cmd/listing.h"

#include <inttypes.h>

#include "host/dataset/catalog/catalog.h"
#include "host/dataset/catalog/logged_tables.h"
#include "host/io/url.h"

static void print_paths(FILE *out, const char *kind, const char *const *paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (paths[i])
            (void)fprintf(out, "%s%c%s%c", kind, '\0', paths[i], '\0');
}

static void print_typed_outputs(FILE *out, const Query *query) {
    const char *room[ROLE_COUNT];
    Names outputs = query_output_paths(query, room);
    Codec codec;
    for (size_t i = 0; i < outputs.count; i++)
        print_paths(out, "typed", &room[i], format_of_path(room[i], &codec) != NULL);
}

// A log that cannot be read is for the job to report.
static void print_table_version(FILE *out, const char *kind, const char *path,
                                const ReadOptions *read) {
    const Snapshot *table = NULL;
    bool may_be_table = path && (!is_url(path) || scheme_of(path) == SCHEME_S3);
    if (may_be_table && catalog_find(path, read, &table, &(Error){0}) && table)
        (void)fprintf(out, "%s%c%" PRIu64 "%c", kind, '\0', table->version, '\0');
}

// Shards start at different times, and must all read the same versions of Delta tables.
static void print_versions(FILE *out, const Query *query) {
    Catalog catalog;
    ReadOptions read = {.zones = query->read.zones, .threads = 1, .catalog = &catalog};
    catalog_init(&catalog, NULL);
    for (size_t i = 0; !query->at_version.given && i < query->inputs.count; i++)
        print_table_version(out, "version", query->inputs.items[i], &read);
    for (size_t i = 0; i < query->step_count; i++)
        print_table_version(out, "key version", query->steps[i].path, &read);
    catalog_free(&catalog);
}

static const char *kind_of(const Query *query, OptionId id) {
    if (OPTION_BIT(id) & sorting_options())
        return query_sorts_rows(query) ? "order" : query_has_summary(query) ? "counter" : "option";
    bool is_for_merge = OPTION_BIT(id) & counting_options() ||
                        (OPTION_BIT(id) & shaping_options() && query_selects_from_summary(query));
    return is_for_merge ? "counter" : "option";
}

bool check_listed_outputs(const Query *query, Error *error) {
    const char *room[ROLE_COUNT];
    Names outputs = query_output_paths(query, room);
    for (size_t i = 0; query->shard.count && i < outputs.count; i++)
        TRY(is_url(outputs.items[i]) || refuse_output_in_delta_table(outputs.items[i], error));
    return true;
}

void print_listing(FILE *out, const CommandLine *line) {
    const Query *query = &line->query;
    for (size_t i = 0; i < query->setting_count; i++) {
        Setting argument = query->settings[i];
        if (argument.id == OPTION_PARSE_ONLY || argument.line)
            continue;
        (void)fprintf(out, "%s%c--%s%s%s%c", kind_of(query, argument.id), '\0',
                      option_table[argument.id].name, argument.value ? "=" : "",
                      argument.value ? argument.value : "", '\0');
        print_paths(out, "file", &argument.value, argument.id == OPTION_RULES);
    }
    for (size_t i = 0; i < query->step_count; i++)
        print_paths(out, "file", &query->steps[i].path, 1);
    print_paths(out, "file", query->masks.items, query->masks.count);
    print_paths(out, "input", query->inputs.items, query->inputs.count);
    print_typed_outputs(out, query);
    if (query->shard.count)
        print_versions(out, query);
}
