// libcurl can sign too, but not as distributions ship it. It heeds x-amz-content-sha256 from 7.87,
// sorts and escapes the query from 8.3, and escapes the path from 8.9, before which any key with
// Hive's `=` fails. 8.14 still signs a `%2b` in a query wrongly, which a listing's token may hold.
#include "host/io/remote/s3_signing.h"

#include <ctype.h>
#include <sha2.h>
#include <stdlib.h>

#include "host/io/url.h"

typedef struct Digest {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
} Digest;

typedef struct HexDigest {
    char text[SHA256_DIGEST_STRING_LENGTH];
} HexDigest;

static Text digest_bytes(const Digest *digest) {
    return (Text){(const char *)digest->bytes, sizeof digest->bytes};
}

static Digest sha256(Text first, Text second) {
    SHA2_CTX state;
    Digest digest;
    SHA256Init(&state);
    SHA256Update(&state, (const uint8_t *)first.data, first.size);
    SHA256Update(&state, (const uint8_t *)second.data, second.size);
    SHA256Final(digest.bytes, &state);
    return digest;
}

static HexDigest in_hex(Digest digest) {
    HexDigest hex = {0};
    for (size_t i = 0; i < 2 * sizeof digest.bytes; i++)
        hex.text[i] = "0123456789abcdef"[digest.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return hex;
}

// RFC 2104.
static Digest hmac(Text key, const char *text) {
    char inner[SHA256_BLOCK_LENGTH], outer[SHA256_BLOCK_LENGTH];
    Digest shortened;
    if (key.size > sizeof inner) {
        shortened = sha256(key, text_of(""));
        key = digest_bytes(&shortened);
    }
    for (size_t i = 0; i < sizeof inner; i++) {
        inner[i] = (char)((i < key.size ? key.data[i] : 0) ^ 0x36);
        outer[i] = (char)((i < key.size ? key.data[i] : 0) ^ 0x5c);
    }
    Digest first = sha256((Text){inner, sizeof inner}, text_of(text));
    return sha256((Text){outer, sizeof outer}, digest_bytes(&first));
}

// Moves what has been put into the arena.
static const char *take(Buffer *out, Arena *arena, Error *error) {
    Text text = out->size ? (Text){out->data, out->size} : text_of("");
    out->size = 0;
    return arena_copy(arena, text, error);
}

static int compare_fields(const void *a, const void *b) {
    return strcmp(((const HttpField *)a)->name, ((const HttpField *)b)->name);
}

// With room for one more.
static HttpField *sorted_fields(HttpFields first, HttpFields second, Arena *arena, Error *error) {
    size_t count = first.count + second.count;
    HttpField *fields = ARENA_ARRAY(arena, HttpField, count + 1, error);
    TRY(fields);
    for (size_t i = 0; i < count; i++)
        fields[i] = i < first.count ? first.items[i] : second.items[i - first.count];
    qsort(fields, count, sizeof *fields, compare_fields);
    return fields;
}

// The pieces of a URL, each in the form that is signed.
typedef struct S3Address {
    const char *scheme;
    const char *host;
    const char *path;
    const char *query;
} S3Address;

static bool has_only(Text name, int (*is_letter)(int), const char *others) {
    for (size_t i = 0; i < name.size; i++)
        TRY(is_letter((uint8_t)name.data[i]) || isdigit((uint8_t)name.data[i]) ||
            strchr(others, name.data[i]));
    return name.size;
}

// AWS wants the bucket in the host's name, unless its certificate would then not match. Other
// stores all take it in the path.
static bool place_bucket(const AwsSettings *settings, Text bucket, Buffer *path, Arena *arena,
                         S3Address *address, Error *error) {
    bool is_in_host = !settings->endpoint && has_only(bucket, islower, "-");
    if (settings->endpoint) {
        UrlParts parts = url_split(settings->endpoint);
        while (parts.path.size && parts.path.data[parts.path.size - 1] == '/')
            parts.path.size--;
        TRY((address->scheme = arena_copy(arena, parts.scheme, error)) &&
            (address->host = arena_copy(arena, parts.host, error)) &&
            buffer_append(path, parts.path.data, parts.path.size, error));
    } else {
        address->scheme = "https://";
        TRY(address->host =
                arena_format(arena, error, "%.*s%ss3.%s.amazonaws.com%s",
                             is_in_host ? (int)bucket.size : 0, bucket.data, is_in_host ? "." : "",
                             settings->region, strncmp(settings->region, "cn-", 3) ? "" : ".cn"));
    }
    return is_in_host || (buffer_append_string(path, "/", error) &&
                          buffer_append(path, bucket.data, bucket.size, error));
}

static bool find_address(const AwsSettings *settings, const HttpMessage *message, Buffer *out,
                         Arena *arena, S3Address *address, Error *error) {
    UrlParts parts = url_split(message->url);
    if (parts.user.size || !has_only(parts.host, isalpha, "-._"))
        return FAIL(error,
                    "after s3:// comes a bucket's name, of letters, digits, dots and dashes");
    const char *key = url_key(message->url);
    TRY(place_bucket(settings, parts.host, out, arena, address, error) &&
        buffer_append_string(out, *key || !out->size ? "/" : "", error) &&
        url_append_escaped(out, text_of(key), true, error) &&
        (address->path = take(out, arena, error)));
    const HttpField *query = sorted_fields(message->query, (HttpFields){0}, arena, error);
    TRY(query);
    for (size_t i = 0; i < message->query.count; i++)
        TRY(buffer_append_string(out, i ? "&" : "", error) &&
            buffer_append_string(out, query[i].name, error) &&
            buffer_append_string(out, "=", error) &&
            url_append_escaped(out, text_of(query[i].value), false, error));
    return (address->query = take(out, arena, error));
}

// Runs of spaces count as one.
static bool put_header(Buffer *out, HttpField header, Error *error) {
    TRY(buffer_append_string(out, header.name, error) && buffer_append_string(out, ":", error));
    for (const char *at = header.value + strspn(header.value, " "); *at; at++)
        TRY((*at == ' ' && (at[1] == ' ' || !at[1])) || buffer_append(out, at, 1, error));
    return buffer_append_string(out, "\n", error);
}

static const char *authorization(const AwsSettings *settings, const char *moment,
                                 const char *canonical, const char *names, Arena *arena,
                                 Error *error) {
    const char *day = arena_format(arena, error, "%.8s", moment), *scope, *secret, *text;
    TRY(day &&
        (scope = arena_format(arena, error, "%s/%s/s3/aws4_request", day, settings->region)) &&
        (secret = arena_format(arena, error, "AWS4%s", settings->secret_key)) &&
        (text = arena_format(arena, error, "AWS4-HMAC-SHA256\n%s\n%s\n%s", moment, scope,
                             in_hex(sha256(text_of(canonical), text_of(""))).text)));
    Digest key = hmac(text_of(secret), day);
    const char *steps[] = {settings->region, "s3", "aws4_request", text};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        key = hmac(digest_bytes(&key), steps[i]);
    return arena_format(arena, error,
                        "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                        settings->access_key, scope, names, in_hex(key).text);
}

static bool sign(const AwsSettings *settings, const S3Address *address, time_t now, Buffer *out,
                 Arena *arena, HttpMessage *message, Error *error) {
    char date[sizeof "20260101T000000Z"];
    (void)strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    Text body = message->body.size ? message->body : text_of("");
    const char *moment = arena_copy(arena, text_of(date), error), *payload = "UNSIGNED-PAYLOAD";
    TRY(moment &&
        (body.size > SIGNED_BODY_MAX_BYTES ||
         (payload = arena_format(arena, error, "%s", in_hex(sha256(body, text_of(""))).text))));
    const HttpField own[] = {{"host", address->host},
                             {"x-amz-content-sha256", payload},
                             {"x-amz-date", moment},
                             {"x-amz-security-token", settings->session_token}};
    HttpFields added = {own, COUNT_OF(own) - !settings->session_token};
    size_t count = message->headers.count + added.count;
    HttpField *headers = sorted_fields(message->headers, added, arena, error);
    TRY(headers);
    for (size_t i = 0; i < count; i++)
        TRY(buffer_append_string(out, i ? ";" : "", error) &&
            buffer_append_string(out, headers[i].name, error));
    const char *names = take(out, arena, error), *lines, *canonical;
    TRY(names);
    for (size_t i = 0; i < count; i++)
        TRY(put_header(out, headers[i], error));
    TRY((lines = take(out, arena, error)) &&
        (canonical = arena_format(arena, error, "%s\n%s\n%s\n%s\n%s\n%s",
                                  message->method ? message->method : "GET", address->path,
                                  address->query, lines, names, payload)));
    headers[count] = (HttpField){"authorization",
                                 authorization(settings, moment, canonical, names, arena, error)};
    message->headers = (HttpFields){headers, count + 1};
    return headers[count].value;
}

bool s3_sign(const AwsSettings *settings, const HttpMessage *message, time_t now, Arena *arena,
             HttpMessage *result, Error *error) {
    Buffer out = {0};
    S3Address address;
    *result = (HttpMessage){message->method, .headers = message->headers, .body = message->body};
    bool is_signed =
        find_address(settings, message, &out, arena, &address, error) &&
        (result->url = arena_format(arena, error, "%s%s%s%s%s", address.scheme, address.host,
                                    address.path, *address.query ? "?" : "", address.query)) &&
        (!settings->access_key || sign(settings, &address, now, &out, arena, result, error));
    buffer_free(&out);
    return is_signed;
}
