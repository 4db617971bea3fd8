// The server's outputs: an answer, which the client gets only once it is whole.
#pragma once

#include <pthread.h>

#include "host/serve/answer.h"
#include "host/serve/question.h"

typedef struct AnswerWriter {
    const Question *question;
    int descriptor;
    char *mapping; // of as much as the slices may take
    size_t room;
    uint64_t size; // that they have taken, atomically
    pthread_mutex_t lock;
    Closing closing;
    bool lost_remark;
    Arena arena;
} AnswerWriter;

// On failure too, it needs answer_writer_close. It must not move.
MUST_USE bool answer_writer_open(AnswerWriter *answer, const Question *question, Error *error);
void answer_writer_close(AnswerWriter *answer);

// As in Residence.
MUST_USE Writer *answer_writer_output(AnswerWriter *answer, Role role, const WriteOptions *options,
                                      Error *error);

// For Notes, with the AnswerWriter as their context.
void answer_writer_note(void *answer, const char *text);
void answer_writer_explain(void *answer, const char *text);

// The caller has filled in the closing's reports.
MUST_USE bool answer_writer_finish(AnswerWriter *answer, Error *error);
