// --schema: a table about the table.
#include "host/engine/summary.h"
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
    for (size_t column = 0; part->part.rows && column < schema->count; column++)
        TRY(add_facts(&facts[column], schema->fields[column].type,
                      table_part_statistics(part, column), part->part.rows, arena, error));
    return true;
}

static bool gather_facts(Dataset *dataset, Facts *facts, uint64_t *rows, Arena *arena,
                         Error *error) {
    Arena scratch = {.memory = arena->memory};
    bool found = true, succeeded = true;
    while (found && succeeded) {
        TablePart part;
        succeeded = dataset_next_part(dataset, &scratch, &part, &found, error);
        if (succeeded && found) {
            succeeded = add_part(&part, facts, rows, arena, error);
            table_part_close(&part);
        }
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    return succeeded;
}

static bool bound_text(Type type, Scalar bound, Arena *arena, Scalar *cell, Error *error) {
    char printed[VALUE_TEXT_MAX];
    cell->text = bound.text;
    if (type_domain(type) == DOMAIN_TEXT)
        return true;
    cell->text.size = (size_t)(print_value(printed, type, bound) - printed);
    return (cell->text.data = arena_copy(arena, (Text){printed, cell->text.size}, error));
}

typedef struct Cells {
    Scalar *values[COLUMNS];
    uint64_t *validity[COLUMNS];
} Cells;

// `facts` is NULL for text, which has no metadata.
static bool describe_column(Cells *cells, size_t row, const Field *field, const Facts *facts,
                            uint64_t rows, Arena *arena, Error *error) {
    const char *type = arena_format(arena, error, "%s", field_type_name(field).text);
    TRY(type);
    cells->values[NAME][row].text = text_of(field->name);
    cells->values[TYPE][row].text = text_of(type);
    cells->values[ROWS][row].integer = rows;
    cells->values[NULLS][row].integer = facts ? facts->nulls : 0;
    bool bounded = facts && facts->has_values && !facts->lacks_bounds &&
                   (type_domain(field->type) != DOMAIN_TEXT || field->type.kind == TYPE_STRING);
    bool known[COLUMNS] = {true, true, facts, facts && !facts->lacks_nulls, bounded, bounded};
    for (size_t column = 0; column < COLUMNS; column++)
        if (known[column])
            bitmap_set(cells->validity[column], row);
    return !bounded ||
           (bound_text(field->type, facts->bounds[0], arena, &cells->values[LEAST][row], error) &&
            bound_text(field->type, facts->bounds[1], arena, &cells->values[GREATEST][row], error));
}

bool description_write(Dataset *dataset, Destinations *destinations, Arena *arena, Error *error) {
    static const char *const names[] = {"column", "type", "rows", "nulls", "min", "max"};
    size_t count = dataset->schema.count;
    uint64_t rows = 0;
    Facts *facts = ARENA_ZEROED(arena, Facts, count, error);
    Schema *schema = ARENA_ZEROED(arena, Schema, 1, error);
    TRY(facts && schema &&
        (dataset->has_text || gather_facts(dataset, facts, &rows, arena, error)));
    Cells cells;
    for (size_t column = 0; column < COLUMNS; column++) {
        Type type = type_of(column == ROWS || column == NULLS ? TYPE_INT64 : TYPE_STRING);
        TRY(schema_add(schema, (Field){.name = names[column], .type = type}, arena, error) &&
            (cells.values[column] = ARENA_ZEROED(arena, Scalar, count, error)) &&
            (cells.validity[column] = bitmap_new(count, false, arena, error)));
    }
    for (size_t row = 0; row < count; row++)
        TRY(describe_column(&cells, row, &dataset->schema.fields[row],
                            dataset->has_text ? NULL : &facts[row], rows, arena, error));
    Vector vectors[COLUMNS];
    for (size_t column = 0; column < COLUMNS; column++) {
        TRY(vector_of_scalars(schema->fields[column].type, cells.values[column], (uint32_t)count,
                              arena, &vectors[column], error));
        vectors[column].validity = cells.validity[column];
        vectors[column].statistics = (Statistics){0};
    }
    return destination_begin(destinations, ROLE_RESULT, schema, NULL, 1, error) &&
           output_write_chunks(destinations->roles[ROLE_RESULT].output,
                               &(Chunk){(uint32_t)count, COLUMNS, vectors}, 1, error);
}
