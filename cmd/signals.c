#include "cmd/signals.h"

#include <unistd.h>

static Temporaries temporaries;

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

Temporaries *handle_signals(void) {
    struct sigaction action = {.sa_handler = clean_up_and_die};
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
    unblock(SIGPIPE);
    (void)signal(SIGXFSZ, SIG_IGN);
    return &temporaries;
}
