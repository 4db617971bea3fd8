#include "host/io/remote/upload.h"

#include <libdeflate.h>
#include <md5.h>
#include <stdio.h>

#include "host/base/threads.h"
#include "host/io/remote/multipart.h"
#include "host/io/remote/part_bytes.h"
#include "host/table/value_parse.h"

// What the store must be told of a part that it has.
typedef struct Receipt {
    char etag[96];
    ChecksumText checksum;
} Receipt;

typedef struct PartRequest PartRequest;
struct PartRequest {
    HttpRequest request;
    Upload *upload;
    PartRequest *next;
    PartBytes bytes;
    size_t index;
    char number[8];
    ChecksumText checksum;
    HttpField query[2];
    HttpField header;
};

struct Upload {
    Memory *memory;
    ObjectChange change;
    HttpFields headers;
    PartBytes tail; // what is not in a part yet
    Arena arena;
    const char *id; // NULL unless the store has an open upload

    // Under the pool's lock.
    Upload *next;
    Upload **link; // what points to it in the pool's list
    PartRequest *sending;
    bool is_cancelled;
    Receipt *receipts;
    size_t part_count;
    char url[];
};

static bool fail_to_write(const Upload *upload, Error *error) {
    return FAIL_AT(error, "cannot write %s", upload->url);
}

Upload *upload_open(const char *url, const char *expected, HttpFields headers, Memory *memory,
                    Error *error) {
    Upload *upload = memory_allocate(memory, sizeof *upload + strlen(url) + 1, error);
    TRY(upload);
    *upload = (Upload){memory,
                       {.url = upload->url, .expected = expected},
                       headers,
                       .tail.held.memory = memory,
                       .arena.memory = memory};
    memcpy(upload->url, url, strlen(url) + 1);
    return upload;
}

void upload_demand_condition(Upload *upload) {
    upload->change.needs_condition = true;
}

const ObjectChange *upload_change(const Upload *upload) {
    return &upload->change;
}

// ---- Beginning and aborting

static bool begin(Upload *upload, Error *error) {
    UploadPool *pool = upload_pool();
    uploads_guard();
    upload->id = multipart_create(upload->url, upload->headers, &upload->arena, error);
    pthread_mutex_lock(&pool->lock);
    if (upload->id) {
        upload->link = &pool->begun;
        if ((upload->next = pool->begun))
            upload->next->link = &upload->next;
        pool->begun = upload;
    }
    pthread_mutex_unlock(&pool->lock);
    uploads_unguard();
    return upload->id || fail_to_write(upload, error);
}

static void leave_pool(Upload *upload) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    if ((*upload->link = upload->next))
        upload->next->link = upload->link;
    upload->id = NULL;
    pthread_mutex_unlock(&pool->lock);
}

static void abort_in_store(Upload *upload) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    bool was_sending = upload->sending;
    upload->is_cancelled = true;
    for (PartRequest *part = upload->sending; part; part = part->next)
        http_cancel(&part->request);
    while (upload->sending)
        pthread_cond_wait(&pool->changed, &pool->lock);
    upload->is_cancelled = false;
    pthread_mutex_unlock(&pool->lock);
    multipart_abort(upload->url, upload->id);
    // S3 may keep a part that was still arriving.
    if (was_sending)
        multipart_abort(upload->url, upload->id);
}

void upload_empty(Upload *upload) {
    if (upload->id) {
        uploads_guard();
        abort_in_store(upload);
        leave_pool(upload);
        uploads_unguard();
    }
    part_bytes_free(&upload->tail);
    arena_free(&upload->arena);
    upload->receipts = NULL;
    upload->part_count = 0;
    upload->change.digest = (ObjectDigest){0};
}

void upload_close(Upload *upload) {
    if (!upload)
        return;
    upload_empty(upload);
    memory_free(upload->memory, upload, sizeof *upload + strlen(upload->url) + 1);
}

static void abort_until_none_is_left(void *context, size_t index) {
    (void)index;
    UploadPool *pool = context;
    for (;;) {
        pthread_mutex_lock(&pool->lock);
        Upload *upload = pool->begun;
        pool->begun = upload ? upload->next : NULL;
        pthread_mutex_unlock(&pool->lock);
        if (!upload)
            return;
        abort_in_store(upload);
    }
}

