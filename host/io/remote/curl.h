// libcurl, which is loaded only when a job names a URL: with its TLS library it takes longer to
// load than a small job takes to run. The little of its stable ABI that is used is declared here,
// so that building needs nothing of it.
#pragma once

#include "host/base/error.h"

typedef struct CurlEasy CurlEasy;
typedef struct CurlMulti CurlMulti;
typedef struct CurlList CurlList;

typedef struct CurlMessage {
    int kind;
    CurlEasy *easy;
    union {
        void *unused;
        int code;
    };
} CurlMessage;

enum {
    CURLOPT_VERBOSE = 41,
    CURLOPT_NOPROGRESS = 43,
    CURLOPT_NOBODY = 44,
    CURLOPT_HTTP_VERSION = 84,
    CURLOPT_BUFFERSIZE = 98,
    CURLOPT_NOSIGNAL = 99,
    CURLOPT_PROTOCOLS = 181,
    CURLOPT_PATH_AS_IS = 234,
    CURLOPT_SUPPRESS_CONNECT_HEADERS = 265,
    CURLOPT_WRITEDATA = 10001,
    CURLOPT_URL = 10002,
    CURLOPT_ERRORBUFFER = 10010,
    CURLOPT_POSTFIELDS = 10015,
    CURLOPT_USERAGENT = 10018,
    CURLOPT_HTTPHEADER = 10023,
    CURLOPT_HEADERDATA = 10029,
    CURLOPT_CUSTOMREQUEST = 10036,
    CURLOPT_XFERINFODATA = 10057,
    CURLOPT_CAINFO = 10065,
    CURLOPT_DEBUGDATA = 10095,
    CURLOPT_CAPATH = 10097,
    CURLOPT_PRIVATE = 10103,
    CURLOPT_WRITEFUNCTION = 20011,
    CURLOPT_HEADERFUNCTION = 20079,
    CURLOPT_DEBUGFUNCTION = 20094,
    CURLOPT_XFERINFOFUNCTION = 20219,
    CURLOPT_POSTFIELDSIZE_LARGE = 30120,

    CURLINFO_PRIVATE = 0x100015,
    CURLINFO_REDIRECT_URL = 0x10001f,

    CURLMOPT_MAXCONNECTS = 6,
    CURLMOPT_SOCKETDATA = 10002,
    CURLMOPT_TIMERDATA = 10005,
    CURLMOPT_SOCKETFUNCTION = 20001,
    CURLMOPT_TIMERFUNCTION = 20004,
};

enum {
    CURLE_OK = 0,
    CURLE_COULDNT_RESOLVE_HOST = 6,
    CURLE_COULDNT_CONNECT = 7,
    CURLE_PARTIAL_FILE = 18,
    CURLE_WRITE_ERROR = 23,
    CURLE_OUT_OF_MEMORY = 27,
    CURLE_OPERATION_TIMEDOUT = 28,
    CURLE_SSL_CONNECT_ERROR = 35,
    CURLE_ABORTED_BY_CALLBACK = 42,
    CURLE_GOT_NOTHING = 52,
    CURLE_SEND_ERROR = 55,
    CURLE_RECV_ERROR = 56,
    CURLE_PEER_FAILED_VERIFICATION = 60,
    CURLE_SSL_CACERT_BADFILE = 77,
};

enum {
    CURL_GLOBAL_DEFAULT = 3,
    CURL_HTTP_VERSION_1_1 = 2,
    CURLPROTO_HTTP = 1,
    CURLPROTO_HTTPS = 2,
    CURLINFO_HEADER_OUT = 2,
    CURL_ERROR_SIZE = 256,
    CURL_SOCKET_TIMEOUT = -1,
    CURL_POLL_IN = 1,
    CURL_POLL_OUT = 2,
    CURL_POLL_REMOVE = 4,
    CURL_CSELECT_IN = 1,
    CURL_CSELECT_OUT = 2,
    CURL_CSELECT_ERR = 4,
};

// Each is libcurl's function of that name after `curl_`.
typedef struct Curl {
    int (*global_init)(long flags);
    const char *(*version)(void);
    CurlEasy *(*easy_init)(void);
    int (*easy_setopt)(CurlEasy *easy, int option, ...);
    int (*easy_getinfo)(CurlEasy *easy, int info, ...);
    const char *(*easy_strerror)(int code);
    void (*easy_cleanup)(CurlEasy *easy);
    CurlList *(*slist_append)(CurlList *list, const char *line);
    void (*slist_free_all)(CurlList *list);
    CurlMulti *(*multi_init)(void);
    int (*multi_setopt)(CurlMulti *multi, int option, ...);
    int (*multi_add_handle)(CurlMulti *multi, CurlEasy *easy);
    int (*multi_remove_handle)(CurlMulti *multi, CurlEasy *easy);
    int (*multi_socket_action)(CurlMulti *multi, int socket, int events, int *running);
    CurlMessage *(*multi_info_read)(CurlMulti *multi, int *left);
    int (*multi_cleanup)(CurlMulti *multi);
} Curl;

// The library stays loaded.
MUST_USE bool curl_load(Curl *curl, Error *error);
