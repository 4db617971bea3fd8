// Which call fails, in a program linked with `--wrap` for each function that WRAP names.
//
// FAULT="KINDS N ACTION" picks the Nth call of KINDS, which have commas between them. ACTION is
// `once`, `lasting` (every later call fails too), or the number of a signal to get before the call.
// Each picked call writes "fault: FUNCTION" to standard error. N = 0 lists them all, and fails
// none.
#pragma once

#include <errno.h>
#include <stdbool.h>

bool fault_strikes(const char *kind, const char *function);

#define WRAP(Result, name, ...)                                                                    \
    Result real_##name(__VA_ARGS__) __asm__("__real_" #name);                                      \
    Result wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                      \
    Result wrap_##name(__VA_ARGS__)

// In a wrapper: whether to fail, in which case errno is `cause`.
#define FAILS(kind, cause) (fault_strikes(kind, __func__ + sizeof "wrap") && (errno = (cause)))
