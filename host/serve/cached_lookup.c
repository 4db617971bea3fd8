#include "host/serve/cached_lookup.h"

static const GivenFile *file_of(const Lookup *lookup, size_t input) {
    const Dataset *dataset = lookup->dataset;
    Error error;
    return given_files_find(dataset->options.given, dataset->inputs[input].path, &error);
}

// A zone's name is not enough: the tz database may be updated while the server runs.
static void write_zone(Wire *wire, const Zone *zone) {
    Shifts shifts = zone ? zone->to_wall : (Shifts){0};
    WIRE_VALUE(wire, shifts.count);
    if (!zone)
        return;
    wire_bytes(wire, (void *)shifts.starts, shifts.count * sizeof *shifts.starts);
    wire_bytes(wire, (void *)shifts.amounts, shifts.count * sizeof *shifts.amounts);
}

// A log may delete rows, or rename columns, of files that stay as they are.
static void write_logged(Wire *wire, const Dataset *dataset, const SnapshotFile *logged) {
    uint64_t table = logged->snapshot->checksum;
    WIRE_VALUE(wire, table);
    const char *path = logged->deletions_path;
    const GivenFile *file =
        path ? given_files_find(dataset->options.given, path, &(Error){0}) : NULL;
    FileIdentity deletions = file ? file->identity : (FileIdentity){0};
    WIRE_VALUE(wire, deletions);
}

// All that lookup_build depends on. Paths are in it, since they can give columns and a format.
static void write_key(Wire *wire, Lookup *lookup) {
    Dataset *dataset = lookup->dataset;
    wire_string(wire, &(const char *){"keys"});
    WIRE_VALUE(wire, dataset->input_count);
    for (size_t i = 0; i < dataset->input_count; i++) {
        GivenFile file = *file_of(lookup, i);
        WIRE_VALUE(wire, file.identity);
        wire_string(wire, &file.path);
        if (dataset->inputs[i].logged)
            write_logged(wire, dataset, dataset->inputs[i].logged);
    }
    wire_strings(wire, (const char ***)&dataset->options.key_names,
                 &dataset->options.key_name_count);
    wire_flag(wire, &dataset->options.infer_from_all_rows);
    wire_optional_string(wire, &lookup->zones.options.chosen);
    wire_optional_string(wire, &lookup->zones.options.folder);
    wire_schema(wire, &dataset->schema);
    WIRE_VALUE(wire, lookup->table.match);
    WIRE_VALUE(wire, lookup->table.key_count);
    wire_flag(wire, &lookup->has_ends);
    wire_flag(wire, &lookup->nulls_are_equal);
    for (size_t i = 0; i < lookup->table.key_count; i++) {
        wire_type(wire, &lookup->needles[i]);
        wire_flag(wire, &(bool){lookup->needle_fields[i].zone_conflict != NULL});
    }
    wire_bytes(wire, lookup->key_columns,
               (lookup->table.key_count + lookup->has_ends) * sizeof *lookup->key_columns);
    for (size_t i = 0; i < lookup->table.key_count + lookup->has_ends; i++)
        write_zone(wire, lookup->key_zones[i]);
    for (size_t i = 0; i < lookup->column_count; i++) {
        WIRE_VALUE(wire, lookup->columns[i].source);
        wire_flag(wire, &lookup->columns[i].used);
    }
}

static bool secure_files(const CacheUse *use, const Lookup *lookup) {
    for (size_t i = 0; i < lookup->dataset->input_count; i++)
        TRY(freshness_secure(use->freshness, file_of(lookup, i)));
    return true;
}

static bool are_unchanged(const Lookup *lookup) {
    for (size_t i = 0; i < lookup->dataset->input_count; i++)
        TRY(given_file_is_unchanged(file_of(lookup, i)));
    return true;
}

static void close_index(CacheItem *item) {
    Lookup *built = item->value;
    if (built->index)
        item->keeper->ops->close_index(built->index);
    built->index = NULL;
}

static void close_lookup(void *lookup) {
    lookup_close(lookup);
}

// The job's own lookup lives in the job's memory, so a second is opened in the item's.
static bool build(CacheUse *use, CacheItem *item, const Lookup *like, const Notes *notes,
                  Error *error) {
    ReadOptions options = like->dataset->options;
    item->memory.limit = options.memory->limit;
    item->memory.footprint = options.memory->footprint;
    options.memory = &item->memory;
    options.notes = notes;
    TRY(item->keeper = use->backend->ops->share(use->backend, error));
    item->keeper->threads = options.threads;
    item->keeper->memory = &item->memory;
    Lookup *built = lookup_open_again(like, &options, error);
    TRY(built && arena_adopt(&item->arena, built, close_lookup, error));
    item->value = built;
    item->before_keeper = close_index;
    bool is_built = (built->column_count == like->column_count ||
                     FAIL(error, "%s changed while the job ran", like->path)) &&
                    lookup_build(built, item->keeper, error);
    cache_use_count(&use->bytes_read, dataset_bytes_read(built->dataset));
    lookup_close_file(built);
    return is_built;
}

static CacheItem *add_lookup(CacheUse *use, const Lookup *lookup, const Buffer *key, Error *error) {
    bool is_secured = secure_files(use, lookup);
    GivenFile origin = *file_of(lookup, 0);
    origin.path = lookup->path;
    CacheItem *item = cache_item_new((Text){key->data, key->size}, &origin,
                                     lookup->column_count ? "lookup table" : "key set", error);
    TRY(item && (cache_use_hold(use, item) || FAIL(error, "out of memory")));
    cache_drop_outdated(use->cache, origin.identity);
    NoteWatch watch;
    note_watch_init(&watch, lookup->dataset->options.notes);
    TRY(build(use, item, lookup, &watch.notes, error));
    bool is_kept =
        is_secured && !watch.was_told && are_unchanged(lookup) && cache_use_list(use, item);
    cache_use_count(is_kept ? &use->report.added_key_tables : &use->report.uncached_files, 1);
    return item;
}

bool cached_lookup_build(LookupCache *cache, Lookup *lookup, Error *error) {
    CacheUse *use = (CacheUse *)((char *)cache - offsetof(CacheUse, lookups));
    // A log names its files without their having been opened.
    for (size_t i = 0; i < lookup->dataset->input_count; i++)
        TRY(given_files_find(lookup->dataset->options.given, lookup->dataset->inputs[i].path,
                             error));
    Buffer key = {0};
    Wire wire = wire_to(&key, error);
    write_key(&wire, lookup);
    CacheItem *item = wire.failed ? NULL : cache_use_find(use, &key);
    cache_use_count(&use->report.found_key_tables, item != NULL);
    if (!item && !wire.failed)
        item = add_lookup(use, lookup, &key, error);
    buffer_free(&key);
    return item && lookup_borrow(lookup, item->value, error);
}
