// Pieces of an expression's text, fit for a message.
#pragma once

#include "host/base/error.h"

// At most `size` bytes from the start, without cutting a character in two.
Text text_head(Text text, size_t size);

// On one line, and shortened with "..." if long.
typedef struct Excerpt {
    char text[124];
} Excerpt;

Excerpt excerpt_of(Text text);

// Adds two lines to the message: the text around `fault`, which points into it, and a caret.
void error_point_at(Error *error, const char *text, const char *fault);
