// The numbers and structures of Schema.fbs, Message.fbs and File.fbs.
#pragma once

#include "host/base/error.h"
#include "host/format/arrow/type_ids.h"

#define ARROW_NAME "arrow"
#define ARROW_MAGIC "ARROW1"
#define FEATHER_1_MAGIC "FEA1"
enum { ARROW_MAGIC_BYTES = 6, PADDED_MAGIC_BYTES = 8, CONTINUATION_MARK = -1 };

#define DAMAGED(error, ...) FAIL(error, "the Arrow data is damaged: " __VA_ARGS__)

enum { VERSION_4 = 3, VERSION_5 = 4 };

// The fields of each table.
enum { MESSAGE_VERSION, MESSAGE_KIND, MESSAGE_HEADER, MESSAGE_BODY_SIZE, MESSAGE_SLOTS };
enum { SCHEMA_ENDIANNESS, SCHEMA_FIELDS, SCHEMA_METADATA, SCHEMA_SLOTS };
enum { PAIR_KEY, PAIR_VALUE, PAIR_SLOTS };
enum {
    DICTIONARY_ENCODING_ID,
    DICTIONARY_ENCODING_TYPE,
    DICTIONARY_ENCODING_IS_ORDERED,
    DICTIONARY_ENCODING_SLOTS
};
enum { DICTIONARY_ID, DICTIONARY_RECORD, DICTIONARY_IS_DELTA, DICTIONARY_SLOTS };
enum { COMPRESSION_CODEC, COMPRESSION_METHOD, COMPRESSION_SLOTS };
enum {
    FIELD_NAME,
    FIELD_NULLABLE,
    FIELD_TYPE_ID,
    FIELD_TYPE,
    FIELD_DICTIONARY,
    FIELD_CHILDREN,
    FIELD_METADATA,
    FIELD_SLOTS,
};
enum {
    RECORD_ROWS,
    RECORD_ARRAYS,
    RECORD_BUFFERS,
    RECORD_COMPRESSION,
    RECORD_VARIADIC_COUNTS,
    RECORD_SLOTS,
};
enum {
    FOOTER_VERSION,
    FOOTER_SCHEMA,
    FOOTER_DICTIONARIES,
    FOOTER_RECORDS,
    FOOTER_METADATA,
    FOOTER_SLOTS,
};

typedef enum MessageKind { KIND_END, KIND_SCHEMA, KIND_DICTIONARY, KIND_RECORD } MessageKind;

enum { COMPRESSION_LZ4_FRAME, COMPRESSION_ZSTD };

// In place of a compressed buffer's plain size.
enum { STORED_PLAIN = -1 };

enum { MILLISECONDS_PER_DAY = 86400000 };

typedef struct FieldNode {
    int64_t length;
    int64_t nulls;
} FieldNode;

// Within a message's body.
typedef struct BufferPlace {
    int64_t offset;
    int64_t size;
} BufferPlace;

// A footer's entry for a message.
typedef struct FooterBlock {
    int64_t offset;
    int32_t header_size;
    int32_t padding;
    int64_t body_size;
} FooterBlock;

// A short value starts at `prefix`, and takes the place of what follows too.
typedef struct StringView {
    uint32_t size;
    uint32_t prefix;
    uint32_t buffer;
    uint32_t offset;
} StringView;

enum { VIEW_INLINE_BYTES = 12 };
