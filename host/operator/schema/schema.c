#include "host/operator/schema/schema.h"

#include "host/dataset/lookahead.h"
#include "host/operator/cells.h"
#include "host/scan/scan.h"
#include "host/table/nested/type.h"
#include "host/table/value_print.h"

enum { NAME, TYPE, ROWS, NULLS, LEAST, GREATEST, COLUMNS };

// What all parts so far say of a column. A fact that one of them lacks is lost.
typedef struct Facts {
    bool lacks_nulls;
    bool lacks_bounds;
    bool has_values;
    uint64_t nulls;
    Scalar bounds[2];
} Facts;

static bool add_facts(Facts *facts, Type type, Statistics statistics, uint32_t rows, Arena *arena,
                      Error *error) {
    facts->lacks_nulls |= !statistics.has_null_count;
    facts->nulls += statistics.null_count;
    uint64_t unbounded = (statistics.has_null_count ? statistics.null_count : 0) +
                         (statistics.has_nan_count ? statistics.nan_count : 0);
    facts->lacks_bounds |= !statistics.has_bounds && unbounded < rows;
    if (!statistics.has_bounds)
        return true;
    Domain domain = type_domain(type);
    for (int upper = 0; upper < 2; upper++) {
        Scalar bound = upper ? statistics.greatest : statistics.least;
        if (facts->has_values && (scalar_compare(domain, bound, facts->bounds[upper]) > 0) != upper)
            continue;
        if (domain == DOMAIN_TEXT)
            TRY(bound.text.data = arena_copy(arena, bound.text, error));
        facts->bounds[upper] = bound;
    }
    facts->has_values = true;
    return true;
}

static bool add_part(TablePart *part, Facts *facts, uint64_t *rows, Arena *arena, Error *error) {
    const Schema *schema = &part->dataset->schema;
    TRY(table_part_open(part, error));
    *rows += part->part.rows;
    for (size_t column = 0; part->part.rows && column < schema->count; column++) {
        Statistics statistics = table_part_statistics(part, column);
        // A stored bound may be the value of a deleted row.
        statistics.has_bounds &= !part->live || part->input->columns[column] == NO_COLUMN;
        TRY(add_facts(&facts[column], schema->fields[column].type, statistics, part->part.rows,
                      arena, error));
    }
    return true;
}

static bool gather_facts(Dataset *dataset, Facts *facts, uint64_t *rows, Arena *arena,
                         Error *error) {
    Arena scratch = {.memory = arena->memory};
    bool found = true, succeeded = true;
    lookahead_start(dataset, forecaster_of_columns(NULL));
    while (found && succeeded) {
        TablePart part;
        succeeded = dataset_next_part(dataset, &scratch, &part, &found, error);
        if (succeeded && found) {
            succeeded = add_part(&part, facts, rows, arena, error);
            table_part_close(&part);
        }
        arena_reset(&scratch);
    }
    lookahead_stop(dataset);
    arena_free(&scratch);
    return succeeded;
}

static bool set_bound(Cells *cells, size_t row, size_t column, Type type, Scalar bound,
                      Arena *arena, Error *error) {
    char printed[VALUE_TEXT_MAX];
    Text text = bound.text;
    if (type_domain(type) != DOMAIN_TEXT) {
        text.size = (size_t)(print_value(printed, type, bound) - printed);
        TRY(text.data = arena_copy(arena, (Text){printed, text.size}, error));
    }
    cells_set_text(cells, row, column, text);
    return true;
}

// `facts` is NULL for text, which has no metadata.
static bool describe_column(Cells *cells, size_t row, const Field *field, const Facts *facts,
                            uint64_t rows, Arena *arena, Error *error) {
    const char *type = type_is_nested(field->type)
                           ? opaque_description(field->type)
                           : arena_format(arena, error, "%s", field_type_name(field).text);
    TRY(type);
    cells_set_text(cells, row, NAME, text_of(field->name));
    cells_set_text(cells, row, TYPE, text_of(type));
    if (!facts)
        return true;
    cells_set_integer(cells, row, ROWS, rows);
    if (!facts->lacks_nulls)
        cells_set_integer(cells, row, NULLS, facts->nulls);
    bool bounded = facts->has_values && !facts->lacks_bounds &&
                   (type_domain(field->type) != DOMAIN_TEXT || field->type.kind == TYPE_STRING);
    return !bounded ||
           (set_bound(cells, row, LEAST, field->type, facts->bounds[0], arena, error) &&
            set_bound(cells, row, GREATEST, field->type, facts->bounds[1], arena, error));
}

typedef struct SchemaOperator {
    Operator base;
    Plan *plan;
} SchemaOperator;

static bool finish(Operator *self, Scan *scan, RowStream **result, Error *error) {
    (void)scan;
    Plan *plan = ((SchemaOperator *)self)->plan;
    Dataset *dataset = plan->dataset;
    Arena *arena = &plan->arena;
    uint64_t rows = 0;
    Cells cells;
    Facts *facts = ARENA_ZEROED(arena, Facts, dataset->schema.count, error);
    TRY(facts && (dataset->has_text || gather_facts(dataset, facts, &rows, arena, error)) &&
        cells_new(&plan->result, dataset->schema.count, arena, &cells, error));
    for (size_t row = 0; row < dataset->schema.count; row++)
        TRY(describe_column(&cells, row, &dataset->schema.fields[row],
                            dataset->has_text ? NULL : &facts[row], rows, arena, error));
    return cells_stream(&cells, arena, result, error);
}

bool schema_is_wanted(const Query *query) {
    return query->action == ACTION_SCHEMA;
}

Operator *schema_bind(Plan *plan, Destinations *destinations, Error *error) {
    (void)destinations;
    static const OperatorOps ops = {.finish = finish};
    static const char *const names[] = {"column", "type", "rows", "nulls", "min", "max"};
    for (size_t column = 0; column < COLUMNS; column++)
        TRY(plan_add_result_column(
            plan,
            (Field){.name = names[column],
                    .type = type_of(column == ROWS || column == NULLS ? TYPE_INT64 : TYPE_STRING)},
            error));
    plan->workload.reads_no_rows = true;
    return PLAN_NEW(plan, ((SchemaOperator){{.ops = &ops}, plan}), error);
}
