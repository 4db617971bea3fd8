// The requests that make, replace or delete an object, each on the condition that it is still as
// the job knows it. The errors here do not name the object.
#pragma once

#include "host/io/remote/object_head.h"
#include "host/io/url.h"

// What tells the job's own bytes from another writer's.
typedef struct ObjectDigest {
    uint64_t size;
    uint32_t crc;
} ObjectDigest;

typedef struct ObjectChange {
    const char *url;
    const char *expected; // the old version; empty if there must be none; NULL if any will do
    bool needs_condition; // so it fails in a store that says that it has none
    ObjectDigest digest;  // of the new bytes

    // Results.
    bool may_have_happened;
    bool was_in_doubt; // the store's answer did not tell
    bool met_other_writer;
    char version[VERSION_MAX_BYTES]; // the new one
} ObjectChange;

// Four bytes of CRC-32 in base64, as S3 takes them.
typedef struct ChecksumText {
    char text[sizeof "AAAAAA=="];
} ChecksumText;

ChecksumText checksum_text(uint32_t crc);

// Fails, as a write would, if the condition no longer holds. Some stores check none themselves.
MUST_USE bool object_check_condition(ObjectChange *change, Error *error);

// Sets the digest itself.
MUST_USE bool object_put(ObjectChange *change, HttpFields headers, Text bytes, Error *error);

// `parts` is the request's XML. `likely_version` is the ETag that most stores then give.
MUST_USE bool object_complete(ObjectChange *change, const char *upload_id, Text parts,
                              const char *likely_version, Error *error);

// One that is gone already counts as deleted. `version` may be NULL.
MUST_USE bool object_delete(const char *url, const char *version, Error *error);

// The same, but it looks first, since MinIO takes no notice of a condition on DELETE.
MUST_USE bool object_delete_unchanged(const char *url, const char *version, Error *error);

// Reads all of it.
MUST_USE bool object_digest(const char *url, ObjectDigest *digest, Error *error);
