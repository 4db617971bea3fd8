#include "host/io/remote/marker.h"

#include <errno.h>
#include <sys/random.h>

// The margin covers clocks that tell only whole seconds, or differ among a store's servers.
enum { RENEWAL_SECONDS = 3, MARGIN_SECONDS = 20 };

// Its bytes are random, so that a job knows its own if the answer is lost. The condition keeps a
// renewal that arrives late from bringing back a marker that was deleted.
static bool write_anew(Marker *marker, time_t *began, Error *error) {
    char own[16];
    ObjectChange change = {.url = marker->url, .expected = marker->version};
    *began = time(NULL);
    TRY(getrandom(own, sizeof own, 0) == sizeof own || FAIL_SYSTEM(error, "cannot draw a name"));
    TRY(object_put(&change, (HttpFields){0}, (Text){own, sizeof own}, error) ||
        FAIL_AT(error, "cannot write %s", marker->url));
    memcpy(marker->version, change.version, sizeof marker->version);
    return true;
}

bool marker_put(Marker *marker, Error *error) {
    *marker->version = '\0';
    return write_anew(marker, &marker->written, error);
}

// The wall clock runs on while a machine sleeps, as the store's does.
static bool is_fresh(const Marker *marker) {
    return difftime(time(NULL), marker->written) < MARKER_LAPSE_SECONDS - MARGIN_SECONDS;
}

static void *renew(void *context) {
    Marker *marker = context;
    for (;;) {
        struct timespec due = {.tv_sec = time(NULL) + RENEWAL_SECONDS};
        if (sem_timedwait(&marker->stop, &due) == 0 || !is_fresh(marker))
            return NULL;
        time_t began;
        if (write_anew(marker, &began, &(Error){0}) && is_fresh(marker))
            marker->written = began;
    }
}

bool marker_start_renewing(Marker *marker, Error *error) {
    sem_init(&marker->stop, 0, 0);
    errno = pthread_create(&marker->renewer, NULL, renew, marker);
    return !errno || FAIL_SYSTEM(error, "cannot start the thread that renews %s", marker->url);
}

void marker_stop_renewing(Marker *marker) {
    sem_post(&marker->stop);
    pthread_join(marker->renewer, NULL);
}

bool marker_check_is_fresh(const Marker *marker, Error *error) {
    return is_fresh(marker) ||
           FAIL(error, "%s could not be renewed in time, so another job may have undone this one",
                marker->url);
}
