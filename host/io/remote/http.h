// A request to a web server or to S3, which is tried again while its failure may pass. One for an
// s3:// URL goes to the endpoint and is signed, with all its headers. The errors here do not name
// the URL.
//
//     HttpRequest request = {.message = {"PUT", "s3://bucket/key", .body = bytes}};
//     bool is_stored = http_run(&request, error) && http_check(&request, error);
//     http_free(&request);
#pragma once

#include <semaphore.h>

#include "host/base/buffer.h"
#include "host/io/remote/network.h"
#include "host/io/remote/s3_signing.h"

// Of a response that is kept in memory. A listing's page of the longest keys has 4 MiB.
#define HTTP_BODY_MAX_BYTES (16 * MIB)

typedef enum Reception { RECEPTION_GOES_ON, RECEPTION_IS_ENOUGH, RECEPTION_FAILED } Reception;

typedef struct HttpRequest HttpRequest;
struct HttpRequest {
    Transfer transfer; // its `can_wait` may be set
    HttpMessage message;

    // Optional, and called on the transport's thread. The first takes the body of a success in
    // place of `body`; a new attempt starts at 0 again. The second takes the place of http_wait.
    Reception (*receive)(HttpRequest *request, uint64_t offset, Text bytes, Error *error);
    void (*done)(HttpRequest *request);

    // The last attempt's response.
    int status;
    Buffer headers;
    Buffer body;
    uint64_t received;
    unsigned attempts; // after more than one, an earlier one may have had its effect

    // The rest is private.
    Network *network;
    char *redirected; // the URL to ask, if it is not the first
    unsigned redirects;
    bool was_sent; // in this attempt
    CurlList *header_list;
    Reception reception;
    sem_t finished;
    bool has_failed;
    Error failure;
    char detail[CURL_ERROR_SIZE];
};

// Any number may be under way, from any threads. Unless this fails, the request needs http_wait or
// a `done`, and until then neither it nor its message may move or change.
MUST_USE bool http_start(HttpRequest *request, Error *error);

// False if no whole response came. Its status may be any.
MUST_USE bool http_wait(HttpRequest *request, Error *error);

// Both of those.
MUST_USE bool http_run(HttpRequest *request, Error *error);

// Makes a request that was started end soon, as a failure unless it has ended already.
void http_cancel(HttpRequest *request);

// Of one that has ended: fails unless the response is a success, and then says why. That includes
// an error that S3 sends after a status of 200.
MUST_USE bool http_check(const HttpRequest *request, Error *error);

// Whether the response is S3's error of this code, such as "NoSuchKey".
bool http_has_error_code(const HttpRequest *request, const char *code);

// The value of a response's header, or NULL.
const char *http_header(const HttpRequest *request, const char *name);

static inline Text http_body(const HttpRequest *request) {
    return (Text){request->body.data, request->body.size};
}

// Frees the response. The request may then be started again.
void http_free(HttpRequest *request);
