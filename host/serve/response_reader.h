// The client's view of a response.
#pragma once

#include "host/output/output.h"
#include "host/serve/response.h"

typedef struct Response {
    Text file; // mapped
    uint64_t slices_size;
    Trailer trailer;
    Schema summary;          // empty if the result is rows
    RowStream *summary_rows; // or NULL
} Response;

// `response` starts zeroed. On failure too, it needs response_close.
MUST_USE bool response_open(Response *response, int descriptor, bool has_summary, Arena *arena,
                            Error *error);
void response_close(Response *response);

// Sets the slice's selection, rows and vectors, in the part's arena. A column that was left out has
// no rows, and there are no vectors if none will be shown. On any thread.
MUST_USE bool response_find_slice(const Response *response, Role role, Part *part, Slice *slice,
                                  Error *error);
