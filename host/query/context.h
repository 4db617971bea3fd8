// What a query runs with. The command fills one, and so does the server for each request.
#pragma once

#include "host/backend/backend.h"
#include "host/query/query.h"
#include "host/query/report.h"

typedef struct LookupCache LookupCache;   // in lookup.h
typedef struct WriterSource WriterSource; // in destinations.h

// What the process, and each of its threads for the chunks in hand, is expected to need.
#define THREAD_BYTES (64 * MIB)

typedef struct Context {
    Memory *memory;
    unsigned threads;
    bool skips;              // statistics and paths may spare the reading of rows
    bool always_shares;      // for tests: `auto` takes turns on both devices, if the job allows it
    bool always_narrows;     // for tests: key tables are built in part wherever they can be
    const char *folder;      // the working one, or NULL; its `key=value` names count for outputs
    unsigned terminal_width; // of standard output; 0 if that is not a terminal
    bool colour;
    bool ends_process; // so what is slow to release is left to the system

    // The rest is optional.
    Notes notes;   // remarks on the inputs
    Notes explain; // the lines of --explain
    Progress *progress;
    const bool *is_cancelled; // any thread may set it, atomically
    Temporaries *temporaries; // for a signal handler to remove

    // What a caller that outlives the query has ready for it.
    Backend *backend; // to share, in place of the device that the query asks for
    const char *why_this_backend;
    const GivenFiles *files; // then no path is opened, and no folder listed
    ReaderCache *readers;
    LookupCache *lookups;
    WriterSource *writers; // in place of the query's outputs
} Context;

// A context with the memory limit and threads that the query asks for, or else the defaults.
// It sets `memory`'s limit.
Context context_for(const Query *query, Memory *memory);

// How many threads the memory limit is expected to be enough for.
size_t context_affordable_threads(const Context *context);
