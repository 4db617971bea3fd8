// One version of a table whose log lists its files. Nothing in it changes once it is made.
#pragma once

#include "host/dataset/catalog/hive.h"
#include "host/format/column_map.h"
#include "host/query/query.h"

typedef struct Snapshot Snapshot;

typedef struct SnapshotFile {
    const Snapshot *snapshot;
    const char *path;
    uint64_t bytes;
    bool has_rows;        // the log tells `stored_rows`
    uint64_t stored_rows; // the deleted ones among them
    uint64_t deleted_rows;
    const char *deletions_path;        // the file that says which those are, unless the log does
    const PathValue *partition_values; // one for each partition column
    const void *detail;                // the log's own
} SnapshotFile;

// On any thread.
typedef struct SnapshotOps {
    // What the log knows of a column of the snapshot's schema, with counts as if the file had one
    // row. Bounds of text go to the arena.
    bool (*statistics)(const SnapshotFile *file, size_t column, Arena *arena,
                       Statistics *statistics, Error *error);

    // Sets the bits of the deleted rows, in a zeroed bitmap of the file's stored rows.
    bool (*find_deleted)(const SnapshotFile *file, uint64_t rows, const ReadOptions *options,
                         uint64_t *bitmap, Error *error);
} SnapshotOps;

struct Snapshot {
    const SnapshotOps *ops;

    const char *folder;
    uint64_t version;
    Names log_files;   // all that it was made from
    uint64_t checksum; // of all that decides its rows, but for where the folder is

    // It stands for the files that have not been opened: it has only the schema, and a format
    // whose name is the table's kind.
    Reader outline;
    ColumnMap column_map;
    size_t partition_count;
    SnapshotFile *files; // in byte order of path
    size_t file_count;
    const void *detail;
    Arena arena; // holds this struct too
};

static inline void snapshot_close(Snapshot *snapshot) {
    Arena arena = snapshot->arena;
    arena_free(&arena);
}
