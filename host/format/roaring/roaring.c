#include "host/format/roaring/roaring.h"

#include "host/format/roaring/container.h"

static bool is_text_byte(uint8_t byte) {
    return byte >= ' ' ? byte != 0xFF : byte == '\t' || byte == '\n' || byte == '\r';
}

// The cookies are `:0` and `;0`, with which delimited text can start too.
static bool has_magic(Text start) {
    uint32_t cookie;
    TRY(start.size >= FORMAT_MAGIC_BYTES);
    memcpy(&cookie, start.data, sizeof cookie);
    TRY(cookie == COOKIE_WITHOUT_RUNS || (uint16_t)cookie == COOKIE_WITH_RUNS);
    for (size_t i = 0; i < FORMAT_MAGIC_BYTES; i++)
        if (!is_text_byte((uint8_t)start.data[i]))
            return true;
    return false;
}

static Writer *open_narrow_writer(Sink *sink, const WriteOptions *options, Error *error) {
    return roaring_open_writer(sink, options->memory, false, error);
}

static Writer *open_wide_writer(Sink *sink, const WriteOptions *options, Error *error) {
    return roaring_open_writer(sink, options->memory, true, error);
}

static Mask *open_narrow_mask(Source *source, Memory *memory, Error *error) {
    return roaring_open_mask(source, memory, false, error);
}

static Mask *open_wide_mask(Source *source, Memory *memory, Error *error) {
    return roaring_open_mask(source, memory, true, error);
}

const Format format_roaring = {
    .name = "roaring",
    .extensions = (const char *const[]){"roaring", NULL},
    .is_binary = true,
    .takes_positions = true,
    .has_magic = has_magic,
    .open_writer = open_narrow_writer,
    .open_mask = open_narrow_mask,
};

// It starts with a bare count, so only its name tells it from a plain bitmap.
const Format format_roaring64 = {
    .name = "roaring64",
    .extensions = (const char *const[]){"roaring64", NULL},
    .is_binary = true,
    .takes_positions = true,
    .open_writer = open_wide_writer,
    .open_mask = open_wide_mask,
};
