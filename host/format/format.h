// The table of formats.
#pragma once

#include "host/format/writer.h"

// The rows that an earlier result selected.
typedef struct Mask Mask;
struct Mask {
    // Fills a zeroed bitmap with the bits of `rows` rows from `first_row` on, which are zero past
    // the mask's end. On any thread.
    bool (*read)(const Mask *mask, uint64_t first_row, uint32_t rows, uint64_t *bitmap,
                 Error *error);
    // Fails if the mask cannot be one of a table with this many rows.
    bool (*check_length)(const Mask *mask, uint64_t rows, Error *error);
    void (*close)(Mask *mask);
};

enum { FORMAT_MAGIC_BYTES = 8 };

struct Format {
    const char *name;
    const char *const *extensions; // without the dot, up to a NULL
    const char *closing_magic;     // if its files end in this, and are read from their footer on
    bool is_binary;
    bool has_codecs;    // --compress applies within it, not to the file as a whole
    bool has_metadata;  // it carries on what other programs say of a table, as pandas of its index
    bool is_headerless; // any bytes can start it, another format's magic included
    // Its writer takes no columns, only each part's selection, also of parts with none selected.
    bool takes_positions;

    // Each is NULL where the format has no such thing. `start` is the first FORMAT_MAGIC_BYTES of
    // an input, or all of a shorter one. open_writer writes what precedes the first row.
    bool (*has_magic)(Text start);
    Reader *(*open_reader)(Source *source, const ReadOptions *options, Error *error);
    Writer *(*open_writer)(Sink *sink, const WriteOptions *options, Error *error);
    Mask *(*open_mask)(Source *source, Memory *memory, Error *error);
};

// Its columns' types are inferred from its values, so it has ReaderOps.adopt_type.
static inline bool reader_is_text(const Reader *reader) {
    return !reader->format->is_binary;
}

// These give NULL if there is none.
const Format *format_named(const char *name);
const Format *format_with_magic(Text start);

// By the extension, looking past a last `.gz` or `.zst`, which sets `*whole_file`.
const Format *format_of_path(const char *path, Codec *whole_file);

// Likewise, for one that is no format's.
bool path_has_extension(const char *path, const char *extension);

// Opens an input of `format`, which may be NULL if that is not known yet. A headerless one is
// expanded only if its name ends in `.gz` or `.zst`. With `given`, the path is never opened.
MUST_USE Source *format_open_source(const Format *format, const char *path, const GivenFiles *given,
                                    Memory *memory, Error *error);

// All of them, up to a NULL.
extern const Format *const formats[];
