#include "host/io/remote/network.h"

#include <search.h>
#include <unistd.h>

#include "host/base/environment.h"
#include "host/io/remote/range_cache.h"
#include "host/io/url.h"

Network *network_of_process(Error *error) {
    if (!environment()->network)
        error_set(error, "a URL cannot be used here");
    return environment()->network;
}

const char *network_url_named(const Network *network, const char *name) {
    for (size_t i = 0; i < network->named_count; i++)
        if (strcmp(network->named[i].name, name) == 0)
            return network->named[i].url;
    return name;
}

const char *network_name_url(Network *network, const char *path, Error *error) {
    if (!is_url(path))
        return path;
    UrlParts parts = url_split(path);
    if (scheme_of(path) == SCHEME_S3) {
        TRY(!parts.user.size || FAIL(error, "keys do not go in an s3:// URL; set AWS_ACCESS_KEY_ID "
                                            "and AWS_SECRET_ACCESS_KEY"));
        // An object has one name, by which an output is known to be an input.
        return *path == 's' ? path : arena_format(&network->arena, error, "s%s", path + 1);
    }
    TRY(strcspn(parts.user.data, "/?#") >= parts.user.size ||
        FAIL(error, "in a URL's password, write / as %%2F, ? as %%3F and # as %%23"));
    Arena *arena = &network->arena;
    // URLs that differ only in their secrets are numbered, where the user would stand.
    const char *name = NULL;
    for (size_t number = 1; !name || network_url_named(network, name) != name; number++) {
        const char *mark = number > 1 ? arena_format(arena, error, "%zu@", number) : "";
        TRY(mark &&
            (name = arena_format(arena, error, "%.*s%s%.*s", (int)parts.scheme.size, path, mark,
                                 (int)(parts.host.size + parts.path.size), parts.host.data)));
        const char *url = network_url_named(network, name);
        if (url != name && strcmp(url, path) == 0)
            return name;
    }
    const char *url = arena_copy(arena, text_of(path), error);
    TRY(url && ARENA_GROW(arena, network->named, network->named_count, error));
    network->named[network->named_count++] = (NamedUrl){name, url};
    return name;
}

static bool load_aws_settings(Network *network, Error *error) {
    AwsSettings settings;
    TRY(aws_settings_load(&network->settings.aws, &network->arena, &settings, error));
    network->aws = settings;
    return true;
}

// The first URL stands for all.
static bool open_transport(Network *network, const char *url, Error *error) {
    NetworkSettings *settings = &network->settings;
    const char *server = scheme_of(url) == SCHEME_S3 ? network->aws.endpoint : url;
    network->width = transport_width(!server || scheme_of(server) == SCHEME_HTTPS);
    TRY(network->transport = transport_open(network->width, settings->stall_seconds, error));
    const char *version = transport_curl(network->transport)->version();
    settings->trust = trust_settle(settings->trust, DEBIAN_TRUST, version);
    return true;
}

bool network_prepare(Network *network, const char *url, Error *error) {
    pthread_mutex_lock(&network->lock);
    bool is_ready =
        (scheme_of(url) != SCHEME_S3 || network->aws.region || load_aws_settings(network, error)) &&
        (network->transport || open_transport(network, url, error));
    pthread_mutex_unlock(&network->lock);
    return is_ready;
}

static void leave_in_arena(void *object) {
    (void)object;
}

void network_close(Network *network) {
    range_cache_stop(network->cache);
    transport_close(network->transport);
    range_cache_close(network->cache);
    if (network->copied_bytes)
        close(network->copies);
    if (network->uploads.scratch_end)
        close(network->uploads.scratch);
    tdestroy(network->heads, leave_in_arena);
    tdestroy(network->objects, leave_in_arena);
    tdestroy(network->pages, leave_in_arena);
    arena_free(&network->arena);
}
