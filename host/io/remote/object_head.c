#include "host/io/remote/object_head.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

#include "host/io/remote/object.h"
#include "host/io/remote/s3_xml.h"
#include "host/io/url.h"

// ---- Asking

static const struct {
    const char *permission;
    const char *header;
} grant_kinds[] = {{"FULL_CONTROL", "x-amz-grant-full-control"},
                   {"READ", "x-amz-grant-read"},
                   {"READ_ACP", "x-amz-grant-read-acp"},
                   {"WRITE_ACP", "x-amz-grant-write-acp"}};

// With room for the tags and the grants.
static bool copy_headers(const HttpRequest *request, Arena *arena, HttpFields *headers,
                         Error *error) {
    const Buffer *all = &request->headers;
    size_t ends = 0;
    for (size_t i = 0; i < all->size; i++)
        ends += !all->data[i];
    HttpField *fields = ARENA_ARRAY(arena, HttpField, ends / 2 + 1 + COUNT_OF(grant_kinds), error);
    char *at = fields ? arena_copy(arena, (Text){all->data, all->size}, error) : NULL;
    TRY(at);
    *headers = (HttpFields){fields, ends / 2};
    for (HttpField *field = fields; field < fields + headers->count; field++) {
        for (field->name = at; *at; at++)
            *at = (char)tolower((uint8_t)*at);
        field->value = ++at;
        at += strlen(at) + 1;
    }
    return true;
}

const char *head_field(const ObjectHead *head, const char *name) {
    for (size_t i = 0; i < head->headers.count; i++)
        if (strcmp(head->headers.items[i].name, name) == 0)
            return head->headers.items[i].value;
    return NULL;
}

static time_t time_in(const ObjectHead *head, const char *name, const char *format) {
    const char *text = head_field(head, name);
    struct tm utc = {0};
    return text && strptime(text, format, &utc) ? timegm(&utc) : 0;
}

static bool describe(const HttpRequest *request, Arena *arena, ObjectHead *head, Error *error) {
    TRY(request->headers.size || FAIL(error, "the store's answer has no headers"));
    TRY(copy_headers(request, arena, &head->headers, error));
    const char *etag = head_field(head, "etag"), *size = head_field(head, "content-length");
    TRY((etag && size) ||
        FAIL(error, "the store tells no ETag or size, so its version is unknown"));
    TRY(head->version = *etag == '"' ? etag : arena_format(arena, error, "\"%s\"", etag));
    head->exists = true;
    head->status = object_status(&(RemoteObject){
        .url = request->message.url, .size = strtoull(size, NULL, 10), .version = head->version});
    const char *format = "%a, %d %b %Y %H:%M:%S";
    time_t written = time_in(head, "last-modified", format), now = time_in(head, "date", format);
    head->age = written && now ? difftime(now, written) : 0;
    return true;
}

// The answer to HEAD has no body, and so no cause.
static bool explain_refusal(const HttpRequest *refused, ObjectHead *head, Error *error) {
    HttpField range = {"range", "bytes=0-0"};
    HttpRequest request = {.message = {.url = refused->message.url, .headers = {&range, 1}}};
    bool is_answered = http_run(&request, error);
    head->is_refused = is_answered && http_has_error_code(&request, "AccessDenied");
    if (is_answered && !head->is_refused)
        (void)!http_check(request.status / 100 == 2 ? refused : &request, error);
    http_free(&request);
    return head->is_refused;
}

bool object_head(const char *url, Arena *arena, ObjectHead *head, Error *error) {
    *head = (ObjectHead){.version = ""};
    HttpRequest request = {.message = {"HEAD", url}};
    bool is_known = http_run(&request, error);
    if (is_known && (request.status == 400 || request.status == 403))
        is_known = explain_refusal(&request, head, error);
    else if (is_known && request.status != 404)
        is_known = http_check(&request, error) && describe(&request, arena, head, error);
    http_free(&request);
    return is_known;
}

// ---- What HEAD does not tell

static void add_field(ObjectHead *head, const char *name, const char *value) {
    ((HttpField *)head->headers.items)[head->headers.count++] = (HttpField){name, value};
}

