// Writing Thrift's compact protocol. After a failure nothing more is written, and `failed` says so.
#pragma once

#include "host/base/buffer.h"
#include "host/format/parquet/thrift.h"

enum { THRIFT_WRITER_DEPTH = 8 };

// In place of a field's number, for a list's item or the outermost struct.
enum { NO_FIELD = 0 };

// `(ThriftWriter){.out = buffer, .error = error}` appends to the buffer.
typedef struct ThriftWriter {
    Buffer *out;
    Error *error;
    bool failed;
    unsigned depth;
    unsigned last_field[THRIFT_WRITER_DEPTH];
} ThriftWriter;

// A struct's fields must be written in ascending order.
void thrift_put_bool(ThriftWriter *writer, unsigned field, bool value);
void thrift_put_i8(ThriftWriter *writer, unsigned field, uint8_t value);
void thrift_put_i32(ThriftWriter *writer, unsigned field, int64_t value);
void thrift_put_i64(ThriftWriter *writer, unsigned field, uint64_t value);
void thrift_put_binary(ThriftWriter *writer, unsigned field, Text value);

// A list or struct that is already encoded. Anything else writes nothing.
void thrift_put_encoded(ThriftWriter *writer, unsigned field, ThriftValue value);

// The items follow.
void thrift_put_list(ThriftWriter *writer, unsigned field, ThriftType type, size_t count);

void thrift_begin(ThriftWriter *writer, unsigned field);
void thrift_end(ThriftWriter *writer);

// A union whose member is an empty struct.
void thrift_put_choice(ThriftWriter *writer, unsigned field, unsigned member);
