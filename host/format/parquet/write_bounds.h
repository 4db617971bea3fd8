// The least and greatest values that statistics and page indexes state.
#pragma once

#include "host/format/parquet/node.h"
#include "host/format/parquet/thrift_writer.h"
#include "host/table/vector.h"

// Longer bounds would cost every reader of the footer more than they save.
#define LONGEST_BOUND (4 * KIB)

bool has_writable_bounds(const Node *leaf, const Statistics *statistics);

void put_bound(ThriftWriter *thrift, unsigned field, const Node *leaf, const Statistics *statistics,
               bool is_least, Buffer *temporary);

// Widens `all` to cover more rows. Its text may then be that of `more`.
void statistics_add(Statistics *all, const Statistics *more, Domain domain);

// Makes the bounds' text a copy. One that is too long to be written stays too long, but is cut.
MUST_USE bool copy_bounds(const Node *leaf, Statistics *statistics, Arena *arena, Error *error);

// Gives long text a short prefix as its least bound, and a short successor as its greatest, where
// the leaf's type allows that. It changes the greatest's bytes, so those must be a copy.
void shorten_bounds(const Node *leaf, Statistics *statistics);
