// Which certificates a server's must be signed by.
#pragma once

#include "host/io/remote/curl.h"

// With neither, those that libcurl was built to trust.
typedef struct Trust {
    const char *file;
    const char *folder; // as `openssl rehash` leaves it
} Trust;

#define DEBIAN_TRUST ((Trust){"/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs"})

// What the user has named, or else the system's certificates in the form that is quickest to use.
Trust trust_settle(Trust named, Trust system, const char *curl_version);

// Returns libcurl's code.
int trust_apply(Trust trust, const Curl *curl, CurlEasy *easy);
