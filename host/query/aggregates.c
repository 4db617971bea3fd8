#include "host/query/aggregates.h"

#include "host/query/names.h"
#include "host/table/value_parse.h"

Aggregate aggregate_of(const char *option, const char *value) {
    static const char *const names[] = {
#define AGGREGATE(id, name, ...) name,
#include "host/query/aggregates.def"
#undef AGGREGATE
    };
    for (size_t kind = 0; kind < COUNT_OF(names); kind++)
        if (strcmp(names[kind], option) == 0)
            return (Aggregate){(AggregateKind)kind, option, value, .text = value};
    UNREACHABLE();
}

bool aggregate_read_fraction(Aggregate *aggregate, Error *error) {
    Text fraction = text_of(aggregate->argument), rest;
    if (!cut_at_first(&fraction, "=", &rest) ||
        !parse_float64(trim_spaces(fraction), &aggregate->fraction) ||
        !(aggregate->fraction >= 0 && aggregate->fraction <= 1))
        return FAIL(error, "'%.200s' is not P=EXPR with P from 0 to 1; a median is '0.5=price'",
                    aggregate->argument);
    aggregate->text = rest.data;
    return true;
}
