#include "host/format/arrow/embedded_schema.h"

#include "host/base/base64.h"
#include "host/format/arrow/schema.h"

enum { PREFIX_BYTES = 8 };

static bool put_schema(const ArrowNode *root, Buffer *out, Error *error) {
    int32_t prefix[] = {CONTINUATION_MARK, 0};
    TRY(buffer_append(out, prefix, sizeof prefix, error));
    FlatBuilder builder = {out, .error = error};
    arrow_schema_write(&builder, arrow_message_write(&builder, KIND_SCHEMA, 0), root);
    TRY(!builder.failed && buffer_align(out, PREFIX_BYTES, error));
    prefix[1] = (int32_t)(out->size - sizeof prefix);
    memcpy(out->data, prefix, sizeof prefix);
    return true;
}

bool arrow_read_embedded(Text embedded, Arena *arena, ArrowNode *root, Error *error) {
    const int32_t mark = CONTINUATION_MARK;
    Text message;
    *root = (ArrowNode){.id = ARROW_STRUCT};
    TRY(base64_decode(embedded, arena, &message, error));
    if (message.size < PREFIX_BYTES)
        return true;
    size_t prefix = memcmp(message.data, &mark, sizeof mark) == 0 ? PREFIX_BYTES : sizeof mark;
    Flat flat = {.bytes = {message.data + prefix, message.size - prefix}};
    IpcSchema schema;
    if (!arrow_schema_read(flat_table(flat_root(&flat), MESSAGE_HEADER), arena, &schema, error))
        return error->kind != ERROR_MEMORY &&
               !text_starts_with(text_of(error->message), "out of memory");
    *root = schema.root;
    return true;
}

bool arrow_embed_schema(const ArrowNode *root, Arena *arena, Text *embedded, Error *error) {
    Buffer message = {.memory = arena->memory};
    bool built = put_schema(root, &message, error) &&
                 base64_encode((Text){message.data, message.size}, arena, embedded, error);
    buffer_free(&message);
    return built;
}
