#include "host/io/url.h"

#include <ctype.h>
#include <strings.h>

#include "host/table/value_parse.h"

Scheme scheme_of(const char *path) {
    static const char *const starts[] = {
        [SCHEME_HTTP] = "http://", [SCHEME_HTTPS] = "https://", [SCHEME_S3] = "s3://"};
    for (Scheme scheme = SCHEME_HTTP; scheme <= SCHEME_S3; scheme++)
        if (strncasecmp(path, starts[scheme], strlen(starts[scheme])) == 0)
            return scheme;
    return SCHEME_LOCAL;
}

static Text take(const char **rest, size_t size) {
    *rest += size;
    return (Text){*rest - size, size};
}

// A password may hold an unescaped slash, as AWS's secret keys often do. What follows its colon is
// then mostly no port.
static size_t size_of_user(const char *start, const char *host_ends, bool takes_port) {
    size_t size = strcspn(start, host_ends);
    const char *at = memrchr(start, '@', size), *colon = memchr(start, ':', size);
    bool is_port = colon && takes_port &&
                   (*start == '[' || colon + 1 + strspn(colon + 1, "0123456789") == start + size);
    if (!at && colon && !is_port && (at = strchr(colon, '@')))
        at = memrchr(at, '@', strcspn(at, host_ends));
    return at ? (size_t)(at + 1 - start) : 0;
}

UrlParts url_split(const char *url) {
    assert(is_url(url));
    bool is_s3 = scheme_of(url) == SCHEME_S3;
    UrlParts parts = {.scheme = take(&url, strcspn(url, ":") + strlen("://"))};
    const char *host_ends = is_s3 ? "/" : "/?#";
    parts.user = take(&url, size_of_user(url, host_ends, !is_s3));
    parts.host = take(&url, strcspn(url, host_ends));
    parts.path = take(&url, strcspn(url, is_s3 ? "" : "?#"));
    parts.query = text_of(url);
    return parts;
}

const char *url_key(const char *url) {
    Text path = url_split(url).path;
    return path.data + (path.size > 0);
}

bool url_append_escaped(Buffer *out, Text text, bool keeps_slashes, Error *error) {
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        bool stays = isalnum(byte) || (byte && strchr(keeps_slashes ? "-._~/" : "-._~", byte));
        char escape[] = {'%', digits[byte / 16], digits[byte % 16]};
        TRY(buffer_append(out, stays ? text.data + i : escape, stays ? 1 : sizeof escape, error));
    }
    return true;
}

size_t url_unescape(char *text, size_t size) {
    size_t kept = 0;
    for (size_t at = 0; at < size; kept++) {
        char byte = text[at];
        bool is_escape = byte == '%' && size - at > 2 && parse_hex((Text){text + at + 1, 2}, &byte);
        text[kept] = (char)(is_escape ? byte : text[at]);
        at += is_escape ? 3 : 1;
    }
    return kept;
}
