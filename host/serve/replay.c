#include "host/serve/replay.h"

#include "host/scan/batch.h"

typedef struct Replay {
    Operator base;
    const Response *response;
    const Destinations *destinations;
} Replay;

static bool fail_as_unfit(Error *error) {
    return FAIL(error, "the server's answer does not fit the job; try --no-server");
}

static bool check_summary(Operator *self, Scan *scan, Error *error) {
    const Schema *got = &((const Replay *)self)->response->summary, *wanted = &scan->plan->result;
    bool fits = got->count == wanted->count;
    for (size_t i = 0; fits && i < wanted->count; i++)
        fits = type_equal(got->fields[i].type, wanted->fields[i].type);
    return fits || fail_as_unfit(error);
}

// The roles have no row in common.
static bool add_to_selection(Batch *batch, PartState *state, const Slice *slice, Error *error) {
    RowSet added = {slice->selection, slice->chunk.rows}, *selection = &state->selection;
    if (!added.count || !selection->count) {
        *selection = added.count ? added : *selection;
        return true;
    }
    TRY((added.bitmap && selection->bitmap) || FAIL(error, "the server gave a row twice"));
    uint64_t *both = row_set_copy(added, state->chunk.rows, batch->arena, error);
    TRY(both);
    for (size_t i = 0; i < bitmap_bytes(state->chunk.rows) / sizeof *both; i++)
        both[i] |= selection->bitmap[i];
    *selection = (RowSet){both, (uint32_t)bitmap_count(both, state->chunk.rows)};
    return true;
}

// The client can load stored columns and number rows, but has no key tables to compute others with.
static bool has_what_is_written(const Replay *self, const Scan *scan, Role role,
                                const Chunk *chunk) {
    const Destination *destination = &self->destinations->roles[role];
    const Projection *projection = &scan->plan->outputs[role];
    if (!chunk->rows || destination_takes_positions(destination))
        return true;
    if (!chunk->vectors)
        return destination_shown_rows(destination) && !projection->order_count;
    TRY(chunk->count == projection->schema.count);
    for (size_t i = 0; i < chunk->count; i++)
        TRY(chunk->vectors[i].rows
                ? type_equal(chunk->vectors[i].type, projection->schema.fields[i].type)
                : plan_is_stored_column(scan->plan, &projection->terms[i]) ||
                      (i == 0 && projection->row_number));
    return true;
}

static bool route_part(const Replay *self, Batch *batch, PartState *state, Error *error) {
    const Scan *scan = batch->scan;
    state->selection.count = 0;
    TRY(state->routes = ARENA_ZEROED(batch->arena, Route, ROLE_COUNT, error));
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
        Slice slice = {0};
        TRY(!scan->plan->outputs[role].schema.count ||
            response_find_slice(self->response, role, &state->part.part, &slice, error));
        TRY(has_what_is_written(self, scan, role, &slice.chunk) || fail_as_unfit(error));
        TRY(role == ROLE_REST || add_to_selection(batch, state, &slice, error));
        state->routes[role] = (Route){.is_set = true,
                                      .rows = {slice.selection, slice.chunk.rows},
                                      .columns = slice.chunk.vectors,
                                      .is_only_counted = !slice.chunk.vectors};
    }
    return true;
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    const Replay *self = (const Replay *)base;
    FOR_EACH_PART (state, batch) {
        TRY(route_part(self, batch, state, error));
        if (state->part.part.number + 1 == self->response->trailer.report.parts_to_limit)
            scan_complete(batch->scan, batch->number);
    }
    return true;
}

static bool finish(Operator *self, Scan *scan, RowStream **result, Error *error) {
    (void)scan, (void)error;
    *result = ((const Replay *)self)->response->summary_rows;
    return true;
}

bool replay_response(Run *run, const Response *response, const GivenFiles *files, bool *was_used,
                     Error *error) {
    static const OperatorOps ops = {
        .open = check_summary, .consume = consume, .finish = finish, .selects = true};
    *was_used = true;
    if (!query_writes_rows(run->query))
        return (response->summary.count || !query_has_summary(run->query) ||
                fail_as_unfit(error)) &&
               run_take_result(run, &response->summary, response->summary_rows, error);
    Replay *self = ARENA_ARRAY(&run->arena, Replay, 1, error);
    TRY(self);
    *self = (Replay){{.ops = &ops}, response, &run->destinations};
    run->stand_in = &self->base;
    run->read.given = files;
    TRY(run_scan(run, error));
    *was_used = run->stand_in;
    return true;
}
