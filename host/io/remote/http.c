#include "host/io/remote/http.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/random.h>

#include "host/base/version.h"
#include "host/io/url.h"

#define HEADERS_MAX_BYTES (256 * KIB)
#define ERROR_BODY_MAX_BYTES (64 * KIB)
#define RECEIVE_BUFFER_BYTES (128 * KIB)
#define FIRST_PAUSE_SECONDS 0.1
#define LONGEST_PAUSE_SECONDS 20.0
#define NO_MORE (-1.0)

// A server that cannot be reached at all is more likely misnamed than busy.
enum { MOST_REDIRECTS = 10, ATTEMPTS_AT_SILENT_SERVER = 3 };

static bool is_for_s3(const HttpRequest *request) {
    return scheme_of(request->message.url) == SCHEME_S3;
}

static bool is_get(const HttpRequest *request) {
    return !request->message.method || strcmp(request->message.method, "GET") == 0;
}

static const char *current_url(const HttpRequest *request) {
    return request->redirected ? request->redirected
                               : network_url_named(request->network, request->message.url);
}

// ---- The response

// Each header is kept as its name and its value, both with a NUL.
static bool keep_header(HttpRequest *request, Text line, Error *error) {
    Buffer *headers = &request->headers;
    const char *space = memchr(line.data, ' ', line.size),
               *colon = memchr(line.data, ':', line.size);
    if (line.size > 5 && memcmp(line.data, "HTTP/", 5) == 0) {
        request->status = space ? (int)strtol(space, NULL, 10) : 0;
        headers->size = 0;
        return true;
    }
    if (!colon || memchr(line.data, '\0', line.size))
        return true;
    const char *value = colon + 1, *end = line.data + line.size;
    while (value < end && isspace((uint8_t)*value))
        value++;
    while (end > value && isspace((uint8_t)end[-1]))
        end--;
    return (headers->size <= HEADERS_MAX_BYTES || FAIL(error, "the server's headers do not end")) &&
           buffer_append(headers, line.data, (size_t)(colon - line.data), error) &&
           buffer_append(headers, "", 1, error) &&
           buffer_append(headers, value, (size_t)(end - value), error) &&
           buffer_append(headers, "", 1, error);
}

static size_t on_header(const char *line, size_t one, size_t size, void *context) {
    (void)one;
    HttpRequest *request = context;
    if (keep_header(request, (Text){line, size}, &request->failure))
        return size;
    request->headers.size = 0;
    request->reception = RECEPTION_FAILED;
    return 0;
}

const char *http_header(const HttpRequest *request, const char *name) {
    for (size_t at = 0; at < request->headers.size;) {
        const char *own = request->headers.data + at, *value = own + strlen(own) + 1;
        if (strcasecmp(own, name) == 0)
            return value;
        at += strlen(own) + strlen(value) + 2;
    }
    return NULL;
}

static Reception keep_body(HttpRequest *request, Text bytes, Error *error) {
    bool is_success = request->status / 100 == 2;
    if (is_success && request->receive)
        return request->receive(request, request->received, bytes, error);
    if (!is_success && request->body.size > ERROR_BODY_MAX_BYTES)
        return RECEPTION_IS_ENOUGH;
    bool is_kept = (request->body.size + bytes.size <= HTTP_BODY_MAX_BYTES ||
                    FAIL(error, "the answer is longer than %zu MiB", HTTP_BODY_MAX_BYTES / MIB)) &&
                   buffer_append(&request->body, bytes.data, bytes.size, error);
    return is_kept ? RECEPTION_GOES_ON : RECEPTION_FAILED;
}

static size_t on_body(const char *bytes, size_t one, size_t size, void *context) {
    (void)one;
    HttpRequest *request = context;
    __atomic_add_fetch(&request->network->bytes_received, size, __ATOMIC_RELAXED);
    if (size)
        request->reception = keep_body(request, (Text){bytes, size}, &request->failure);
    request->received += size;
    return request->reception == RECEPTION_GOES_ON ? size : 0;
}

// ---- An attempt

