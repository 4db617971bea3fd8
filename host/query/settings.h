// Builds a query from options, one at a time. The command and the server both do it this way.
#pragma once

#include "host/query/query.h"

typedef struct QueryBuilder {
    Query *query;
    Arena *arena;            // for the query's arrays and names
    const GivenFiles *files; // optional: the only files that exist
    Setting setting;         // the one being applied
} QueryBuilder;

// The setting's strings are borrowed. The error does not name the option.
MUST_USE bool query_set(QueryBuilder *builder, Setting setting, Error *error);

// Those that say what a summary holds, and so go to --merge as well as to its shards.
OptionSet counting_options(void);

// Likewise, those that say how a summary or rows are sorted, and which of them are written.
OptionSet sorting_options(void);

// Those that choose and name the columns of rows or, if no rows are written, of the summary.
OptionSet shaping_options(void);

// Fails if options contradict each other, or one would have no effect.
MUST_USE bool query_check(const Query *query, Error *error);
