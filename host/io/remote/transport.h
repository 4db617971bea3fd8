// Runs many of libcurl's transfers at once, on a few threads of its own that take no signals.
// Connections stay open for later transfers.
#pragma once

#include "host/io/remote/curl.h"

typedef struct Transport Transport;
typedef struct EventLoop EventLoop;
typedef struct Transfer Transfer;

enum { MOST_TRANSFERS = 512 };

// How many are worth running at once on this machine.
unsigned transport_width(bool uses_tls);

// All are called on a thread of the transport, so they must not wait.
typedef struct TransferOps {
    // Sets up an attempt. After false, the transfer is done.
    bool (*begin)(Transfer *transfer, const Curl *curl, CurlEasy *easy);

    // After an attempt: the seconds until the next, or a negative number for none. One that stalled
    // has CURLE_OPERATION_TIMEDOUT.
    double (*end)(Transfer *transfer, const Curl *curl, CurlEasy *easy, int code);

    // The last call, after which the transport does not touch it.
    void (*done)(Transfer *transfer, bool was_cancelled);
} TransferOps;

struct Transfer {
    const TransferOps *ops;
    bool can_wait; // for all those that cannot

    // The transport's own.
    EventLoop *loop;
    Transfer *next;
    Transfer **link; // what points to it, while it is active
    CurlEasy *easy;  // NULL between attempts
    double due;      // when its next attempt begins, or when this one has stalled
    int64_t moved;   // bytes, in this attempt
    bool is_cancelled;
};

// An attempt has stalled once no byte has moved for `stall_seconds`.
MUST_USE Transport *transport_open(unsigned width, double stall_seconds, Error *error);

const Curl *transport_curl(const Transport *transport);

// Cancels what is left. No transfer may start from now on.
void transport_close(Transport *transport);

// Any thread may call these two. The transfer must not move until it is done.
void transport_start(Transport *transport, Transfer *transfer);
void transport_cancel(Transfer *transfer);
