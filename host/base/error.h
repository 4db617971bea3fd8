// A failure travels up as one message, which only the command prints.
#pragma once

#include "host/base/common.h"

typedef enum ErrorKind {
    ERROR_FINAL,
    ERROR_TYPE_MISMATCH,  // text outgrew its inferred type; inferring from every row would mend it
    ERROR_UNKNOWN_COLUMN, // which later rows of JSON Lines may yet show
    ERROR_MEMORY,         // past the job's limit
    ERROR_DEVICE_MEMORY,  // the GPU is full; the CPU could do the job
    ERROR_DEVICE_FAULT,   // nothing more that the GPU does can be trusted
} ErrorKind;

typedef struct Error {
    ErrorKind kind;
    bool suggests_flag; // the message advises a flag that changes how an input is read
    char message[1020];
    char unknown_name[128]; // what a schema was asked for in vain, if that was the failure and fits
} Error;

void error_set(Error *error, const char *format, ...) PRINTF_LIKE(2);

// The same, and sets `suggests_flag`.
void error_set_with_flag(Error *error, const char *format, ...) PRINTF_LIKE(2);

// Appends ": " and the text of errno.
void error_set_system(Error *error, const char *format, ...) PRINTF_LIKE(2);

// Adds to the end of the message. The kind stays.
void error_append(Error *error, const char *format, ...) PRINTF_LIKE(2);

// Puts where it happened, and ": ", before the message. The kind stays.
void error_locate(Error *error, const char *format, ...) PRINTF_LIKE(2);

// The same as expressions that are false, for `return FAIL(error, ...)`.
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_WITH_FLAG(...) (error_set_with_flag(__VA_ARGS__), false)
#define FAIL_SYSTEM(...) (error_set_system(__VA_ARGS__), false)
#define FAIL_AT(...) (error_locate(__VA_ARGS__), false)

// Where remarks that are not failures go. Any thread may call `say`; NULL discards them.
typedef struct Notes {
    void (*say)(void *context, const char *text);
    void *context;
} Notes;

void note(const Notes *notes, const char *format, ...) PRINTF_LIKE(2);
