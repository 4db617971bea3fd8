#include "cmd/signals.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/base/threads.h"
#include "host/io/remote/upload.h"

static Temporaries temporaries;
static int stop_requests = -1;

static void unblock(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}

static void clean_up_and_die(int number) {
    temporaries_abandon(&temporaries);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
    unblock(number);
    // The first process of a container is immune to its own signals.
    _exit(128 + number);
}

static void set_handler(void (*handler)(int number)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    // One that came ignored stays so, as nohup and the shell's `&` intend.
    const int requests[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct sigaction inherited;
        if (sigaction(requests[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(requests[i], &action, NULL);
    }
    // But many runtimes leave SIGPIPE ignored by accident, and `| head` must still be silent.
    sigaction(SIGPIPE, &action, NULL);
}

Temporaries *handle_signals(void) {
    set_handler(clean_up_and_die);
    unblock(SIGPIPE);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGIO, SIG_IGN); // see file_writers
    return &temporaries;
}

// ---- Uploads. Aborting one takes locks and memory, so a thread does it and not the handler.

static sem_t has_signal;
static int first_signal;
static int64_t first_milliseconds;

static void wake_cleaner(int number) {
    int interrupted_errno = errno, first = 0;
    int64_t now = (int64_t)(clock_seconds() * 1000);
    __atomic_store_n(&upload_pool()->is_stopping, true, __ATOMIC_SEQ_CST);
    int64_t since = __atomic_load_n(&first_milliseconds, __ATOMIC_SEQ_CST);
    if (__atomic_compare_exchange_n(&first_signal, &first, number, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST)) {
        __atomic_store_n(&first_milliseconds, now, __ATOMIC_SEQ_CST);
        sem_post(&has_signal);
    } else if (number == first && number != SIGPIPE && since && now - since >= 1000) {
        // Someone will not wait for the store. timeout(1) sends its two signals at once.
        clean_up_and_die(number);
    }
    errno = interrupted_errno;
}

static void *await_signal(void *unused) {
    (void)unused;
    while (sem_wait(&has_signal) != 0) {
    }
    uploads_abandon();
    clean_up_and_die(__atomic_load_n(&first_signal, __ATOMIC_SEQ_CST));
    return NULL;
}

bool abort_uploads_on_signals(Error *error) {
    pthread_t thread;
    sem_init(&has_signal, 0, 0);
    errno = pthread_create(&thread, NULL, await_signal, NULL);
    TRY(!errno || FAIL_SYSTEM(error, "cannot start the thread that would abort the uploads"));
    pthread_detach(thread);
    set_handler(wake_cleaner);
    return true;
}

void end_of_uploads(void) {
    uploads_await_guards();
    uploads_guard();
    set_handler(clean_up_and_die);
    uploads_unguard();
}

// ---- The server

static void request_stop(int number) {
    (void)number;
    int interrupted_errno = errno;
    (void)eventfd_write(stop_requests, 1);
    errno = interrupted_errno;
}

int catch_stop_signals(void) {
    stop_requests = eventfd(0, EFD_CLOEXEC);
    struct sigaction action = {.sa_handler = request_stop, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    return stop_requests;
}
