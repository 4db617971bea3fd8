#include "host/io/remote/aws_settings.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "host/io/source.h"
#include "host/io/url.h"

// ---- The files' syntax

static Text trimmed(const char *start, const char *end) {
    while (start < end && isspace((uint8_t)*start))
        start++;
    while (end > start && isspace((uint8_t)end[-1]))
        end--;
    return (Text){start, (size_t)(end - start)};
}

// The next line that says something, without its comment.
static bool next_line(Text *rest, Text *line, size_t *indent) {
    for (*line = (Text){0}; !line->size && rest->size;) {
        const char *start = rest->data, *end = memchr(start, '\n', rest->size), *at = start;
        end = end ? end + 1 : start + rest->size;
        *rest = (Text){end, rest->size - (size_t)(end - start)};
        while (at < end &&
               !((*at == '#' || *at == ';') && (at == start || isspace((uint8_t)at[-1]))))
            at++;
        *line = trimmed(start, at);
        *indent = (size_t)(line->data - start);
    }
    return line->size;
}

// `[kind name]`, or with an empty kind `[name]`.
static bool is_heading_of(Text line, const char *kind, const char *name) {
    const char *end = memchr(line.data, ']', line.size);
    TRY(end);
    Text inner = trimmed(line.data + 1, end);
    size_t size = strlen(kind);
    TRY(!size || (inner.size > size && memcmp(inner.data, kind, size) == 0 &&
                  isspace((uint8_t)inner.data[size])));
    inner = trimmed(inner.data + size, end);
    if (inner.size > 1 && inner.data[0] == '"' && inner.data[inner.size - 1] == '"')
        inner = (Text){inner.data + 1, inner.size - 2};
    return text_compare(inner, text_of(name)) == 0;
}

// The lines under a heading. They have no data if there is none.
static Text find_section(Text file, const char *kind, const char *name) {
    if (file.size >= 3 && memcmp(file.data, "\xEF\xBB\xBF", 3) == 0)
        file = (Text){file.data + 3, file.size - 3};
    Text line, section = {0};
    for (size_t indent; next_line(&file, &line, &indent);) {
        if (*line.data != '[')
            continue;
        if (section.data)
            return (Text){section.data, (size_t)(line.data - section.data)};
        if (is_heading_of(line, kind, name))
            section = file;
    }
    return section;
}

static bool is_key(Text text, const char *key) {
    return text.size == strlen(key) && strncasecmp(text.data, key, text.size) == 0;
}

// A line that is indented further than a key lies within that key, which is then its `parent`.
static Text find_value(Text section, const char *parent, const char *key) {
    Text line, outer_key = {0};
    for (size_t indent, outer_indent = SIZE_MAX; next_line(&section, &line, &indent);) {
        const char *sign = memchr(line.data, '=', line.size);
        if (!sign)
            continue;
        Text name = trimmed(line.data, sign);
        bool is_inner = indent > outer_indent;
        if (!is_inner) {
            outer_key = name;
            outer_indent = indent;
        }
        if (is_key(name, key) && (parent ? is_inner && is_key(outer_key, parent) : !is_inner))
            return trimmed(sign + 1, line.data + line.size);
    }
    return (Text){0};
}

// ---- Their meaning

static bool fill_in(const char **setting, Text value, Arena *arena, Error *error) {
    return *setting || !value.size || (*setting = arena_copy(arena, value, error));
}

// The keys and their token come from one place.
static bool take_keys(Text section, Arena *arena, AwsSettings *settings, Error *error) {
    if (settings->access_key || settings->secret_key)
        return true;
    settings->session_token = NULL;
    return fill_in(&settings->access_key, find_value(section, NULL, "aws_access_key_id"), arena,
                   error) &&
           fill_in(&settings->secret_key, find_value(section, NULL, "aws_secret_access_key"), arena,
                   error) &&
           fill_in(&settings->session_token, find_value(section, NULL, "aws_session_token"), arena,
                   error);
}

static bool refuse_key(Text section, const char *profile, const char *key, Error *error) {
    return !find_value(section, NULL, key).size ||
           FAIL(error,
                "the AWS profile '%s' gets its keys by %s, which bitfilter does not follow; first "
                "run: eval \"$(aws configure export-credentials --format env)\"",
                profile, key);
}

static bool take_profile_keys(const Text sections[2], const char *profile, Arena *arena,
                              AwsSettings *settings, Error *error) {
    static const char *const other_ways[] = {"sso_session", "sso_start_url", "credential_process",
                                             "login_session"};
    if (settings->access_key || settings->secret_key)
        return true;
    // The keys beside a role are another identity's.
    for (size_t i = 0; i < 2; i++)
        TRY(refuse_key(sections[i], profile, "role_arn", error) &&
            take_keys(sections[i], arena, settings, error));
    for (size_t i = 0; !settings->access_key && i < 2 * COUNT_OF(other_ways); i++)
        TRY(refuse_key(sections[i % 2], profile, other_ways[i / 2], error));
    return true;
}

