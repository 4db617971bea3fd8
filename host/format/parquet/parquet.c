#include "host/format/parquet/parquet.h"

#include "host/format/parquet/footer.h"

// Text may start with the same four letters, as in a header `PARENT,CHILD`. In a file, a page
// header or a footer follows them, whose first bytes are not all printable.
static bool has_magic(Text start) {
    if (!text_starts_with(start, PARQUET_MAGIC) &&
        !text_starts_with(start, PARQUET_ENCRYPTED_MAGIC))
        return false;
    for (size_t i = PARQUET_MAGIC_BYTES; i < start.size; i++) {
        uint8_t byte = (uint8_t)start.data[i];
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r')
            return true;
    }
    return start.size == PARQUET_MAGIC_BYTES && text_starts_with(start, PARQUET_MAGIC);
}

const Format format_parquet = {
    .name = PARQUET_NAME,
    .extensions = (const char *const[]){"parquet", "parq", "pq", NULL},
    .is_binary = true,
    .closing_magic = PARQUET_MAGIC,
    .has_codecs = true,
    .has_metadata = true,
    .has_magic = has_magic,
    .open_reader = parquet_open_reader,
    .open_writer = parquet_open_writer,
};
