#include "host/serve/client.h"

#include <unistd.h>

#include "host/serve/job_files.h"
#include "host/serve/packet.h"
#include "host/serve/question.h"
#include "host/serve/socket.h"

static Question question_of(const Job *job, const Destinations *destinations, GivenFiles files) {
    Question question = {.job = *job, .files = files, .isa = isa_active()};
    question.explains = job->explain.say;
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
        const Destination *destination = &destinations->roles[role];
        if (destination->sink || destination->folder)
            question.formats[role] =
                destination->format ? destination->format : format_named("csv");
        question.shown_rows[role] = destination_shown_rows(destination);
    }
    return question;
}

static bool send_question(int connection, Question *question, Arena *arena, Error *error) {
    const GivenFiles *files = &question->files;
    int *descriptors = ARENA_ARRAY(arena, int, files->count + 1, error);
    TRY(descriptors && message_open(&descriptors[0], error));
    size_t count = 1;
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].descriptor >= 0)
            descriptors[count++] = files->items[i].descriptor;
    Buffer bytes = {0};
    Wire wire = wire_to(&bytes, error);
    wire_question(&wire, question);
    bool sent =
        !wire.failed && message_append(descriptors[0], &bytes, error) &&
        packet_send(connection, (Packet){.kind = PACKET_JOB}, descriptors, count, true, error);
    buffer_free(&bytes);
    close(descriptors[0]);
    return sent;
}

// On success, `descriptors` has the answer's.
static bool await_answer(int connection, Progress *progress, Buffer *descriptors, Error *error) {
    for (Packet packet;;) {
        TRY(packet_receive(connection, &packet, descriptors, error));
        if (packet.kind == PACKET_ANSWER && descriptors->size)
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

static bool has_work_for_server(const Job *job) {
    return job->action == ACTION_QUERY &&
           (job->predicates.count || job->step_count || job_has_summary(job));
}

static bool check_unchanged(const GivenFiles *files, Error *error) {
    for (size_t i = 0; i < files->count; i++)
        if (!given_file_is_unchanged(&files->items[i]))
            return FAIL(error, "%s changed while the job ran", files->items[i].path);
    return true;
}

static bool consult(Client *client, int connection, const Job *job,
                    const Destinations *destinations, Error *error) {
    TRY(has_work_for_server(job) || FAIL(error, "the job has nothing to select or count"));
    allow_many_descriptors();
    TRY(job_files_open(job, &client->arena, &client->files, error));
    Question question = question_of(job, destinations, client->files);
    Buffer received = {0};
    bool answered = send_question(connection, &question, &client->arena, error) &&
                    await_answer(connection, job->progress, &received, error) &&
                    answer_reader_open(&client->answer, *(const int *)received.data,
                                       job_has_summary(job), &client->arena, error);
    descriptors_close(&received);
    return answered && check_unchanged(&client->files, error);
}

static const Answer *ask(Delegate *delegate, const Job *job, const Destinations *destinations) {
    Client *client = (Client *)delegate;
    int connection = socket_connect(&client->reason);
    if (connection < 0)
        return NULL;
    bool answered = consult(client, connection, job, destinations, &client->reason);
    close(connection);
    client->use = answered ? SERVER_USED : SERVER_PASSED_OVER;
    if (!answered) {
        client_close(client);
        return NULL;
    }
    const Closing *closing = &client->answer.closing;
    for (const Remark *remark = closing->remarks;
         remark != closing->remarks + closing->remark_count; remark++)
        note(remark->explains ? &job->explain : &job->notes, "%s", remark->text);
    client->answer.base.files = &client->files;
    return &client->answer.base;
}

Client client_new(void) {
    return (Client){.delegate = {ask}};
}

void client_close(Client *client) {
    answer_reader_close(&client->answer);
    given_files_close(&client->files);
    arena_free(&client->arena);
}

bool client_ask_status(ServerStatus *status, Arena *arena, Error *error) {
    int connection = socket_connect(error);
    TRY(connection >= 0);
    Buffer received = {0};
    Text bytes;
    bool answered =
        packet_send(connection, (Packet){.kind = PACKET_STATUS}, NULL, 0, true, error) &&
        await_answer(connection, NULL, &received, error) &&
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
