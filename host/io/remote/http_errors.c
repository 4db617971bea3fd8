// What a response that is no success means.
#include "host/io/remote/http.h"

#include <ctype.h>

#include "host/io/remote/s3_xml.h"
#include "host/io/url.h"

// What a GET brings is an object, and DeleteObjects lists errors within its result.
static Text error_element(const HttpRequest *request) {
    Text body = http_body(request), error = xml_content(body, "Error");
    if (request->status / 100 != 2)
        return error;
    const char *method = request->message.method;
    bool is_late_error = method && strcmp(method, "GET") != 0 && error.size &&
                         !xml_content(body, "DeleteResult").size;
    return is_late_error ? error : text_of("");
}

bool http_has_error_code(const HttpRequest *request, const char *code) {
    return text_compare(xml_content(error_element(request), "Code"), text_of(code)) == 0;
}

static bool is_name(Text text) {
    for (size_t i = 0; i < text.size; i++)
        TRY(isalnum((uint8_t)text.data[i]) || text.data[i] == '-');
    return text.size && text.size <= 64;
}

// The bucket's, if the store says that it is not the one that was asked.
static Text other_region(const HttpRequest *request) {
    const char *header = http_header(request, "x-amz-bucket-region");
    Text region = header ? text_of(header) : xml_content(error_element(request), "Region");
    bool is_cause = request->status / 100 == 3 || request->status == 400;
    return is_cause && is_name(region) &&
                   text_compare(region, text_of(request->network->aws.region))
               ? region
               : text_of("");
}

static const char *cause_in_s3(const HttpRequest *request) {
    static const char *const causes[][2] = {
        {"NoSuchBucket", "there is no such bucket"},
        {"PermanentRedirect", "the bucket is in another region; set AWS_REGION"},
        {"InvalidAccessKeyId", "access is refused: the store does not know the access key"},
        {"SignatureDoesNotMatch", "access is refused: the secret key is not the access key's"},
        {"ExpiredToken", "access is refused: the session token has expired"},
        {"InvalidToken", "access is refused: the session token is not valid"},
        {"InvalidTokenId", "access is refused: the session token is not valid"},
        {"RequestTimeTooSkewed", "access is refused: this machine's clock is wrong"},
        {"InvalidObjectState", "the object is archived, and must be restored first"},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (http_has_error_code(request, causes[i][0]))
            return causes[i][1];
    if (request->status == 403 && !request->network->aws.access_key)
        return "access is refused, and no keys are set; set AWS_ACCESS_KEY_ID and "
               "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
    return NULL;
}

static const char *cause_of_status(int status) {
    if (status == 404 || status == 410)
        return "there is no such object";
    if (status == 401 || status == 403)
        return "access is refused";
    if (status == 412)
        return "it changed while the job ran; run the job again";
    if (status == 429 || status == 503)
        return "the server is too busy";
    if (status / 100 == 3)
        return "the server redirects the request, which is not followed";
    return status / 100 == 4 ? "the server rejects the request" : "the server failed";
}

// A store may quote the request.
static bool shows_secret(Text text, const AwsSettings *aws) {
    const char *secrets[] = {aws->access_key, aws->secret_key, aws->session_token, "Signature="};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (secrets[i] && memmem(text.data, text.size, secrets[i], MIN(strlen(secrets[i]), 16)))
            return true;
    return false;
}

bool http_check(const HttpRequest *request, Error *error) {
    if (request->has_failed) {
        *error = request->failure;
        return false;
    }
    Text xml = error_element(request), code = xml_content(xml, "Code");
    if (request->status / 100 == 2 && !xml.size)
        return true;
    bool is_s3 = scheme_of(request->message.url) == SCHEME_S3;
    const AwsSettings *aws = &request->network->aws;
    Text region = is_s3 ? other_region(request) : text_of(""), words = text_of("");
    const char *cause = is_s3 ? cause_in_s3(request) : NULL;
    if (region.size) {
        error_set(error, "the bucket is in the region %.*s, not in %s; set AWS_REGION",
                  (int)region.size, region.data, aws->region);
    } else {
        error_set(error, "%s", cause ? cause : cause_of_status(request->status));
        if (is_s3 && !cause && request->status != 404 && request->status != 412)
            words = xml_content(xml, "Message");
    }
    error_append(error, " (HTTP %d", request->status);
    if (is_name(code))
        error_append(error, " %.*s", (int)code.size, code.data);
    if (words.size && !shows_secret(words, aws))
        error_append(error, ": %.*s", (int)MIN(words.size, 400), words.data);
    if (request->attempts > 1)
        error_append(error, "; %u attempts", request->attempts);
    error_append(error, ")");
    return false;
}
