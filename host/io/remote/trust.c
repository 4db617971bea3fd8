// Debian's libcurl trusts both a file and a folder of the same certificates, and then parses the
// whole file again for each connection, which takes longer than a request. In a folder alone,
// OpenSSL looks up just the one that it needs. A file alone is parsed once, from libcurl 7.87 on.
#include "host/io/remote/trust.h"

#include <glob.h>
#include <unistd.h>

#define SYSTEM_FOLDER "/etc/ssl/certs"
#define SYSTEM_FILE SYSTEM_FOLDER "/ca-certificates.crt"

static bool system_has_folder(void) {
    glob_t found = {0};
    bool has_folder = access(SYSTEM_FILE, R_OK) == 0 &&
                      glob(SYSTEM_FOLDER "/*.0", GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return has_folder;
}

Trust trust_settle(Trust named, const Curl *curl) {
    bool is_system = named.file ? strcmp(named.file, SYSTEM_FILE) == 0 : !named.folder;
    if (is_system && strstr(curl->version(), " OpenSSL/") && system_has_folder())
        return (Trust){.folder = SYSTEM_FOLDER};
    return named.file ? (Trust){.file = named.file} : named;
}

int trust_apply(Trust trust, const Curl *curl, CurlEasy *easy) {
    if (!trust.file && !trust.folder)
        return CURLE_OK;
    // Some TLS libraries know no folders, which matters only if there is one.
    int refusal = curl->easy_setopt(easy, CURLOPT_CAPATH, trust.folder);
    return trust.folder && refusal ? refusal : curl->easy_setopt(easy, CURLOPT_CAINFO, trust.file);
}
