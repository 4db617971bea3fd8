#include "host/io/remote/object.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "host/base/checksum.h"
#include "host/io/descriptor.h"
#include "host/io/remote/range_cache.h"
#include "host/io/url.h"

// It has most footers, and takes about as long as a request for nothing.
#define FIRST_REQUEST_BYTES (128 * KIB)

// ---- The job's objects

static int compare_urls(const void *a, const void *b) {
    return strcmp(((const RemoteObject *)a)->url, ((const RemoteObject *)b)->url);
}

static RemoteObject *find_or_add(Network *network, const char *url, Error *error) {
    RemoteObject fresh = {url, network, PTHREAD_MUTEX_INITIALIZER, .copy = -1};
    RemoteObject *const *found = tfind(&fresh, &network->objects, compare_urls);
    if (found)
        return *found;
    TRY(network->cache || (network->cache = range_cache_open(network->memory, error)));
    RemoteObject *object = ARENA_ARRAY(&network->arena, RemoteObject, 1, error);
    TRY(object && (fresh.url = arena_copy(&network->arena, text_of(url), error)));
    *object = fresh;
    TRY(tsearch(object, &network->objects, compare_urls) || FAIL(error, "out of memory"));
    return object;
}

RemoteObject *object_find(const char *url, Error *error) {
    Network *network = network_of_process(error);
    TRY(network);
    pthread_mutex_lock(&network->lock);
    RemoteObject *object = find_or_add(network, url, error);
    pthread_mutex_unlock(&network->lock);
    return object;
}

// ---- Versions

// Some stores list an ETag without its quotes.
static Text bare(const char *version) {
    Text text = text_of(version);
    bool is_quoted = text.size > 1 && text.data[0] == '"' && text.data[text.size - 1] == '"';
    return is_quoted ? (Text){text.data + 1, text.size - 2} : text;
}

static bool pin(RemoteObject *object, uint64_t size, const char *version, Error *error) {
    Network *network = object->network;
    Text inner = bare(version);
    pthread_mutex_lock(&network->lock);
    object->version =
        inner.size ? arena_format(&network->arena, error, "\"%.*s\"", (int)inner.size, inner.data)
                   : "";
    pthread_mutex_unlock(&network->lock);
    object->size = size;
    return (object->is_pinned = object->version);
}

bool object_pin(const char *url, uint64_t size, const char *etag, Error *error) {
    RemoteObject *object = object_find(url, error);
    TRY(object);
    pthread_mutex_lock(&object->lock);
    bool is_pinned = object->is_pinned || pin(object, size, etag, error);
    pthread_mutex_unlock(&object->lock);
    return is_pinned;
}

static const char *version_in(const HttpRequest *request) {
    const char *etag = http_header(request, "etag"), *time = http_header(request, "last-modified");
    return etag ? etag : time ? time : "";
}

struct stat object_status(const RemoteObject *object) {
    return (struct stat){.st_dev = (dev_t)-1,
                         .st_ino = checksum(object->url, strlen(object->url), 0),
                         .st_mode = S_IFREG | S_IRUSR | S_IWUSR,
                         .st_nlink = 1,
                         .st_size = (off_t)object->size,
                         .st_mtim.tv_sec =
                             (time_t)(checksum(object->version, strlen(object->version), 0) >> 1)};
}

// A number, and the character that must follow it.
static bool take_number(const char **at, char after, uint64_t *number) {
    char *end;
    TRY(*at && isdigit((uint8_t)**at));
    *number = strtoull(*at, &end, 10);
    *at = end + 1;
    return *end == after && *number < INT64_MAX;
}

static bool read_content_range(const HttpRequest *request, ByteRange *range, uint64_t *size) {
    const char *at = http_header(request, "content-range");
    uint64_t last = 0;
    TRY(at && string_starts_with(at, "bytes "));
    at += strlen("bytes ");
    TRY(take_number(&at, '-', &range->offset) && take_number(&at, '/', &last) &&
        take_number(&at, '\0', size));
    range->size = last + 1 - range->offset;
    return range->offset <= last && last < *size;
}

static bool read_content_length(const HttpRequest *request, uint64_t *size) {
    const char *at = http_header(request, "content-length");
    return !http_header(request, "transfer-encoding") && take_number(&at, '\0', size);
}

// Other successes, such as 202 for work that has only begun, do not bring the object. Gzip and zstd
// are known by their bytes, and a store repeats any other label that an object was given.
static bool check_brings_object(const HttpRequest *request, Error *error) {
    static const char *const unknown[] = {"br", "deflate", "compress"};
    const char *encoding = http_header(request, "content-encoding");
    for (size_t i = 0; encoding && i < COUNT_OF(unknown); i++)
        if (strcasecmp(encoding, unknown[i]) == 0)
            return FAIL(error,
                        "it comes with Content-Encoding: %s; only gzip and zstd are expanded",
                        unknown[i]);
    int status = request->status;
    return status == 200 || status == 203 || status == 206 ||
           FAIL(error, "the server answers without the data (HTTP %d)", status);
}

bool object_check_response(const RemoteObject *object, const HttpRequest *request, ByteRange *range,
                           Error *error) {
    TRY(check_brings_object(request, error));
    uint64_t size = object->size;
    *range = (ByteRange){0, size};
    if (request->status != 206)
        (void)read_content_length(request, &size);
    else if (!read_content_range(request, range, &size))
        return FAIL(error, "the server does not say which range it sends");
    Text ours = bare(object->version), theirs = bare(version_in(request));
    return (size == object->size && (!ours.size || text_compare(ours, theirs) == 0)) ||
           FAIL(error, "it changed while the job ran; run the job again");
}

