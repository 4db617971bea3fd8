// Checks one object, and notes where its values lie.
#pragma once

#include "host/format/jsonl/rows.h"

// A joint is what leads from one value of an object to the next, as `, "status": `, or from its
// brace to the first. A guess is a joint that has been checked, earlier in the same passage.
typedef struct JointGuess {
    const char *text;
    uint32_t size;
    uint32_t lanes; // a bit for each of its bytes that one comparison covers
    KeyId parent;
    KeyId key;
    bool has_place;
    bool is_late;
} JointGuess;

enum { GUESS_COUNT = 2 };

// The most recent come first.
typedef struct KeyGuesses {
    JointGuess inside[GUESS_COUNT]; // for the start of the key's object
    JointGuess after[GUESS_COUNT];
} KeyGuesses;

// What finds the end of a string.
typedef enum RepeatedByte {
    REPEATED_FLIP,
    REPEATED_PLAIN,
    REPEATED_BACKSLASH,
    REPEATED_COUNT
} RepeatedByte;

typedef struct JsonScanner {
    _Alignas(32) char repeated[REPEATED_COUNT][32];
    JsonRows *rows;
    RowSearch search;
    Arena *arena;
    const char *text;
    const char *end;
    bool spans_lines;
    uint32_t value_capacity;
    KeyGuesses *guesses; // for each key
    // If a scan fails, it either says what is wrong with the text, or sets the error.
    const char *fault;
    const char *fault_at;
    Error *error;
} JsonScanner;

MUST_USE bool json_scanner_open(JsonScanner *scanner, JsonRows *rows, RowSearch search,
                                Arena *arena, Error *error);

// These give NULL on failure.
const char *json_scanner_fail(JsonScanner *scanner, const char *at, const char *fault);

// For a joint that was not guessed: makes it the first guess, and returns its end. If the object
// ends there instead, it returns the place of its brace, and sets `*is_closed`.
const char *json_scanner_read_joint(JsonScanner *scanner, const char *at, KeyId parent,
                                    bool is_first, JointGuess *guesses, bool *is_closed);

// The key of an array's elements, which is KEY_UNLISTED unless the scanner learns.
MUST_USE bool json_scanner_element(JsonScanner *scanner, KeyId array, KeyId *element);

MUST_USE bool json_scanner_grow(JsonScanner *scanner);

// Voids a value, and those inside it.
void json_scanner_void(JsonScanner *scanner, uint32_t place);

static inline const char *json_scanner_skip_spaces(const JsonScanner *scanner, const char *at) {
    while (*at == ' ' || *at == '\t' || (scanner->spans_lines && (*at == '\n' || *at == '\r')))
        at++;
    return at;
}

// Each takes the place of the opening character, and returns that after the closing one.
typedef struct JsonKernels {
    const char *(*scan_row)(JsonScanner *scanner, const char *at);
    const char *(*scan_string)(JsonScanner *scanner, const char *at);
    unsigned lane_count;
} JsonKernels;

ISA_DECLARE(JsonKernels, json_kernels)
