#include "host/format/bitmap/bitmap.h"

#include <inttypes.h>

#include "host/format/positions.h"

typedef struct BitmapWriter {
    PositionWriter positions;
    Sink *sink;
    Memory *memory;
} BitmapWriter;

static bool take_window(PositionWriter *writer, uint32_t rows, Error *error) {
    return sink_write(((BitmapWriter *)writer)->sink, writer->window, divide_up(rows, 8), error);
}

static void close_writer(Writer *writer) {
    memory_free(((BitmapWriter *)writer)->memory, writer, sizeof(BitmapWriter));
}

static Writer *open_writer(Sink *sink, const WriteOptions *options, Error *error) {
    static const WriterOps ops = {.encode = positions_encode,
                                  .commit = positions_commit,
                                  .finish = positions_finish,
                                  .close = close_writer};
    BitmapWriter *writer = memory_allocate(options->memory, sizeof *writer, error);
    TRY(writer);
    *writer = (BitmapWriter){{.base.ops = &ops, .take_window = take_window}, sink, options->memory};
    return &writer->positions.base;
}

typedef struct BitmapMask {
    Mask base;
    const Source *source;
    Memory *memory;
} BitmapMask;

static bool read_mask(const Mask *base, uint64_t first_row, uint32_t rows, uint64_t *bitmap,
                      Error *error) {
    const Source *source = ((const BitmapMask *)base)->source;
    uint64_t end = MIN(first_row + rows, 8 * source_size(source));
    uint64_t window[WINDOW_WORDS];
    for (uint64_t row = first_row, step; row < end; row += step) {
        step = MIN(end - row, WINDOW_ROWS - row % 8);
        TRY(source_read_at(source, row / 8, window, divide_up(row % 8 + step, 8), error));
        bitmap_copy(bitmap, row - first_row, window, row % 8, step);
    }
    return true;
}

static bool check_length(const Mask *base, uint64_t rows, Error *error) {
    const Source *source = ((const BitmapMask *)base)->source;
    uint64_t size = source_size(source);
    if (size != divide_up(rows, 8))
        return FAIL(error,
                    "the bitmap has %" PRIu64 " bytes, but the input's %" PRIu64
                    " rows need %" PRIu64 "; use a mask that was made from the same input",
                    size, rows, divide_up(rows, 8));
    uint8_t last = 0;
    TRY(rows % 8 == 0 || source_read_at(source, size - 1, &last, 1, error));
    return last >> (rows % 8) == 0 ||
           mask_fail_past_end(8 * (size - 1) + bit_width(last) - 1, rows, error);
}

static void close_mask(Mask *mask) {
    memory_free(((BitmapMask *)mask)->memory, mask, sizeof(BitmapMask));
}

static Mask *open_mask(Source *source, Memory *memory, Error *error) {
    TRY(source_spool(source, error));
    BitmapMask *mask = memory_allocate(memory, sizeof *mask, error);
    TRY(mask);
    *mask = (BitmapMask){{read_mask, check_length, close_mask}, source, memory};
    return &mask->base;
}

const Format format_bitmap = {
    .name = "bitmap",
    .extensions = (const char *const[]){"bitmap", NULL},
    .is_binary = true,
    .is_headerless = true,
    .takes_positions = true,
    .open_writer = open_writer,
    .open_mask = open_mask,
};
