#include "host/format/metadata/geo.h"

#include <inttypes.h>

#include "host/base/checksum.h"

#define LONGITUDE_LATITUDE "OGC:CRS84"

// ---- Reference systems

// It ignores spaces and the order of an object's members, in which writers differ.
static uint64_t json_checksum(Json value) {
    if (!json_is_array(value) && !json_is_object(value))
        return value.size ? checksum(value.data, value.size, 0) : 0;
    uint64_t sum = 1;
    for (JsonItems items = json_items(value); json_next(&items);) {
        uint64_t item = json_checksum(items.value);
        sum += checksum(&item, sizeof item, items.has_keys ? json_checksum(items.key) : sum);
    }
    return sum;
}

// A string's content, or a number's digits.
static Text bare(Json value) {
    return json_is_string(value) ? (Text){value.data + 1, value.size - 2}
           : value.size          ? value
                                 : text_of("");
}

static const char *name_projjson(Json crs, Arena *arena, Error *error) {
    Json id = json_member(crs, "id");
    Text authority = bare(json_member(id, "authority")), code = bare(json_member(id, "code"));
    if (!code.size)
        return arena_format(arena, error, "a system of its own (%016" PRIx64 ")",
                            json_checksum(crs));
    return arena_format(arena, error, "%.*s:%.*s", (int)MIN(authority.size, 100), authority.data,
                        (int)MIN(code.size, 100), code.data);
}

// `crs` is PROJJSON or a name. These formats put longitude first, whatever the system says.
static const char *name_system(Text crs, Arena *arena, Error *error) {
    Json parsed = json_parse(crs);
    const char *name = json_is_object(parsed) ? name_projjson(parsed, arena, error)
                                              : arena_copy(arena, crs, error);
    return name && strcmp(name, "EPSG:4326") == 0 ? LONGITUDE_LATITUDE : name;
}

// `about` has `crs`, `edges` and `epoch`, as far as they are not the usual ones.
static const char *describe_system(Json about, const char *usual, Arena *arena, Error *error) {
    Json crs = json_member(about, "crs");
    const char *name = json_is_string(crs) ? json_content(crs, arena, error)
                       : crs.size          ? "an unknown system"
                                           : usual;
    TRY(name && (name = name_system(json_is_object(crs) ? crs : text_of(name), arena, error)));
    Text edges = bare(json_member(about, "edges")), epoch = bare(json_member(about, "epoch"));
    if (edges.size && text_compare(edges, text_of("planar")) != 0)
        TRY(name = arena_format(arena, error, "%s with %.*s edges", name, (int)MIN(edges.size, 100),
                                edges.data));
    if (!epoch.size)
        return name;
    return arena_format(arena, error, "%s at epoch %.*s", name, (int)MIN(epoch.size, 100),
                        epoch.data);
}

// These describe every geometry of a column, so they hold for the output only if all inputs agree.
static const char *const claim_keys[] = {"geometry_types", "geometry_type", "orientation",
                                         "covering"};

static bool annotate_column(Json about, Arena *arena, Geometry *geometry, Error *error) {
    TRY(geometry->system = describe_system(about, LONGITUDE_LATITUDE, arena, error));
    // Lines and sets of points are both lists of points.
    Json encoding = json_member(about, "encoding");
    if (json_is_string(encoding) && !json_equals(encoding, "WKB"))
        TRY(geometry->system = arena_format(arena, error, "%s as %.*s", geometry->system,
                                            (int)MIN(encoding.size, 100), encoding.data));
    geometry->claims = 0;
    for (size_t i = 0; i < COUNT_OF(claim_keys); i++) {
        uint64_t claim = json_checksum(json_member(about, claim_keys[i]));
        geometry->claims = checksum(&claim, sizeof claim, geometry->claims);
    }
    return true;
}

bool geo_annotate(Metadata metadata, Arena *arena, Schema *schema, Error *error) {
    Json all = json_parse(metadata_value(metadata, GEO_KEY));
    for (JsonItems columns = json_items(json_member(all, "columns")); json_next(&columns);) {
        const char *name = json_content(columns.key, arena, error);
        TRY(name);
        size_t column = schema_find(schema, name);
        TRY(column == NO_COLUMN ||
            annotate_column(columns.value, arena, &schema->fields[column].geometry, error));
    }
    return true;
}

bool geo_of_extension(Text metadata, Arena *arena, Geometry *geometry, Error *error) {
    return (geometry->system =
                describe_system(json_parse(metadata), "an unknown system", arena, error));
}