void uploads_abandon(void) {
    UploadPool *pool = upload_pool();
    uploads_await_guards();
    pthread_mutex_lock(&pool->lock);
    unsigned count = 0;
    for (const Upload *upload = pool->begun; upload && count < MOST_TRANSFERS;
         upload = upload->next)
        count++;
    pthread_mutex_unlock(&pool->lock);
    parallel_each(count, count, abort_until_none_is_left, pool);
}

// ---- Parts

static bool take_receipt(const PartRequest *part, Error *error) {
    TRY(http_check(&part->request, error));
    const char *etag = http_header(&part->request, "etag");
    Receipt *receipt = &part->upload->receipts[part->index];
    TRY((etag && *etag && strlen(etag) < sizeof receipt->etag && !strpbrk(etag, "<&")) ||
        FAIL(error, "the store does not confirm a part"));
    memcpy(receipt->etag, etag, strlen(etag) + 1);
    receipt->checksum = part->checksum;
    return true;
}

static void free_part(PartRequest *part) {
    http_free(&part->request);
    part_bytes_free(&part->bytes);
    memory_free(part->upload->memory, part, sizeof *part);
}

static void on_part_done(HttpRequest *request) {
    PartRequest *part = (PartRequest *)request;
    Upload *upload = part->upload;
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    if (!upload->is_cancelled && !pool->has_failed && !take_receipt(part, &pool->failure))
        pool->has_failed = !fail_to_write(upload, &pool->failure);
    PartRequest **link = &upload->sending;
    while (*link != part)
        link = &(*link)->next;
    *link = part->next;
    pool->sending -= part->bytes.size;
    free_part(part);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

// Two parts may always be under way, since those beyond the budget are not in memory.
static bool start_part(PartRequest *part, Error *error) {
    Upload *upload = part->upload;
    UploadPool *pool = upload_pool();
    size_t size = part->bytes.size, most = MAX(part_bytes_budget(upload->memory), 2 * size);
    upload_pool_enter(pool);
    while (uploads_are_stopping() || (!pool->has_failed && pool->sending + size > most))
        pthread_cond_wait(&pool->changed, &pool->lock);
    bool has_started = upload_pool_check(pool, error) &&
                       ARENA_GROW(&upload->arena, upload->receipts, upload->part_count, error) &&
                       http_start(&part->request, error);
    if (has_started) {
        part_bytes_send(&part->bytes);
        part->next = upload->sending;
        upload->sending = part;
        upload->part_count++;
        pool->sending += size;
    }
    pthread_mutex_unlock(&pool->lock);
    return has_started;
}

static bool send_tail(Upload *upload, Error *error) {
    Text body;
    TRY(upload->id || begin(upload, error));
    TRY(((upload->part_count < MOST_PARTS || FAIL(error, "it is too large for an object")) &&
         part_bytes_view(&upload->tail, &body, error)) ||
        fail_to_write(upload, error));
    PartRequest *part = memory_allocate(upload->memory, sizeof *part, error);
    TRY(part);
    *part = (PartRequest){
        .request = {.message = {"PUT", upload->url, {part->query, 2}, {&part->header, 1}, body},
                    .done = on_part_done},
        .upload = upload,
        .bytes = upload->tail,
        .index = upload->part_count,
        .checksum = checksum_text(libdeflate_crc32(0, body.data, body.size)),
        .query = {{"partNumber", part->number}, {"uploadId", upload->id}},
        .header = {"x-amz-checksum-crc32", part->checksum.text}};
    (void)snprintf(part->number, sizeof part->number, "%u", (uint16_t)(part->index + 1));
    upload->tail = (PartBytes){.held.memory = upload->memory};
    if (start_part(part, error))
        return true;
    free_part(part);
    return false;
}

bool upload_write(Upload *upload, Text bytes, Error *error) {
    ObjectDigest *digest = &upload->change.digest;
    if (bytes.size)
        *digest = (ObjectDigest){digest->size + bytes.size,
                                 libdeflate_crc32(digest->crc, bytes.data, bytes.size)};
    while (bytes.size) {
        size_t limit = multipart_part_size(upload->part_count);
        Text fitting = {bytes.data, MIN(bytes.size, limit - upload->tail.size)};
        TRY((part_bytes_append(&upload->tail, fitting, limit, error) ||
             fail_to_write(upload, error)) &&
            (upload->tail.size < limit || send_tail(upload, error)));
        bytes = (Text){bytes.data + fitting.size, bytes.size - fitting.size};
    }
    return true;
}

bool upload_finish(Upload *upload, bool is_staged, Error *error) {
    const PartBytes *tail = &upload->tail;
    bool sends = upload->id ? tail->size > 0 : is_staged || (tail->is_spilled && tail->size > MIB);
    return !sends || send_tail(upload, error);
}

bool upload_wait(Upload *upload, Error *error) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    while (upload->sending && !pool->has_failed)
        pthread_cond_wait(&pool->changed, &pool->lock);
    bool is_sent = upload_pool_check(pool, error);
    pthread_mutex_unlock(&pool->lock);
    return is_sent;
}

