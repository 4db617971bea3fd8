#include "host/format/arrow/flat_builder.h"

// Every field gets this much room, which aligns any number, whatever its size.
enum { SLOT_BYTES = 8 };

static size_t put_zeros(FlatBuilder *builder, size_t size) {
    Buffer *out = builder->out;
    char *room = builder->failed ? NULL : buffer_reserve(out, size, builder->error);
    builder->failed = !room;
    if (!room)
        return 0;
    memset(room, 0, size);
    out->size += size;
    return out->size - size;
}

static void store(FlatBuilder *builder, size_t position, uint64_t number, size_t size) {
    if (!builder->failed)
        memcpy(builder->out->data + position, &number, size);
}

// Tables and vectors start with a 32-bit word, after which they must be aligned.
static size_t put_object(FlatBuilder *builder, FlatLink link, size_t word, size_t size) {
    put_zeros(builder, -(builder->out->size + FLAT_LINK_BYTES) % SLOT_BYTES);
    size_t position = put_zeros(builder, FLAT_LINK_BYTES + size);
    store(builder, position, word, FLAT_LINK_BYTES);
    store(builder, link, position - link, FLAT_LINK_BYTES);
    return position;
}

FlatLink flat_put_root(FlatBuilder *builder) {
    return put_zeros(builder, FLAT_LINK_BYTES);
}

FlatPlace flat_put_table(FlatBuilder *builder, FlatLink link, unsigned slots) {
    size_t vtable_size = (2 + slots) * sizeof(uint16_t);
    put_zeros(builder, builder->out->size % sizeof(uint16_t));
    size_t vtable = put_zeros(builder, vtable_size);
    FlatPlace table = put_object(builder, link, 0, slots * SLOT_BYTES);
    store(builder, table, table - vtable, FLAT_LINK_BYTES);
    store(builder, vtable, vtable_size, sizeof(uint16_t));
    store(builder, vtable + sizeof(uint16_t), builder->out->size - table, sizeof(uint16_t));
    return table;
}

FlatLink flat_link(FlatBuilder *builder, FlatPlace table, unsigned slot) {
    uint32_t distance = 0;
    if (!builder->failed)
        memcpy(&distance, builder->out->data + table, sizeof distance);
    size_t offset = FLAT_LINK_BYTES + slot * SLOT_BYTES;
    store(builder, table - distance + (2 + slot) * sizeof(uint16_t), offset, sizeof(uint16_t));
    return table + offset;
}

void flat_set(FlatBuilder *builder, FlatPlace table, unsigned slot, int64_t number) {
    store(builder, flat_link(builder, table, slot), (uint64_t)number, SLOT_BYTES);
}

void flat_put_vector(FlatBuilder *builder, FlatLink link, Text items, size_t item_size) {
    size_t position = put_object(builder, link, items.size / item_size, items.size);
    if (!builder->failed && items.size)
        memcpy(builder->out->data + position + FLAT_LINK_BYTES, items.data, items.size);
}

void flat_put_text(FlatBuilder *builder, FlatLink link, Text text) {
    flat_put_vector(builder, link, text, 1);
    put_zeros(builder, 1);
}

FlatLink flat_put_tables(FlatBuilder *builder, FlatLink link, size_t count) {
    return put_object(builder, link, count, count * FLAT_LINK_BYTES) + FLAT_LINK_BYTES;
}
