#include "host/format/parquet/statistics.h"

#include "host/format/parquet/calendar.h"
#include "host/format/parquet/from_stored.h"

#include <math.h>

static bool read_bound(const Node *leaf, Text stored, Arena *arena, Scalar *bound) {
    Error ignored;
    if (leaf->form == FORM_UUID) {
        char *text = arena_allocate(arena, UUID_TEXT_BYTES, 1, &ignored);
        bound->text = (Text){text, UUID_TEXT_BYTES};
        return text && stored.size == UUID_BYTES &&
               from_stored(leaf, stored.data, 1, text, &ignored);
    }
    if (type_domain(leaf->type) == DOMAIN_TEXT) {
        bound->text = stored;
        return true;
    }
    Int128 plain = 0;
    TRY(leaf->physical == PHYSICAL_BYTE_ARRAY
            ? stored.size && decimal_from_stored(leaf->type, stored, &plain, &ignored)
            : stored.size == leaf_width(leaf) &&
                  from_stored(leaf, stored.data, 1, &plain, &ignored));
    *bound = vector_get(&(Vector){.type = leaf->type, .rows = 1, .data = &plain}, 0);
    if (type_domain(leaf->type) == DOMAIN_REAL)
        return !isnan(bound->real);
    return leaf->type.kind != TYPE_BOOL || bound->integer <= 1;
}

static void set_bounds(Statistics *statistics, const Node *leaf, Text least, Text greatest,
                       Arena *arena) {
    Domain domain = type_domain(leaf->type);
    Scalar low, high;
    if (leaf->type.kind == TYPE_OPAQUE || leaf->type.kind == TYPE_NULL ||
        leaf->physical == PHYSICAL_INT96 || greatest.size == 0 ||
        !read_bound(leaf, least, arena, &low) || !read_bound(leaf, greatest, arena, &high) ||
        scalar_compare(domain, low, high) > 0)
        return;
    // Converting from the legacy calendar does not quite keep the order.
    if (leaf->calendar && calendar_is_ancient(leaf, low))
        return;
    // A bound of zero may have either sign, since -0.0 and 0.0 compare equal.
    if (domain == DOMAIN_REAL && low.real == 0)
        low.real = -0.0;
    if (domain == DOMAIN_REAL && high.real == 0)
        high.real = 0.0;
    statistics->has_bounds = true;
    statistics->least = low;
    statistics->greatest = high;
}

// Arrow's writer compared the bytes of decimals wrongly until its version 4.
static bool misorders_decimals(Text creator) {
    static const char *const creators[] = {"parquet-cpp version", "parquet-cpp-arrow version 2.",
                                           "parquet-cpp-arrow version 3."};
    for (size_t i = 0; i < COUNT_OF(creators); i++)
        if (text_starts_with(creator, creators[i]))
            return true;
    return false;
}

void statistics_set_bounds(Statistics *statistics, const Footer *footer, const Node *leaf,
                           Text least, Text greatest, Arena *arena) {
    unsigned order = footer->orders[leaf->first_leaf];
    bool understood = order == ORDER_OF_TYPE ||
                      (order == ORDER_IEEE_TOTAL && type_domain(leaf->type) == DOMAIN_REAL);
    if (understood && !(leaf->form == FORM_BIG_ENDIAN && misorders_decimals(footer->creator)))
        set_bounds(statistics, leaf, least, greatest, arena);
}

static bool is_count(ThriftValue count, uint64_t entries) {
    return count.type == THRIFT_I64 && (uint64_t)count.integer <= entries;
}

void statistics_set_counts(Statistics *statistics, const Node *leaf, ThriftValue nulls,
                           ThriftValue nans, uint64_t entries) {
    if (leaf->max_definition == 0 || is_count(nulls, entries)) {
        statistics->has_null_count = true;
        statistics->null_count = leaf->max_definition ? (uint64_t)nulls.integer : 0;
    }
    if (type_domain(leaf->type) == DOMAIN_REAL &&
        is_count(nans, entries - statistics->null_count)) {
        statistics->has_nan_count = true;
        statistics->nan_count = (uint64_t)nans.integer;
    }
}

// The legacy bounds were found by comparing signed numbers, or signed bytes.
static bool legacy_order_holds(const Node *leaf) {
    return leaf->physical < PHYSICAL_BYTE_ARRAY && leaf->type.kind != TYPE_UINT32 &&
           leaf->type.kind != TYPE_UINT64;
}

static void set_either_bounds(Statistics *statistics, const Footer *footer, const Node *leaf,
                              const ThriftValue *fields, Arena *arena) {
    if (fields[STATISTICS_MIN].type)
        statistics_set_bounds(statistics, footer, leaf, fields[STATISTICS_MIN].bytes,
                              fields[STATISTICS_MAX].bytes, arena);
    if (!statistics->has_bounds && legacy_order_holds(leaf))
        set_bounds(statistics, leaf, fields[STATISTICS_LEGACY_MIN].bytes,
                   fields[STATISTICS_LEGACY_MAX].bytes, arena);
}

Statistics chunk_statistics(const Footer *footer, const Node *leaf, const ColumnChunk *chunk,
                            Arena *arena) {
    ThriftValue fields[STATISTICS_FIELDS];
    thrift_fields(chunk->statistics, fields, STATISTICS_FIELDS);
    Statistics statistics = {0};
    statistics_set_counts(&statistics, leaf, fields[STATISTICS_NULLS], fields[STATISTICS_NANS],
                          chunk->entries);
    set_either_bounds(&statistics, footer, leaf, fields, arena);
    return statistics;
}

Statistics header_bounds(const Footer *footer, const Node *leaf, ThriftValue stored, Arena *arena) {
    ThriftValue fields[STATISTICS_FIELDS];
    thrift_fields(stored, fields, STATISTICS_FIELDS);
    Statistics statistics = {0};
    set_either_bounds(&statistics, footer, leaf, fields, arena);
    return statistics;
}