bool geo_of_parquet_type(Text crs, bool is_spherical, Metadata metadata, Arena *arena,
                         Geometry *geometry, Error *error) {
    Text prefix = text_of("projjson:");
    const Pair *named =
        crs.size >= prefix.size && memcmp(crs.data, prefix.data, prefix.size) == 0
            ? metadata_find(metadata, (Text){crs.data + prefix.size, crs.size - prefix.size})
            : NULL;
    crs = named ? named->value : crs;
    const char *name = crs.size ? name_system(crs, arena, error) : LONGITUDE_LATITUDE;
    return name && (geometry->system = arena_format(arena, error, "%s%s", name,
                                                    is_spherical ? " with spherical edges" : ""));
}

// ---- Revising

static bool is_kept(Reviser *reviser, Json name) {
    ColumnFate fate = reviser_fate(reviser, name);
    return fate.same_type && fate.after->geometry.system;
}

// It gives the path of each bound, as in {"bbox": {"xmin": ["box", "xmin"], ...}}.
static bool covering_holds(Reviser *reviser, Json covering) {
    for (JsonItems bounds = json_items(json_member(covering, "bbox")); json_next(&bounds);) {
        JsonItems path = json_items(bounds.value);
        TRY(json_next(&path));
        ColumnFate fate = reviser_fate(reviser, path.value);
        TRY(fate.same_type && fate.same_values);
    }
    return true;
}

// With the output's name at the start of each path, which lies two objects deep.
static void put_covering(Reviser *reviser, Json value, int depth) {
    JsonWriter *json = &reviser->json;
    if (depth == 2 ? !json_is_array(value) : !json_is_object(value)) {
        json_put(json, value);
        return;
    }
    json_put_literal(json, depth == 2 ? "[" : "{");
    JsonItems items = json_items(value);
    for (bool is_first = true; json_next(&items); is_first = false) {
        if (depth == 2) {
            json_put(json, is_first ? reviser_name(reviser, items.value) : items.value);
            continue;
        }
        json_put_key(json, items.key);
        put_covering(reviser, items.value, depth + 1);
    }
    json_put_literal(json, depth == 2 ? "]" : "}");
}

// The list must be exact, and a filter may remove every geometry of one type.
static bool types_hold(bool has_all, Json types) {
    JsonItems items = json_items(types);
    return has_all || !json_next(&items) || !json_next(&items);
}

static void put_column(Reviser *reviser, Json about, ColumnFate fate) {
    JsonWriter *json = &reviser->json;
    bool inputs_agree = fate.after && fate.after->geometry.claims;
    bool has_all = reviser->rewrite->all_rows && fate.same_values;
    json_put_literal(json, "{");
    for (JsonItems members = json_items(about); members.has_keys && json_next(&members);) {
        Json key = members.key, value = members.value;
        bool is_types = json_equals(key, "geometry_types");
        if ((is_types || json_equals(key, "geometry_type")) &&
            !(inputs_agree && types_hold(has_all, value)))
            value = text_of(is_types ? "[]" : "\"Unknown\"");
        bool is_false = (json_equals(key, "bbox") && !has_all) ||
                        (json_equals(key, "orientation") && !inputs_agree) ||
                        (json_equals(key, "covering") &&
                         !(inputs_agree && fate.same_values && covering_holds(reviser, value)));
        if (is_false)
            continue;
        json_put_key(json, key);
        if (json_equals(key, "covering"))
            put_covering(reviser, value, 0);
        else
            json_put(json, value);
    }
    json_put_literal(json, "}");
}

static void put_columns(Reviser *reviser, Json columns) {
    json_put_literal(&reviser->json, "{");
    for (JsonItems items = json_items(columns); json_next(&items);) {
        if (!is_kept(reviser, items.key))
            continue;
        json_put_key(&reviser->json, reviser_name(reviser, items.key));
        put_column(reviser, items.value, reviser_fate(reviser, items.key));
    }
    json_put_literal(&reviser->json, "}");
}

bool geo_revise(const Rewrite *rewrite, Json given, Text *revised) {
    Reviser reviser = reviser_of(rewrite);
    Json primary = json_member(given, "primary_column");
    for (JsonItems others = json_items(json_member(given, "columns")); !is_kept(&reviser, primary);
         primary = others.key)
        if (!json_next(&others))
            return !reviser.json.failed;
    json_put_literal(&reviser.json, "{");
    for (JsonItems members = json_items(given); json_next(&members);) {
        json_put_key(&reviser.json, members.key);
        if (json_equals(members.key, "columns"))
            put_columns(&reviser, members.value);
        else
            json_put(&reviser.json, json_equals(members.key, "primary_column")
                                        ? reviser_name(&reviser, primary)
                                        : members.value);
    }
    json_put_literal(&reviser.json, "}");
    return json_finish(&reviser.json, rewrite->arena, revised);
}
