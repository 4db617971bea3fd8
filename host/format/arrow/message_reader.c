#include "host/format/arrow/message_reader.h"

static bool fail_truncated(Error *error) {
    return FAIL(error, "the Arrow data is truncated or damaged: it ends within a message");
}

static bool is_within(const MessageReader *messages, uint64_t offset, uint64_t size) {
    uint64_t total = source_size(messages->source);
    return !source_is_seekable(messages->source) || (offset <= total && size <= total - offset);
}

bool message_reader_read(const MessageReader *messages, uint64_t offset, void *out, size_t size,
                         Error *error) {
    size_t got = size;
    TRY(is_within(messages, offset, size) || fail_truncated(error));
    TRY(source_is_seekable(messages->source)
            ? source_read_at(messages->source, offset, out, size, error)
            : source_read(messages->source, out, size, &got, error));
    reader_count_bytes(messages->reader, got);
    return got == size || fail_truncated(error);
}

static bool take(MessageReader *messages, void *out, size_t size, Error *error) {
    messages->cursor.position += size;
    return message_reader_read(messages, messages->cursor.position - size, out, size, error);
}

// Whether `size` more bytes exist. On a pipe it waits for them, so that a damaged length cannot
// cause a huge allocation.
static bool has_ahead(MessageReader *messages, size_t size, bool *has, Error *error) {
    Text ahead = {.size = size};
    TRY(source_is_seekable(messages->source) || source_peek(messages->source, size, &ahead, error));
    *has = ahead.size == size && is_within(messages, messages->cursor.position, size);
    return true;
}

static bool check_version(int64_t version, Error *error) {
    return (version >= VERSION_4 && version <= VERSION_5) ||
           FAIL(error,
                "the Arrow data is damaged, or has version %d of the metadata; bitfilter reads "
                "versions 4 and 5, which Arrow has written since 0.8",
                (int)version + 1);
}

static bool parse_message(MessageReader *messages, Message *message, Error *error) {
    FlatTable root = flat_root(&messages->header);
    int64_t kind = flat_number(root, MESSAGE_KIND, 1, 0);
    int64_t body_size = flat_number(root, MESSAGE_BODY_SIZE, 8, 0);
    message->header = flat_table(root, MESSAGE_HEADER);
    message->version = flat_number(root, MESSAGE_VERSION, 2, 0);
    if (messages->header.damaged || !message->header.position || body_size < 0 || kind <= KIND_END)
        return DAMAGED(error, "a message cannot be read");
    TRY(check_version(message->version, error));
    if (kind > KIND_RECORD)
        return FAIL(error, "the Arrow data holds a tensor or the like, not a table");
    message->kind = (MessageKind)kind;
    message->body_offset = messages->cursor.position;
    message->body_size = (uint64_t)body_size;
    messages->cursor.position += message->body_size;
    return is_within(messages, message->body_offset, message->body_size) || fail_truncated(error);
}

// Before Arrow 0.15 a message had no continuation mark.
static bool read_message(MessageReader *messages, Message *message, Error *error) {
    *message = (Message){.kind = KIND_END};
    int32_t size = 0;
    bool has_bytes = false;
    TRY(take(messages, &size, sizeof size, error));
    TRY(size != CONTINUATION_MARK || take(messages, &size, sizeof size, error));
    if (size <= 0)
        return size == 0 || DAMAGED(error, "a message has a negative length");
    TRY(has_ahead(messages, (size_t)size, &has_bytes, error) &&
        (has_bytes || fail_truncated(error)));
    char *bytes = buffer_reserve(&messages->header_bytes, (size_t)size, error);
    TRY(bytes && take(messages, bytes, (size_t)size, error));
    messages->header = (Flat){.bytes = {bytes, (size_t)size}};
    return parse_message(messages, message, error);
}

static bool next_in_stream(MessageReader *messages, Message *message, Error *error) {
    bool has_more = false;
    TRY(has_ahead(messages, 1, &has_more, error));
    if (!has_more)
        return true;
    TRY(read_message(messages, message, error));
    if (message->kind == KIND_END)
        TRY(has_ahead(messages, 1, &has_more, error));
    return !has_more || message->kind > KIND_SCHEMA ||
           FAIL(error, "other bytes follow the end of the Arrow stream; give several inputs as "
                       "separate arguments");
}

// The dictionaries come first.
static FooterBlock footer_block(const MessageReader *messages, size_t number) {
    size_t dictionaries = messages->dictionary_blocks.count;
    FooterBlock block;
    if (number < dictionaries)
        FLAT_ITEM(messages->dictionary_blocks, number, block);
    else
        FLAT_ITEM(messages->record_blocks, number - dictionaries, block);
    return block;
}

static bool next_in_file(MessageReader *messages, Message *message, Error *error) {
    size_t number = messages->cursor.block++, dictionaries = messages->dictionary_blocks.count;
    if (number >= dictionaries + messages->record_blocks.count)
        return true;
    FooterBlock block = footer_block(messages, number);
    messages->cursor.position = (uint64_t)block.offset;
    TRY(read_message(messages, message, error));
    return (message->kind == (number < dictionaries ? KIND_DICTIONARY : KIND_RECORD) &&
            message->body_offset - (uint64_t)block.offset == (uint64_t)block.header_size) ||
           DAMAGED(error, "a message is not the one that the footer lists");
}

