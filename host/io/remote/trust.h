// Which certificates a server's must be signed by.
#pragma once

#include "host/io/remote/curl.h"

// With neither, those that libcurl was built to trust.
typedef struct Trust {
    const char *file;
    const char *folder; // as `openssl rehash` leaves it
} Trust;

// What the user has named, or else the system's certificates in the form that is quickest to use.
Trust trust_settle(Trust named, const Curl *curl);

// Returns libcurl's code.
int trust_apply(Trust trust, const Curl *curl, CurlEasy *easy);
