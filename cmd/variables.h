// The environment variables, which are read here and nowhere else.
#pragma once

#include <limits.h>

#include "host/io/remote/network.h"
#include "host/serve/server.h"

typedef struct Variables {
    const char *device;      // or NULL
    const char *zone_folder; // or NULL
    bool takes_colour;
    bool skips;
    bool always_shares;
    bool always_narrows;
    bool always_spills;
    char socket[PATH_MAX];
    NetworkSettings network;
} Variables;

// Also settles environment(). If a value is bad, the others are still read.
MUST_USE bool read_variables(Variables *variables, Error *error);

// Before a job starts its threads: it may open URLs through this.
void use_network(Network *network);

// Those that only --serve needs.
MUST_USE bool read_server_variables(ServerSettings *server, Error *error);
