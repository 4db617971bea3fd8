#include "host/io/remote/range_request.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/io/remote/ranges.h"
#include "host/io/url.h"

#define OTHER_BYTES(error) FAIL(error, "the server sent other bytes than were asked for")

typedef struct ObjectRangeRequest {
    HttpRequest http;
    RangeOrder order;
    ByteRange sent; // by the response's headers
    HttpField headers[2];
    char range[64];
} ObjectRangeRequest;

// A server may send more than the range, even if it took one before. But a body that is longer than
// the range it claims to be starts nobody knows where.
static Reception receive(HttpRequest *http, uint64_t offset, Text bytes, Error *error) {
    ObjectRangeRequest *request = (ObjectRangeRequest *)http;
    const RangeOrder *order = &request->order;
    if (!((offset || object_check_response(order->object, http, &request->sent, error)) &&
          (offset + bytes.size <= request->sent.size || OTHER_BYTES(error))))
        return RECEPTION_FAILED;
    ByteRange arrived = {request->sent.offset + offset, bytes.size};
    copy_overlap(arrived, bytes.data, order->range, order->out);
    return end_of(arrived) > end_of(order->range) ? RECEPTION_IS_ENOUGH : RECEPTION_GOES_ON;
}

static bool check_received(const ObjectRangeRequest *request, Error *error) {
    const HttpRequest *http = &request->http;
    if (http->status == 404 || http->status == 416)
        return FAIL(error, "it %s while the job ran; run the job again",
                    http->status == 404 ? "was removed" : "changed");
    ByteRange asked = request->order.range, got = {request->sent.offset, http->received};
    return http_check(http, error) &&
           ((got.offset <= asked.offset && end_of(got) >= end_of(asked)) || OTHER_BYTES(error));
}

static void finish(HttpRequest *http) {
    ObjectRangeRequest *request = (ObjectRangeRequest *)http;
    RangeOrder order = request->order;
    Error error;
    bool is_received = check_received(request, &error);
    http_free(http);
    memory_free(NULL, request, sizeof *request);
    order.done(order.context, is_received ? NULL : &error);
}

bool range_request_start(RangeOrder order, Error *error) {
    const RemoteObject *object = order.object;
    ObjectRangeRequest *request = memory_allocate(NULL, sizeof *request, error);
    TRY(request);
    // Behind a web server's redirect the ETag may be another's, so there it is only compared.
    bool is_conditional = scheme_of(object->url) == SCHEME_S3 && *object->version;
    HttpMessage message = {.url = object->url, .headers = {request->headers, 1U + is_conditional}};
    *request =
        (ObjectRangeRequest){{.transfer.can_wait = order.can_wait,
                              .message = message,
                              .receive = receive,
                              .done = finish},
                             order,
                             .headers = {{"range", request->range}, {"if-match", object->version}}};
    (void)snprintf(request->range, sizeof request->range, "bytes=%" PRIu64 "-%" PRIu64,
                   order.range.offset, end_of(order.range) - 1);
    if (http_start(&request->http, error))
        return true;
    memory_free(NULL, request, sizeof *request);
    return false;
}
