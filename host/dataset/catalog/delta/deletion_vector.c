// A vector is a magic number and a 64-bit Roaring bitmap. In the log it is spelled in Z85. In a
// file, which starts with a version and may hold several, its size comes before it and its CRC-32
// after, both big-endian.
#include "host/dataset/catalog/delta/deletion_vector.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "host/dataset/catalog/delta/locations.h"
#include "host/format/choice.h"
#include "host/table/uuid.h"

enum {
    PORTABLE_MAGIC = 1681511377,
    NATIVE_MAGIC = 1681511376, // older: a count of 32-bit bitmaps, each after its size
    FILE_VERSION = 1,
    WORD = 4,
    Z85_GROUP = 5, // characters for a word
    ENCODED_UUID = UUID_BYTES / WORD * Z85_GROUP,
};

static uint32_t word_at(const char *bytes, bool is_big_endian) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return is_big_endian ? __builtin_bswap32(word) : word;
}

// Writes a word for each group of characters.
static bool z85_decode(Text text, char *out) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz"
                                 "ABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    TRY(text.size % Z85_GROUP == 0);
    for (size_t at = 0; at < text.size; at += Z85_GROUP, out += WORD) {
        uint64_t value = 0;
        for (size_t i = 0; i < Z85_GROUP; i++) {
            const char *digit = memchr(digits, text.data[at + i], sizeof digits - 1);
            TRY(digit);
            value = value * (sizeof digits - 1) + (uint64_t)(digit - digits);
        }
        TRY(value <= UINT32_MAX);
        memcpy(out, &(uint32_t){__builtin_bswap32((uint32_t)value)}, WORD);
    }
    return true;
}

// ---- Descriptors

static const char *unique_id(Json descriptor, Arena *arena, Error *error) {
    int64_t offset = -1;
    (void)!json_integer(json_member(descriptor, "offset"), &offset);
    const char *storage = json_content(json_member(descriptor, "storageType"), arena, error);
    const char *place = json_content(json_member(descriptor, "pathOrInlineDv"), arena, error);
    return storage && place ? arena_format(arena, error, "%s%s@%" PRId64, storage, place, offset)
                            : NULL;
}

bool deletion_vectors_match(Json a, Json b, Arena *scratch, bool *match, Error *error) {
    ArenaMark mark = arena_mark(scratch);
    const char *first = unique_id(a, scratch, error), *second = unique_id(b, scratch, error);
    TRY(first && second);
    *match = strcmp(first, second) == 0;
    arena_rewind(scratch, mark);
    return true;
}

// The name of a folder, which may be empty, and then a UUID.
static const char *path_of_uuid(Text place, const char *folder, Arena *arena, Error *error) {
    char uuid[UUID_BYTES], text[UUID_TEXT_BYTES];
    size_t prefix = place.size - ENCODED_UUID;
    TRY((place.size >= ENCODED_UUID &&
         z85_decode((Text){place.data + prefix, ENCODED_UUID}, uuid)) ||
        FAIL(error, "its deletion vector has a malformed UUID"));
    uuid_print((const uint8_t *)uuid, 1, text);
    const char *name = arena_format(arena, error, "%.*s%sdeletion_vector_%.*s.bin", (int)prefix,
                                    place.data, prefix ? "/" : "", UUID_TEXT_BYTES, text);
    return name ? location_resolve(folder, name, arena, error) : NULL;
}

bool deletion_vector_describe(Json descriptor, const char *folder, Arena *arena,
                              DeletionVector *vector, Error *error) {
    int64_t offset = 0, size = 0, cardinality = 0;
    (void)!json_integer(json_member(descriptor, "offset"), &offset);
    if (!json_integer(json_member(descriptor, "sizeInBytes"), &size) || size < WORD ||
        size > INT32_MAX || !json_integer(json_member(descriptor, "cardinality"), &cardinality) ||
        cardinality < 0 || offset < 0)
        return FAIL(error, "its deletion vector lacks a proper size, offset or cardinality");
    // Without an offset it is the file's first, and so follows the version.
    *vector = (DeletionVector){.offset = MAX((uint64_t)offset, 1U),
                               .size = (uint32_t)size,
                               .cardinality = (uint64_t)cardinality};
    Json storage = json_member(descriptor, "storageType");
    Text place;
    TRY(json_text(json_member(descriptor, "pathOrInlineDv"), arena, &place, error));
    if (json_equals(storage, "i")) {
        vector->encoded = place;
        return true;
    }
    if (json_equals(storage, "u"))
        return (vector->path = path_of_uuid(place, folder, arena, error));
    if (!json_equals(storage, "p"))
        return FAIL(error, "its deletion vector has the storage type %.*s, which bitfilter lacks",
                    (int)MIN(storage.size, 16U), storage.data);
    const char *path = location_decode(place, arena, error);
    return path && (vector->path = location_resolve(folder, path, arena, error));
}

