#include "host/serve/service.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "host/engine/run.h"
#include "host/serve/cached_lookup.h"
#include "host/serve/cached_reader.h"
#include "host/serve/packet.h"
#include "host/serve/query_files.h"
#include "host/serve/response_writer.h"

typedef struct ServedQuery {
    WriterSource writers;
    ResponseWriter response;
    CacheUse use;
} ServedQuery;

static Writer *open_writer(WriterSource *source, Role role, const WriteOptions *options,
                           Error *error) {
    ResponseWriter *response = &((ServedQuery *)source)->response;
    const Query *query = &response->request->query;
    // To write the rows, the client has to split all the text anyway.
    if (options->first_input && reader_is_text(options->first_input) &&
        query->device == DEVICE_AUTO && !query->step_count && !query_has_summary(query)) {
        error_set(error, "picking rows of text is faster without it");
        return NULL;
    }
    return response_writer_output(response, role, options, error);
}

static bool send_response(const Connection *connection, int message, Error *error) {
    return packet_send(connection->socket, (Packet){.kind = PACKET_RESPONSE}, &message, 1, false,
                       error);
}

// The client checks that its files' sizes and times have not changed since.
static bool deliver(Connection *connection, ServedQuery *served, const Report *report) {
    ResponseWriter *response = &served->response;
    Error *error = &connection->failure;
    response->trailer.report = *report;
    response->trailer.report.bytes_read += served->use.bytes_read;
    page_counts_add(&response->trailer.report.pages, served->use.pages);
    response->trailer.cache = served->use.report;
    if (connection->socket < 0)
        return true;
    if (freshness_saw_writer(&connection->service->freshness, &response->request->files))
        return FAIL(error, "a file was opened for writing while the job ran");
    TRY(response_writer_finish(response, error));
    cache_use_count(&connection->service->answered_jobs, 1);
    return send_response(connection, response->descriptor, error);
}

// The response leaves before the query's tables are released.
static bool run_served(Connection *connection, const Request *request, ServedQuery *served,
                       bool keeps_columns) {
    Service *service = connection->service;
    Query query = request->query;
    query.device = service->device;
    Memory memory = {.footprint = service->footprint.limit ? &service->footprint : NULL,
                     .always_spills = request->always_spills};
    Context context = context_for(&query, &memory);
    context.threads = MIN(context.threads, service->threads);
    context.skips = service->skips;
    context.folder = request->folder;
    context.notes = (Notes){response_writer_note, &served->response};
    if (query_has(&query, OPTION_EXPLAIN))
        context.explain = (Notes){response_writer_explain, &served->response};
    context.progress = &connection->progress;
    context.is_cancelled = &connection->is_abandoned;
    context.backend = service->backend;
    context.why_this_backend = "the server is on it";
    context.files = &request->files;
    context.readers = keeps_columns ? &served->use.readers : NULL;
    context.lookups = &served->use.lookups;
    context.writers = &served->writers;

    Error *error = &connection->failure;
    Run run;
    Report report;
    bool answered = run_open(&run, &query, &context, NULL, &report, error) &&
                    run_scan(&run, error) && run_publish(&run, error) &&
                    deliver(connection, served, &report);
    run_close(&run);
    return answered;
}

static bool run_once(Connection *connection, const Request *request, bool keeps_columns) {
    Service *service = connection->service;
    ServedQuery served = {.writers.open = open_writer,
                          .use = {.readers = {cached_reader_open},
                                  .lookups = {cached_lookup_build},
                                  .query = &request->query,
                                  .cache = &service->cache,
                                  .backend = service->backend,
                                  .freshness = &service->freshness,
                                  .is_stopping = &service->is_stopping,
                                  .writes_rows = query_writes_rows(&request->query),
                                  .lock = PTHREAD_MUTEX_INITIALIZER}};
    memcpy(served.writers.formats, request->formats, sizeof request->formats);
    bool answered = response_writer_open(&served.response, request, &connection->failure) &&
                    run_served(connection, request, &served, keeps_columns);
    response_writer_close(&served.response);
    cache_use_end(&served.use);
    // What was evicted, or needed only for reading, goes back to the system.
    if (served.use.report.added_bytes)
        malloc_trim(0);
    return answered;
}

static bool run_job(Connection *connection, Request *request) {
    freshness_watch(&connection->service->freshness, &request->files);
    if (run_once(connection, request, true))
        return true;
    TRY(connection->failure.kind == ERROR_DEVICE_MEMORY);
    while (cache_evict_oldest(&connection->service->cache)) {
    }
    return run_once(connection, request, false);
}

