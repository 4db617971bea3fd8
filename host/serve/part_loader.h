// Gives one thread whole columns of a few parts, on the host. A GPU expands and decodes those whose
// pages the reader can describe.
#pragma once

#include "host/scan/spans.h"

enum { LOADER_MOST_PARTS = 64 };

// The caller sets the first four, and zeroes the rest.
typedef struct PartLoader {
    Backend *gpu; // or NULL
    const size_t *columns;
    size_t column_count;
    Arena arena; // the parts'

    Part parts[LOADER_MOST_PARTS];
    size_t part_count;
    Vector *vectors; // for each part, its columns; those without rows are not loaded yet
    Executor *decoder;
    Executor *fetcher; // its pinned memory is used again for each vector
    PageCounts pages;
} PartLoader;

// How much of what it takes at a time a part fills: 1 is all.
double part_loader_share(const PartLoader *loader, const Part *part);

// Once the parts are open.
MUST_USE bool part_loader_begin(PartLoader *loader, Error *error);

// Of a part that has rows. It lasts until the next call. A part's columns are taken in order.
MUST_USE bool part_loader_take(PartLoader *loader, size_t part, size_t column, Vector *vector,
                               Error *error);

// Closes the parts. After a failure too.
MUST_USE bool part_loader_end(PartLoader *loader, Error *error);
void part_loader_close(PartLoader *loader);
