#include "host/io/remote/multipart.h"

#include "host/io/remote/s3_xml.h"
#include "host/io/url.h"

size_t multipart_part_size(size_t number) {
    enum { OF_FIRST_SIZE = 2000, OF_EACH_LATER_SIZE = 800 };
    size_t doublings =
        number < OF_FIRST_SIZE ? 0 : (number - OF_FIRST_SIZE) / OF_EACH_LATER_SIZE + 1;
    return MIN((8 * MIB) << doublings, 5120 * MIB);
}

// The caller frees it, whatever the result.
static bool ask_about(HttpRequest *request, const char *method, const char *url, HttpField query) {
    Error ignored;
    *request = (HttpRequest){.message = {method, url, {&query, 1}}};
    bool is_success = http_run(request, &ignored) && http_check(request, &ignored);
    request->message.query = (HttpFields){0};
    return is_success;
}

void multipart_abort(const char *url, const char *id) {
    HttpRequest request;
    (void)ask_about(&request, "DELETE", url, (HttpField){"uploadId", id});
    http_free(&request);
}

static bool has_no_parts(const char *url, const char *id) {
    HttpRequest request;
    bool is_empty = ask_about(&request, NULL, url, (HttpField){"uploadId", id}) &&
                    !xml_content(http_body(&request), "Part").size;
    http_free(&request);
    return is_empty;
}

// With `own`, only the uploads of that very key that are not this one and have no parts.
static void abort_listed(const char *url, const char *own) {
    Error ignored;
    Arena arena = {0};
    const char *prefix = url_key(url),
               *bucket = arena_copy(&arena, (Text){url, (size_t)(prefix - url)}, &ignored);
    HttpField query[] = {{"uploads", ""}, {"prefix", prefix}};
    HttpRequest request = {.message = {.url = bucket, .query = {query, COUNT_OF(query)}}};
    bool is_listed = bucket && http_run(&request, &ignored) && http_check(&request, &ignored);
    for (Text rest = http_body(&request), item; is_listed && xml_next(&rest, "Upload", &item);) {
        const char *key = xml_text(item, "Key", &arena, &ignored),
                   *id = xml_text(item, "UploadId", &arena, &ignored),
                   *found = key ? arena_format(&arena, &ignored, "%s%s", bucket, key) : NULL;
        if (found && id && *id && string_starts_with(found, url) &&
            (!own || (strcmp(found, url) == 0 && strcmp(id, own) != 0 && has_no_parts(url, id))))
            multipart_abort(found, id);
    }
    http_free(&request);
    arena_free(&arena);
}

void multipart_abort_under(const char *prefix) {
    abort_listed(prefix, NULL);
}

const char *multipart_create(const char *url, HttpFields headers, Arena *arena, Error *error) {
    HttpField *all = ARENA_ARRAY(arena, HttpField, headers.count + 1, error),
              query = {"uploads", ""};
    TRY(all);
    for (size_t i = 0; i < headers.count; i++)
        all[i] = headers.items[i];
    all[headers.count] = (HttpField){"x-amz-checksum-algorithm", "CRC32"};
    HttpRequest request = {.message = {"POST", url, {&query, 1}, {all, headers.count + 1}}};
    const char *id = http_run(&request, error) && http_check(&request, error)
                         ? xml_text(http_body(&request), "UploadId", arena, error)
                         : NULL;
    if (id && !*id) {
        error_set(error, "the store gives the upload no id");
        id = NULL;
    }
    // An attempt whose answer was lost has left an upload whose id nobody knows.
    if (request.attempts > 1 || (!id && request.status / 100 != 4))
        abort_listed(url, id ? id : "");
    http_free(&request);
    return id;
}
