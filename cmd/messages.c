#include "cmd/messages.h"

#include <pthread.h>
#include <stdio.h>

#include "host/base/error.h"
#include "host/base/harmless.h"

// Guards the width, and keeps each line whole.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int status_width;

// The line end before a line of spaces and a caret, or NULL.
static const char *find_caret_line(const char *text) {
    const char *line_end = strchr(text, '\n');
    while (line_end && line_end[1 + strspn(line_end + 1, " ")] != '^')
        line_end = strchr(line_end + 1, '\n');
    return line_end;
}

static void put_line(const char *text, const char *end) {
    char line[sizeof(Error) * ESCAPE_GROWTH + 1]; // a note is no longer than an error
    *print_harmless(line, (Text){text, MIN((size_t)(end - text), sizeof(Error))}) = '\0';
    (void)fprintf(stderr, "%s\n", line);
}

// Spaces erase on every terminal. The cursor waits at the start, ready for other output.
static void put_status(const char *text) {
    if (status_width || *text)
        (void)fprintf(stderr, "%-*s\r", status_width, text);
    status_width = (int)strlen(text);
}

void print_message(const char *prefix, const char *text) {
    pthread_mutex_lock(&lock);
    put_status("");
    (void)fputs(prefix, stderr);
    const char *caret = find_caret_line(text);
    const char *quoted = caret ? memrchr(text, '\n', (size_t)(caret - text)) : NULL;
    if (quoted) {
        put_line(text, quoted);
        put_line(quoted + 1, caret);
        text = caret + 1;
    }
    put_line(text, text + strlen(text));
    (void)fflush(stderr);
    pthread_mutex_unlock(&lock);
}

void print_status(const char *text) {
    pthread_mutex_lock(&lock);
    put_status(text);
    (void)fflush(stderr);
    pthread_mutex_unlock(&lock);
}
