// Binds expressions against a table with a column of each type, and shows the result as text.
#pragma once

#include "host/expr/bind.h"

// It has the sets `vip` and `my-set`. The caller frees the arena.
Scope sample_scope(Arena *arena);

// As `(and (range i32 -inf 5) (not flag))`. The text lasts until the next call.
const char *expr_text(const Expr *expr);
