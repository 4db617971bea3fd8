// What a job's URLs share. It costs nothing until the first request. The code below cmd/ finds it
// in environment(), where it is NULL in a server.
#pragma once

#include <pthread.h>

#include "host/io/remote/aws_settings.h"
#include "host/io/remote/transport.h"
#include "host/io/remote/trust.h"
#include "host/io/remote/upload_pool.h"

typedef struct NetworkSettings {
    AwsVariables aws;
    Trust trust;
    unsigned attempts; // at one request
    double stall_seconds;
} NetworkSettings;

typedef struct NamedUrl {
    const char *name;
    const char *url;
} NamedUrl;

// Zero but for the first two members is ready. Threads share it.
typedef struct Network {
    NetworkSettings settings;
    Memory *memory;
    UploadPool uploads;

    // For --stats; atomic.
    uint64_t requests;
    uint64_t retries;
    uint64_t bytes_received;

    pthread_mutex_t lock; // for the rest
    Transport *transport;
    unsigned width;  // of that
    AwsSettings aws; // its region is NULL until it is loaded
    NamedUrl *named;
    size_t named_count;
    void *objects; // a search tree of RemoteObject
    void *pages;   // and one of the listings' pages that are remembered
    void *heads;   // and one of what object_head.h remembers
    struct RangeCache *cache;
    int copies; // a scratch file of the objects that came whole, once `copied_bytes` is not 0
    uint64_t copied_bytes;
    Arena arena;
} Network;

MUST_USE Network *network_of_process(Error *error);

// Before the job: the name that it is to know a path by. A URL's user, password and query may be
// secret, so they stay here. Other paths are their own names.
MUST_USE const char *network_name_url(Network *network, const char *path, Error *error);

// The URL that has this name.
const char *network_url_named(const Network *network, const char *name);

// Loads what requests for this URL need.
MUST_USE bool network_prepare(Network *network, const char *url, Error *error);

// Cancels the requests that are left.
void network_close(Network *network);
