// Regular expressions, which run on the host for both backends. Any thread may search.
#pragma once

#include "host/base/buffer.h"
#include "host/expr/expr.h"

// A PCRE2 pattern, owned by the arena. If it is bad, `*fault` is the offset of the fault in it.
// `letters` are the options of a function that rewrites, or NULL for a pattern that only searches.
MUST_USE const Regex *regex_compile(Text pattern, const char *letters, Arena *arena, size_t *fault,
                                    Error *error);

// For each row of a plain vector, a bool: whether the pattern is found.
MUST_USE bool regex_search(const Regex *regex, const Vector *text, Arena *arena, Vector *out,
                           Error *error);

// What one thread needs to match. It must be closed.
typedef struct Searcher Searcher;

MUST_USE Searcher *regex_open(const Regex *regex, Arena *arena, Error *error);
void regex_close(Searcher *searcher);

// In a replacement, \0 to \9 stand for the match and its groups.
enum { REGEX_LAST_GROUP = 9 };

MUST_USE bool regex_check_replacement(const Regex *regex, Text replacement, Error *error);

typedef enum RewriteMode {
    REWRITE_FIRST,
    REWRITE_ALL,
    REWRITE_MATCH_ONLY, // the first, and the rest of the row is left out
} RewriteMode;

// Checks the UTF-8 of all the rows that will be rewritten, which is faster than each by itself.
void regex_prepare_rows(Searcher *searcher, const Vector *text);

// Appends the row with its matches replaced.
MUST_USE bool regex_rewrite(Searcher *searcher, Text row, Text replacement, RewriteMode how,
                            Buffer *out, Error *error);