static bool add_header(HttpRequest *request, const Curl *curl, const char *line, Error *error) {
    TRY(!strpbrk(line, "\r\n") || FAIL(error, "a request's header holds a line break"));
    CurlList *longer = curl->slist_append(request->header_list, line);
    TRY(longer || FAIL(error, "out of memory"));
    request->header_list = longer;
    return true;
}

static bool list_headers(HttpRequest *request, const Curl *curl, HttpFields headers, Arena *arena,
                         Error *error) {
    bool has_type = false;
    for (size_t i = 0; i < headers.count; i++) {
        HttpField header = headers.items[i];
        const char *line = arena_format(arena, error, "%s%s%s", header.name,
                                        *header.value ? ": " : ";", header.value);
        TRY(line && add_header(request, curl, line, error));
        has_type |= strcmp(header.name, "content-type") == 0;
    }
    // These two take away what libcurl would add to a body.
    return add_header(request, curl, "Expect:", error) &&
           (has_type || add_header(request, curl, "Content-Type:", error)) &&
           add_header(request, curl, "Accept-Encoding: identity", error);
}

// If a connection that it has used before closes without an answer, libcurl sends the request again
// by itself. Only its trace tells of that, and a writer must know.
static int count_sendings(CurlEasy *easy, int kind, const char *text, size_t size, void *context) {
    (void)easy;
    HttpRequest *request = context;
    size_t length = strlen(request->message.method);
    if (kind == CURLINFO_HEADER_OUT && size > length && text[length] == ' ' &&
        memcmp(text, request->message.method, length) == 0) {
        request->attempts += request->was_sent;
        request->was_sent = true;
    }
    return 0;
}

static int set_method(const Curl *curl, CurlEasy *easy, const HttpMessage *message,
                      HttpRequest *request) {
    const char *method = message->method;
    if (!method || strcmp(method, "HEAD") == 0)
        return curl->easy_setopt(easy, CURLOPT_NOBODY, (long)(method != NULL));
    Text body = message->body.size ? message->body : text_of("");
    request->was_sent = false;
    return curl->easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method) ||
           curl->easy_setopt(easy, CURLOPT_DEBUGFUNCTION, count_sendings) ||
           curl->easy_setopt(easy, CURLOPT_DEBUGDATA, request) ||
           curl->easy_setopt(easy, CURLOPT_VERBOSE, 1L) ||
           (*method == 'P' &&
            (curl->easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (int64_t)body.size) ||
             curl->easy_setopt(easy, CURLOPT_POSTFIELDS, body.data)));
}

// As a browser has it.
static const char *with_escaped_spaces(const char *url, Arena *arena, Error *error) {
    char *escaped = arena_allocate(arena, strlen(url) + 1, strlen("%20"), error), *end = escaped;
    TRY(escaped);
    for (; *url; url++)
        end = mempcpy(end, *url == ' ' ? "%20" : url, *url == ' ' ? strlen("%20") : 1);
    *end = '\0';
    return escaped;
}

// Certificates and host names are verified unless an option says otherwise, and none here does.
static bool set_options(HttpRequest *request, const Curl *curl, CurlEasy *easy, Arena *arena,
                        Error *error) {
    const Network *network = request->network;
    HttpMessage sent = request->message;
    TRY((is_for_s3(request)
             ? s3_sign(&network->aws, &request->message, time(NULL), arena, &sent, error)
             : (sent.url = with_escaped_spaces(current_url(request), arena, error)) != NULL) &&
        list_headers(request, curl, sent.headers, arena, error));
    // Stores give more to many connections than to one that HTTP/2 shares.
    bool is_refused =
        curl->easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) ||
        curl->easy_setopt(easy, CURLOPT_URL, sent.url) ||
        curl->easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS)) ||
        curl->easy_setopt(easy, CURLOPT_PATH_AS_IS, (long)is_for_s3(request)) ||
        curl->easy_setopt(easy, CURLOPT_USERAGENT, "bitfilter/" BITFILTER_VERSION) ||
        curl->easy_setopt(easy, CURLOPT_HTTPHEADER, request->header_list) ||
        curl->easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L) ||
        curl->easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES) ||
        curl->easy_setopt(easy, CURLOPT_ERRORBUFFER, request->detail) ||
        curl->easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header) ||
        curl->easy_setopt(easy, CURLOPT_HEADERDATA, request) ||
        curl->easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body) ||
        curl->easy_setopt(easy, CURLOPT_WRITEDATA, request) ||
        trust_apply(network->settings.trust, curl, easy) || set_method(curl, easy, &sent, request);
    return !is_refused || FAIL(error, "libcurl does not take the request; it may be too old");
}

