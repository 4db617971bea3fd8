#include "cmd/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>

enum { USUAL_WIDTH = 80 };

unsigned terminal_width(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

bool terminal_takes_colour(void) {
    const char *kind = getenv("TERM"), *refusal = getenv("NO_COLOR");
    return kind && strcmp(kind, "dumb") != 0 && !(refusal && *refusal);
}
