#include "host/serve/request.h"

#include "host/query/settings.h"

void wire_format(Wire *wire, const Format **format) {
    uint8_t count = 0, number = 0;
    while (formats[count])
        number = formats[count++] == *format ? count : number;
    WIRE_VALUE(wire, number);
    if (!wire->out && wire_require(wire, number <= count) && number)
        *format = formats[number - 1];
}

// A merge reads little, and a server would fill its cache with files that --in-place is about to
// change. It keeps no text of the rows that it has read, which --bad-rows needs.
bool is_for_server(const Query *query) {
    return query->action == ACTION_QUERY && !query->merge && !query->in_place && !query->bad_rows;
}

static void wire_file(Wire *wire, GivenFile *file) {
    wire_string(wire, &file->path);
    wire_strings(wire, &file->members, &file->member_count);
    if (!wire->out)
        file->descriptor = file->member_count ? -1 : 0;
}

static void wire_setting(Wire *wire, Setting *setting) {
    uint8_t id = (uint8_t)setting->id;
    WIRE_VALUE(wire, id);
    wire_optional_string(wire, &setting->value);
    wire_optional_string(wire, &setting->line);
    if (wire_require(wire, id < OPTION_TOTAL && !setting->value == !option_table[id].argument))
        setting->id = id;
}

static void wire_settings(Wire *wire, Request *request) {
    Query *query = &request->query;
    Setting *settings = query->settings;
    size_t count = query->setting_count;
    WIRE_ARRAY(wire, settings, count);
    for (size_t i = 0; i < count; i++)
        wire_setting(wire, &settings[i]);
    if (wire->out || wire->failed)
        return;
    // The files' own order is that of their descriptors.
    GivenFiles sorted = {ARENA_ARRAY(wire->arena, GivenFile, request->files.count, wire->error),
                         request->files.count};
    wire->failed = !sorted.items;
    for (size_t i = 0; !wire->failed && i < sorted.count; i++)
        sorted.items[i] = request->files.items[i];
    if (!wire->failed)
        given_files_sort(&sorted);
    QueryBuilder builder = {.query = query, .arena = wire->arena, .files = &sorted};
    for (size_t i = 0; !wire->failed && i < count; i++)
        wire->failed = !query_set(&builder, settings[i], wire->error);
    wire->failed = wire->failed || !query_check(query, wire->error);
}

void wire_request(Wire *wire, Request *request) {
    Query *query = &request->query;
    WIRE_ARRAY(wire, request->files.items, request->files.count);
    for (size_t i = 0; i < request->files.count; i++)
        wire_file(wire, &request->files.items[i]);
    wire_strings(wire, &query->inputs.items, &query->inputs.count);
    wire_optional_string(wire, &query->read.zones.folder);
    wire_settings(wire, request);

    // What the client's environment and defaults have settled.
    wire_optional_string(wire, &request->folder);
    WIRE_VALUE(wire, query->device);
    WIRE_VALUE(wire, query->gpu_number);
    WIRE_VALUE(wire, query->threads);
    WIRE_VALUE(wire, query->memory_limit);
    WIRE_VALUE(wire, request->isa);
    wire_flag(wire, &request->always_spills);
    wire_flag(wire, &query->draws_histograms);
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
        wire_format(wire, &request->formats[role]);
        (void)wire_require(wire, !request->formats[role] == !query_output_path(query, role));
    }
    WIRE_VALUE(wire, request->shown_rows);
    // A --rules that gave no lines would leave --passed without rules.
    (void)wire_require(wire, is_for_server(query) && query->inputs.count && query->threads &&
                                 query->memory_limit &&
                                 (query->rule_count || !query_has(query, OPTION_RULES)) &&
                                 (wire->out || wire->position == wire->in.size));
}
