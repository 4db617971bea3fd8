// The text operations that run on the host for both backends. Each takes a plain vector and gives
// a plain one with the same rows and validity. Any thread may call them.
#pragma once

#include "host/expr/expr.h"

// A PCRE2 pattern, owned by the arena. If it is bad, `*fault` is the offset of the fault in it.
MUST_USE const Regex *regex_compile(Text pattern, Arena *arena, size_t *fault, Error *error);

// Bool: whether the pattern is found.
MUST_USE bool text_search(const Regex *regex, const Vector *text, Arena *arena, Vector *out,
                          Error *error);

// Maps each code point by itself, for EXPR_LOWER or EXPR_UPPER. Invalid bytes stay.
MUST_USE bool text_map_case(ExprKind kind, const Vector *text, Arena *arena, Vector *out,
                            Error *error);
