// A query, as a client puts it to the server. It travels as the options that made it, and the
// server builds and checks it as the command did.
#pragma once

#include "host/base/isa.h"
#include "host/query/query.h"
#include "host/table/wire.h"

typedef struct Request {
    Query query;        // its threads and memory limit are settled
    const char *folder; // the client's working one, or NULL
    GivenFiles files;
    const Format *formats[ROLE_COUNT]; // of the outputs; NULL where there is none
    uint32_t shown_rows[ROLE_COUNT];
    Isa isa;
    bool always_spills;
} Request;

// Whether the server takes this kind of query at all.
bool is_for_server(const Query *query);

// A request that is read starts zeroed, and its files' descriptors come out as 0, or -1 for
// folders. Whatever the bytes, it is then either safe to run or the wire has failed.
void wire_request(Wire *wire, Request *request);

// By its place in the table: two formats may share a name.
void wire_format(Wire *wire, const Format **format);
