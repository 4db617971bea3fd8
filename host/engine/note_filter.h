// Passes each note on once, so that a job that starts again says only what is new.
#pragma once

#include "host/base/error.h"

#include <pthread.h>

typedef struct NoteFilter {
    Notes notes; // where to send them
    const Notes *listener;
    pthread_mutex_t lock;
    void *said; // a tree of tsearch(3)
} NoteFilter;

void note_filter_init(NoteFilter *filter, const Notes *listener);
void note_filter_free(NoteFilter *filter);