bool message_reader_next(MessageReader *messages, Message *message, Error *error) {
    *message = (Message){.kind = KIND_END};
    if (!messages->cursor.ended)
        TRY(messages->is_file ? next_in_file(messages, message, error)
                              : next_in_stream(messages, message, error));
    messages->cursor.ended = message->kind == KIND_END;
    return true;
}

bool message_reader_prefetch(const MessageReader *messages, Arena *arena) {
    enum { FEW_BATCHES = 16, MOST_BATCHES = 1 << 14 };
    const uint64_t least_batch_bytes = 256 * KIB;
    size_t dictionaries = messages->dictionary_blocks.count,
           batches = messages->record_blocks.count;
    TRY(messages->is_file && dictionaries + batches <= MOST_BATCHES &&
        (batches <= FEW_BATCHES || source_size(messages->source) / batches >= least_batch_bytes));
    ByteRange *ranges = ARENA_ARRAY(arena, ByteRange, dictionaries + batches, &(Error){0});
    TRY(ranges);
    for (size_t i = 0; i < dictionaries + batches; i++) {
        FooterBlock block = footer_block(messages, i);
        ranges[i] = (ByteRange){(uint64_t)block.offset, (uint32_t)block.header_size};
    }
    source_prefetch(messages->source, ranges, dictionaries + batches, true, arena);
    return true;
}

static bool open_stream(MessageReader *messages, Arena *arena, Error *error) {
    Message message;
    TRY(read_message(messages, &message, error));
    if (message.kind != KIND_SCHEMA || message.body_size)
        return DAMAGED(error, "the stream does not start with a schema");
    messages->lasting.bytes.size = messages->header.bytes.size;
    messages->schema = (FlatTable){&messages->lasting, message.header.position};
    return (messages->lasting.bytes.data = arena_copy(arena, messages->header.bytes, error));
}

static bool read_footer(MessageReader *messages, Arena *arena, Error *error) {
    uint32_t size = 0;
    char tail[sizeof size + ARROW_MAGIC_BYTES] = {0};
    uint64_t total = source_size(messages->source);
    if (total >= PADDED_MAGIC_BYTES + sizeof tail)
        TRY(message_reader_read(messages, total - sizeof tail, tail, sizeof tail, error));
    if (memcmp(tail + sizeof size, ARROW_MAGIC, ARROW_MAGIC_BYTES) != 0)
        return FAIL(error, "the Arrow file is truncated or damaged: it does not end with a footer");
    memcpy(&size, tail, sizeof size);
    if (size > total - PADDED_MAGIC_BYTES - sizeof tail)
        return DAMAGED(error, "its footer is longer than the file");
    char *bytes = arena_allocate(arena, size, 1, error);
    messages->lasting.bytes = (Text){bytes, size};
    return bytes && message_reader_read(messages, total - sizeof tail - size, bytes, size, error);
}

// A file's dictionaries may follow the batches that use them, so it cannot be read as it arrives.
static bool open_file(MessageReader *messages, Arena *arena, Error *error) {
    messages->is_file = true;
    TRY(source_spool(messages->source, error) && read_footer(messages, arena, error));
    FlatTable footer = messages->footer = flat_root(&messages->lasting);
    messages->schema = flat_table(footer, FOOTER_SCHEMA);
    messages->dictionary_blocks = flat_vector(footer, FOOTER_DICTIONARIES, sizeof(FooterBlock));
    messages->record_blocks = flat_vector(footer, FOOTER_RECORDS, sizeof(FooterBlock));
    return !messages->lasting.damaged || DAMAGED(error, "its footer cannot be read");
}

static void release_reader(void *object) {
    buffer_free(&((MessageReader *)object)->header_bytes);
}

bool message_reader_open(MessageReader *messages, Source *source, Reader *reader, Arena *arena,
                         Error *error) {
    *messages = (MessageReader){source, reader, .footer.flat = &messages->lasting,
                                .header_bytes.memory = arena->memory};
    Text start;
    TRY(arena_adopt(arena, messages, release_reader, error) &&
        source_peek(source, PADDED_MAGIC_BYTES, &start, error));
    if (text_starts_with(start, FEATHER_1_MAGIC))
        return FAIL(error, "this is Feather version 1, which bitfilter does not read; save it as "
                           "version 2, as pyarrow.feather.write_feather does");
    if (text_starts_with(start, ARROW_MAGIC))
        return open_file(messages, arena, error);
    // A stream's fourth byte ends a continuation mark or a small length, so it is FF or 00.
    if (start.size >= 4 && start.data[3] != '\xFF' && start.data[3] != '\0')
        return FAIL(error, "this is not Arrow data: it starts like neither a file nor a stream");
    return open_stream(messages, arena, error);
}
