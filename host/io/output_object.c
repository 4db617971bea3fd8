#include "host/io/output_object.h"

#include "host/io/marks.h"
#include "host/io/remote/s3_xml.h"
#include "host/io/store.h"

// S3's limit for the names and values of an object's metadata together.
#define USER_METADATA_MAX_BYTES (2 * KIB)

bool check_is_in_bucket(const char *url, Error *error) {
    if (scheme_of(url) == SCHEME_S3 && strlen(url_key(url)) > KEY_MAX_BYTES)
        return FAIL(error, "cannot write %.200s...: a key has at most %d bytes", url,
                    KEY_MAX_BYTES);
    return scheme_of(url) == SCHEME_S3 ||
           FAIL(error,
                "cannot write %s: a web server is only read; of URLs, only s3:// can be "
                "written",
                url);
}

bool check_output_scheme(const char *path, Error *error) {
    if (is_url(path))
        return check_is_in_bucket(path, error);
    size_t length = strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789");
    return !length || !string_starts_with(path + length, "://") ||
           FAIL(error, "cannot write to %.*s://; of URLs, only s3:// can be written", (int)length,
                path);
}

static bool check_is_no_folder(const char *url, const ObjectHead *old, Arena *arena, Error *error) {
    StoreEntries entries = {0};
    ListOptions options = {.enough = 1, .may_be_refused = true};
    TRY((old->exists && old->status.st_size) || store_list(url, options, arena, &entries, error));
    return !entries.count || FAIL(error, "it is a prefix that holds objects; name an object in it");
}

// The old marks never stay: they would hold for other bytes.
static bool choose_headers(const ObjectHead *old, const FileMarks *marks, Arena *arena,
                           HttpFields *headers, Error *error) {
    size_t count = 0, kept = 0, used = strlen(MARKS_METADATA);
    HttpField *fields = head_inherited_fields(old, marks, 1, arena, &count, error);
    TRY(fields);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(fields[i].name, MARKS_METADATA) == 0)
            continue;
        if (string_starts_with(fields[i].name, USER_METADATA))
            used += strlen(fields[i].name) + strlen(fields[i].value);
        fields[kept++] = fields[i];
    }
    if (marks && marks->count) {
        size_t room = USER_METADATA_MAX_BYTES - MIN(used, USER_METADATA_MAX_BYTES);
        fields[kept] = (HttpField){MARKS_METADATA, marks_spell(marks, room, arena, error)};
        TRY(fields[kept++].value);
    }
    *headers = (HttpFields){fields, kept};
    return true;
}

static bool open_upload(OutputObject *object, const char *url, const FileMarks *marks,
                        Error *error) {
    Arena *arena = &object->arena;
    if (!*url_key(url) || url[strlen(url) - 1] == '/')
        return FAIL(error, "it is a prefix; name an object in it, or pass --partition-by");
    const ObjectHead *old = object->old = object_first_head(url, error);
    HttpFields headers;
    TRY(old && check_is_no_folder(url, old, arena, error) &&
        choose_headers(old, marks, arena, &headers, error) &&
        (object->upload = upload_open(url, old->is_refused ? NULL : old->version, headers,
                                      arena->memory, error)));
    // The probe cannot tell of a store whose keys may not write its name.
    if (marks)
        upload_demand_condition(object->upload);
    return true;
}

bool output_object_open(OutputObject *object, const char *url, const FileMarks *marks,
                        Memory *memory, Error *error) {
    *object = (OutputObject){.arena.memory = memory};
    return check_is_in_bucket(url, error) &&
           (open_upload(object, url, marks, error) || FAIL_AT(error, "cannot write %s", url));
}

void output_object_close(OutputObject *object) {
    upload_close(object->upload);
    arena_free(&object->arena);
}

bool check_object_can_be_replaced(const char *url, Error *error) {
    Arena arena = {0};
    const ObjectHead *old = object_first_head(url, error);
    bool can = old && head_inherited_fields(old, true, 0, &arena, &(size_t){0}, error);
    arena_free(&arena);
    return can || FAIL_AT(error, "cannot write %s", url);
}

static bool make(void *context, Error *error) {
    return upload_commit(((OutputObject *)context)->upload, true, error);
}

static bool take_back(void *context, Error *error) {
    (void)error;
    return upload_take_back(((OutputObject *)context)->upload);
}

Commit output_object_commit(OutputObject *object) {
    return (Commit){make, take_back, object,
                    .is_final = object->old->exists || object->old->is_refused};
}
