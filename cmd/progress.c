#include "cmd/progress.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "cmd/messages.h"
#include "cmd/quantities.h"
#include "cmd/terminal.h"
#include "host/base/threads.h"

#define REDRAW_SECONDS 0.2
#define BAR "####################"

static void draw(const ProgressBar *bar) {
    double done = (double)__atomic_load_n(&bar->progress.done_bytes, __ATOMIC_RELAXED);
    double total = (double)__atomic_load_n(&bar->progress.total_bytes, __ATOMIC_RELAXED);
    Quantity rows =
        quantity_of_rows((double)__atomic_load_n(&bar->progress.rows, __ATOMIC_RELAXED));
    double elapsed = MAX(clock_seconds() - bar->started, 1e-3);
    Quantity rate = quantity_of_bytes(done / elapsed);
    char line[160];
    if (done > 0 && done <= total) {
        double share = done / total;
        unsigned long left = (unsigned long)ceil(elapsed / share - elapsed);
        int width = (int)strlen(BAR);
        (void)snprintf(line, sizeof line, "[%-*.*s] %3d%%  %s  %s/s  %lu:%02lu left", width,
                       (int)(share * width), BAR, (int)(share * 100), rows.text, rate.text,
                       left / 60, left % 60);
    } else {
        Quantity bytes = quantity_of_bytes(done);
        (void)snprintf(line, sizeof line, "%s  %s  %s/s", bytes.text, rows.text, rate.text);
    }
    // A line that wrapped could not be erased.
    unsigned columns = terminal_width(STDERR_FILENO);
    if (columns && columns <= sizeof line)
        line[columns - 1] = '\0';
    print_status(line);
}

static bool stops_within(ProgressBar *bar, double seconds) {
    double whole, fraction = modf(clock_seconds() + seconds, &whole);
    struct timespec deadline = {(time_t)whole, (long)(fraction * 1e9)};
    return sem_clockwait(&bar->stop, CLOCK_MONOTONIC, &deadline) == 0;
}

// A job in the background would scribble over the shell's prompt.
static bool is_in_background(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void *keep_drawing(void *context) {
    ProgressBar *bar = context;
    for (bool stop = stops_within(bar, bar->delay); !stop; stop = stops_within(bar, REDRAW_SECONDS))
        if (!is_in_background())
            draw(bar);
    print_status("");
    return NULL;
}

static void hide(void *progress) {
    progress_bar_stop(progress);
}

void progress_bar_start(ProgressBar *bar, double delay) {
    bar->progress.hide = hide;
    bar->started = clock_seconds();
    bar->delay = delay;
    sem_init(&bar->stop, 0, 0);
    bar->running = pthread_create(&bar->thread, NULL, keep_drawing, bar) == 0;
}

void progress_bar_stop(ProgressBar *bar) {
    if (!__atomic_exchange_n(&bar->running, false, __ATOMIC_ACQ_REL))
        return;
    sem_post(&bar->stop);
    pthread_join(bar->thread, NULL);
    sem_destroy(&bar->stop);
}
