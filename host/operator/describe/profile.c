#include "host/operator/describe/profile.h"

#include <math.h>

#include "host/operator/aggregate/exact.h"
#include "host/table/value_print.h"

enum { NAME, TYPE, COUNT, NULLS, DISTINCT, LEAST, GREATEST, MEAN, HISTOGRAM, COLUMNS };

static size_t sum_count(Type type) {
    return type_domain(type) == DOMAIN_REAL ? NOT_FINITE_BAND : 2;
}

bool profile_open(Profile *profile, bool has_histogram, Arena *arena, Error *error) {
    profile->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    profile->texts[0].memory = profile->texts[1].memory = arena->memory;
    TRY((profile->sums = ARENA_ZEROED(arena, Uint128, sum_count(profile->type), error)) &&
        (!has_histogram || (profile->histogram = ARENA_ZEROED(arena, Histogram, 1, error))));
    if (has_histogram)
        profile->histogram->is_of_integers = type_domain(profile->type) == DOMAIN_INTEGER;
    return true;
}

void profile_close(Profile *profile) {
    buffer_free(&profile->texts[0]);
    buffer_free(&profile->texts[1]);
}

// ---- Taking values in

// What one call has found, before it takes the lock.
typedef struct Findings {
    Uint128 count;
    Uint128 nulls;
    uint64_t distinct;
    Statistics bounds;
    Uint128 sums[NOT_FINITE_BAND];
    double not_finite;
    Histogram histogram;
} Findings;

ALWAYS_INLINE void add_to_sums(Findings *found, Domain domain, Value value, uint64_t count) {
    if (domain == DOMAIN_INTEGER) {
        found->sums[0] += (Uint128)value.low * count;
        found->sums[1] += (Uint128)((Int128)(int64_t)value.high * (int64_t)count);
    } else if (isfinite(value_real(value))) {
        found->sums[real_band(value.low)] +=
            (Uint128)((Int128)real_units(value.low) * (int64_t)count);
    } else {
        found->not_finite += value_real(value);
    }
}

static void find_totals(const Operand *values, const uint64_t *counts, Findings *found) {
    for (uint32_t row = 0; row < values->rows; row++) {
        if (values->validity && !bitmap_get(values->validity, row)) {
            found->nulls += counts[row];
            continue;
        }
        found->count += counts[row];
        found->distinct++;
        if (values->domain != DOMAIN_TEXT)
            add_to_sums(found, values->domain, operand_entry(values, row), counts[row]);
    }
}

// NaN for a row that has no place in a histogram.
static double number_at(const Operand *values, uint32_t row) {
    Value value = operand_load(values, row);
    double number =
        values->domain == DOMAIN_REAL ? value_real(value) : wide_to_real(value_wide(value));
    return !value.flags && isfinite(number) ? number : NAN;
}

static void find_histogram(const Operand *values, const uint64_t *counts, Histogram *histogram) {
    double least = INFINITY, greatest = -INFINITY;
    for (uint32_t row = 0; row < values->rows; row++) {
        if (values->domain != DOMAIN_TEXT) {
            least = fmin(least, number_at(values, row));
            greatest = fmax(greatest, number_at(values, row));
        } else if (!values->validity || bitmap_get(values->validity, row)) {
            histogram_add_frequency(histogram, counts[row]);
        }
    }
    if (least > greatest)
        return;
    histogram->is_of_integers = values->domain == DOMAIN_INTEGER;
    histogram_cover(histogram, least, greatest);
    for (uint32_t row = 0; row < values->rows; row++)
        if (!isnan(number_at(values, row)))
            histogram_add_number(histogram, number_at(values, row), counts[row]);
}

static bool keep_extreme(Profile *profile, bool is_greatest, Scalar value, Error *error) {
    Domain domain = type_domain(profile->type);
    Scalar *held = &profile->extremes[is_greatest];
    Buffer *text = &profile->texts[is_greatest];
    if (profile->has_extremes && (scalar_compare(domain, value, *held) > 0) != is_greatest)
        return true;
    text->size = 0;
    TRY(domain != DOMAIN_TEXT || buffer_append(text, value.text.data, value.text.size, error));
    *held = domain == DOMAIN_TEXT ? (Scalar){.text = {text->data, text->size}} : value;
    return true;
}

static bool keep_findings(Profile *profile, const Findings *found, Error *error) {
    if (found->count + found->nulls + profile->count + profile->nulls > INT64_MAX)
        return FAIL(error, "the counts of \"%s\" are too large; run the shards again",
                    profile->name);
    profile->count += (uint64_t)found->count;
    profile->nulls += (uint64_t)found->nulls;
    profile->distinct += found->distinct;
    for (size_t i = 0; i < sum_count(profile->type); i++)
        profile->sums[i] += found->sums[i];
    profile->not_finite += found->not_finite;
    if (profile->histogram)
        histogram_merge(profile->histogram, &found->histogram);
    TRY(!found->bounds.has_bounds || (keep_extreme(profile, false, found->bounds.least, error) &&
                                      keep_extreme(profile, true, found->bounds.greatest, error)));
    profile->has_extremes |= found->bounds.has_bounds;
    return true;
}

