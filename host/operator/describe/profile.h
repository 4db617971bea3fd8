// What --describe says of one column. All of it follows from how often each value occurs.
#pragma once

#include <pthread.h>

#include "host/base/buffer.h"
#include "host/operator/cells.h"
#include "host/operator/describe/histogram.h"

typedef enum ProfileDepth {
    PROFILE_VALUES,
    PROFILE_NULLS,   // of a nested column, whose values are all counted as `true`
    PROFILE_NOTHING, // the inputs disagree on the column, so it cannot be read
} ProfileDepth;

typedef struct Profile {
    // The caller sets these, and zeroes the rest.
    const char *name;
    const char *type_text;
    ProfileDepth depth;
    Type type; // of the values that it is given

    pthread_mutex_t lock;
    uint64_t count;
    uint64_t nulls;
    uint64_t distinct;
    bool has_extremes;
    Scalar extremes[2];
    Buffer texts[2];      // of those
    Uint128 *sums;        // of integers' low and high words, or of each band of floats
    double not_finite;    // the sum of the floats that are not
    Histogram *histogram; // optional
} Profile;

MUST_USE bool profile_open(Profile *profile, bool has_histogram, Arena *arena, Error *error);
void profile_close(Profile *profile);

// On any thread. `values` are plain, and no value comes twice, in this call or in another.
MUST_USE bool profile_add(Profile *profile, const Vector *values, const uint64_t *counts,
                          Error *error);

// The result's columns. The last is the histogram, which it may lack.
MUST_USE bool profile_columns(bool has_histogram, Arena *arena, Schema *schema, Error *error);

// A row of those for each profile.
MUST_USE bool profiles_stream(const Profile *profiles, size_t count, const Schema *columns,
                              Arena *arena, RowStream **result, Error *error);

// As CSV has it: binary values in hexadecimal. Other text is not copied.
MUST_USE bool value_as_text(Type type, Scalar value, Arena *arena, Text *text, Error *error);
