#include "host/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static void set_with_cause(Error *error, const char *cause, const char *format, va_list arguments) {
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    size_t used = strlen(error->message);
    if (cause)
        (void)snprintf(error->message + used, sizeof error->message - used, ": %s", cause);
}

static void start_anew(Error *error, bool suggests_flag) {
    error->kind = ERROR_FINAL;
    error->suggests_flag = suggests_flag;
    error->unknown_name[0] = '\0';
}

void error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    start_anew(error, false);
    set_with_cause(error, NULL, format, arguments);
    va_end(arguments);
}

void error_set_with_flag(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    start_anew(error, true);
    set_with_cause(error, NULL, format, arguments);
    va_end(arguments);
}

void error_set_system(Error *error, const char *format, ...) {
    char cause[128];
    va_list arguments;
    va_start(arguments, format);
    start_anew(error, false);
    set_with_cause(error, strerror_r(errno, cause, sizeof cause), format, arguments);
    va_end(arguments);
}

void error_append(Error *error, const char *format, ...) {
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}

void error_locate(Error *error, const char *format, ...) {
    Error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    set_with_cause(error, cause.message, format, arguments);
    va_end(arguments);
}

void note(const Notes *notes, const char *format, ...) {
    if (!notes || !notes->say)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notes->say(notes->context, text);
}
