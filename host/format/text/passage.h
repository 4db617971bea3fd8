// Whole lines of an input. A line ends at LF, or at a CR that no LF follows.
#pragma once

#include "host/base/error.h"
#include "host/base/isa.h"

// Without a limit, one unclosed quote would draw the rest of the input into memory.
#define ROW_MAX_BYTES (128 * MIB)

// A passage is a piece of the input that starts where a row does, with its line number.
typedef struct Passage {
    Text text;
    uint64_t first_line;
    size_t separators;  // of delimited text: at least as many as it has
    size_t footer_size; // the bytes after the text that --footer leaves out
} Passage;

// The number of the line that holds this byte.
uint64_t passage_line(const Passage *passage, const char *byte);

MUST_USE bool passage_check_utf8(const Passage *passage, Error *error);

typedef struct LineKernels {
    size_t (*count)(Text text);
} LineKernels;

ISA_DECLARE(LineKernels, line_kernels)

// The text must have MEMORY_SLACK after it.
static inline size_t count_lines(Text text) {
    return line_kernels()->count(text);
}
