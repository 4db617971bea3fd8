#include "host/format/array/array.h"

#include "host/format/array/npy_header.h"

static bool has_magic(Text start) {
    Text magic = text_of(NPY_MAGIC);
    return text_compare((Text){start.data, MIN(start.size, magic.size)}, magic) == 0;
}

const Format format_npy = {
    .name = "npy",
    .extensions = (const char *const[]){"npy", NULL},
    .is_binary = true,
    .has_magic = has_magic,
    .open_reader = npy_open_reader,
    .open_writer = npy_open_writer,
};

const Format format_raw = {
    .name = "raw",
    .extensions = (const char *const[]){NULL},
    .is_binary = true,
    .is_headerless = true,
    .open_reader = raw_open_reader,
};
