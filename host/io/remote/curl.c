#include "host/io/remote/curl.h"

#include <dlfcn.h>

#define FUNCTION(name) {"curl_" #name, offsetof(Curl, name)}

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    FUNCTION(global_init),         FUNCTION(version),
    FUNCTION(easy_init),           FUNCTION(easy_setopt),
    FUNCTION(easy_getinfo),        FUNCTION(easy_strerror),
    FUNCTION(easy_cleanup),        FUNCTION(slist_append),
    FUNCTION(slist_free_all),      FUNCTION(multi_init),
    FUNCTION(multi_setopt),        FUNCTION(multi_add_handle),
    FUNCTION(multi_remove_handle), FUNCTION(multi_socket_action),
    FUNCTION(multi_info_read),     FUNCTION(multi_cleanup),
};

#define NEEDS_CURL "URLs need libcurl: install the package libcurl4 (libcurl on Fedora)"

bool curl_load(Curl *curl, Error *error) {
    void *library = dlopen("libcurl.so.4", RTLD_LAZY);
    if (!library) {
        error_set(error, NEEDS_CURL "; %s", dlerror());
        // Debian's git brings this build of it.
        TRY(library = dlopen("libcurl-gnutls.so.4", RTLD_LAZY));
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        TRY(function || FAIL(error, NEEDS_CURL "; the one here lacks %s", functions[i].name));
        memcpy((char *)curl + functions[i].offset, &function, sizeof function);
    }
    return curl->global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ||
           FAIL(error, "libcurl cannot start");
}
