#include "host/format/parquet/thrift.h"

enum { DEEPEST_NESTING = 32 };

ALWAYS_INLINE bool next_field(ByteCursor *cursor, ThriftField *field) {
    uint8_t byte = cursor_byte(cursor);
    if (byte == 0)
        return false;
    field->type = byte & 15;
    field->id = (uint16_t)(byte >> 4 ? field->id + (byte >> 4) : cursor_zigzag(cursor));
    return true;
}

bool thrift_next_field(ByteCursor *cursor, ThriftField *field) {
    return next_field(cursor, field);
}

// A bool in a field is part of the header. In a container it takes a byte.
static ThriftType item_type(unsigned nibble) {
    return nibble == THRIFT_TRUE || nibble == THRIFT_FALSE ? THRIFT_I8 : nibble;
}

ALWAYS_INLINE size_t list_header(ByteCursor *cursor, ThriftType *type) {
    uint8_t byte = cursor_byte(cursor);
    uint64_t count = byte >> 4 == THRIFT_LONG_LIST ? cursor_varint(cursor) : byte >> 4;
    *type = byte & 15;
    if (count <= cursor_left(cursor))
        return count;
    cursor_fail(cursor);
    return 0;
}

// Opening a file is mostly skipping. So these keep their cursor in registers, and pass on only its
// position, which is NULL after a failure.
static const char *after_container(const char *at, const char *end, ThriftType type,
                                   unsigned depth);

ALWAYS_INLINE void skip_container(ByteCursor *cursor, ThriftType type, unsigned depth) {
    const char *after = after_container(cursor->at, cursor->end, type, depth);
    if (after)
        cursor->at = after;
    else
        cursor_fail(cursor);
}

ALWAYS_INLINE void skip(ByteCursor *cursor, ThriftType type, unsigned depth) {
    if (type >= THRIFT_I16 && type <= THRIFT_I64)
        cursor_varint(cursor);
    else if (type == THRIFT_BINARY)
        cursor_take(cursor, cursor_varint(cursor));
    else if (type != THRIFT_TRUE && type != THRIFT_FALSE)
        skip_container(cursor, type, depth + 1);
}

ALWAYS_INLINE void skip_map(ByteCursor *cursor, unsigned depth) {
    uint64_t count = cursor_varint(cursor);
    unsigned types = count ? cursor_byte(cursor) : 0;
    for (; count && !cursor->failed; count--) {
        skip(cursor, item_type(types >> 4), depth);
        skip(cursor, item_type(types & 15), depth);
    }
}

static const char *after_container(const char *at, const char *end, ThriftType type,
                                   unsigned depth) {
    ByteCursor cursor = {at, end, false};
    switch (depth > DEEPEST_NESTING ? THRIFT_NONE : type) {
    case THRIFT_STRUCT:
        for (ThriftField field = {0}; next_field(&cursor, &field);)
            skip(&cursor, field.type, depth);
        break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (size_t count = list_header(&cursor, &type); count && !cursor.failed; count--)
            skip(&cursor, item_type(type), depth);
        break;
    case THRIFT_MAP: skip_map(&cursor, depth); break;
    case THRIFT_I8: cursor_take(&cursor, 1); break;
    case THRIFT_DOUBLE: cursor_take(&cursor, 8); break;
    case THRIFT_UUID: cursor_take(&cursor, 16); break;
    default: return NULL;
    }
    return cursor.failed ? NULL : cursor.at;
}

ThriftValue thrift_value(ByteCursor *cursor, ThriftType type) {
    ThriftValue value = {.type = type, .bytes = {cursor->at, 0}};
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE: value.integer = type == THRIFT_TRUE; break;
    case THRIFT_I8: value.integer = cursor_byte(cursor); break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: value.integer = cursor_zigzag(cursor); break;
    case THRIFT_BINARY: value.bytes = cursor_take(cursor, cursor_varint(cursor)); break;
    default:
        skip_container(cursor, type, 0);
        value.bytes.size = (size_t)(cursor->at - value.bytes.data);
    }
    return value;
}

void thrift_struct(ByteCursor *cursor, ThriftValue *fields, size_t count) {
    memset(fields, 0, count * sizeof *fields);
    for (ThriftField field = {0}; next_field(cursor, &field);) {
        ThriftValue value = thrift_value(cursor, field.type);
        if (field.id < count)
            fields[field.id] = value;
    }
}

static ByteCursor contents(ThriftValue value, ThriftType expected) {
    return cursor_of(value.type == expected ? value.bytes : text_of(""));
}

void thrift_fields(ThriftValue value, ThriftValue *fields, size_t count) {
    ByteCursor cursor = contents(value, THRIFT_STRUCT);
    thrift_struct(&cursor, fields, count);
}

unsigned thrift_union(ThriftValue value, ThriftValue *member) {
    ByteCursor cursor = contents(value, THRIFT_STRUCT);
    ThriftField field = {0};
    next_field(&cursor, &field);
    if (member)
        *member = thrift_value(&cursor, field.type);
    return field.id;
}

size_t thrift_struct_list(ByteCursor *cursor, ThriftType type) {
    ThriftType items = THRIFT_NONE;
    size_t count = list_header(cursor, &items);
    if (type == THRIFT_LIST && (items == THRIFT_STRUCT || count == 0))
        return count;
    cursor_fail(cursor);
    return 0;
}

ThriftList thrift_list(ThriftValue value) {
    ThriftList list = {.cursor = contents(value, THRIFT_LIST)};
    list.left = list_header(&list.cursor, &list.type);
    return list;
}

ThriftValue thrift_item(ThriftList *list) {
    if (list->left == 0)
        return (ThriftValue){0};
    list->left--;
    ThriftValue value = thrift_value(&list->cursor, item_type(list->type));
    if (value.type != list->type)
        value.integer = value.integer == THRIFT_TRUE;
    return value;
}
