// What a server is, and what it holds.
#pragma once

#include "host/table/wire.h"

typedef struct HeldItem {
    const char *file; // as the job that brought it named it
    const char *what; // "column price", "keys"
    uint64_t bytes;
    uint64_t uses;
} HeldItem;

typedef struct ServerStatus {
    const char *socket;
    const char *device;
    uint64_t process;
    uint64_t answered_jobs;
    uint64_t refused_jobs;
    uint64_t held_bytes;
    uint64_t most_bytes;
    HeldItem *items; // the most recently used first
    size_t item_count;
} ServerStatus;

void wire_status(Wire *wire, ServerStatus *status);
