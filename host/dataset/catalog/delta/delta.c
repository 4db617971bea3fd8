// log_names.c picks the files of the log, and replay.c reduces their actions to the table's state.
// That becomes a Snapshot here, without any of its data files being opened.
#include "host/dataset/catalog/delta/delta.h"

#include <inttypes.h>

#include "host/base/checksum.h"
#include "host/dataset/catalog/delta/deletion_vector.h"
#include "host/dataset/catalog/delta/file_statistics.h"
#include "host/dataset/catalog/delta/locations.h"
#include "host/dataset/catalog/delta/partition_values.h"
#include "host/dataset/catalog/delta/replay.h"

// A checkpoint only saves time, so an older one may stand in for one that is damaged.
enum { MOST_SEGMENTS_TRIED = 3 };

// No table has nearly so many rows, and sums of them do not overflow.
#define MOST_TABLE_ROWS ((uint64_t)1 << 56)

typedef struct DeltaFile {
    const FileStatistics *statistics;
    DeletionVector deletions; // if any row is deleted
} DeltaFile;

static bool statistics(const SnapshotFile *file, size_t column, Arena *arena, Statistics *known,
                       Error *error) {
    const DeltaFile *detail = file->detail;
    return statistics_of_column(detail->statistics, file->snapshot->detail, column, arena, known,
                                error);
}

static bool find_deleted(const SnapshotFile *file, uint64_t rows, const ReadOptions *options,
                         uint64_t *bitmap, Error *error) {
    const DeltaFile *detail = file->detail;
    return deletion_vector_read(&detail->deletions, rows, options, bitmap, error);
}

static void add_to_checksum(Snapshot *snapshot, Text text) {
    snapshot->checksum = checksum(text.data ? text.data : "", text.size, snapshot->checksum);
}

// It takes in nothing that depends on whether an action was read from a checkpoint.
static void add_file_to_checksum(Snapshot *snapshot, const FileAction *add,
                                 const SnapshotFile *file, const DeletionVector *deletions) {
    uint64_t numbers[] = {file->bytes, file->deleted_rows, deletions->offset, deletions->size};
    add_to_checksum(snapshot, (Text){(const char *)numbers, sizeof numbers});
    add_to_checksum(snapshot, text_of(add->path));
    add_to_checksum(snapshot,
                    deletions->path ? text_of(strrchr(deletions->path, '/')) : deletions->encoded);
    for (size_t i = 0; i < snapshot->partition_count; i++)
        add_to_checksum(snapshot, file->partition_values[i].text);
}

static bool describe_file(Snapshot *snapshot, const FileAction *add, SnapshotFile *file,
                          DeltaFile *detail, Error *error) {
    Arena *arena = &snapshot->arena;
    *detail = (DeltaFile){.statistics = &add->statistics};
    TRY(!add->deletion_vector.size ||
        deletion_vector_describe(add->deletion_vector, snapshot->folder, arena, &detail->deletions,
                                 error));
    file->snapshot = snapshot;
    file->detail = detail;
    file->bytes = (uint64_t)MAX(add->size, 1);
    file->has_rows = add->statistics.has_rows;
    file->stored_rows = add->statistics.rows;
    file->deleted_rows = detail->deletions.cardinality;
    file->deletions_path = file->deleted_rows ? detail->deletions.path : NULL;
    if (file->has_rows && file->deleted_rows > file->stored_rows)
        return FAIL(error, "the log deletes %" PRIu64 " of its %" PRIu64 " rows",
                    file->deleted_rows, file->stored_rows);
    TRY(file->partition_values =
            partition_values_parse(add->partition_values, snapshot->detail, arena, error));
    add_file_to_checksum(snapshot, add, file, &detail->deletions);
    return true;
}

