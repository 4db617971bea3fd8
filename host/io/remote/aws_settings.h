// Where S3 is and who asks, from AWS's variables and its shared credentials and config files.
#pragma once

#include "host/base/arena.h"

// Each is NULL if it is not set. Without keys, requests are anonymous.
typedef struct AwsSettings {
    const char *access_key;
    const char *secret_key;
    const char *session_token;
    const char *region;
    const char *endpoint;
} AwsSettings;

// What the environment says, which comes before the files.
typedef struct AwsVariables {
    AwsSettings settings;
    const char *profile;
    const char *credentials_file;
    const char *config_file;
    const char *home;
} AwsVariables;

#define AWS_FILE_MAX_BYTES (4 * MIB)

// Reads the files. The region is always set. No error shows a key.
MUST_USE bool aws_settings_load(const AwsVariables *variables, Arena *arena, AwsSettings *settings,
                                Error *error);

// The same, from the files' contents.
MUST_USE bool aws_settings_parse(const AwsVariables *variables, Text credentials, Text config,
                                 Arena *arena, AwsSettings *settings, Error *error);