bool profile_add(Profile *profile, const Vector *values, const uint64_t *counts, Error *error) {
    Findings found = {.bounds = vector_measure(values)};
    Operand operand = operand_of(values);
    find_totals(&operand, counts, &found);
    if (profile->histogram)
        find_histogram(&operand, counts, &found.histogram);
    pthread_mutex_lock(&profile->lock);
    bool kept = keep_findings(profile, &found, error);
    pthread_mutex_unlock(&profile->lock);
    return kept;
}

// ---- The result

bool profile_columns(bool has_histogram, Arena *arena, Schema *schema, Error *error) {
    static const char *const names[COLUMNS] = {"column", "type", "count", "nulls",    "distinct",
                                               "min",    "max",  "mean",  "histogram"};
    for (size_t i = 0; i < (has_histogram ? COLUMNS : HISTOGRAM); i++) {
        TypeKind kind = i == MEAN                     ? TYPE_FLOAT64
                        : i >= COUNT && i <= DISTINCT ? TYPE_INT64
                                                      : TYPE_STRING;
        TRY(schema_add(schema, (Field){.name = names[i], .type = type_of(kind)}, arena, error));
    }
    return true;
}

bool value_as_text(Type type, Scalar value, Arena *arena, Text *text, Error *error) {
    if (type.kind == TYPE_STRING) {
        *text = value.text;
        return true;
    }
    bool is_binary = type_domain(type) == DOMAIN_TEXT;
    char *start = arena_allocate(arena, is_binary ? value.text.size : VALUE_TEXT_MAX / 2, 2, error);
    TRY(start);
    char *end = is_binary ? print_hex(start, value.text) : print_value(start, type, value);
    *text = (Text){start, (size_t)(end - start)};
    return true;
}

static double mean_of(const Profile *profile) {
    if (!isfinite(profile->not_finite))
        return isnan(profile->not_finite) ? NAN : profile->not_finite;
    bool is_real = type_domain(profile->type) == DOMAIN_REAL;
    Moments parts[NOT_FINITE_BAND];
    size_t count = sum_count(profile->type);
    for (size_t i = 0; i < count; i++)
        parts[i] = (Moments){i ? 0 : profile->count, is_real ? band_exponent((int)i) : 64 * (int)i,
                             .total = (Int128)profile->sums[i]};
    return exact_mean_of_parts(parts, count, profile->type.scale);
}

static bool write_values(const Profile *profile, Cells *cells, size_t row, Arena *arena,
                         Error *error) {
    Type type = profile->type;
    Text text;
    cells_set_integer(cells, row, DISTINCT, profile->distinct);
    for (size_t i = 0; profile->has_extremes && i < 2; i++) {
        TRY(value_as_text(type, profile->extremes[i], arena, &text, error));
        cells_set_text(cells, row, LEAST + i, text);
    }
    if (profile->count && (type.kind == TYPE_BOOL || type_is_number(type)) &&
        type.kind != TYPE_IPV4)
        cells_set_real(cells, row, MEAN, mean_of(profile));
    if (!profile->histogram)
        return true;
    char *bars = arena_allocate(arena, HISTOGRAM_BYTES, 1, error);
    TRY(bars);
    cells_set_text(cells, row, HISTOGRAM,
                   (Text){bars, (size_t)(histogram_draw(profile->histogram, bars) - bars)});
    return true;
}

static bool profile_write(const Profile *profile, Cells *cells, size_t row, Arena *arena,
                          Error *error) {
    cells_set_text(cells, row, NAME, text_of(profile->name));
    cells_set_text(cells, row, TYPE, text_of(profile->type_text));
    if (profile->depth == PROFILE_NOTHING)
        return true;
    cells_set_integer(cells, row, COUNT, profile->count);
    cells_set_integer(cells, row, NULLS, profile->nulls);
    return profile->depth == PROFILE_NULLS || write_values(profile, cells, row, arena, error);
}

bool profiles_stream(const Profile *profiles, size_t count, const Schema *columns, Arena *arena,
                     RowStream **result, Error *error) {
    Cells cells;
    TRY(cells_new(columns, count, arena, &cells, error));
    for (size_t row = 0; row < count; row++)
        TRY(profile_write(&profiles[row], &cells, row, arena, error));
    return cells_stream(&cells, arena, result, error);
}