// ---- The first request

typedef struct FirstRequest {
    HttpRequest request;
    RemoteObject *object;
    uint64_t room; // in its copy
} FirstRequest;

static void close_copy(void *object) {
    close(((RemoteObject *)object)->copy);
}

// Copies of a known size share a file, so that there can be any number. Under the network's lock.
static bool make_room_for_copy(FirstRequest *first, Error *error) {
    RemoteObject *object = first->object;
    Network *network = object->network;
    if (!read_content_length(&first->request, &first->room)) {
        first->room = UINT64_MAX;
        object->copy_offset = 0;
        return descriptor_open_scratch(&object->copy, error) &&
               arena_adopt(&network->arena, object, close_copy, error);
    }
    TRY(network->copied_bytes || descriptor_open_scratch(&network->copies, error));
    object->copy = network->copies;
    object->copy_offset = network->copied_bytes;
    network->copied_bytes += first->room + 1;
    return true;
}

static bool add_to_copy(FirstRequest *first, uint64_t offset, Text bytes, Error *error) {
    RemoteObject *object = first->object;
    uint64_t size = UINT64_MAX;
    if (offset == 0 && first->room != UINT64_MAX &&
        (!read_content_length(&first->request, &size) || size > first->room)) {
        pthread_mutex_lock(&object->network->lock);
        bool has_room = make_room_for_copy(first, error);
        pthread_mutex_unlock(&object->network->lock);
        TRY(has_room);
    }
    TRY(offset + bytes.size <= first->room || FAIL(error, "the server sends more than it said"));
    return descriptor_write_at(object->copy, bytes.data, bytes.size,
                               object->copy_offset + offset) ||
           FAIL_SYSTEM(error, "cannot keep a copy in %s (TMPDIR chooses where)",
                       environment()->scratch_folder);
}

static Reception receive_first(HttpRequest *request, uint64_t offset, Text bytes, Error *error) {
    if (request->status == 206 && offset + bytes.size > FIRST_REQUEST_BYTES)
        return RECEPTION_IS_ENOUGH;
    bool is_kept = request->status == 206
                       ? buffer_append(&request->body, bytes.data, bytes.size, error)
                       : add_to_copy((FirstRequest *)request, offset, bytes, error);
    return is_kept ? RECEPTION_GOES_ON : RECEPTION_FAILED;
}

// An empty object has no range, and some servers take none from the end or do not tell the size.
// Without a version, only one response is sure to be of one object. And a relay may pass on a range
// as if it were the whole.
static bool needs_another_way(const HttpRequest *request) {
    int status = request->status;
    uint64_t size = 0;
    bool has_range = read_content_range(request, &(ByteRange){0}, &size);
    if (status == 206)
        return !has_range || (!*version_in(request) && request->received != size);
    if (status / 100 == 2)
        return has_range ? request->received != size : request->received == FIRST_REQUEST_BYTES;
    return status == 416 ||
           (scheme_of(request->message.url) != SCHEME_S3 && (status == 400 || status == 501));
}

static bool ask_first(FirstRequest *first, bool from_end, Error *error) {
    HttpRequest *request = &first->request;
    RemoteObject *object = first->object;
    char ranges[2][32];
    (void)snprintf(ranges[0], sizeof ranges[0], "bytes=-%zu", FIRST_REQUEST_BYTES);
    (void)snprintf(ranges[1], sizeof ranges[1], "bytes=0-%zu", FIRST_REQUEST_BYTES - 1);
    for (size_t way = !from_end; way <= COUNT_OF(ranges); way++) {
        HttpField range = {"range", way < COUNT_OF(ranges) ? ranges[way] : NULL};
        request->message =
            (HttpMessage){.url = object->url, .headers = {&range, range.value != NULL}};
        http_free(request);
        TRY(http_run(request, error));
        if (!needs_another_way(request))
            break;
    }
    request->message.headers = (HttpFields){0};
    object->refusal = request->status / 100 == 2 ? 0 : request->status;
    if (!http_check(request, error)) {
        if (request->status == 404 && strchr(object->url, '*'))
            error_append(error, "; a * is not expanded in a URL, so name the folder");
        return false;
    }
    TRY(check_brings_object(request, error));
    const char *type = http_header(request, "content-type");
    object->is_called_html = type && strcasestr(type, "html");
    if (request->status != 206)
        return pin(object, request->received, version_in(request), error);
    ByteRange range;
    uint64_t size;
    TRY((read_content_range(request, &range, &size) ||
         FAIL(error, "the server does not say which range it sends")) &&
        (object->copy < 0 || FAIL(error, "the server takes ranges only at times")) &&
        pin(object, size, version_in(request), error));
    if (range.size == request->body.size)
        range_cache_put(object, range.offset, http_body(request));
    return true;
}

bool object_open(RemoteObject *object, bool from_end, Error *error) {
    pthread_mutex_lock(&object->lock);
    FirstRequest first = {.request.receive = receive_first, .object = object};
    if (!object->is_pinned && range_cache_check(object, error) &&
        !ask_first(&first, from_end, error))
        range_cache_fail(object, error);
    http_free(&first.request);
    bool is_pinned = object->is_pinned;
    pthread_mutex_unlock(&object->lock);
    return is_pinned;
}
