#include "tests/fuzz/store_answers.h"

#include "host/io/remote/http.h"
#include "host/io/remote/s3_xml.h"

static void try_as_error(Trial *trial) {
    static const int statuses[] = {200, 301, 400, 403};
    Network network = {.aws = {"key", "secret", .region = "us-east-1"}};
    HttpRequest request = {.message = {"POST", .url = "s3://bucket/key"},
                           .status = statuses[trial->variation % COUNT_OF(statuses)],
                           .body = {.data = (char *)trial->bytes.data, .size = trial->bytes.size},
                           .network = &network};
    Error error;
    if (http_check(&request, &error))
        return;
    require(!strstr(error.message, ": secret"), "an error shows the secret key");
    trial->jobs_done += http_has_error_code(&request, "AuthorizationHeaderMalformed");
}

void try_listing(Trial *trial) {
    try_as_error(trial);
    const char *prefix = trial->variation % 2 ? "t/" : "";
    ListingPage page;
    if (!s3_parse_listing(trial->bytes, prefix, &trial->arena, &page, &(Error){0}))
        return;
    for (size_t i = 0; i < page.count; i++) {
        const char *key = page.keys[i].key;
        require(*key && strlen(key) <= KEY_MAX_BYTES && strncmp(key, prefix, strlen(prefix)) == 0,
                "a key is not the folder's");
    }
    trial->jobs_done++;
}

void try_aws_files(Trial *trial) {
    AwsVariables variables = {.profile = trial->variation % 2 ? "work" : NULL};
    AwsSettings settings;
    Error error;
    if (!aws_settings_parse(&variables, trial->bytes, trial->bytes, &trial->arena, &settings,
                            &error))
        return;
    HttpMessage sent;
    require(s3_sign(&settings, &(HttpMessage){.url = "s3://bucket/a b"}, 0, &trial->arena, &sent,
                    &error),
            "the settings cannot sign");
    require(!strpbrk(sent.url, " \r\n"), "the URL is broken");
    for (size_t i = 0; i < sent.headers.count; i++)
        require(!strpbrk(sent.headers.items[i].value, "\r\n"), "a header holds a line break");
    trial->jobs_done++;
}
