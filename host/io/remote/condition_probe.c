#include "host/io/remote/condition_probe.h"

#include <inttypes.h>
#include <sys/random.h>

#include "host/io/remote/http.h"

// It holds a guard until its last request has ended.
typedef struct ConditionProbe {
    HttpRequest request;
    Arena arena; // which it lies in
    const char *object;
    HttpField wrong_version;
    bool has_written;
} ConditionProbe;

static void end_probe(HttpRequest *request) {
    Arena arena = ((ConditionProbe *)request)->arena;
    http_free(request);
    arena_free(&arena);
    uploads_unguard();
}

// Keys that may write only certain names leave it open, and then the store is trusted.
static bool judge(const ConditionProbe *probe, Error *error) {
    const HttpRequest *request = &probe->request;
    if (!request->has_failed && (request->status / 100 == 2 || request->status == 501))
        return FAIL(error, "the store has no conditional writes (If-Match), so another writer's "
                           "change could be lost; write the result to a new prefix with -o");
    return (!request->has_failed && request->status / 100 == 4) || http_check(request, error);
}

// MinIO heeds the condition only where there is an object, so one write that passes shows nothing.
static void on_answer(HttpRequest *request) {
    ConditionProbe *probe = (ConditionProbe *)request;
    Error error;
    bool is_first_write = !request->has_failed && request->status / 100 == 2 && !probe->has_written;
    bool may_exist = probe->has_written || request->attempts > 1 || request->has_failed ||
                     request->status / 100 != 4;
    bool is_sound = is_first_write || judge(probe, &error);
    if (!may_exist && (request->status == 412 || http_has_error_code(request, "NoSuchKey")))
        __atomic_store_n(&upload_pool()->heeds_if_match, true, __ATOMIC_RELAXED);
    http_free(request);
    probe->has_written |= is_first_write;
    if (is_first_write && (is_sound = http_start(request, &error)))
        return;
    if (!is_sound)
        error_locate(&error, "--in-place: cannot write %s", probe->object);
    upload_pool_end_probe(is_sound ? NULL : &error);
    request->message = (HttpMessage){.method = "DELETE", .url = request->message.url};
    request->done = end_probe;
    if (!may_exist || !http_start(request, &error))
        end_probe(request);
}

static ConditionProbe *new_probe(const char *url, Arena *arena, Error *error) {
    uint64_t random;
    TRY(getrandom(&random, sizeof random, 0) == sizeof random ||
        FAIL_SYSTEM(error, "cannot draw a name"));
    ConditionProbe *probe = ARENA_ZEROED(arena, ConditionProbe, 1, error);
    const char *hidden = arena_format(arena, error, "%.*s/.bitfilter-%016" PRIx64,
                                      (int)(strrchr(url, '/') - url), url, random);
    TRY(probe && hidden && (probe->object = arena_copy(arena, text_of(url), error)));
    probe->wrong_version = (HttpField){"if-match", "\"00000000000000000000000000000000\""};
    probe->request.message = (HttpMessage){"PUT", hidden, .headers = {&probe->wrong_version, 1}};
    probe->request.done = on_answer;
    probe->arena = *arena;
    return probe;
}

bool condition_probe_start(const char *url, Error *error) {
    Network *network = network_of_process(error);
    TRY(network && network_prepare(network, url, error));
    // Amazon's own heeds it.
    if (!network->aws.endpoint) {
        __atomic_store_n(&network->uploads.heeds_if_match, true, __ATOMIC_RELAXED);
        return true;
    }
    Arena arena = {0};
    ConditionProbe *probe = new_probe(url, &arena, error);
    if (!probe) {
        arena_free(&arena);
        return false;
    }
    uploads_guard();
    upload_pool_begin_probe();
    if (http_start(&probe->request, error))
        return true;
    upload_pool_end_probe(error);
    end_probe(&probe->request);
    return false;
}
