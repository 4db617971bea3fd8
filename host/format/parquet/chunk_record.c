// What the footer will say of a column chunk. It is recorded when the chunk is encoded, on any
// thread, and read back when the piece is committed and its offset in the file is known.
#include "host/format/parquet/group_writer.h"

static void put_statistics(ThriftWriter *thrift, const Node *leaf, const Statistics *statistics,
                           bool exact, Buffer *temporary) {
    thrift_begin(thrift, NO_FIELD);
    if (statistics->has_null_count)
        thrift_put_i64(thrift, STATISTICS_NULLS, statistics->null_count);
    if (has_writable_bounds(leaf, statistics)) {
        put_bound(thrift, STATISTICS_MAX, leaf, statistics, false, temporary);
        put_bound(thrift, STATISTICS_MIN, leaf, statistics, true, temporary);
        if (exact) {
            thrift_put_bool(thrift, STATISTICS_MAX_EXACT, true);
            thrift_put_bool(thrift, STATISTICS_MIN_EXACT, true);
        }
    }
    if (statistics->has_nan_count && type_domain(leaf->type) == DOMAIN_REAL)
        thrift_put_i64(thrift, STATISTICS_NANS, statistics->nan_count);
    thrift_end(thrift);
}

bool record_chunk(GroupWriter *group, ChunkRecord record, const Statistics *statistics, bool exact,
                  ThriftValue metadata, Error *error) {
    Buffer *details = &group->piece->details, *encoded = &group->compressed;
    ThriftWriter thrift = {.out = encoded, .error = error};
    encoded->size = 0;
    const PageIndex *index = &group->index;
    put_statistics(&thrift, index->leaf, statistics, exact, &group->page);
    record.statistics_size = encoded->size;
    if (metadata.type == THRIFT_LIST)
        thrift_put_encoded(&thrift, NO_FIELD, metadata);
    record.metadata_size = encoded->size - record.statistics_size;
    put_column_index(&thrift, index, &group->page);
    record.column_index_size = encoded->size - record.statistics_size - record.metadata_size;
    record.locations_size = index->locations.size;
    record.bloom_size = group->bloom.size;
    group->bloom.size = 0;
    return !thrift.failed && buffer_append(details, &record, sizeof record, error) &&
           buffer_append(details, encoded->data, encoded->size, error) &&
           (!record.locations_size ||
            buffer_append(details, index->locations.data, record.locations_size, error)) &&
           (!record.bloom_size ||
            buffer_append(details, group->bloom.data, record.bloom_size, error));
}

GroupRecord take_group_details(ByteCursor *details, Text *sorting) {
    GroupRecord record;
    memcpy(&record, cursor_take(details, sizeof record).data, sizeof record);
    *sorting = cursor_take(details, record.sorting_size);
    return record;
}

ChunkDetails take_chunk_details(ByteCursor *details) {
    ChunkDetails taken;
    memcpy(&taken.record, cursor_take(details, sizeof taken.record).data, sizeof taken.record);
    taken.statistics = cursor_take(details, taken.record.statistics_size);
    taken.metadata = cursor_take(details, taken.record.metadata_size);
    taken.column_index = cursor_take(details, taken.record.column_index_size);
    taken.locations = cursor_take(details, taken.record.locations_size);
    taken.bloom = cursor_take(details, taken.record.bloom_size);
    return taken;
}
