// A batch's rows, as a resident engine chose them.
#include "host/engine/batch.h"
#include "host/engine/delegation.h"

// The roles have no row in common.
static bool add_to_selection(Batch *batch, Work *work, const Slice *slice, Error *error) {
    RowSet added = {slice->selection, slice->chunk.rows}, *selection = &work->selection;
    if (!added.count || !selection->count) {
        *selection = added.count ? added : *selection;
        return true;
    }
    TRY((added.bitmap && selection->bitmap) || FAIL(error, "the server gave a row twice"));
    uint64_t *both = row_set_copy(added, work->chunk.rows, batch->arena, error);
    TRY(both);
    for (size_t i = 0; i < bitmap_bytes(work->chunk.rows) / sizeof *both; i++)
        both[i] |= selection->bitmap[i];
    *selection = (RowSet){both, (uint32_t)bitmap_count(both, work->chunk.rows)};
    return true;
}

bool batch_take_answer(Batch *batch, Error *error) {
    Scan *scan = batch->scan;
    const Answer *answer = scan->answer;
    FOR_EACH_WORK(work, batch) {
        Part *part = &work->part.part;
        work->selection.count = 0;
        TRY(work->answered = ARENA_ZEROED(batch->arena, Slice, ROLE_COUNT, error));
        for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
            Slice *slice = &work->answered[role];
            TRY(!scan_row_output(scan, role) ||
                answer->find_slice(answer, role, part, slice, error));
            TRY(role == ROLE_REST || add_to_selection(batch, work, slice, error));
        }
        if (part->number + 1 == answer->report.parts_to_limit)
            scan_complete(scan, batch->number);
    }
    return true;
}