// The first descriptor was the request's own.
static bool attach_files(GivenFiles *files, const Buffer *received, Error *error) {
    size_t taken = 1, count = received->size / sizeof(int);
    for (GivenFile *file = files->items; file != files->items + files->count; file++) {
        if (file->member_count)
            continue;
        TRY(taken < count || FAIL(error, "the message lacks some of its files"));
        file->descriptor = ((const int *)received->data)[taken++];
        TRY(given_file_identify(file, error));
    }
    given_files_sort(files);
    return true;
}

static bool check_device(const Service *service, const Request *request, Error *error) {
    const Query *query = &request->query;
    bool suits = query->device == DEVICE_AUTO ||
                 (query->device == service->device &&
                  (query->device == DEVICE_CPU || query->gpu_number == service->gpu_number));
    return (suits && (service->device == DEVICE_GPU || request->isa == isa_active())) ||
           FAIL(error, "it is on %s, and the job asks for another device", service->backend->name);
}

static bool serve_job(Connection *connection, const Buffer *received, Arena *arena) {
    Error *error = &connection->failure;
    Text bytes;
    TRY((received->size || FAIL(error, "the message has no job")) &&
        message_read(*(const int *)received->data, arena, &bytes, error));
    Request request = {0};
    Wire wire = wire_from(bytes, arena, error);
    wire_request(&wire, &request);
    TRY(!wire.failed && attach_files(&request.files, received, error) &&
        check_device(connection->service, &request, error));
    __atomic_store_n(&connection->has_job, true, __ATOMIC_RELAXED);
    (void)TEMP_FAILURE_RETRY(sem_wait(&connection->service->turns));
    bool answered = __atomic_load_n(&connection->is_abandoned, __ATOMIC_RELAXED)
                        ? FAIL(error, "nobody waits for the answer")
                        : run_job(connection, &request);
    sem_post(&connection->service->turns);
    return answered;
}

static bool serve_status(Connection *connection, Arena *arena) {
    Service *service = connection->service;
    Error *error = &connection->failure;
    ServerStatus status = {
        .socket = service->socket,
        .device = service->backend->name,
        .process = (uint64_t)getpid(),
        .answered_jobs = __atomic_load_n(&service->answered_jobs, __ATOMIC_RELAXED),
        .refused_jobs = __atomic_load_n(&service->refused_jobs, __ATOMIC_RELAXED)};
    int message = -1;
    TRY(cache_describe(&service->cache, &status, arena, error) && message_open(&message, error));
    Buffer bytes = {0};
    Wire wire = wire_to(&bytes, error);
    wire_status(&wire, &status);
    bool sent = !wire.failed && message_append(message, &bytes, error) &&
                send_response(connection, message, error);
    buffer_free(&bytes);
    close(message);
    return sent;
}

void connection_serve(Connection *connection) {
    Packet packet;
    Buffer received = {0};
    Arena arena = {0};
    bool has_asked = packet_receive(connection->socket, &packet, &received, &connection->failure);
    bool served =
        has_asked && (packet.kind == PACKET_STATUS ? serve_status(connection, &arena)
                                                   : serve_job(connection, &received, &arena));
    descriptors_close(&received);
    arena_free(&arena);
    if (served) {
        connection->failure.kind = ERROR_FINAL;
        return;
    }
    cache_use_count(&connection->service->refused_jobs, has_asked);
    Packet refusal = {.kind = PACKET_REFUSAL};
    (void)snprintf(refusal.reason, sizeof refusal.reason, "%.*s", (int)sizeof refusal.reason - 1,
                   connection->failure.message);
    Error ignored;
    (void)!packet_send(connection->socket, refusal, NULL, 0, false, &ignored);
}

static void wait_until_settled(const Service *service, const GivenFiles *files) {
    double seconds = 0;
    for (size_t i = 0; i < files->count; i++)
        seconds = MAX(seconds, seconds_until_settled(&service->freshness, &files->items[i]));
    if (seconds > 0)
        (void)poll(NULL, 0, (int)(1000 * MIN(seconds, service->freshness.settle_seconds)) + 1);
}

bool service_load(Service *service, const Query *query, Error *error) {
    Request request = {.query = {.action = ACTION_VERIFY,
                                 .inputs = query->inputs,
                                 .read = query->read,
                                 .at_version = query->at_version,
                                 .settings = query->settings,
                                 .setting_count = query->setting_count,
                                 .given = query->given,
                                 .threads = service->threads}};
    Connection connection = {.service = service, .socket = -1};
    Arena arena = {0};
    Catalog catalog;
    ReadOptions read = query_read_options(query);
    catalog_init(read.catalog = &catalog, NULL);
    bool loaded =
        query_files_open(&request.query, &read, &arena, &request.files, &connection.failure);
    if (loaded)
        wait_until_settled(service, &request.files);
    loaded = loaded && run_job(&connection, &request);
    given_files_close(&request.files);
    catalog_free(&catalog);
    arena_free(&arena);
    *error = connection.failure;
    return loaded;
}
