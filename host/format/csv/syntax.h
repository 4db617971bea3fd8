// The characters that give delimited text its structure.
#pragma once

#include "host/format/text/words.h"

// All but the delimiter may be NO_CHARACTER.
typedef struct CsvSyntax {
    char delimiter;
    char quote;
    char escape;
    char comment;
} CsvSyntax;

// As RFC 4180 has it, and as bitfilter writes.
static inline CsvSyntax standard_syntax(char delimiter) {
    return (CsvSyntax){delimiter, '"', NO_CHARACTER, NO_CHARACTER};
}