static bool is_printable(const char *text) {
    while (text && isgraph((uint8_t)*text))
        text++;
    return !text || !*text;
}

static bool is_endpoint(const char *url) {
    Scheme scheme = scheme_of(url);
    TRY((scheme == SCHEME_HTTP || scheme == SCHEME_HTTPS) && is_printable(url));
    UrlParts parts = url_split(url);
    return parts.host.size && !parts.user.size && !parts.query.size;
}

static bool check_settings(const AwsSettings *settings, Error *error) {
    if (!settings->access_key != !settings->secret_key)
        return FAIL(error,
                    "an AWS access key and its secret key go together, but only the %s is set",
                    settings->access_key ? "first" : "second");
    if (!is_printable(settings->access_key) || !is_printable(settings->session_token) ||
        (settings->secret_key && strpbrk(settings->secret_key, "\r\n")))
        return FAIL(error, "an AWS key or the session token holds a space or a line break");
    for (const char *at = settings->region; *at; at++)
        if (!isalnum((uint8_t)*at) && *at != '-' && *at != '_')
            return FAIL(error, "the AWS region must be a name like eu-west-1");
    return !settings->endpoint || is_endpoint(settings->endpoint) ||
           FAIL(error, "the AWS endpoint must be like https://host:port, with no user or query");
}

bool aws_settings_parse(const AwsVariables *variables, Text credentials, Text config, Arena *arena,
                        AwsSettings *settings, Error *error) {
    *settings = variables->settings;
    const char *profile = variables->profile ? variables->profile : "default", *services = NULL;
    bool is_default = strcmp(profile, "default") == 0;
    Text sections[] = {find_section(credentials, "", profile),
                       find_section(config, "profile", profile)};
    if (!sections[1].data && is_default)
        sections[1] = find_section(config, "", profile);
    if (!is_default && !sections[0].data && !sections[1].data)
        return FAIL(error,
                    "AWS_PROFILE: there is no profile '%s' in the credentials or config file",
                    profile);
    TRY(take_profile_keys(sections, profile, arena, settings, error) &&
        fill_in(&services, find_value(sections[1], NULL, "services"), arena, error));
    Text own_endpoints = services ? find_section(config, "services", services) : (Text){0};
    TRY(fill_in(&settings->endpoint, find_value(own_endpoints, "s3", "endpoint_url"), arena,
                error));
    for (const Text *section = sections; section < sections + COUNT_OF(sections); section++)
        TRY(fill_in(&settings->region, find_value(*section, NULL, "region"), arena, error) &&
            fill_in(&settings->endpoint, find_value(*section, "s3", "endpoint_url"), arena,
                    error) &&
            fill_in(&settings->endpoint, find_value(*section, NULL, "endpoint_url"), arena, error));
    return fill_in(&settings->region, text_of("us-east-1"), arena, error) &&
           check_settings(settings, error);
}

// A file that is not there is empty, and so is the usual one in a home that is another user's.
static bool read_shared_file(const char *path, const char *home, const char *name, Arena *arena,
                             Text *contents, Error *error) {
    *contents = (Text){0};
    bool is_named = path;
    if (home && !is_named)
        TRY(path = arena_format(arena, error, "%s/.aws/%s", home, name));
    else if (home && strncmp(path, "~/", 2) == 0)
        TRY(path = arena_format(arena, error, "%s%s", home, path + 1));
    if (!path || (access(path, F_OK) != 0 && (errno == ENOENT || !is_named)))
        return true;
    Source *source = source_open_given(path, -1, false, NULL, error);
    bool is_read = source && source_peek(source, AWS_FILE_MAX_BYTES + 1, contents, error) &&
                   (contents->size <= AWS_FILE_MAX_BYTES ||
                    FAIL(error, "it is longer than %zu MiB", AWS_FILE_MAX_BYTES / MIB)) &&
                   (!contents->size || (contents->data = arena_copy(arena, *contents, error)));
    source_close(source);
    return is_read || FAIL_AT(error, "%s", path);
}

bool aws_settings_load(const AwsVariables *variables, Arena *arena, AwsSettings *settings,
                       Error *error) {
    Text credentials, config;
    return read_shared_file(variables->credentials_file, variables->home, "credentials", arena,
                            &credentials, error) &&
           read_shared_file(variables->config_file, variables->home, "config", arena, &config,
                            error) &&
           aws_settings_parse(variables, credentials, config, arena, settings, error);
}
