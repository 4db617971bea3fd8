#include "host/engine/skipping.h"

#include <stdlib.h>

static const char *setting(void) {
    const char *wanted = getenv("BITFILTER_SKIPPING");
    return wanted && *wanted ? wanted : "on";
}

bool skipping_is_on(void) {
    return strcmp(setting(), "on") == 0;
}

bool skipping_check(Error *error) {
    return skipping_is_on() || strcmp(setting(), "off") == 0 ||
           FAIL(error, "BITFILTER_SKIPPING=%s: choose on or off", setting());
}
