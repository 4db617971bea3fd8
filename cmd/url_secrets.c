#include "cmd/url_secrets.h"

#include <unistd.h>

#include "host/io/url.h"

// All but the @ or the ? that sets it apart.
static void blot_out_url(char *url, size_t size) {
    UrlParts parts = url_split(url);
    size_t user = parts.scheme.size, query = (size_t)(parts.query.data - url) + 1;
    if (parts.user.size && user + parts.user.size <= size)
        memset(url + user, '*', parts.user.size - 1);
    if (query < size)
        memset(url + query, '*', size - query);
}

void blot_out_secrets(char *message) {
    for (char *at = message; *at; at++)
        if (is_url(at))
            blot_out_url(at, strcspn(at, "' "));
}

// As a path it would fail later, and be shown whole.
static bool refuse_other_url(const char *path, Error *error) {
    const char *rest = strstr(path, "://");
    return is_url(path) || !rest || !strpbrk(rest, "@?") || access(path, F_OK) == 0 ||
           FAIL(error,
                "%.*s://...: of URLs, only s3://, http:// and https:// are read, and only s3:// "
                "can be written",
                (int)(rest - path), path);
}

static bool name_url(const char **path, Network *network, Error *error) {
    return !*path ||
           (refuse_other_url(*path, error) && (*path = network_name_url(network, *path, error)));
}

// Paths point into the arguments, so this comes once all are named. One URL may start another.
static void blot_out_argument(char *argument, const Network *network) {
    char *start = NULL;
    size_t size = 0;
    for (size_t i = 0; i < network->named_count; i++) {
        const char *url = network->named[i].url;
        char *found = strstr(argument, url);
        if (found && strlen(url) > size) {
            start = found;
            size = strlen(url);
        }
    }
    // In an expression, it is the user's text.
    if (start && (start == argument || start[-1] == '=' || start == argument + strlen("-o")))
        blot_out_url(start, size);
}

bool hide_url_secrets(Query *query, Network *network, char **arguments, Error *error) {
    const char **outputs[] = {&query->output, &query->rest, &query->passed, &query->failed,
                              &query->bad_rows};
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        TRY(name_url(outputs[i], network, error));
    for (size_t i = 0; i < query->inputs.count; i++)
        TRY(name_url(&query->inputs.items[i], network, error));
    for (size_t i = 0; i < query->masks.count; i++)
        TRY(name_url(&query->masks.items[i], network, error));
    for (size_t i = 0; i < query->step_count; i++)
        TRY(name_url(&query->steps[i].path, network, error));
    for (; network->named_count && *arguments; arguments++)
        blot_out_argument(*arguments, network);
    return true;
}
