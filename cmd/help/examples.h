// The examples of the help and the man page. The tests run them.
#pragma once

typedef struct Example {
    const char *purpose;
    const char *command;
} Example;

// Up to one without a command. The help has only the first few.
extern const Example examples[];
enum { HELP_EXAMPLES = 5 };
