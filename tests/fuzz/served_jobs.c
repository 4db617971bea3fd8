#include "tests/fuzz/served_jobs.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/serve/packet.h"
#include "host/serve/replay.h"
#include "host/serve/request.h"
#include "host/serve/response_reader.h"
#include "host/serve/service.h"
#include "tests/environment.h"
#include "tests/fuzz/sample_files.h"

#define SEPARATOR "<answer>"

typedef struct Line {
    int client;
    int server;
} Line;

static Line open_line(Trial *trial) {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) == 0, "no socket");
    return (Line){trial_own(trial, ends[0]), trial_own(trial, ends[1])};
}

static void open_service(Service *service, DeviceKind device) {
    Error error;
    *service = (Service){.backend = needed(device == DEVICE_GPU
                                               ? gpu_backend_open(0, (GpuWarmUp){0}, &error)
                                               : cpu_backend_open(&error)),
                         .device = device,
                         .threads = 1,
                         .skips = true,
                         .freshness.watcher = -1,
                         .socket = "socket",
                         .cache = {.limit = 64 * MIB, .lock = PTHREAD_MUTEX_INITIALIZER}};
    sem_init(&service->turns, 0, 1);
}

static void close_service(Service *service) {
    while (cache_evict_oldest(&service->cache)) {
    }
    require(!service->cache.bytes, "a job has not let go of the cache");
    service->backend->ops->close(service->backend);
    sem_destroy(&service->turns);
}

// The answer's descriptor, or -1 after a refusal.
static int serve(Trial *trial, Service *service, Line line) {
    Connection connection = {.service = service, .socket = line.server};
    connection_serve(&connection);
    require(connection.failure.kind != ERROR_DEVICE_FAULT, connection.failure.message);
    Packet reply;
    Buffer received = {0};
    require(packet_receive(line.client, &reply, &received, &(Error){0}), "the server is silent");
    require(received.size || reply.reason[0], "the server refused without a reason");
    int response = received.size ? trial_own(trial, *(const int *)received.data) : -1;
    buffer_free(&received);
    return response;
}

static int ask(Trial *trial, Service *service, Text request, const GivenFiles *files) {
    Error error;
    int *descriptors = needed(ARENA_ARRAY(&trial->arena, int, files->count + 1, &error));
    size_t count = 0;
    descriptors[count++] = trial_file(trial, request);
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].descriptor >= 0)
            descriptors[count++] = files->items[i].descriptor;
    count -= trial->variation == 0; // one is lost
    Line line = open_line(trial);
    require(
        packet_send(line.client, (Packet){.kind = PACKET_JOB}, descriptors, count, false, &error),
        error.message);
    return serve(trial, service, line);
}

// The bytes follow the build's hash, without which nothing else is looked at.
static void send_as_packet(Trial *trial, Service *service, Text bytes) {
    Line line = open_line(trial);
    Packet packet;
    require(packet_send(line.client, (Packet){0}, NULL, 0, false, &(Error){0}) &&
                read(line.server, &packet, sizeof packet) > 0,
            "cannot send a packet");
    size_t size = MIN(bytes.size, sizeof packet - sizeof packet.build);
    memcpy((char *)&packet + sizeof packet.build, bytes.data, size);
    size_t missing = trial->variation % 4 == 0;
    require(write(line.client, &packet, sizeof packet - missing) > 0, "cannot send a packet");
    (void)serve(trial, service, line);
}

static void try_other_messages(Trial *trial, Service *service, Text bytes) {
    (void)ask(trial, service, bytes, &(GivenFiles){0});
    send_as_packet(trial, service, bytes);
    Error error;
    Wire wire = wire_from(bytes, &trial->arena, &error);
    wire_status(&wire, &(ServerStatus){0});
    trial->jobs_done += !wire.failed;
}

static bool replay(Trial *trial, Run *run, Error *error) {
    return replay_response(run, trial->response, run->context.files, &(bool){0}, error) &&
           run_publish(run, error);
}

// Whatever paths the request has, the outputs are files in memory.
static void write_answer(Trial *trial, Request *request, const Response *response) {
    given_files_sort(&request->files);
    Query query = request->query;
    trial->complete = replay;
    trial->response = response;
    query.read.given = &request->files;
    query.partition_by = (Names){0};
    query.append = false;
    const char **paths[] = {&query.rest, &query.passed, &query.failed};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (*paths[i])
            *paths[i] = TRIAL_FORMAT(trial, "/dev/fd/%d", trial_file(trial, text_of("")));
    const Format *asked = request->formats[ROLE_RESULT];
    query.to = asked && asked->takes_positions ? asked : trial_writer(trial);
    trial_run(trial, query);
}

// Returns whether the answer could be opened.
static bool run_as_client(Trial *trial, Request *request, int response) {
    Response opened = {0};
    bool is_open = response_open(&opened, response, query_has_summary(&request->query),
                                 &trial->arena, &(Error){0});
    if (is_open)
        write_answer(trial, request, &opened);
    response_close(&opened);
    return is_open;
}

static int answer_file(Trial *trial, Text response) {
    size_t ending = MIN(response.size, sizeof(uint64_t)), start = response.size - ending;
    int descriptor = trial_file(trial, (Text){response.data, start});
    require(pwrite(descriptor, response.data + start, ending, (off_t)(start + WIRE_TAIL)) >= 0,
            "cannot write the input");
    return descriptor;
}

static void try_service(Trial *trial, Text bytes, Request *request) {
    Service service;
    open_service(&service, trial->device);
    int response = -1;
    if (request)
        response = ask(trial, &service, bytes, &request->files);
    else
        try_other_messages(trial, &service, bytes);
    // The second time, the cache has its columns and keys.
    if (response >= 0 && trial->variation % 2)
        response = ask(trial, &service, bytes, &request->files);
    close_service(&service);
    require(response < 0 || run_as_client(trial, request, response),
            "a client cannot read what the server wrote");
}

void try_messages(Trial *trial) {
    Text bytes = trial->bytes;
    const char *separator = memmem(bytes.data, bytes.size, SEPARATOR, strlen(SEPARATOR));
    if (separator)
        bytes.size = (size_t)(separator - bytes.data);
    Error error;
    Request request = {0};
    Wire wire = wire_from(bytes, &trial->arena, &error);
    wire_request(&wire, &request);
    if (wire.failed) {
        try_service(trial, bytes, NULL);
        return;
    }
    attach_samples(&request.files);
    if (separator) {
        size_t start = bytes.size + strlen(SEPARATOR);
        Text response = {bytes.data + start, trial->bytes.size - start};
        (void)run_as_client(trial, &request, answer_file(trial, response));
        return;
    }
    // A server on the CPU refuses a request for another instruction set.
    use_isa(request.isa);
    try_service(trial, bytes, &request);
}