// As a query string.
static bool spell_tags(Text xml, Arena *arena, Buffer *out, Error *error) {
    for (Text tag; xml_next(&xml, "Tag", &tag);) {
        const char *key = xml_text(tag, "Key", arena, error), *value;
        TRY(key && (value = xml_text(tag, "Value", arena, error)) &&
            buffer_append_string(out, out->size ? "&" : "", error) &&
            url_append_escaped(out, text_of(key), false, error) &&
            buffer_append_string(out, "=", error) &&
            url_append_escaped(out, text_of(value), false, error));
    }
    return buffer_append(out, "", 1, error);
}

static bool add_tags(const char *url, Arena *arena, ObjectHead *head, Error *error) {
    const char *count = head_field(head, "x-amz-tagging-count");
    if (!count || strcmp(count, "0") == 0)
        return true;
    HttpField query = {"tagging", ""};
    HttpRequest request = {.message = {.url = url, .query = {&query, 1}}};
    Buffer *tags = arena_buffer(arena, error);
    bool are_read = tags && http_run(&request, error) && http_check(&request, error) &&
                    spell_tags(http_body(&request), arena, tags, error);
    http_free(&request);
    TRY(are_read || FAIL_AT(error, "cannot read its tags, which it is to keep"));
    add_field(head, "x-amz-tagging", tags->data);
    return true;
}

// Like `id="a", uri="b"`. MinIO, which has no ACLs, tells of a grantee without a name.
static const char *spell_grantees(Text acl, const char *permission, Arena *arena, Error *error) {
    const char *all = "";
    for (Text grant; xml_next(&acl, "Grant", &grant);) {
        bool is_group = xml_content(grant, "URI").size;
        const char *name = xml_text(grant, is_group ? "URI" : "ID", arena, error);
        TRY(name);
        if (*name && text_compare(xml_content(grant, "Permission"), text_of(permission)) == 0)
            TRY(all = arena_format(arena, error, "%s%s%s=\"%s\"", all, *all ? ", " : "",
                                   is_group ? "uri" : "id", name));
    }
    return all;
}

// A bucket whose ACLs are disabled tells of the owner's grant alone, and refuses any in a write.
static bool grants_to_others(Text acl) {
    Text owner = xml_content(xml_content(acl, "Owner"), "ID");
    for (Text grant; xml_next(&acl, "Grant", &grant);)
        if (xml_content(grant, "URI").size || text_compare(xml_content(grant, "ID"), owner) != 0)
            return true;
    return false;
}

// The store may have no ACLs, or the keys no permission to read them.
static bool add_grants(const HttpRequest *request, Arena *arena, ObjectHead *head, Error *error) {
    if (!request->has_failed && (request->status / 100 == 4 || request->status == 501) &&
        request->status != 408 && request->status != 429)
        return true;
    TRY(http_check(request, error) || FAIL_AT(error, "cannot read its ACL, which it is to keep"));
    Text acl = xml_content(http_body(request), "AccessControlPolicy");
    for (size_t i = 0; grants_to_others(acl) && i < COUNT_OF(grant_kinds); i++) {
        const char *grantees = spell_grantees(acl, grant_kinds[i].permission, arena, error);
        TRY(grantees);
        if (*grantees)
            add_field(head, grant_kinds[i].header, grantees);
    }
    return true;
}

static bool ask_for_all(const char *url, Arena *arena, ObjectHead *head, Error *error) {
    HttpField query = {"acl", ""};
    HttpRequest acl = {.message = {.url = url, .query = {&query, 1}}};
    TRY(http_start(&acl, error));
    bool is_known = object_head(url, arena, head, error) && add_tags(url, arena, head, error);
    if (!is_known)
        http_cancel(&acl);
    (void)!http_wait(&acl, &(Error){0});
    is_known = is_known && (!head->exists || add_grants(&acl, arena, head, error));
    http_free(&acl);
    return is_known;
}

// ---- Remembering

typedef struct KnownHead {
    const char *url;
    ObjectHead head;
} KnownHead;

static int compare_urls(const void *a, const void *b) {
    return strcmp(((const KnownHead *)a)->url, ((const KnownHead *)b)->url);
}

