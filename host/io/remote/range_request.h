// One request for a range of a pinned object. It succeeds only with those bytes, of that version.
#pragma once

#include "host/io/remote/object.h"

typedef struct RangeOrder {
    const RemoteObject *object;
    ByteRange range;
    char *out;
    bool can_wait; // as in a Transfer

    // On a thread of the transport, so it must not wait. `failure` is NULL after a success.
    void (*done)(void *context, const Error *failure);
    void *context;
} RangeOrder;

// Unless this fails, `done` is called once.
MUST_USE bool range_request_start(RangeOrder order, Error *error);