// ---- Contents

static const char *decode_inline(const DeletionVector *vector, Arena *arena, Error *error) {
    size_t size = vector->encoded.size / Z85_GROUP * WORD;
    char *bytes = arena_allocate(arena, size, 1, error);
    TRY(bytes && ((size >= vector->size && z85_decode(vector->encoded, bytes)) ||
                  FAIL(error, "it is not Z85 of the size that the log gives")));
    return bytes;
}

// The version is read only if that takes no request of its own. The checksum vouches for the rest.
static const char *read_stored(const DeletionVector *vector, const Source *source, Arena *arena,
                               Error *error) {
    size_t lead = vector->offset == 1, size = lead + WORD + vector->size + WORD;
    TRY((source_is_seekable(source) && vector->offset - lead + size <= source_size(source)) ||
        FAIL(error, "it ends past the end of its file"));
    char *bytes = arena_allocate(arena, size, 1, error);
    TRY(bytes && source_read_at(source, vector->offset - lead, bytes, size, error));
    TRY(!lead || *bytes == FILE_VERSION ||
        FAIL(error, "its file has the version %d, and bitfilter reads %d", *bytes, FILE_VERSION));
    const char *data = bytes + lead + WORD;
    TRY(word_at(data - WORD, true) == vector->size ||
        FAIL(error, "it has another size than the log gives"));
    TRY(word_at(data + vector->size, true) == libdeflate_crc32(0, data, vector->size) ||
        FAIL(error, "its checksum is wrong, so the file is damaged"));
    return data;
}

static const char *fetch(const DeletionVector *vector, const ReadOptions *options, Arena *arena,
                         Error *error) {
    if (!vector->path)
        return decode_inline(vector, arena, error);
    Source *source = location_open(vector->path, options, error);
    const char *bytes = source ? read_stored(vector, source, arena, error) : NULL;
    source_close(source);
    return bytes;
}

// The protocol's own example is in the older form, and big-endian.
static Mask *open_bitmap(Text bytes, Memory *memory, Error *error) {
    if (word_at(bytes.data, false) == PORTABLE_MAGIC)
        return format_open_row_numbers((Text){bytes.data + WORD, bytes.size - WORD}, true, memory,
                                       error);
    bool is_big_endian = word_at(bytes.data, true) == NATIVE_MAGIC;
    const size_t header = 3 * (size_t)WORD;
    TRY((word_at(bytes.data, is_big_endian) == NATIVE_MAGIC && bytes.size > header &&
         word_at(bytes.data + WORD, is_big_endian) == 1) ||
        FAIL(error, "it lacks the magic number of a Roaring bitmap"));
    return format_open_row_numbers((Text){bytes.data + header, bytes.size - header}, false, memory,
                                   error);
}

static bool expand(const Mask *mask, uint64_t rows, uint64_t *bitmap, Error *error) {
    const uint64_t step = (uint64_t)1 << 30;
    if (!mask->check_length(mask, rows, error))
        return FAIL(error, "it deletes a row past the %" PRIu64 " that the file has", rows);
    for (uint64_t first = 0; first < rows; first += step)
        TRY(mask->read(mask, first, (uint32_t)MIN(step, rows - first), bitmap + first / 64, error));
    return true;
}

bool deletion_vector_read(const DeletionVector *vector, uint64_t rows, const ReadOptions *options,
                          uint64_t *bitmap, Error *error) {
    Arena arena = {.memory = options->memory};
    const char *bytes = fetch(vector, options, &arena, error);
    Mask *mask = bytes ? open_bitmap((Text){bytes, vector->size}, options->memory, error) : NULL;
    bool is_read = mask && expand(mask, rows, bitmap, error) &&
                   (bitmap_count(bitmap, rows) == vector->cardinality ||
                    FAIL(error, "it deletes %zu rows, but the log says %" PRIu64,
                         bitmap_count(bitmap, rows), vector->cardinality));
    if (mask)
        mask->close(mask);
    arena_free(&arena);
    return is_read ||
           FAIL_AT(error, "the deletion vector in %s", vector->path ? vector->path : "the log");
}
