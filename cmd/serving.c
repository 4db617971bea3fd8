#include "cmd/serving.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

#include "cmd/quantities.h"
#include "cmd/signals.h"
#include "host/base/escape.h"
#include "host/serve/client.h"
#include "host/serve/server.h"

static void announce(const Server *server) {
    const Service *service = &server->service;
    (void)printf("bitfilter is serving on %s with %s; it holds %s of at most %s\n", service->socket,
                 service->backend->name, quantity_of_bytes((double)service->cache.bytes).text,
                 quantity_of_bytes((double)service->cache.limit).text);
    (void)fflush(stdout);
}

bool serve(const CommandLine *line, Error *error) {
    if (query_reads_urls(&line->query))
        return FAIL(error, "--serve: a server reads no URLs; a command reads them by itself");
    // Jobs' threads come and go. With a heap for each, every heap would grow to the largest job's
    // size.
    mallopt(M_ARENA_MAX, 1);
    Server server;
    int stop = -1;
    ServerSettings settings = {.socket = line->variables.socket, .skips = line->variables.skips};
    TRY(read_server_variables(&settings, error));
    bool is_ready = server_open(&server, &line->query, &settings, error) &&
                    ((stop = catch_stop_signals()) >= 0 || FAIL_SYSTEM(error, "cannot start"));
    if (is_ready)
        announce(&server);
    bool succeeded = is_ready && server_run(&server, stop, (double)line->idle_seconds, error);
    server_close(&server);
    return succeeded;
}

static void print_item(const HeldItem *item) {
    char line[1024], escaped[sizeof line * ESCAPE_GROWTH + 1];
    (void)snprintf(line, sizeof line, "%9s %6" PRIu64 " use%c  %s: %s",
                   quantity_of_bytes((double)item->bytes).text, item->uses,
                   item->uses == 1 ? ' ' : 's', item->file, item->what);
    *print_escaped(escaped, text_of(line)) = '\0';
    (void)puts(escaped);
}

static void print_holdings(const ServerStatus *status) {
    (void)printf("socket:  %s\nprocess: %" PRIu64 "\ndevice:  %s\n", status->socket,
                 status->process, status->device);
    (void)printf("jobs:    %" PRIu64 " answered, %" PRIu64 " refused\n", status->answered_jobs,
                 status->refused_jobs);
    (void)printf("cache:   %s of %s\n", quantity_of_bytes((double)status->held_bytes).text,
                 quantity_of_bytes((double)status->most_bytes).text);
    for (size_t i = 0; i < status->item_count; i++)
        print_item(&status->items[i]);
}

bool print_server_status(const CommandLine *line, Error *error) {
    Arena arena = {0};
    ServerStatus status;
    bool answered = client_ask_status(line->variables.socket, &status, &arena, error);
    if (answered)
        print_holdings(&status);
    arena_free(&arena);
    return answered;
}