static bool describe_files(Snapshot *snapshot, const LogActions *state, Error *error) {
    Arena *arena = &snapshot->arena;
    DeltaFile *details = ARENA_ARRAY(arena, DeltaFile, state->file_count, error);
    TRY(details && (snapshot->files = ARENA_ZEROED(arena, SnapshotFile, state->file_count, error)));
    snapshot->file_count = state->file_count;
    uint64_t rows = 0;
    for (size_t i = 0; i < state->file_count; i++) {
        SnapshotFile *file = &snapshot->files[i];
        TRY((file->path = location_resolve(snapshot->folder, state->files[i].path, arena, error)) ||
            FAIL_AT(error, "%s", snapshot->folder));
        TRY((describe_file(snapshot, &state->files[i], file, &details[i], error) &&
             ((rows += file->stored_rows) <= MOST_TABLE_ROWS ||
              FAIL(error, "the log gives it more rows than a table can have"))) ||
            FAIL_AT(error, "%s", file->path));
    }
    return true;
}

static bool describe_table(Snapshot *snapshot, const LogActions *state, Error *error) {
    MappingMode mode = MAPPING_NONE;
    DeltaSchema *table = ARENA_ARRAY(&snapshot->arena, DeltaSchema, 1, error);
    TRY(table && protocol_check(state->protocol, state->metadata, &mode, error));
    TRY(delta_schema_parse(state->metadata, mode, &snapshot->arena, table, error) ||
        FAIL_AT(error, "the schema in its log"));
    snapshot->detail = table;
    static const ReaderOps no_operations = {0};
    static const Format delta = {.name = "Delta", .is_binary = true};
    snapshot->outline = (Reader){&no_operations, &delta, .schema = table->schema};
    snapshot->column_map = table->map;
    snapshot->partition_count = table->partition_count;
    snapshot->checksum =
        checksum(&snapshot->version, sizeof snapshot->version, table->map.checksum);
    add_to_checksum(snapshot, json_member(state->metadata, "id"));
    return true;
}

static bool replay_some_segment(Snapshot *snapshot, LogListing *listing, const ReadOptions *options,
                                LogActions *state, Error *error) {
    Arena *arena = &snapshot->arena;
    const char *log_folder = arena_format(arena, error, "%s/" DELTA_LOG, snapshot->folder);
    TRY(log_folder);
    ArenaMark mark = arena_mark(arena);
    for (unsigned tries = 0; tries < MOST_SEGMENTS_TRIED; tries++, arena_rewind(arena, mark)) {
        LogSegment segment;
        bool found = false;
        TRY(log_next_segment(listing, arena, &segment, &found, error));
        if (!found)
            return !tries &&
                   (log_fail_on_gap(listing, error) || FAIL_AT(error, "%s", snapshot->folder));
        Error later;
        if (log_replay(log_folder, segment, options, arena, state, &snapshot->log_files,
                       tries ? &later : error))
            return true;
    }
    return false;
}

static bool read_log(Snapshot *snapshot, const char *folder, Names log, const ReadOptions *options,
                     Error *error) {
    Arena *arena = &snapshot->arena;
    LogListing listing;
    LogActions state;
    TRY(snapshot->folder = arena_copy(arena, text_of(folder), error));
    TRY(log_listing_make(log, options->version, arena, &listing, error) ||
        FAIL_AT(error, "%s", folder));
    snapshot->version = listing.version;
    return replay_some_segment(snapshot, &listing, options, &state, error) &&
           (describe_table(snapshot, &state, error) || FAIL_AT(error, "%s", folder)) &&
           describe_files(snapshot, &state, error);
}

Snapshot *delta_open(const char *folder, Names log, const ReadOptions *options, Error *error) {
    static const SnapshotOps ops = {statistics, find_deleted};
    Arena arena = {.memory = options->memory};
    Snapshot *snapshot = ARENA_ARRAY(&arena, Snapshot, 1, error);
    TRY(snapshot);
    *snapshot = (Snapshot){.ops = &ops, .arena = arena};
    if (read_log(snapshot, folder, log, options, error))
        return snapshot;
    snapshot_close(snapshot);
    return NULL;
}
