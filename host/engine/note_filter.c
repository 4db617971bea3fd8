#include "host/engine/note_filter.h"

#include <search.h>
#include <stdlib.h>

static int compare_notes(const void *left, const void *right) {
    return strcmp(left, right);
}

// A note that there is no memory to remember may be said again.
static void say_once(void *context, const char *text) {
    NoteFilter *filter = context;
    pthread_mutex_lock(&filter->lock);
    if (!tfind(text, &filter->said, compare_notes)) {
        note(filter->listener, "%s", text);
        char *copy = strdup(text);
        if (copy && !tsearch(copy, &filter->said, compare_notes))
            free(copy);
    }
    pthread_mutex_unlock(&filter->lock);
}

void note_filter_init(NoteFilter *filter, const Notes *listener) {
    *filter = (NoteFilter){{say_once, filter}, listener, PTHREAD_MUTEX_INITIALIZER, NULL};
}

void note_filter_free(NoteFilter *filter) {
    tdestroy(filter->said, free);
    pthread_mutex_destroy(&filter->lock);
}
