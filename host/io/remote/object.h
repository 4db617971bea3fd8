// An object in S3 or on a web server. The job keeps the version that it first saw, in a listing or
// in a response, and reading any other is an error. The errors here do not name the object.
#pragma once

#include <sys/stat.h>

#include "host/io/byte_range.h"
#include "host/io/remote/http.h"

// It lives as long as the network.
typedef struct RemoteObject {
    const char *url;
    Network *network;

    pthread_mutex_t lock; // held while it is first asked for
    bool is_pinned;       // the next four are then fixed
    uint64_t size;
    const char *version; // its ETag, or else its time; or empty
    int copy;            // a file that has all of it, since its server knows no ranges; or -1
    uint64_t copy_offset;
    bool is_called_html; // by its server
    int refusal;         // the status with which the first request failed, if it did

    // Under the cache's lock.
    const Error *failure; // of a request, which all later ones then share
    struct CacheSegment *segments;
    struct CacheSegment *last_found;
    ByteRange last_miss;
} RemoteObject;

// What the job knows of a URL. It asks the server nothing.
MUST_USE RemoteObject *object_find(const char *url, Error *error);

// From a listing. An object that is pinned already stays as it is.
MUST_USE bool object_pin(const char *url, uint64_t size, const char *etag, Error *error);

// Pins it, if need be by a request for its first or last bytes, which are then in the cache.
MUST_USE bool object_open(RemoteObject *object, bool from_end, Error *error);

// As of a file: equal for one version of one object.
struct stat object_status(const RemoteObject *object);

// The part of the object that a success brings, which may be all of it. Fails for another version.
MUST_USE bool object_check_response(const RemoteObject *object, const HttpRequest *request,
                                    ByteRange *range, Error *error);
