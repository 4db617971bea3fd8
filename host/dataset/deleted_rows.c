#include "host/dataset/deleted_rows.h"

#include "host/dataset/logged_input.h"
#include "host/table/decode.h"

// With fewer than one row in this many selected, a reader may spare whole pages.
enum { SPARSE_SHARE = 8 };

bool deleted_rows_take_out(TablePart *part, Error *error) {
    OpenLoggedFile *file = part->input->open_logged;
    Part *own = &part->part;
    uint64_t first = file->next_row, group_rows = own->rows + own->rows_after;
    TRY(first + group_rows <= part->input->reader->total_rows ||
        FAIL(error, "its groups have more rows than it says"));
    file->next_row += own->rows;
    // A writer copies a group whole or not at all, so its parts must be alike.
    if (!own->rows_before)
        file->group_has_deletions = group_rows && bitmap_any(file->deleted, first, group_rows);
    if (!file->group_has_deletions)
        return true;
    uint64_t *live = bitmap_new(own->rows, false, own->arena, error);
    TRY(part->live = live);
    bitmap_copy(live, 0, file->deleted, first, own->rows);
    bitmap_invert(live, own->rows);
    uint32_t live_count = (uint32_t)bitmap_count(live, own->rows);
    if (part->dataset->masks_deleted_rows) {
        part->masked_rows = own->rows - live_count;
        return true;
    }
    TRY(part->stored = ARENA_ARRAY(own->arena, Part, 1, error));
    *part->stored = *own;
    own->rows = live_count;
    own->rows_before = own->rows_after = 0;
    return true;
}

// The place of each live row among the stored ones.
static const uint32_t *list_live_rows(TablePart *part, Error *error) {
    if (part->live_rows)
        return part->live_rows;
    uint32_t *rows = ARENA_ARRAY(part->part.arena, uint32_t, part->part.rows, error);
    TRY(rows);
    bitmap_rows(part->live, part->stored->rows, rows);
    return part->live_rows = rows;
}

static uint64_t *spread_selection(TablePart *part, const uint64_t *selection, Error *error) {
    const uint32_t *places = list_live_rows(part, error);
    uint64_t *spread =
        places ? bitmap_new(part->stored->rows, false, part->part.arena, error) : NULL;
    TRY(spread);
    for (size_t first = 0, rows = part->part.rows; first < rows; first += 64)
        for (uint64_t word = selection[first / 64] & low_bits((unsigned)MIN(rows - first, 64U));
             word; word &= word - 1)
            bitmap_set(spread, places[first + (size_t)__builtin_ctzll(word)]);
    return spread;
}

// A dictionary stays, so that its entries are still tested once each.
static bool take_live_rows(TablePart *part, Vector *vector, Error *error) {
    const Vector all = *vector;
    Arena *arena = part->part.arena;
    uint32_t count = part->part.rows;
    const uint32_t *rows = list_live_rows(part, error);
    TRY(rows);
    if (all.encoding == ENCODING_DICTIONARY) {
        uint32_t *codes = ARENA_ARRAY(arena, uint32_t, round_up(count, TILE_ROWS), error);
        uint64_t *validity = NULL;
        TRY(codes && (!all.validity || (validity = bitmap_new(count, false, arena, error))));
        decode_kernels()->entries(&all, rows, count, codes);
        if (validity)
            bitmap_take(all.validity, rows, count, validity);
        *vector = (Vector){all.type,
                           count,
                           ENCODING_DICTIONARY,
                           .width = 32,
                           .sorted = all.sorted,
                           .data = codes,
                           .validity = validity,
                           .dictionary = all.dictionary};
    } else {
        TRY(vector_take(&all, rows, count, arena, vector, error));
    }
    vector->statistics = live_rows_statistics(part, all.statistics);
    return true;
}

static bool is_sparse(const TablePart *part, size_t selected) {
    return selected < part->part.rows / SPARSE_SHARE;
}

bool live_rows_to_fetch(TablePart *part, const uint64_t **selection, Error *error) {
    if (*selection && is_sparse(part, bitmap_count(*selection, part->part.rows)))
        return (*selection = spread_selection(part, *selection, error));
    *selection = NULL;
    return true;
}

bool live_rows_load(TablePart *part, const LoadRequest *request, Vector *vectors, Error *error) {
    LoadRequest own = *request;
    bool follows_selection =
        request->selection && (request->may_compact || is_sparse(part, request->selected));
    if (follows_selection) {
        TRY(own.selection = spread_selection(part, request->selection, error));
    } else {
        own.selection = part->live;
        own.selected = part->part.rows;
        own.may_compact = true;
    }
    TRY(part->stored->reader->ops->load(part->stored, &own, vectors, error));
    for (Vector *vector = vectors; vector < vectors + request->count; vector++)
        TRY(vector->rows <= part->part.rows || take_live_rows(part, vector, error));
    return true;
}

Statistics live_rows_statistics(const TablePart *part, Statistics stored) {
    bool is_all_null = stored.null_count == part->stored->rows;
    stored.has_null_count &= !stored.null_count || is_all_null;
    stored.null_count = stored.has_null_count && is_all_null ? part->part.rows : 0;
    stored.has_nan_count &= !stored.nan_count;
    stored.nan_count = 0;
    return stored;
}

bool live_rows_compact(TablePart *part, uint64_t **bitmap, Error *error) {
    const uint32_t *rows = list_live_rows(part, error);
    uint64_t *live = rows ? bitmap_new(part->part.rows, false, part->part.arena, error) : NULL;
    TRY(live);
    bitmap_take(*bitmap, rows, part->part.rows, live);
    *bitmap = live;
    return true;
}
