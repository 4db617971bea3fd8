// What the cache has of one file, read with some options: its metadata, and apart from that, each
// column whole.
#pragma once

#include "host/serve/cache_use.h"

typedef struct CachedPart {
    uint32_t rows;
    uint64_t stored_bytes;
} CachedPart;

enum { REFUSALS_REMEMBERED = 8 };

typedef struct CachedTable {
    Reader like; // all but its operations
    bool is_text;
    bool takes_late_columns;
    bool has_notes;   // so it is read anew each time
    bool *was_missed; // for each column, atomically: a job had few of its rows to send, but not it

    pthread_mutex_t filling; // held to add columns, and to write what follows
    bool has_parts;          // set atomically, once
    CachedPart *parts;
    size_t part_count;
    uint64_t refusals[REFUSALS_REMEMBERED]; // hashes of sets of columns that could not be kept
    size_t refusal_count;
} CachedTable;

// One job's view of a column.
typedef struct ColumnUse {
    bool is_expected;
    bool is_adopted; // as for adopt_type
    bool is_declared;
    const Vector *vectors; // one for each part; NULL unless it is cached
    CacheItem *new_item;   // while it is read
} ColumnUse;

// One job's view of the file.
typedef struct TableUse {
    CacheUse *use;
    const GivenFile *file;
    const Format *format;
    const ReadOptions *options;
    CacheItem *item; // of a CachedTable
    Schema schema;
    ColumnUse *columns;
} TableUse;

// Sets `item`, and leaves it NULL if the file must be read as usual.
void cached_table_find(TableUse *table, const Source *source);

// Sets `*are_cached` if every expected column now has its vectors. It fails only if the device has.
MUST_USE bool cached_table_fill(TableUse *table, bool *are_cached, Error *error);

// Sets a column's vectors if the cache has them.
bool cached_table_find_column(TableUse *table, size_t column);

// The format's own reader, with the types that the job has adopted.
MUST_USE Reader *cached_table_open(const TableUse *table, Source *source,
                                   const ReadOptions *options, Error *error);
