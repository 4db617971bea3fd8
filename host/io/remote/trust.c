// Debian's libcurl trusts both a file and a folder of the same certificates, and then parses the
// whole file again for each connection, which takes longer than a request. In a folder alone,
// OpenSSL looks up just the one that it needs. A file alone is parsed once, from libcurl 7.87 on.
#include "host/io/remote/trust.h"

#include <glob.h>
#include <sys/stat.h>

#include "host/io/path.h"

// A file that was changed after the folder, as by `cat ours.pem >>`, may have more.
static bool folder_stands_for_file(Trust system) {
    struct stat file, folder;
    Path hashed;
    TRY(stat(system.file, &file) == 0 && stat(system.folder, &folder) == 0 &&
        file.st_mtime <= folder.st_mtime && path_format(&hashed, "%s/*.0", system.folder));
    glob_t found = {0};
    bool is_hashed = glob(hashed.text, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return is_hashed;
}

Trust trust_settle(Trust named, Trust system, const char *curl_version) {
    if (named.file)
        return (Trust){.file = named.file};
    return !named.folder && strstr(curl_version, " OpenSSL/") && folder_stands_for_file(system)
               ? (Trust){.folder = system.folder}
               : named;
}

int trust_apply(Trust trust, const Curl *curl, CurlEasy *easy) {
    if (!trust.file && !trust.folder)
        return CURLE_OK;
    // Some TLS libraries know no folders, which matters only if there is one.
    int refusal = curl->easy_setopt(easy, CURLOPT_CAPATH, trust.folder);
    return trust.folder && refusal ? refusal : curl->easy_setopt(easy, CURLOPT_CAINFO, trust.file);
}
