#include "host/format/parquet/calendar.h"

#include "host/format/parquet/from_stored.h"
#include "host/zone/zone.h"

#define VERSION_KEY SPARK_PREFIX "version"
#define LEGACY_TIMES_KEY SPARK_PREFIX "legacyDateTime"
#define LEGACY_INT96_KEY SPARK_PREFIX "legacyINT96"
#define ZONE_KEY SPARK_PREFIX "timeZone"

// The versions from which Spark writes Gregorian dates and timestamps, and INT96s too.
#define MODERN_TIMES "3.0.0"
#define MODERN_INT96 "3.1.0"

// As days since 1970: 1582-10-15, 1900-01-01, and 1 March of the Julian year 0.
enum { FIRST_GREGORIAN_DAY = -141427, FIRST_DAY_OF_1900 = -25567, JULIAN_EPOCH = -719470 };

// A timestamp keeps its wall time in the writer's zone. Before 1900, Java's old classes gave every
// zone the standard offset that it has today.
struct LegacyCalendar {
    int64_t first_modern_day;
    const Zone *zone;    // NULL if it cannot be found
    const char *failure; // why not
    int64_t standard_offset;
};

// ---- What the metadata declares

static bool declares(Metadata metadata, const char *key, const char *modern_version) {
    Text version = metadata_value(metadata, VERSION_KEY);
    return metadata_find(metadata, text_of(key)) ||
           (version.size && text_compare(version, text_of(modern_version)) < 0);
}

// Spark's timestamps without a zone are always Gregorian, and it has none in nanoseconds.
static bool has_days(const Node *leaf) {
    Type type = leaf->type;
    return type.kind == TYPE_DATE || (type.kind == TYPE_TIMESTAMP && type.label && type.scale < 9);
}

// An unknown zone is an error only for a value that needs it.
static bool find_zone(Text declared, ZoneOptions zones, Arena *arena, LegacyCalendar *calendar,
                      Error *error) {
    // Java's name for a fixed offset.
    size_t prefix =
        text_starts_with(declared, "GMT+") || text_starts_with(declared, "GMT-") ? 3 : 0;
    const char *name = declared.size ? arena_copy(arena, declared, error) : "UTC";
    TRY(name);
    calendar->first_modern_day = FIRST_DAY_OF_1900;
    if (!(calendar->zone =
              zones_find(&(Zones){.options = zones, .arena = arena}, name + prefix, error)))
        return error->kind != ERROR_MEMORY &&
               (calendar->failure = arena_copy(arena, text_of(error->message), error));
    const Shifts *to_wall = &calendar->zone->to_wall;
    int64_t winter = days_from_civil((CivilDate){2100, 1, 15}) * SECONDS_PER_DAY;
    int64_t summer = days_from_civil((CivilDate){2100, 7, 15}) * SECONDS_PER_DAY;
    calendar->standard_offset =
        MIN(shifts_amount_at(to_wall, winter), shifts_amount_at(to_wall, summer));
    if (to_wall->count == 1)
        calendar->first_modern_day = FIRST_GREGORIAN_DAY + (calendar->standard_offset < 0);
    return true;
}

bool calendar_mark_leaves(Footer *footer, ZoneOptions zones, Arena *arena, Error *error) {
    bool times = declares(footer->metadata, LEGACY_TIMES_KEY, MODERN_TIMES);
    bool int96 = declares(footer->metadata, LEGACY_INT96_KEY, MODERN_INT96);
    LegacyCalendar *calendar = NULL;
    for (Node *leaf = footer->nodes; leaf < footer->nodes + footer->nodes->size; leaf++) {
        if (!node_is_leaf(leaf) || !(leaf->form == FORM_INT96 ? int96 : times && has_days(leaf)))
            continue;
        TRY(calendar ||
            ((calendar = ARENA_ZEROED(arena, LegacyCalendar, 1, error)) &&
             find_zone(metadata_value(footer->metadata, ZONE_KEY), zones, arena, calendar, error)));
        leaf->calendar = calendar;
    }
    return true;
}

// Without any version, Spark would refuse to guess the calendar.
void calendar_renounce(Metadata *metadata) {
    size_t kept = 0;
    for (size_t i = 0; i < metadata->count; i++) {
        Pair pair = metadata->pairs[i];
        if (text_compare(pair.key, text_of(VERSION_KEY)) == 0 &&
            text_compare(pair.value, text_of(MODERN_INT96)) < 0)
            pair.value = text_of(MODERN_INT96);
        if (!text_starts_with(pair.key, SPARK_PREFIX "legacy"))
            metadata->pairs[kept++] = pair;
    }
    metadata->count = kept;
}

// ---- Converting

// Both count the days of a year from 1 March. So a 29 February that only the Julian calendar has
// becomes 1 March, as in Spark.
static int64_t gregorian_day(int64_t day) {
    if (day >= FIRST_GREGORIAN_DAY)
        return day;
    int64_t year = floor_divide(4 * (day - JULIAN_EPOCH) + 3, DAYS_PER_4_YEARS);
    int64_t in_year = day - JULIAN_EPOCH - floor_divide(DAYS_PER_4_YEARS * year, 4);
    return days_from_civil((CivilDate){year, 3, 1}) + in_year;
}

