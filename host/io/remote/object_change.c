// A write whose answer is lost may have had its effect. Its next attempt then fails on the
// condition, or finds its upload gone, just as if another writer had come first. So after any
// failure that follows a lost answer, the object is looked at: if it has the job's bytes, the write
// has succeeded.
#include "host/io/remote/object_change.h"

#include <libdeflate.h>
#include <stdio.h>

#include "host/io/remote/s3_xml.h"

// Six digits of six bits have the 32 bits and four zeros.
ChecksumText checksum_text(uint32_t crc) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    ChecksumText result = {"AAAAAA=="};
    for (unsigned i = 0; i < 6; i++)
        result.text[i] = digits[(uint64_t)crc << 4 >> (30 - 6 * i) & 63];
    return result;
}

static bool fail_on_other_writer(ObjectChange *change, Error *error) {
    change->met_other_writer = true;
    return change->expected && *change->expected
               ? FAIL(error, "it changed while the job ran, so it was not replaced; run the job "
                             "again")
               : FAIL(error, "it appeared while the job ran, so it was not replaced");
}

bool object_check_condition(ObjectChange *change, Error *error) {
    Arena arena = {0};
    ObjectHead now;
    bool holds =
        !change->expected ||
        (object_head(change->url, &arena, &now, error) &&
         (strcmp(now.version, change->expected) == 0 || fail_on_other_writer(change, error)));
    arena_free(&arena);
    return holds;
}

// ---- Whether a write has happened

typedef struct DigestRequest {
    HttpRequest request;
    ObjectDigest digest;
} DigestRequest;

static Reception add_to_digest(HttpRequest *request, uint64_t offset, Text bytes, Error *error) {
    (void)error;
    ObjectDigest *digest = &((DigestRequest *)request)->digest;
    *digest = (ObjectDigest){offset + bytes.size,
                             libdeflate_crc32(offset ? digest->crc : 0, bytes.data, bytes.size)};
    return RECEPTION_GOES_ON;
}

bool object_digest(const char *url, ObjectDigest *digest, Error *error) {
    DigestRequest reading = {.request = {.message.url = url, .receive = add_to_digest}};
    bool is_read = http_run(&reading.request, error) && http_check(&reading.request, error);
    http_free(&reading.request);
    *digest = reading.digest;
    return is_read;
}

static void set_version(ObjectChange *change, const char *etag) {
    (void)snprintf(change->version, sizeof change->version, *etag == '"' ? "%s" : "\"%s\"", etag);
}

// `error` has the write's failure, and is left so unless that was none.
static bool has_happened(ObjectChange *change, const char *likely_version, Arena *arena,
                         Error *error) {
    Error ignored;
    ObjectHead now;
    ObjectDigest found = {0};
    change->was_in_doubt = true;
    bool is_known = object_head(change->url, arena, &now, &ignored) && !now.is_refused;
    if (is_known && now.exists && strcmp(now.version, likely_version) == 0)
        found = change->digest;
    else if (is_known &&
             (!now.exists || (change->expected && !strcmp(now.version, change->expected))))
        return change->may_have_happened = false;
    else if (is_known && (uint64_t)now.status.st_size == change->digest.size)
        is_known = object_digest(change->url, &found, &ignored);
    else
        found.size = UINT64_MAX;
    if (!is_known && change->met_other_writer)
        return FAIL(error, "the store's answer was lost, so it may or may not have been written");
    if (!is_known)
        error_append(error, "; it may have been written even so");
    TRY(is_known);
    set_version(change, now.version);
    return (change->may_have_happened =
                found.size == change->digest.size && found.crc == change->digest.crc) ||
           fail_on_other_writer(change, error);
}

// ---- Writes