// ---- The commit

// Most stores give the MD5 of the parts' own, and their number.
static const char *likely_version(Upload *upload, Error *error) {
    MD5_CTX state;
    MD5Init(&state);
    for (size_t i = 0; i < upload->part_count; i++) {
        const char *etag = upload->receipts[i].etag;
        char digest[MD5_DIGEST_LENGTH];
        if (strlen(etag) != 2 * sizeof digest + 2 ||
            !parse_hex((Text){etag + 1, 2 * sizeof digest}, digest))
            return "";
        MD5Update(&state, (const uint8_t *)digest, sizeof digest);
    }
    return arena_format(&upload->arena, error, "\"%s-%zu\"",
                        MD5End(&state, (char[MD5_DIGEST_STRING_LENGTH]){0}), upload->part_count);
}

static bool complete(Upload *upload, Error *error) {
    Buffer *xml = arena_buffer(&upload->arena, error);
    TRY(xml &&
        buffer_append_string(
            xml, "<CompleteMultipartUpload xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">",
            error));
    for (size_t i = 0; i < upload->part_count; i++) {
        const Receipt *receipt = &upload->receipts[i];
        char part[256];
        (void)snprintf(part, sizeof part,
                       "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag>"
                       "<ChecksumCRC32>%s</ChecksumCRC32></Part>",
                       i + 1, receipt->etag, receipt->checksum.text);
        TRY(buffer_append_string(xml, part, error));
    }
    const char *version = likely_version(upload, error);
    TRY(version && buffer_append_string(xml, "</CompleteMultipartUpload>", error) &&
        object_complete(&upload->change, upload->id, (Text){xml->data, xml->size}, version, error));
    // Another writer may have stored the same bytes, and then this upload is still open.
    if (upload->change.was_in_doubt)
        multipart_abort(upload->url, upload->id);
    leave_pool(upload);
    return true;
}

static bool put_whole(Upload *upload, Error *error) {
    Text body;
    bool is_put = part_bytes_view(&upload->tail, &body, error) &&
                  object_put(&upload->change, upload->headers, body, error);
    part_bytes_free(&upload->tail);
    return is_put;
}

bool upload_commit(Upload *upload, bool looks_first, Error *error) {
    const char *expected = upload->change.expected;
    bool is_heeded =
        expected && *expected && __atomic_load_n(&upload_pool()->heeds_if_match, __ATOMIC_RELAXED);
    TRY(!looks_first || is_heeded || object_check_condition(&upload->change, error) ||
        fail_to_write(upload, error));
    return upload_pool_await_probes(error) &&
           ((upload->id ? complete(upload, error) : put_whole(upload, error)) ||
            fail_to_write(upload, error));
}

bool upload_take_back(Upload *upload) {
    ObjectChange *change = &upload->change;
    Error ignored;
    if (change->may_have_happened && change->expected && !*change->expected &&
        (*change->version ? object_delete_unchanged(upload->url, change->version, &ignored)
                          : object_delete(upload->url, NULL, &ignored)))
        change->may_have_happened = false;
    return !change->may_have_happened;
}