static int64_t julian_day(int64_t day) {
    if (day >= FIRST_GREGORIAN_DAY)
        return day;
    CivilDate date = civil_from_days(day);
    int64_t year = date.year - (date.month < 3);
    int64_t in_year = day - days_from_civil((CivilDate){year, 3, 1});
    return MIN(JULIAN_EPOCH + floor_divide(DAYS_PER_4_YEARS * year, 4) + in_year,
               FIRST_GREGORIAN_DAY);
}

static int64_t move_day(int64_t second, int64_t (*convert)(int64_t day)) {
    int64_t day = floor_divide(second, SECONDS_PER_DAY);
    return second + (convert(day) - day) * SECONDS_PER_DAY;
}

static int64_t convert_second(const LegacyCalendar *calendar, int64_t second, bool to_legacy) {
    const Zone *zone = calendar->zone;
    if (to_legacy)
        return move_day(second + shifts_amount_at(&zone->to_wall, second), julian_day) -
               calendar->standard_offset;
    int64_t wall = move_day(second + calendar->standard_offset, gregorian_day);
    return wall + shifts_amount_at(&zone->to_instant, wall);
}

static bool has_zone(const LegacyCalendar *calendar, Error *error) {
    return calendar->zone ||
           FAIL(error, "a time before 1900 depends on the zone that Spark wrote it in: %.600s",
                calendar->failure);
}

static void convert_dates(char *stored, size_t count, bool to_legacy) {
    for (char *at = stored; at < stored + count * sizeof(int32_t); at += sizeof(int32_t)) {
        int32_t day = (int32_t)load_32(at);
        if (day < FIRST_GREGORIAN_DAY)
            memcpy(at, &(int32_t){(int32_t)(to_legacy ? julian_day : gregorian_day)(day)},
                   sizeof day);
    }
}

static bool convert_timestamps(const Node *leaf, char *stored, size_t count, bool to_legacy,
                               Error *error) {
    int64_t per_second = (int64_t)power_of_ten(leaf->type.scale);
    int64_t modern = leaf->calendar->first_modern_day * SECONDS_PER_DAY * per_second;
    for (char *at = stored; at < stored + count * sizeof(int64_t); at += sizeof(int64_t)) {
        int64_t time = (int64_t)load_64(at);
        if (time >= modern)
            continue;
        TRY(has_zone(leaf->calendar, error));
        int64_t second = floor_divide(time, per_second);
        int64_t shift = convert_second(leaf->calendar, second, to_legacy) - second;
        if (!__builtin_add_overflow(time, shift * per_second, &time))
            memcpy(at, &time, sizeof time);
    }
    return true;
}

// Spark lets far-future times overflow its microseconds. They show as days before `least_day`, and
// are left as they are.
static bool convert_int96s(const Node *leaf, char *stored, size_t count, bool to_legacy,
                           Error *error) {
    const int64_t per_second = 1000000000, least_day = INT64_MIN / SECONDS_PER_DAY / 1000000 - 1;
    for (char *at = stored; at < stored + count * INT96_BYTES; at += INT96_BYTES) {
        int64_t nanos = (int64_t)load_64(at);
        int64_t day = (int64_t)(int32_t)load_32(at + sizeof nanos) - JULIAN_DAY_OF_1970;
        if (day >= leaf->calendar->first_modern_day || day < least_day)
            continue;
        TRY(has_zone(leaf->calendar, error));
        int64_t second =
            convert_second(leaf->calendar, day * SECONDS_PER_DAY + nanos / per_second, to_legacy);
        day = floor_divide(second, SECONDS_PER_DAY);
        nanos = (second - day * SECONDS_PER_DAY) * per_second + nanos % per_second;
        memcpy(mempcpy(at, &nanos, sizeof nanos), &(int32_t){(int32_t)(day + JULIAN_DAY_OF_1970)},
               sizeof(int32_t));
    }
    return true;
}

bool calendar_convert(const Node *leaf, char *stored, size_t count, bool to_legacy, Error *error) {
    assert(leaf->calendar);
    if (leaf->physical == PHYSICAL_INT96)
        return convert_int96s(leaf, stored, count, to_legacy, error);
    if (leaf->physical == PHYSICAL_INT64)
        return convert_timestamps(leaf, stored, count, to_legacy, error);
    convert_dates(stored, count, to_legacy);
    return true;
}

bool calendar_is_ancient(const Node *leaf, Scalar value) {
    if (leaf->type.kind == TYPE_DATE)
        return value.integer < FIRST_GREGORIAN_DAY;
    // The last times of 1899 may become the first of 1900.
    int64_t second = leaf->calendar->first_modern_day * SECONDS_PER_DAY + SHIFT_LIMIT;
    return value.integer < power_of_ten(leaf->type.scale) * second;
}
