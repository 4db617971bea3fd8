#include "host/dataset/catalog/delta/protocol.h"

#include <inttypes.h>
#include <strings.h>

enum { MAPPING_VERSION = 2, FEATURES_VERSION = 3, LONGEST_SHOWN = 80 };

static const char *const built_features[] = {
    "columnMapping", "deletionVectors",      "timestampNtz",
    "typeWidening",  "typeWidening-preview", "v2Checkpoint",
    "variantType",   "variantType-preview",  "vacuumProtocolCheck",
};

static int shown_size(Json value) {
    return (int)MIN(value.size, LONGEST_SHOWN);
}

static bool is_built(Json feature) {
    for (size_t i = 0; i < COUNT_OF(built_features); i++)
        if (json_equals(feature, built_features[i]))
            return true;
    return false;
}

static bool check_features(Json features, bool *may_map, Error *error) {
    size_t missing = 0;
    for (JsonItems feature = json_items(features); json_next(&feature);) {
        *may_map |= json_equals(feature.value, "columnMapping");
        if (is_built(feature.value))
            continue;
        if (!missing++)
            error_set(error, "the Delta table needs a reader feature that bitfilter lacks");
        error_append(error, "%s %.*s", missing > 1 ? "," : ":", shown_size(feature.value),
                     feature.value.data);
    }
    return !missing;
}

static bool parse_mode(Json value, MappingMode *mode, Error *error) {
    static const char *const modes[] = {
        [MAPPING_NONE] = "\"none\"", [MAPPING_BY_NAME] = "\"name\"", [MAPPING_BY_ID] = "\"id\""};
    for (*mode = MAPPING_NONE; *mode <= MAPPING_BY_ID; ++*mode)
        if (value.size == strlen(modes[*mode]) &&
            strncasecmp(value.data, modes[*mode], value.size) == 0)
            return true;
    return FAIL(error, "the Delta table has the column mapping mode %.*s, which bitfilter lacks",
                shown_size(value), value.data);
}

// The protocol says to ignore the mode then. But if the files do go by the physical names, every
// value would be read as NULL.
static bool check_unmapped(Json metadata, MappingMode mode, Error *error) {
    static const char key[] = "delta.columnMapping.physicalName";
    Json schema = json_member(metadata, "schemaString");
    return mode == MAPPING_NONE || !schema.size ||
           !memmem(schema.data, schema.size, key, strlen(key)) ||
           FAIL(error, "the Delta table maps its columns, but its protocol lacks columnMapping, so "
                       "their names in its files are in doubt");
}

bool protocol_check(Json protocol, Json metadata, MappingMode *mode, Error *error) {
    int64_t version = 0;
    if (!json_integer(json_member(protocol, "minReaderVersion"), &version))
        return FAIL(error, "its log has no protocol action with a minReaderVersion");
    if (version > FEATURES_VERSION)
        return FAIL(error, "the Delta table needs reader version %" PRId64 ", and bitfilter has %d",
                    version, FEATURES_VERSION);
    bool may_map = version == MAPPING_VERSION;
    Json features = json_member(protocol, "readerFeatures");
    if (version == FEATURES_VERSION && !json_is_array(features))
        return FAIL(error, "its protocol has reader version 3, but no list of readerFeatures");
    TRY(check_features(features, &may_map, error));
    if (!json_is_object(metadata))
        return FAIL(error, "its log has no metaData action");
    Json provider = json_member(json_member(metadata, "format"), "provider");
    if (json_is_string(provider) && !json_equals(provider, "parquet"))
        return FAIL(error, "the Delta table's files are %.*s, and only Parquet is read",
                    shown_size(provider), provider.data);
    Json asked = json_member(json_member(metadata, "configuration"), "delta.columnMapping.mode");
    *mode = MAPPING_NONE;
    if (!json_is_string(asked))
        return true;
    MappingMode ignored;
    return may_map ? parse_mode(asked, mode, error)
                   : parse_mode(asked, &ignored, error) && check_unmapped(metadata, ignored, error);
}
