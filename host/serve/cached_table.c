#include "host/serve/cached_table.h"

#include <stdio.h>

#include "host/base/checksum.h"
#include "host/format/choice.h"
#include "host/format/column_map.h"
#include "host/serve/column_reading.h"
#include "host/serve/request.h"

// A reader beside the job's own, which leaves the job's source unread. It must not move.
typedef struct SideReader {
    NoteWatch watch;
    ReadOptions options;
    Source *source;
    Reader *reader;
} SideReader;

Reader *cached_table_open(const TableUse *table, Source *source, const ReadOptions *options,
                          Error *error) {
    Reader *reader = table->format->open_reader(source, options, error);
    TRY(reader);
    if (!table->columns)
        return reader;
    const CachedTable *cached = table->item->value;
    if (reader->schema.count != cached->like.schema.count) {
        reader->ops->close(reader);
        error_set(error, "its columns changed while the job ran");
        return NULL;
    }
    while (reader->schema.count < table->schema.count)
        if (!reader->ops->add_column(reader, &table->schema.fields[reader->schema.count], error)) {
            reader->ops->close(reader);
            return NULL;
        }
    for (size_t i = 0; i < table->schema.count; i++)
        if (table->columns[i].is_adopted)
            reader->ops->adopt_type(reader, i, &table->schema.fields[i],
                                    table->columns[i].is_declared);
    return reader;
}

static bool side_reader_open(SideReader *side, const TableUse *table, Error *error) {
    *side = (SideReader){.options = *table->options};
    note_watch_init(&side->watch, NULL);
    side->options.notes = &side->watch.notes;
    return (side->source = format_open_source(side->options.format, table->file->path,
                                              side->options.given, side->options.memory, error)) &&
           (side->reader = cached_table_open(table, side->source, &side->options, error));
}

static void side_reader_close(SideReader *side, const TableUse *table) {
    if (side->reader) {
        cache_use_count(&table->use->bytes_read, side->reader->bytes_read);
        side->reader->ops->close(side->reader);
    }
    source_close(side->source);
}

static bool copy_metadata(CacheItem *item, const Reader *reader, Error *error) {
    CachedTable *cached = item->value = ARENA_ARRAY(&item->arena, CachedTable, 1, error);
    TRY(cached);
    *cached = (CachedTable){.like = {.format = reader->format,
                                     .has_open_schema = reader->has_open_schema,
                                     .has_total_rows = reader->has_total_rows,
                                     .total_rows = reader->total_rows},
                            .is_text = reader_is_text(reader),
                            .takes_late_columns = reader->ops->add_column,
                            .filling = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < reader->schema.count; i++)
        TRY(schema_add_copy(&cached->like.schema, reader->schema.fields[i], &item->arena, error));
    return (cached->was_missed = ARENA_ZEROED(&item->arena, bool, reader->schema.count, error));
}

// Whatever fails here fails again, and is reported, when the file is read as usual.
static CacheItem *add_table(TableUse *table, const Buffer *key) {
    Error error;
    CacheUse *use = table->use;
    cache_drop_outdated(use->cache, table->file->identity);
    TRY(!table->options->is_reopened && freshness_secure(use->freshness, table->file));
    CacheItem *item = cache_item_new((Text){key->data, key->size}, table->file, "metadata", &error);
    TRY(cache_use_hold(use, item));
    SideReader side;
    bool is_read =
        side_reader_open(&side, table, &error) && copy_metadata(item, side.reader, &error);
    side_reader_close(&side, table);
    TRY(is_read && given_file_is_unchanged(table->file));
    ((CachedTable *)item->value)->has_notes = side.watch.was_told;
    return cache_use_list(use, item) ? item : cache_use_find(use, key);
}

void cached_table_find(TableUse *table, const Source *source) {
    Error error;
    Buffer key = {0};
    Wire wire = wire_to(&key, &error);
    FileIdentity identity = table->file->identity;
    wire_string(&wire, &(const char *){"table"});
    WIRE_VALUE(&wire, identity);
    wire_flag(&wire, &(bool){table->options->format});
    wire_flag(&wire, &(bool){source_is_seekable(source)});
    wire_format(&wire, &(const Format *){table->format});
    wire_flag(&wire, &(bool){table->options->infer_from_all_rows});
    LateColumns late = format_keeps_late_columns(table->format) ? table->options->late_columns
                                                                : LATE_COLUMNS_AWAITED;
    WIRE_VALUE(&wire, late);
    wire_optional_string(&wire, &(const char *){table->options->zones.folder});
    uint64_t mapping = table->options->column_map ? table->options->column_map->checksum : 0;
    WIRE_VALUE(&wire, mapping);
    // The options of these two sections decide the values that a reader gives.
    wire.failed |= !query_spell_settings(
        table->use->query, options_of(SECTION_INPUTS) | options_of(SECTION_TEXT), &key, wire.error);
    CacheItem *item = wire.failed ? NULL : cache_use_find(table->use, &key);
    if (!item && !wire.failed)
        item = add_table(table, &key);
    buffer_free(&key);
    table->item = item && !((const CachedTable *)item->value)->has_notes ? item : NULL;
}

