#include "host/format/col/col.h"

#include "host/format/col/layout.h"

// A magic that is cut short or has one wrong byte is claimed too, so that such a file is reported
// as damaged instead of being read as text.
static bool has_magic(Text start) {
    size_t wrong = 0;
    for (size_t i = 0; i < MIN(start.size, COL_TAG_BYTES); i++)
        wrong += start.data[i] != COL_MAGIC[i];
    return start.size >= COL_TAG_BYTES ? wrong <= 1 : start.size > 0 && wrong == 0;
}

const Format col_format = {
    .name = "col",
    .extensions = (const char *const[]){"col", NULL},
    .is_binary = true,
    .has_codecs = true,
    .has_magic = has_magic,
    .open_reader = col_open_reader,
    .open_writer = col_open_writer,
};
