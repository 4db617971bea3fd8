// Turns a request for an s3:// URL into one for its endpoint, with AWS's Signature Version 4.
#pragma once

#include <time.h>

#include "host/io/remote/aws_settings.h"

// A header, whose name is in lower case, or a query's parameter. Neither is escaped.
typedef struct HttpField {
    const char *name;
    const char *value;
} HttpField;

typedef struct HttpFields {
    const HttpField *items;
    size_t count;
} HttpFields;

// What is asked of a server. All of it is borrowed.
typedef struct HttpMessage {
    const char *method; // NULL is GET
    const char *url;
    HttpFields query; // only for S3
    HttpFields headers;
    Text body;
} HttpMessage;

// A longer body is not signed, since SHA-256 is slower than a network. A checksum header guards it.
#define SIGNED_BODY_MAX_BYTES (256 * KIB)

// The result's URL has the query in it, and its headers are all that must be sent.
MUST_USE bool s3_sign(const AwsSettings *settings, const HttpMessage *message, time_t now,
                      Arena *arena, HttpMessage *result, Error *error);
