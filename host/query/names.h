// Names in the values of options. A column name that holds `,`, `=` or `:` is written in double
// quotes, within which `""` is one quote. Spaces around a name are dropped.
#pragma once

#include "host/query/query.h"

MUST_USE bool names_add(Names *names, const char *name, Arena *arena, Error *error);

Text trim_spaces(Text text);

// Cuts `*text` at its first or last `separator` outside double quotes, if it has one.
bool cut_at_first(Text *text, const char *separator, Text *after);
bool cut_at_last(Text *text, const char *separator, Text *after);

// Cuts `LEFT=RIGHT`. The error shows `form`.
MUST_USE bool cut_assignment(const char *text, const char *form, Text *left, const char **right,
                             Error *error);

MUST_USE const char *parse_column(Text text, Arena *arena, Error *error);

// Appends `COL[,COL...]`.
MUST_USE bool parse_columns(Text text, Names *names, Arena *arena, Error *error);

// A name that the user coins: letters, digits, `_` and `-`.
MUST_USE const char *parse_new_name(Text text, Arena *arena, Error *error);

// Appends columns, or takes `*`.
MUST_USE bool parse_key_columns(Text text, KeyColumns *columns, Arena *arena, Error *error);

// Takes the columns of `unique(...)`. Any other rule's text leaves them as they are.
MUST_USE bool parse_unique_rule(const char *text, KeyColumns *columns, Arena *arena, Error *error);
