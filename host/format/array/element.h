// How an array stores one value, and turning stored values into a vector.
#pragma once

#include "host/table/vector.h"

typedef enum ElementForm {
    ELEMENT_PLAIN,    // as a vector holds it
    ELEMENT_HALF,     // a float16
    ELEMENT_DATETIME, // an int64 count of `factor` of the type's units; the least is NULL
    ELEMENT_MONTHS,   // the same, of `factor` months
    ELEMENT_BYTES,    // padded with NULs
    ELEMENT_UTF32,    // likewise
} ElementForm;

typedef struct Element {
    Type type;
    ElementForm form;
    size_t size;
    bool big_endian;
    int64_t factor;
} Element;

#define NOT_A_TIME INT64_MIN

// Room for `rows` stored values.
MUST_USE void *elements_allocate(const Element *element, uint32_t rows, Arena *arena, Error *error);

// It changes `stored`, and the vector may point into it. Errors count rows from `first_row`.
MUST_USE bool elements_decode(const Element *element, void *stored, uint32_t rows,
                              uint64_t first_row, Arena *arena, Vector *vector, Error *error);
