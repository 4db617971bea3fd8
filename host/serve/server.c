#include "host/serve/server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/base/threads.h"
#include "host/serve/packet.h"
#include "host/serve/query_files.h"

// More clients than this run by themselves, and more jobs wait their turn.
enum { MOST_SESSIONS = 512, MOST_JOBS = 8 };
enum { HEARTBEAT_MILLISECONDS = 200, FULL_PAUSE_MILLISECONDS = 5 };

typedef struct Session {
    Connection connection;
    pthread_t thread;
    int wake;
    bool has_ended; // set atomically
    struct Session *next;
} Session;

static bool open_backend(Service *service, const Query *query, Error *error) {
    service->gpu_number = query->gpu_number;
    service->backend = query->device == DEVICE_CPU
                           ? NULL
                           : gpu_backend_open(query->gpu_number, (GpuWarmUp){0}, error);
    service->device = service->backend ? DEVICE_GPU : DEVICE_CPU;
    return service->backend ||
           (query->device != DEVICE_GPU && (service->backend = cpu_backend_open(error)));
}

bool server_open(Server *server, const Query *query, const ServerSettings *settings, Error *error) {
    Service *service = &server->service;
    *server = (Server){.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    service->threads = query->threads ? query->threads : available_cores();
    service->socket = server->listener.address.sun_path;
    service->footprint.limit = available_memory();
    service->cache =
        (Cache){.limit = query->memory_limit ? query->memory_limit : service->footprint.limit / 2,
                .lock = PTHREAD_MUTEX_INITIALIZER};
    service->skips = settings->skips;
    service->freshness = (Freshness){.trusts_times = settings->trusts_file_times,
                                     .settle_seconds = settings->settle_seconds,
                                     .watcher = inotify_init1(IN_CLOEXEC)};
    sem_init(&service->turns, 0, MOST_JOBS);
    allow_many_descriptors();
    return listener_claim(&server->listener, settings->socket, error) &&
           (server->wake >= 0 || FAIL(error, "cannot start: too many files are open")) &&
           open_backend(service, query, error) &&
           (!query->inputs.count || service_load(service, query, error)) &&
           listener_open(&server->listener, error);
}

static void *run_session(void *context) {
    Session *session = context;
    connection_serve(&session->connection);
    __atomic_store_n(&session->has_ended, true, __ATOMIC_RELEASE);
    (void)eventfd_write(session->wake, 1);
    return NULL;
}

static void start_session(Server *server) {
    int connection = listener_accept(&server->listener);
    if (connection < 0) {
        // Without a free descriptor the listener stays ready.
        (void)poll(NULL, 0, FULL_PAUSE_MILLISECONDS);
        return;
    }
    Session *session = server->session_count < MOST_SESSIONS ? malloc(sizeof *session) : NULL;
    if (session)
        *session = (Session){.connection = {.service = &server->service, .socket = connection},
                             .wake = server->wake,
                             .next = server->sessions};
    if (session && pthread_create(&session->thread, NULL, run_session, session) == 0) {
        server->sessions = session;
        server->session_count++;
        return;
    }
    close(connection);
    free(session);
}

// False after a fault of the device.
static bool end_session(Server *server, Session **link, Error *error) {
    Session *session = *link;
    pthread_join(session->thread, NULL);
    close(session->connection.socket);
    bool has_faulted = session->connection.failure.kind == ERROR_DEVICE_FAULT;
    if (has_faulted)
        *error = session->connection.failure;
    *link = session->next;
    server->session_count--;
    free(session);
    return !has_faulted;
}

static bool has_job(Session *session) {
    return __atomic_load_n(&session->connection.has_job, __ATOMIC_RELAXED);
}

static bool reap_sessions(Server *server, double *last_job, Error *error) {
    eventfd_t ignored;
    (void)eventfd_read(server->wake, &ignored);
    for (Session **link = &server->sessions; *link;) {
        bool has_ended = __atomic_load_n(&(*link)->has_ended, __ATOMIC_ACQUIRE);
        if (has_job(*link))
            *last_job = clock_seconds();
        if (has_ended)
            TRY(end_session(server, link, error));
        else
            link = &(*link)->next;
    }
    return true;
}

static void abandon(Session *session) {
    __atomic_store_n(&session->connection.is_abandoned, true, __ATOMIC_RELAXED);
}

// It tells each client that the server lives, and shows which of them no longer do.
static void send_heartbeats(const Server *server) {
    for (Session *session = server->sessions; session; session = session->next) {
        const Progress *progress = &session->connection.progress;
        Packet beat = {.kind = PACKET_BUSY,
                       .done_bytes = __atomic_load_n(&progress->done_bytes, __ATOMIC_RELAXED),
                       .total_bytes = __atomic_load_n(&progress->total_bytes, __ATOMIC_RELAXED),
                       .rows = __atomic_load_n(&progress->rows, __ATOMIC_RELAXED)};
        Error error;
        if (has_job(session) &&
            !packet_send(session->connection.socket, beat, NULL, 0, false, &error))
            abandon(session);
    }
}

bool server_run(Server *server, int stop, double idle_seconds, Error *error) {
    enum { STOP, LISTENER, WAKE, AWAITED };
    double last_job = clock_seconds(), last_beat = 0;
    for (;;) {
        struct pollfd awaited[AWAITED] = {[STOP] = {stop, POLLIN, 0},
                                          [LISTENER] = {server->listener.socket, POLLIN, 0},
                                          [WAKE] = {server->wake, POLLIN, 0}};
        bool has_timer = server->sessions || idle_seconds > 0;
        if (poll(awaited, AWAITED, has_timer ? HEARTBEAT_MILLISECONDS : -1) < 0 && errno != EINTR)
            return FAIL_SYSTEM(error, "cannot wait for clients");
        TRY(reap_sessions(server, &last_job, error));
        double now = clock_seconds();
        if (awaited[STOP].revents || (idle_seconds > 0 && now - last_job >= idle_seconds))
            return true;
        if (now - last_beat >= HEARTBEAT_MILLISECONDS / 1000.0) {
            send_heartbeats(server);
            last_beat = now;
        }
        if (awaited[LISTENER].revents)
            start_session(server);
    }
}

void server_close(Server *server) {
    Service *service = &server->service;
    listener_close(&server->listener);
    __atomic_store_n(&service->is_stopping, true, __ATOMIC_RELAXED);
    for (Session *session = server->sessions; session; session = session->next) {
        abandon(session);
        shutdown(session->connection.socket, SHUT_RDWR);
    }
    for (Error ignored; server->sessions;)
        (void)end_session(server, &server->sessions, &ignored);
    while (cache_evict_oldest(&service->cache)) {
    }
    if (service->backend)
        service->backend->ops->close(service->backend);
    sem_destroy(&service->turns);
    if (service->freshness.watcher >= 0)
        close(service->freshness.watcher);
    if (server->wake >= 0)
        close(server->wake);
}
