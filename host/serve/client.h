// Puts a job to the server, if there is one. Whatever goes wrong there, the job runs without it, so
// its errors are always its own.
#pragma once

#include "host/serve/answer_reader.h"
#include "host/serve/status.h"

typedef enum ServerUse { SERVER_ABSENT, SERVER_PASSED_OVER, SERVER_USED } ServerUse;

typedef struct Client {
    Delegate delegate; // for the job
    ServerUse use;
    Error reason; // why it was passed over
    AnswerReader answer;
    GivenFiles files;
    Arena arena;
} Client;

Client client_new(void);

// After the job.
void client_close(Client *client);

MUST_USE bool client_ask_status(ServerStatus *status, Arena *arena, Error *error);