// Under the network's lock.
static const ObjectHead *remember(Network *network, const char *url, ObjectHead head,
                                  Error *error) {
    Arena *arena = &network->arena;
    KnownHead *known = ARENA_ARRAY(arena, KnownHead, 1, error);
    HttpField *fields = known ? ARENA_ARRAY(arena, HttpField, head.headers.count, error) : NULL;
    TRY(fields && (known->url = arena_copy(arena, text_of(url), error)) &&
        (head.version = arena_copy(arena, text_of(head.version), error)));
    for (size_t i = 0; i < head.headers.count; i++)
        TRY((fields[i].name = arena_copy(arena, text_of(head.headers.items[i].name), error)) &&
            (fields[i].value = arena_copy(arena, text_of(head.headers.items[i].value), error)));
    head.headers.items = fields;
    known->head = head;
    KnownHead *const *kept = tsearch(known, &network->heads, compare_urls);
    TRY(kept || FAIL(error, "out of memory"));
    return &(*kept)->head;
}

const ObjectHead *object_first_head(const char *url, Error *error) {
    Network *network = network_of_process(error);
    TRY(network);
    pthread_mutex_lock(&network->lock);
    KnownHead *const *found = tfind(&(KnownHead){.url = url}, &network->heads, compare_urls);
    const ObjectHead *first = found ? &(*found)->head : NULL;
    pthread_mutex_unlock(&network->lock);
    Arena scratch = {.memory = network->memory};
    ObjectHead head;
    if (!first && ask_for_all(url, &scratch, &head, error)) {
        pthread_mutex_lock(&network->lock);
        first = remember(network, url, head, error);
        pthread_mutex_unlock(&network->lock);
    }
    arena_free(&scratch);
    return first;
}

// ---- What a new version inherits

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

#define RETAINED_UNTIL "x-amz-object-lock-retain-until-date"

static bool is_inherited(const ObjectHead *head, const char *name, bool keeps_encoding) {
    static const char *const kept[] = {"cache-control",
                                       "content-disposition",
                                       "content-language",
                                       "content-type",
                                       "expires",
                                       "x-amz-object-lock-legal-hold",
                                       "x-amz-server-side-encryption",
                                       "x-amz-server-side-encryption-aws-kms-key-id",
                                       "x-amz-server-side-encryption-bucket-key-enabled",
                                       "x-amz-server-side-encryption-context",
                                       "x-amz-storage-class",
                                       "x-amz-tagging",
                                       "x-amz-website-redirect-location",
                                       NULL};
    // rclone and s3cmd would take the new bytes for damaged ones.
    static const char *const of_old_bytes[] = {USER_METADATA "md5chksum",
                                               USER_METADATA "s3cmd-attrs", NULL};
    if (strcmp(name, "content-encoding") == 0)
        return keeps_encoding;
    for (size_t i = 0; i < COUNT_OF(grant_kinds); i++)
        if (strcmp(name, grant_kinds[i].header) == 0)
            return true;
    // S3 refuses a date that has passed.
    if (strcmp(name, RETAINED_UNTIL) == 0 || strcmp(name, "x-amz-object-lock-mode") == 0)
        return time_in(head, RETAINED_UNTIL, "%Y-%m-%dT%H:%M:%S") > time(NULL);
    return string_starts_with(name, USER_METADATA) ? !is_among(name, of_old_bytes)
                                                   : is_among(name, kept);
}

HttpField *head_inherited_fields(const ObjectHead *head, bool keeps_encoding, size_t spare,
                                 Arena *arena, size_t *count, Error *error) {
    TRY(!head_field(head, "x-amz-missing-meta") ||
        FAIL(error, "it has metadata that the store cannot tell, and which would be lost"));
    TRY(!head_field(head, "x-amz-server-side-encryption-customer-algorithm") ||
        FAIL(error, "it is encrypted with its owner's key (SSE-C), which would be lost"));
    HttpField *fields = ARENA_ARRAY(arena, HttpField, head->headers.count + spare, error);
    TRY(fields);
    *count = 0;
    for (size_t i = 0; i < head->headers.count; i++) {
        HttpField field = head->headers.items[i];
        if (is_inherited(head, field.name, keeps_encoding) &&
            head_field(head, field.name) == field.value)
            fields[(*count)++] = field;
    }
    return fields;
}