static void free_header_list(HttpRequest *request, const Curl *curl) {
    curl->slist_free_all(request->header_list);
    request->header_list = NULL;
}

static bool begin_attempt(Transfer *transfer, const Curl *curl, CurlEasy *easy) {
    HttpRequest *request = (HttpRequest *)transfer;
    request->status = 0;
    request->received = request->headers.size = request->body.size = 0;
    request->reception = RECEPTION_GOES_ON;
    request->detail[0] = '\0';
    Arena arena = {0};
    request->has_failed = !set_options(request, curl, easy, &arena, &request->failure);
    arena_free(&arena);
    if (request->has_failed)
        free_header_list(request, curl);
    else
        __atomic_add_fetch(&request->network->requests, 1, __ATOMIC_RELAXED);
    return !request->has_failed;
}

// ---- What comes after it

static bool is_same_origin(UrlParts a, UrlParts b) {
    return a.scheme.size == b.scheme.size && a.host.size == b.host.size &&
           strncasecmp(a.host.data, b.host.data, a.host.size) == 0;
}

// libcurl is not left to do this: before 7.83 it sent the password on to other ports and protocols.
static bool follow_redirect(HttpRequest *request, const char *target, Error *error) {
    Scheme scheme = scheme_of(target);
    if (request->redirects++ == MOST_REDIRECTS)
        return FAIL(error, "the server redirects more than %d times", MOST_REDIRECTS);
    if (scheme != SCHEME_HTTP && scheme != SCHEME_HTTPS)
        return FAIL(error, "the server redirects to a URL that is neither http nor https");
    if (scheme == SCHEME_HTTP && scheme_of(current_url(request)) == SCHEME_HTTPS)
        return FAIL(error, "the server redirects from https to http, which is not safe");
    UrlParts first = url_split(network_url_named(request->network, request->message.url));
    UrlParts next = url_split(target);
    Text user = is_same_origin(first, next) ? first.user : text_of("");
    Buffer url = {0};
    bool is_made = buffer_append(&url, target, next.scheme.size, error) &&
                   buffer_append(&url, user.data, user.size, error) &&
                   buffer_append(&url, next.host.data, strlen(next.host.data) + 1, error);
    free(request->redirected);
    request->redirected = is_made ? strdup(url.data) : NULL;
    buffer_free(&url);
    return request->redirected || FAIL(error, "out of memory");
}

// Of libcurl's own details, those of some other failures show a proxy's password.
static void describe_failure(HttpRequest *request, const Curl *curl, int code) {
    Error *error = &request->failure;
    const char *detail = *request->detail ? request->detail : curl->easy_strerror(code);
    if (code == CURLE_OPERATION_TIMEDOUT)
        error_set(error, "the transfer stalled for %g seconds",
                  request->network->settings.stall_seconds);
    else if (code == CURLE_PEER_FAILED_VERIFICATION)
        error_set(error,
                  "the server's certificate is not trusted: %s; SSL_CERT_FILE names a file of "
                  "those to trust",
                  detail);
    else if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT ||
             code == CURLE_SSL_CONNECT_ERROR || code == CURLE_SSL_CACERT_BADFILE)
        error_set(error, "cannot connect: %s", detail);
    else
        error_set(error, "the transfer failed: %s", curl->easy_strerror(code));
}

