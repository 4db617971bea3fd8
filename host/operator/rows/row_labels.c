#include "host/operator/rows/row_labels.h"

static bool writes_metadata(const Plan *plan, const Destinations *destinations) {
    for (Role role = plan->result.count ? ROLE_REST : ROLE_RESULT; role < ROLE_BAD; role++)
        if (destinations->roles[role].format && destinations->roles[role].format->has_metadata)
            return true;
    return false;
}

bool labels_need_storing(const Plan *plan, const Destinations *destinations, const Field *field) {
    const Query *query = plan->query;
    return field->labels_rows && field->required && !destinations->replacement &&
           !(query->append && strcmp(field->name, UNNAMED_LABELS) == 0) &&
           writes_metadata(plan, destinations) &&
           !(plan->dataset->input_count == 1 && query_keeps_all_rows(query) &&
             !query_sorts_rows(query));
}

bool check_labels_stay(const Plan *plan, const Input *input, Error *error) {
    const Schema *own = &input->reader->schema, *table = &plan->dataset->schema;
    const Field *last = own->count ? &own->fields[own->count - 1] : NULL;
    if (!last || !last->labels_rows)
        return true;
    // Slices of one frame, whose first counts from 0, make a table that has no labels.
    bool is_named = strcmp(last->name, UNNAMED_LABELS) != 0;
    size_t column = schema_find(table, last->name);
    if (!is_named && column != NO_COLUMN && !table->fields[column].required)
        return true;
    return FAIL(error,
                "--in-place: %s has the pandas index \"%s\" only as a range, whose labels the rows "
                "would lose; first store it in each file, with FILE -p true -o FILE",
                input->path, last->name);
}
