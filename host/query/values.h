// The simple values of options.
#pragma once

#include "host/query/query.h"

MUST_USE bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
                          Error *error);

// A count, or a percentage like `0.5%`.
MUST_USE bool parse_allowance(const char *text, Allowance *allowance, Error *error);

// Bytes, or a number with K, M, G or T and an optional `B` or `iB`. Every unit is a power of 1,024.
MUST_USE bool parse_size(const char *text, size_t *size, Error *error);

MUST_USE bool parse_delimiter(const char *text, char *delimiter, Error *error);

// `none` gives NO_CHARACTER.
MUST_USE bool parse_character(const char *text, char *character, Error *error);
MUST_USE bool parse_device(const char *text, DeviceKind *device, int *gpu_number, Error *error);
MUST_USE bool parse_shard(const char *text, Shard *shard, Error *error);

typedef enum Direction { FOR_READING, FOR_WRITING } Direction;

bool format_goes(const Format *format, Direction direction);
MUST_USE const Format *parse_format(const char *text, Direction direction, Error *error);
