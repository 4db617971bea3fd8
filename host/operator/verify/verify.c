#include "host/operator/verify/verify.h"

#include "host/scan/batch.h"
#include "host/table/nested/rows.h"

// Loading a nested column from Parquet does not yet compare the levels of its leaves.
static bool check_nested(const Vector *vector, Arena *arena, Error *error) {
    NestedReader reader;
    Text payload;
    TRY(nested_reader_open(&reader, vector, arena, error));
    for (uint32_t row = 0; row < vector->rows; row++)
        TRY(nested_reader_row(&reader, row, &payload, error));
    return true;
}

static bool check_columns(PartState *state, Error *error) {
    const Schema *schema = &state->part.dataset->schema;
    for (size_t i = 0; state->chunk.rows && i < schema->count; i++)
        if (type_is_nested(schema->fields[i].type) && !schema->fields[i].hidden)
            TRY(check_nested(&state->chunk.vectors[i], state->part.part.arena, error) ||
                FAIL_AT(error, "%s: column '%s'", state->part.input->name, schema->fields[i].name));
    return true;
}

static bool consume(Operator *self, Batch *batch, Error *error) {
    (void)self;
    FOR_EACH_PART (state, batch) {
        TRY(state->part.is_foreign ||
            (part_load_everything(batch, state, error) && check_columns(state, error) &&
             table_part_verify(&state->part, error)));
    }
    return true;
}

bool verify_is_wanted(const Query *query) {
    return query->action == ACTION_VERIFY;
}

Operator *verify_bind(Plan *plan, Destinations *destinations, Error *error) {
    (void)destinations;
    static const OperatorOps ops = {.consume = consume};
    plan->workload.loads_every_column = true;
    return PLAN_NEW(plan, ((Operator){.ops = &ops}), error);
}
