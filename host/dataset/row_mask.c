#include "host/dataset/row_mask.h"

#include <stdlib.h>

void row_mask_init(RowMask *mask, size_t budget, Memory *memory) {
    *mask = (RowMask){.lock = PTHREAD_MUTEX_INITIALIZER,
                      .room = memory->always_spills ? 0 : budget,
                      .arena = {.memory = memory},
                      .file = {.memory = memory}};
}

void row_mask_free(RowMask *mask) {
    spill_close(&mask->file);
    arena_free(&mask->arena);
}

static size_t word_bytes(uint64_t rows) {
    return divide_up(rows, 64) * sizeof(uint64_t);
}

// `*bits` stays NULL if the budget is spent.
static bool find_room(RowMask *mask, size_t size, uint64_t **bits, Error *error) {
    pthread_mutex_lock(&mask->lock);
    bool fits = size <= mask->room;
    if (fits) {
        mask->room -= size;
        *bits = arena_allocate(&mask->arena, size, 1, error);
    }
    pthread_mutex_unlock(&mask->lock);
    return !fits || *bits;
}

static bool store_bits(RowMask *mask, MaskPiece *piece, const uint64_t *bitmap, Error *error) {
    size_t size = word_bytes(piece->rows);
    uint64_t *bits = NULL;
    TRY(find_room(mask, size, &bits, error));
    if (!bits)
        return spill_write(&mask->file, bitmap, size, &piece->spilled, error);
    piece->bits = memcpy(bits, bitmap, size);
    return true;
}

// Leaves out the words of zeros at both ends, and gives the first of the others.
static const uint64_t *trim(MaskPiece *piece, const uint64_t *bitmap) {
    for (; !*bitmap; bitmap++) {
        piece->first_row += 64;
        piece->rows -= 64;
    }
    while (!bitmap[(piece->rows - 1) / 64])
        piece->rows = (piece->rows - 1) / 64 * 64;
    return bitmap;
}

bool row_mask_put(RowMask *mask, uint64_t first_row, uint32_t rows, const uint64_t *bitmap,
                  uint32_t count, Error *error) {
    if (!count)
        return true;
    MaskPiece piece = {.first_row = first_row, .rows = rows, .count = count};
    if (count < rows)
        bitmap = trim(&piece, bitmap);
    TRY(count == piece.rows || store_bits(mask, &piece, bitmap, error));
    pthread_mutex_lock(&mask->lock);
    bool has_place = ARENA_GROW(&mask->arena, mask->pieces, mask->piece_count, error);
    if (has_place) {
        mask->pieces[mask->piece_count++] = piece;
        mask->count += count;
    }
    pthread_mutex_unlock(&mask->lock);
    return has_place;
}

static int compare_pieces(const void *a, const void *b) {
    uint64_t left = ((const MaskPiece *)a)->first_row, right = ((const MaskPiece *)b)->first_row;
    return (left > right) - (left < right);
}

void row_mask_seal(RowMask *mask) {
    if (mask->piece_count)
        qsort(mask->pieces, mask->piece_count, sizeof *mask->pieces, compare_pieces);
}

static size_t first_piece_past(const RowMask *mask, uint64_t row) {
    size_t first = 0;
    for (size_t end = mask->piece_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (mask->pieces[middle].first_row + mask->pieces[middle].rows <= row)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

// Copies `rows` of its bits, from number `skipped` on, to `bitmap` at `offset`.
static bool read_piece(const RowMask *mask, const MaskPiece *piece, size_t skipped, size_t rows,
                       uint64_t *bitmap, size_t offset, Arena *arena, Error *error) {
    if (piece->count == piece->rows) {
        bitmap_fill(bitmap, offset, rows, true);
        return true;
    }
    if (piece->bits) {
        bitmap_copy(bitmap, offset, piece->bits, skipped, rows);
        return true;
    }
    SpillExtent words = {piece->spilled.offset + skipped / 64 * sizeof(uint64_t),
                         word_bytes(skipped % 64 + rows)};
    uint64_t *bits = arena_allocate(arena, words.size, 1, error);
    TRY(bits && spill_read(&mask->file, words, bits, error));
    bitmap_copy(bitmap, offset, bits, skipped % 64, rows);
    return true;
}

uint64_t *row_mask_read(const RowMask *mask, uint64_t first_row, uint32_t rows, Arena *arena,
                        Error *error) {
    uint64_t *bitmap = bitmap_new(rows, false, arena, error);
    TRY(bitmap);
    for (size_t i = first_piece_past(mask, first_row); i < mask->piece_count; i++) {
        const MaskPiece *piece = &mask->pieces[i];
        uint64_t start = MAX(piece->first_row, first_row);
        uint64_t end = MIN(piece->first_row + piece->rows, first_row + rows);
        if (start >= end)
            break;
        TRY(read_piece(mask, piece, start - piece->first_row, end - start, bitmap,
                       start - first_row, arena, error));
    }
    return bitmap;
}
