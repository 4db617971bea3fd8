#include "tests/faults/trigger.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *kinds;
static unsigned long chosen, calls;
static bool is_lasting;
static int signal_number;

__attribute__((constructor)) static void read_fault(void) {
    const char *fault = getenv("FAULT");
    if (!fault)
        return;
    char *action;
    kinds = fault;
    chosen = strtoul(fault + strcspn(fault, " "), &action, 10);
    is_lasting = strcmp(action, " lasting") == 0;
    signal_number = (int)strtol(action, NULL, 10);
}

// Signal handlers make calls too, and write is among those that fail.
static void announce(const char *function) {
    struct iovec line[] = {{"fault: ", 7}, {(char *)function, strlen(function)}, {"\n", 1}};
    (void)!writev(STDERR_FILENO, line, 3);
}

static bool is_asked_for(const char *kind) {
    for (const char *item = kinds;; item++) {
        size_t size = strcspn(item, ", ");
        if (size == strlen(kind) && memcmp(item, kind, size) == 0)
            return true;
        item += size;
        if (*item != ',')
            return false;
    }
}

bool fault_strikes(const char *kind, const char *function) {
    // A sanitizer calls mkdir as it starts, when its string functions do not work yet.
    if (!kinds || !is_asked_for(kind))
        return false;
    unsigned long call = __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
    if (!chosen || call == chosen)
        announce(function);
    // Any thread may handle a signal to the process, but this one must stop before its call.
    if (call == chosen && signal_number)
        (void)(signal_number == SIGSTOP ? raise(SIGSTOP) : kill(getpid(), signal_number));
    return chosen && !signal_number && (is_lasting ? call >= chosen : call == chosen);
}
