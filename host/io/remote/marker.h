// A small object that says that a job is at work in its folder. A store has no locks, so a job
// shows that it still lives by writing its marker anew. The errors here name the marker.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "host/io/remote/object_change.h"

// The job of a marker that is this old is dead, or will fail.
#define MARKER_LAPSE_SECONDS 120.0

// `(Marker){.url = url}` is ready. It must not move while it is renewed.
typedef struct Marker {
    const char *url;
    char version[VERSION_MAX_BYTES];
    time_t written; // when the last write that succeeded began
    pthread_t renewer;
    sem_t stop;
} Marker;

// Fails if there is one already.
MUST_USE bool marker_put(Marker *marker, Error *error);

// Between these, a thread writes it anew every few seconds.
MUST_USE bool marker_start_renewing(Marker *marker, Error *error);
void marker_stop_renewing(Marker *marker);

// After those: fails if another job may at any time have taken it for lapsed.
MUST_USE bool marker_check_is_fresh(const Marker *marker, Error *error);
