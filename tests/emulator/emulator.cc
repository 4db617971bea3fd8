#include "emulator.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

namespace emulator {

void abort_with(const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "emulator: %s\n", message);
    abort();
}

uint64_t setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    if (text == nullptr)
        return fallback;
    char *end = nullptr;
    const uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end != '\0')
        abort_with("%s must be a whole number, not '%s'", name, text);
    return number;
}

} // namespace emulator