static bool read_result(ObjectChange *change, const HttpRequest *request, Arena *arena,
                        Error *error) {
    if (request->status == 412 || http_has_error_code(request, "PreconditionFailed") ||
        http_has_error_code(request, "ConditionalRequestConflict") ||
        http_has_error_code(request, "NoSuchKey"))
        return fail_on_other_writer(change, error);
    TRY(http_check(request, error));
    const char *etag = http_header(request, "etag");
    if (request->message.query.count)
        TRY(etag = xml_text(http_body(request), "ETag", arena, error));
    TRY((etag && *etag) || FAIL(error, "the store does not confirm the write"));
    set_version(change, etag);
    return true;
}

static bool write_on_condition(ObjectChange *change, HttpMessage message, HttpFields more,
                               const char *likely_version, Arena *arena, Error *error) {
    size_t count = 0;
    HttpField *headers =
        ARENA_ARRAY(arena, HttpField, message.headers.count + more.count + 1, error);
    TRY(headers);
    for (; count < message.headers.count; count++)
        headers[count] = message.headers.items[count];
    for (size_t i = 0; i < more.count; i++)
        headers[count++] = more.items[i];
    if (change->expected)
        headers[count++] = *change->expected ? (HttpField){"if-match", change->expected}
                                             : (HttpField){"if-none-match", "*"};
    message.headers = (HttpFields){headers, count};
    HttpRequest request = {.message = message};
    bool is_answered = http_run(&request, error);
    // Such a store leaves only object_check_condition.
    if (is_answered && request.status == 501 && change->expected && !change->needs_condition) {
        http_free(&request);
        request.message.headers.count--;
        is_answered = http_run(&request, error);
    }
    bool is_written = is_answered && read_result(change, &request, arena, error);
    change->may_have_happened = !is_answered || request.attempts > 1 ||
                                (request.status / 100 != 4 && request.status != 501);
    http_free(&request);
    return is_written ||
           (change->may_have_happened && has_happened(change, likely_version, arena, error));
}

bool object_put(ObjectChange *change, HttpFields headers, Text bytes, Error *error) {
    change->digest = (ObjectDigest){bytes.size, libdeflate_crc32(0, bytes.data, bytes.size)};
    ChecksumText checksum = checksum_text(change->digest.crc);
    HttpField guard[] = {{"x-amz-checksum-crc32", checksum.text},
                         {"x-amz-sdk-checksum-algorithm", "CRC32"}};
    Arena arena = {0};
    bool is_written = write_on_condition(
        change, (HttpMessage){"PUT", change->url, .headers = headers, .body = bytes},
        (HttpFields){guard, COUNT_OF(guard)}, "", &arena, error);
    arena_free(&arena);
    return is_written;
}

bool object_complete(ObjectChange *change, const char *upload_id, Text parts,
                     const char *likely_version, Error *error) {
    HttpField query = {"uploadId", upload_id}, type = {"content-type", "application/xml"};
    Arena arena = {0};
    bool is_written =
        write_on_condition(change, (HttpMessage){"POST", change->url, {&query, 1}, .body = parts},
                           (HttpFields){&type, 1}, likely_version, &arena, error);
    arena_free(&arena);
    return is_written;
}

bool object_delete(const char *url, const char *version, Error *error) {
    HttpField condition = {"if-match", version};
    HttpRequest request = {.message = {"DELETE", url, .headers = {&condition, version != NULL}}};
    bool is_answered = http_run(&request, error);
    if (is_answered && request.status == 501 && version) {
        http_free(&request);
        request.message.headers.count = 0;
        is_answered = http_run(&request, error);
    }
    bool is_gone = is_answered && (request.status == 404 || http_check(&request, error));
    http_free(&request);
    return is_gone;
}

bool object_delete_unchanged(const char *url, const char *version, Error *error) {
    Arena arena = {0};
    ObjectHead now;
    bool is_unchanged = object_head(url, &arena, &now, error) &&
                        (!now.exists || strcmp(now.version, version) == 0 ||
                         FAIL(error, "it changed while the job ran; run the job again"));
    arena_free(&arena);
    return is_unchanged && object_delete(url, version, error);
}
