// An answer's file, as the engine that writes takes it.
#pragma once

#include "host/serve/answer.h"

// Zero is closed.
typedef struct AnswerReader {
    Answer base;
    Closing closing;
    Text file; // mapped
    size_t slices_size;
} AnswerReader;

// On failure too, it needs answer_reader_close.
MUST_USE bool answer_reader_open(AnswerReader *answer, int descriptor, bool has_summary,
                                 Arena *arena, Error *error);
void answer_reader_close(AnswerReader *answer);