static bool write_column_key(TableUse *table, size_t column, Buffer *key, Error *error) {
    Wire wire = wire_to(key, error);
    wire_string(&wire, &(const char *){"column"});
    wire_bytes(&wire, (void *)table->item->key.data, table->item->key.size);
    WIRE_VALUE(&wire, column);
    // A late column's number depends on the job.
    wire_string(&wire, &table->schema.fields[column].name);
    wire_type(&wire, &table->schema.fields[column].type);
    WIRE_VALUE(&wire, table->schema.fields[column].doubt);
    WIRE_VALUE(&wire, table->schema.fields[column].signs.seen);
    wire_flag(&wire, &(bool){table->schema.fields[column].zone_conflict != NULL});
    wire_flag(&wire, &table->columns[column].is_declared);
    return !wire.failed;
}

bool cached_table_find_column(TableUse *table, size_t column) {
    if (table->columns[column].vectors)
        return true;
    Error error;
    Buffer key = {0};
    const CacheItem *item =
        write_column_key(table, column, &key, &error) ? cache_use_find(table->use, &key) : NULL;
    buffer_free(&key);
    TRY(item);
    table->columns[column].vectors = item->value;
    cache_use_count(&table->use->report.found_columns, 1);
    return true;
}

static bool is_missing(const ColumnUse *column) {
    return column->is_expected && !column->vectors;
}

static bool find_expected(TableUse *table) {
    const CachedTable *cached = table->item->value;
    bool has_all = __atomic_load_n(&cached->has_parts, __ATOMIC_ACQUIRE);
    for (size_t i = 0; i < table->schema.count; i++)
        has_all &= !table->columns[i].is_expected || cached_table_find_column(table, i);
    return has_all;
}

// Also gives a hash of their keys.
static bool start_missing_columns(TableUse *table, uint64_t *hash, Error *error) {
    for (size_t i = 0; i < table->schema.count; i++) {
        if (!is_missing(&table->columns[i]))
            continue;
        char what[256];
        (void)snprintf(what, sizeof what, "column %s", table->schema.fields[i].name);
        Buffer key = {0};
        if (write_column_key(table, i, &key, error)) {
            *hash = checksum(key.data, key.size, *hash);
            table->columns[i].new_item =
                cache_item_new((Text){key.data, key.size}, table->file, what, error);
        }
        buffer_free(&key);
        TRY(table->columns[i].new_item);
    }
    return true;
}

static bool set_parts(TableUse *table, const CachedPart *parts, size_t count, Error *error) {
    CachedTable *cached = table->item->value;
    if (cached->has_parts)
        return count == cached->part_count || FAIL(error, "its parts changed");
    TRY(cached->parts = ARENA_ARRAY(&table->item->arena, CachedPart, count, error));
    for (cached->part_count = 0; cached->part_count < count; cached->part_count++)
        cached->parts[cached->part_count] = parts[cached->part_count];
    (void)!cache_make_room(table->use->cache, table->item);
    __atomic_store_n(&cached->has_parts, true, __ATOMIC_RELEASE);
    return true;
}

static bool read_missing_columns(TableUse *table, Error *error) {
    SideReader side;
    Buffer parts = {0};
    bool is_read = side_reader_open(&side, table, error) &&
                   read_columns(table, side.reader, source_is_seekable(side.source), &parts, error);
    side_reader_close(&side, table);
    is_read =
        is_read &&
        ((!side.watch.was_told && given_file_is_unchanged(table->file)) ||
         FAIL(error, "it has notes, or has changed")) &&
        set_parts(table, (const CachedPart *)parts.data, parts.size / sizeof(CachedPart), error);
    buffer_free(&parts);
    return is_read;
}

static bool end_new_columns(TableUse *table, bool are_read) {
    CacheUse *use = table->use;
    for (size_t i = 0; i < table->schema.count; i++) {
        CacheItem *item = table->columns[i].new_item;
        table->columns[i].new_item = NULL;
        if (item && !are_read)
            cache_release(use->cache, item);
        else if (item && (are_read = cache_use_hold(use, item))) {
            table->columns[i].vectors = item->value;
            cache_use_count(&use->report.added_columns, cache_use_list(use, item));
        }
    }
    return are_read;
}

static bool was_refused(const CachedTable *cached, uint64_t hash) {
    for (size_t i = 0; i < MIN(cached->refusal_count, REFUSALS_REMEMBERED); i++)
        if (cached->refusals[i] == hash)
            return true;
    return false;
}

// A lack of room may pass. Any other failure would only cost each job a second reading.
static bool add_columns(TableUse *table, Error *error) {
    CachedTable *cached = table->item->value;
    uint64_t hash = 0;
    bool is_tried = start_missing_columns(table, &hash, error) && !was_refused(cached, hash);
    bool are_read = is_tried && read_missing_columns(table, error);
    if (is_tried && !are_read && error->kind != ERROR_MEMORY)
        cached->refusals[cached->refusal_count++ % REFUSALS_REMEMBERED] = hash;
    return end_new_columns(table, are_read);
}

bool cached_table_fill(TableUse *table, bool *are_cached, Error *error) {
    CachedTable *cached = table->item->value;
    if ((*are_cached = find_expected(table)) || table->use->found_no_room)
        return true;
    error->kind = ERROR_FINAL;
    pthread_mutex_lock(&cached->filling);
    *are_cached = find_expected(table) || add_columns(table, error);
    pthread_mutex_unlock(&cached->filling);
    return *are_cached || error->kind != ERROR_DEVICE_FAULT;
}
