// Bitmaps and Roaring, with parts and row numbers that the command's tests cannot choose.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/format/format.h"
#include "tests/unit/unit.h"

static const char *const format_names[] = {"bitmap", "roaring", "roaring64"};

typedef struct Fixture {
    const Format *format;
    char path[32];
    Memory memory;
    Arena arena;
    WriteOptions options;
    Sink *sink;
    Writer *writer;
    Source *source;
    Mask *mask;
} Fixture;

static void start_writing(Fixture *fixture, const char *format) {
    Error error;
    *fixture = (Fixture){.format = format_named(format), .path = P_tmpdir "/selection-XXXXXX"};
    ck_assert_int_eq(close(mkstemp(fixture->path)), 0);
    fixture->options.memory = &fixture->memory;
    ASSERT_OK(fixture->sink = sink_open(fixture->path, (Compression){0}, NULL, NULL, &error));
    ASSERT_OK(fixture->writer =
                  fixture->format->open_writer(fixture->sink, &fixture->options, &error));
}

static bool write_part(Fixture *fixture, const uint64_t *selection, uint32_t rows, Error *error) {
    const WriterOps *ops = fixture->writer->ops;
    Slice slice = {.part = &(Part){.rows = rows}, .selection = selection};
    Piece piece = {0};
    bool written = ops->encode(fixture->writer, &slice, &fixture->arena, &piece, error) &&
                   ops->commit(fixture->writer, &piece, error);
    buffer_free(&piece.bytes);
    buffer_free(&piece.details);
    return written;
}

static void reopen_as_mask(Fixture *fixture) {
    Error error;
    ASSERT_OK(fixture->writer->ops->finish(fixture->writer, &error));
    ASSERT_OK(sink_finish(fixture->sink, &error) && sink_publish(fixture->sink, &error));
    ASSERT_OK(fixture->source = source_open_given(fixture->path, -1, false, NULL, &error));
    ASSERT_OK(fixture->mask =
                  fixture->format->open_mask(fixture->source, &fixture->memory, &error));
}

static void clean_up(Fixture *fixture) {
    if (fixture->mask)
        fixture->mask->close(fixture->mask);
    source_close(fixture->source);
    fixture->writer->ops->close(fixture->writer);
    sink_close(fixture->sink);
    arena_free(&fixture->arena);
    unlink(fixture->path);
    ck_assert_uint_eq(fixture->memory.used, 0);
}

static uint64_t *new_bitmap(Fixture *fixture, size_t rows, bool value) {
    Error error;
    uint64_t *bitmap = bitmap_new(rows, value, &fixture->arena, &error);
    ASSERT_OK(bitmap);
    return bitmap;
}

// Stretches that are empty, sparse, dense, in runs and full.
static bool is_selected(uint64_t row) {
    uint64_t seed = row;
    switch (row / 150000 % 5) {
    case 0: return false;
    case 1: return next_random(&seed) % 50 == 0;
    case 2: return next_random(&seed) % 2;
    case 3: return row % 1000 < 700;
    default: return true;
    }
}

static uint32_t next_part_rows(uint64_t *seed) {
    unsigned bits = (unsigned)(next_random(seed) % 19);
    return (uint32_t)(next_random(seed) & low_bits(bits));
}

START_TEST(parts_of_any_size_join_and_split_at_any_bit) {
    Fixture fixture;
    Error error;
    start_writing(&fixture, format_names[_i]);
    uint64_t seed = 1;
    uint64_t total = 0;
    for (uint32_t rows; total < 3000000 || !is_selected(total - 1); total += rows) {
        rows = next_part_rows(&seed);
        uint64_t *selection = new_bitmap(&fixture, rows, false);
        bitmap_fill(selection, rows, 8 * bitmap_bytes(rows) - rows, true);
        for (uint32_t row = 0; row < rows; row++)
            if (is_selected(total + row))
                bitmap_set(selection, row);
        bool is_full = bitmap_count(selection, rows) == rows;
        ASSERT_OK(write_part(&fixture, is_full ? NULL : selection, rows, &error));
    }
    reopen_as_mask(&fixture);
    const Mask *mask = fixture.mask;
    ASSERT_OK(mask->check_length(mask, total, &error));
    ASSERT_FAILS(mask->check_length(mask, total - 1, &error), "same input");
    for (uint64_t first = 0, rows; first < total + 100000; first += rows) {
        rows = next_part_rows(&seed);
        uint64_t *bits = new_bitmap(&fixture, rows, false);
        ASSERT_OK(mask->read(mask, first, (uint32_t)rows, bits, &error));
        for (uint64_t row = 0; row < 8 * bitmap_bytes(rows); row++)
            if (bitmap_get(bits, row) !=
                (row < rows && first + row < total && is_selected(first + row)))
                ck_abort_msg("row %zu", first + row);
    }
    clean_up(&fixture);
}
END_TEST

// Selects rows 0 to 2^32 - 1.
static void fill_32_bits(Fixture *fixture) {
    Error error;
    for (int half = 0; half < 2; half++)
        ASSERT_OK(write_part(fixture, NULL, 1U << 31, &error));
}

START_TEST(the_32_bit_form_holds_every_32_bit_row_and_no_more) {
    Fixture fixture;
    Error error;
    bool goes_past = _i;
    start_writing(&fixture, "roaring");
    fill_32_bits(&fixture);
    ASSERT_OK(write_part(&fixture, new_bitmap(&fixture, 5, goes_past), 5, &error));
    if (goes_past) {
        ASSERT_FAILS(fixture.writer->ops->finish(fixture.writer, &error), "--to roaring64");
    } else {
        reopen_as_mask(&fixture);
        ASSERT_FAILS(fixture.mask->check_length(fixture.mask, 7, &error), "row 4294967295,");
    }
    clean_up(&fixture);
}
END_TEST

START_TEST(the_64_bit_form_goes_on_in_a_second_bucket) {
    Fixture fixture;
    Error error;
    start_writing(&fixture, "roaring64");
    fill_32_bits(&fixture);
    uint64_t *bits = new_bitmap(&fixture, 64, false);
    bits[0] = 0x50;
    ASSERT_OK(write_part(&fixture, bits, 8, &error));
    reopen_as_mask(&fixture);
    bits[0] = 0;
    ASSERT_OK(fixture.mask->read(fixture.mask, ((uint64_t)1 << 32) - 4, 64, bits, &error));
    ck_assert_uint_eq(bits[0], 0x50F);
    ASSERT_FAILS(fixture.mask->check_length(fixture.mask, 7, &error), "row 4294967302,");
    clean_up(&fixture);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, parts_of_any_size_join_and_split_at_any_bit, 0,
                        COUNT_OF(format_names));
    tcase_add_loop_test(tests, the_32_bit_form_holds_every_32_bit_row_and_no_more, 0, 2);
    tcase_add_test(tests, the_64_bit_form_goes_on_in_a_second_bucket);
}
