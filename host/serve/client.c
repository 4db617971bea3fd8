#include "host/serve/client.h"

#include <unistd.h>

#include "host/engine/engine.h"
#include "host/format/choice.h"
#include "host/serve/packet.h"
#include "host/serve/query_files.h"
#include "host/serve/replay.h"
#include "host/serve/request.h"
#include "host/serve/socket.h"

static Request request_of(const Run *run, GivenFiles files) {
    Request request = {
        .query = *run->query, .folder = run->context.folder, .files = files, .isa = isa_active()};
    request.always_spills = run->context.memory->always_spills;
    request.query.threads = run->context.threads;
    request.query.memory_limit = run->context.memory->limit;
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
        const Destination *destination = &run->destinations.roles[role];
        if (destination->sink || destination->folder)
            request.formats[role] =
                destination->format ? destination->format : format_for_pipe(NULL);
        bool is_sorted = query_sorts_rows(run->query) && role != ROLE_REST;
        request.shown_rows[role] = is_sorted ? 0 : destination_shown_rows(destination);
    }
    return request;
}

static bool send_request(int connection, Request *request, Arena *arena, Error *error) {
    const GivenFiles *files = &request->files;
    int *descriptors = ARENA_ARRAY(arena, int, files->count + 1, error);
    TRY(descriptors && message_open(&descriptors[0], error));
    size_t count = 1;
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].descriptor >= 0)
            descriptors[count++] = files->items[i].descriptor;
    Buffer bytes = {0};
    Wire wire = wire_to(&bytes, error);
    wire_request(&wire, request);
    bool sent =
        !wire.failed && message_append(descriptors[0], &bytes, error) &&
        packet_send(connection, (Packet){.kind = PACKET_JOB}, descriptors, count, true, error);
    buffer_free(&bytes);
    close(descriptors[0]);
    return sent;
}

// On success, `descriptors` has the answer's.
static bool await_response(int connection, Progress *progress, Buffer *descriptors, Error *error) {
    for (Packet packet;;) {
        TRY(packet_receive(connection, &packet, descriptors, error));
        if (packet.kind == PACKET_RESPONSE && descriptors->size)
            return true;
        if (packet.kind != PACKET_BUSY)
            return FAIL(error, "%s", packet.reason);
        if (!progress)
            continue;
        __atomic_store_n(&progress->done_bytes, packet.done_bytes, __ATOMIC_RELAXED);
        __atomic_store_n(&progress->total_bytes, packet.total_bytes, __ATOMIC_RELAXED);
        __atomic_store_n(&progress->rows, packet.rows, __ATOMIC_RELAXED);
    }
}

static bool has_work_for_server(const Query *query) {
    return query->predicates.count || query->step_count || query_has_summary(query) ||
           key_columns_given(query->unique) || query->top.given;
}

static bool check_unchanged(const GivenFiles *files, Error *error) {
    for (size_t i = 0; i < files->count; i++)
        if (!given_file_is_unchanged(&files->items[i]))
            return FAIL(error, "%s changed while the job ran", files->items[i].path);
    return true;
}

static bool consult(Client *client, int connection, const Run *run, Error *error) {
    const Query *query = run->query;
    TRY(has_work_for_server(query) || FAIL(error, "the job has nothing to select or count"));
    TRY(!query_reads_urls(query) || FAIL(error, "a server reads no URLs"));
    allow_many_descriptors();
    TRY(query_files_open(query, &run->read, &client->arena, &client->files, error));
    Request request = request_of(run, client->files);
    Buffer received = {0};
    bool answered = send_request(connection, &request, &client->arena, error) &&
                    await_response(connection, run->context.progress, &received, error) &&
                    response_open(&client->response, *(const int *)received.data,
                                  query_has_summary(query), &client->arena, error);
    descriptors_close(&received);
    return answered && check_unchanged(&client->files, error);
}

// False if the query must do without. Otherwise the server's notes have been said.
static bool ask(Client *client, const Run *run) {
    // The server would skip by its own setting.
    bool may_ask = is_for_server(run->query) && run->context.skips;
    int connection = may_ask ? socket_connect(client->socket, &client->reason) : -1;
    TRY(connection >= 0);
    bool answered = consult(client, connection, run, &client->reason);
    close(connection);
    client->use = answered ? SERVER_USED : SERVER_PASSED_OVER;
    if (!answered) {
        client_close(client);
        return false;
    }
    const Trailer *trailer = &client->response.trailer;
    for (const Remark *remark = trailer->remarks;
         remark != trailer->remarks + trailer->remark_count; remark++)
        note(remark->explains ? &run->context.explain : &run->context.notes, "%s", remark->text);
    return true;
}

// The counts are the server's, and the work is that of both.
static void join_reports(const Report *served, Report *report) {
    Report own = *report;
    *report = *served;
    report->bytes_read += own.bytes_read;
    report->peak_memory += own.peak_memory;
    report->spilled_bytes += own.spilled_bytes;
    report->prepare_seconds += own.prepare_seconds;
    report->scan_seconds += own.scan_seconds;
    report->finish_seconds += own.finish_seconds;
    for (Stage stage = STAGE_READ; stage < STAGE_COUNT; stage++)
        report->stage_seconds[stage] += own.stage_seconds[stage];
}

static bool complete(Client *client, Run *run, Error *error) {
    if (!ask(client, run))
        return engine_complete(run, error);
    bool was_used = false;
    TRY(replay_response(run, &client->response, &client->files, &was_used, error) &&
        run_publish(run, error));
    if (was_used)
        join_reports(&client->response.trailer.report, run->report);
    return true;
}

bool client_run(Client *client, const Query *query, const Context *context, Report *report,
                Error *error) {
    Run run;
    bool succeeded =
        run_open(&run, query, context, NULL, report, error) && complete(client, &run, error);
    run_close(&run);
    return succeeded;
}

void client_close(Client *client) {
    response_close(&client->response);
    given_files_close(&client->files);
    arena_free(&client->arena);
}

bool client_ask_status(const char *socket, ServerStatus *status, Arena *arena, Error *error) {
    int connection = socket_connect(socket, error);
    TRY(connection >= 0);
    Buffer received = {0};
    Text bytes;
    bool answered =
        packet_send(connection, (Packet){.kind = PACKET_STATUS}, NULL, 0, true, error) &&
        await_response(connection, NULL, &received, error) &&
        message_read(*(const int *)received.data, arena, &bytes, error);
    descriptors_close(&received);
    close(connection);
    if (!answered)
        return FAIL_AT(error, "cannot ask the server");
    Wire wire = wire_from(bytes, arena, error);
    *status = (ServerStatus){0};
    wire_status(&wire, status);
    return !wire.failed;
}
