#include "host/operator/bad_rows/bad_rows.h"

#include "host/operator/cells.h"
#include "host/scan/batch.h"

enum { COLUMN_FILE, COLUMN_LINE, COLUMN_CAUSE, COLUMN_TEXT, COLUMN_TOTAL };

static const Field fields[COLUMN_TOTAL] = {
    [COLUMN_FILE] = {.name = "file", .type.kind = TYPE_STRING},
    [COLUMN_LINE] = {.name = "line", .type.kind = TYPE_INT64},
    [COLUMN_CAUSE] = {.name = "cause", .type.kind = TYPE_STRING},
    [COLUMN_TEXT] = {.name = "text", .type.kind = TYPE_STRING},
};
static const Schema schema = {.fields = (Field *)fields, .count = COLUMN_TOTAL};

typedef struct BadRowsOperator {
    Operator base;
    Destinations *destinations;
} BadRowsOperator;

static bool open_output(Operator *self, Scan *scan, Error *error) {
    Destinations *destinations = ((BadRowsOperator *)self)->destinations;
    TRY(destination_begin(destinations, ROLE_BAD, &schema, NULL, scan->backend->threads, error));
    scan->outputs[ROLE_BAD] = destinations->roles[ROLE_BAD].output;
    return true;
}

static bool add_bad_rows(Batch *batch, const TablePart *part, Error *error) {
    Cells cells;
    TRY(cells_new(&schema, part->part.bad_row_count, batch->arena, &cells, error));
    for (size_t row = 0; row < cells.rows; row++) {
        const BadRow *bad = &part->part.bad_rows[row];
        cells_set_text(&cells, row, COLUMN_FILE, text_of(part->input->name));
        cells_set_integer(&cells, row, COLUMN_LINE, bad->line);
        cells_set_text(&cells, row, COLUMN_CAUSE, text_of(bad->cause));
        cells_set_text(&cells, row, COLUMN_TEXT, bad->text);
    }
    __atomic_add_fetch(&batch->scan->report->bad_rows, cells.rows, __ATOMIC_RELAXED);
    Chunk table;
    return cells_finish(&cells, batch->arena, &table, error) &&
           output_add(batch->scan->outputs[ROLE_BAD], &(Slice){.chunk = table},
                      &batch->pending[ROLE_BAD], error);
}

static bool consume(Operator *self, Batch *batch, Error *error) {
    (void)self;
    FOR_EACH_PART (state, batch) {
        if (state->part.part.bad_row_count && !state->part.is_foreign)
            TRY(add_bad_rows(batch, &state->part, error));
    }
    return true;
}

bool bad_rows_are_wanted(const Query *query) {
    return query->bad_rows;
}

Operator *bad_rows_bind(Plan *plan, Destinations *destinations, Error *error) {
    static const OperatorOps ops = {.open = open_output, .consume = consume};
    return PLAN_NEW(plan, ((BadRowsOperator){{.ops = &ops}, destinations}), error);
}
