#include "host/dataset/catalog/delta/locations.h"

#include <strings.h>

#include "host/dataset/catalog/logged_tables.h"
#include "host/io/url.h"

#define BUCKET_SCHEME "s3://"

// What follows the prefix, or NULL.
static const char *after(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

const char *location_decode(Text uri, Arena *arena, Error *error) {
    char *bytes = arena_copy(arena, uri, error);
    TRY(bytes);
    Text decoded = {bytes, url_unescape(bytes, uri.size)};
    bytes[decoded.size] = '\0';
    TRY(strlen(bytes) == decoded.size || FAIL(error, "a path in the log holds a NUL"));
    const char *rest;
    if ((rest = after(decoded.data, "s3a://")) || (rest = after(decoded.data, "s3n://")))
        return arena_format(arena, error, BUCKET_SCHEME "%s", rest);
    if ((rest = after(decoded.data, "file:///")) ||
        (rest = after(decoded.data, "file://localhost/")))
        return arena_format(arena, error, "file:/%s", rest);
    while ((rest = after(decoded.data, "./")))
        decoded.data = rest;
    return decoded.data;
}

static const char *without_file_scheme(const char *location) {
    bool is_local = after(location, "file:/") && !after(location, "file://");
    return is_local ? location + strlen("file:") : location;
}

int location_compare(const char *a, const char *b) {
    return strcmp(without_file_scheme(a), without_file_scheme(b));
}

// A partition's folder may hold a colon, but only after its `=`.
static bool has_scheme(const char *location) {
    size_t size =
        strspn(location, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.");
    return size && location[size] == ':' && location[size + 1] == '/';
}

static bool climbs(const char *location) {
    for (const char *at = location; (at = strstr(at, "..")); at++)
        if ((at == location || at[-1] == '/') && (!at[2] || at[2] == '/'))
            return true;
    return false;
}

// A URL may hold a password or a signature, so only its scheme is shown.
static const char *refuse(const char *location, const char *reach, Error *error) {
    bool is_url =
        has_scheme(location) && !after(location, "file:") && !after(location, BUCKET_SCHEME);
    error_set(error, "the log names a file at %.*s%s, but %s",
              (int)(is_url ? strcspn(location, ":") : strcspn(location, "?@")), location,
              is_url ? "://..." : "", reach);
    return NULL;
}

static const char *resolve_in_bucket(const char *folder, const char *location, Arena *arena,
                                     Error *error) {
    size_t bucket = strlen(BUCKET_SCHEME) + strcspn(folder + strlen(BUCKET_SCHEME), "/");
    bool is_absolute = has_scheme(location);
    if (climbs(location) ||
        (is_absolute && (strncmp(location, folder, bucket) != 0 || location[bucket] != '/')))
        return refuse(location, "a table in a bucket may only use that bucket", error);
    if (is_absolute)
        return location;
    return *location == '/' ? arena_format(arena, error, "%.*s%s", (int)bucket, folder, location)
                            : arena_format(arena, error, "%s/%s", folder, location);
}

const char *location_resolve(const char *folder, const char *location, Arena *arena, Error *error) {
    if (after(folder, BUCKET_SCHEME))
        return resolve_in_bucket(folder, location, arena, error);
    location = without_file_scheme(location);
    if (has_scheme(location))
        return refuse(location, "a local table may only use local files", error);
    return *location == '/' ? location : arena_format(arena, error, "%s/%s", folder, location);
}

Source *location_open(const char *path, const ReadOptions *options, Error *error) {
    if (!options->given && is_url(path) && path_has_extension(path, "parquet"))
        return source_open_at_footer(path, options->memory, error);
    const GivenFile *file = NULL;
    TRY(options->given ? (file = given_files_find(options->given, path, error)) != NULL
                       : refuse_special_file(path, error));
    TRY(!file || file->descriptor >= 0 || FAIL(error, "this is a folder, where a file is needed"));
    return source_open_given(path, file ? file->descriptor : -1, false, options->memory, error);
}