static unsigned attempts_for_failure(const Network *network, int code) {
    bool was_reached = __atomic_load_n(&network->bytes_received, __ATOMIC_RELAXED);
    if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT ||
        code == CURLE_SSL_CONNECT_ERROR || code == CURLE_OPERATION_TIMEDOUT)
        return MIN(network->settings.attempts,
                   was_reached ? UINT32_MAX : ATTEMPTS_AT_SILENT_SERVER);
    bool was_cut = code == CURLE_PARTIAL_FILE || code == CURLE_GOT_NOTHING ||
                   code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR;
    return was_cut ? network->settings.attempts : 1;
}

// Those that AWS's SDKs try again.
static bool may_pass(const HttpRequest *request) {
    static const int statuses[] = {408, 429, 500, 502, 503, 504};
    static const char *const codes[] = {"InternalError", "SlowDown", "ServiceUnavailable",
                                        "RequestTimeout", "OperationAborted"};
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (request->status == statuses[i])
            return true;
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (http_has_error_code(request, codes[i]))
            return true;
    return false;
}

// Each pause is about twice the last, and random, so that requests which failed together part.
static double pause_before_retry(HttpRequest *request, unsigned most_attempts) {
    if (request->attempts >= most_attempts)
        return NO_MORE;
    uint8_t random = 0;
    (void)!getrandom(&random, sizeof random, GRND_NONBLOCK);
    double pause =
        FIRST_PAUSE_SECONDS * (1U << MIN(request->attempts - 1, 16)) * (256 + random) / 512;
    const char *asked = http_header(request, "retry-after");
    double least = asked ? (double)strtol(asked, NULL, 10) : 0;
    request->attempts++;
    request->redirects = 0;
    free(request->redirected);
    request->redirected = NULL;
    __atomic_add_fetch(&request->network->retries, 1, __ATOMIC_RELAXED);
    return MIN(MAX(pause, least), LONGEST_PAUSE_SECONDS);
}

static double end_attempt(Transfer *transfer, const Curl *curl, CurlEasy *easy, int code) {
    HttpRequest *request = (HttpRequest *)transfer;
    free_header_list(request, curl);
    request->has_failed = code != CURLE_OK && request->reception != RECEPTION_IS_ENOUGH;
    if (request->reception == RECEPTION_FAILED)
        return NO_MORE;
    if (request->has_failed) {
        describe_failure(request, curl, code);
        return pause_before_retry(request, attempts_for_failure(request->network, code));
    }
    const char *target = NULL;
    if (request->status / 100 == 3 && !is_for_s3(request) && is_get(request) &&
        curl->easy_getinfo(easy, CURLINFO_REDIRECT_URL, &target) == CURLE_OK && target) {
        request->has_failed = !follow_redirect(request, target, &request->failure);
        return request->has_failed ? NO_MORE : 0;
    }
    return pause_before_retry(request, may_pass(request) ? request->network->settings.attempts : 1);
}

static void finish(Transfer *transfer, bool was_cancelled) {
    HttpRequest *request = (HttpRequest *)transfer;
    if (was_cancelled)
        request->has_failed = !FAIL(&request->failure, "the request was cancelled");
    else if (request->has_failed && request->attempts > 1)
        error_append(&request->failure, " (%u attempts)", request->attempts);
    if (request->done)
        request->done(request);
    else
        sem_post(&request->finished);
}

// ---- The caller's side

bool http_start(HttpRequest *request, Error *error) {
    static const TransferOps operations = {begin_attempt, end_attempt, finish};
    TRY((request->network = network_of_process(error)) &&
        network_prepare(request->network, request->message.url, error));
    request->transfer.ops = &operations;
    request->attempts = 1;
    request->redirects = 0;
    sem_init(&request->finished, 0, 0);
    transport_start(request->network->transport, &request->transfer);
    return true;
}

bool http_wait(HttpRequest *request, Error *error) {
    while (sem_wait(&request->finished) != 0) {
    }
    if (request->has_failed)
        *error = request->failure;
    return !request->has_failed;
}

bool http_run(HttpRequest *request, Error *error) {
    return http_start(request, error) && http_wait(request, error);
}

void http_cancel(HttpRequest *request) {
    transport_cancel(&request->transfer);
}

void http_free(HttpRequest *request) {
    buffer_free(&request->headers);
    buffer_free(&request->body);
    free(request->redirected);
    request->redirected = NULL;
}
