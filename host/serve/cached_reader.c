#include "host/serve/cached_reader.h"

#include "host/serve/cached_table.h"

typedef struct CachedReader {
    Reader base;
    TableUse table;
    Source *source;
    Reader *streaming; // the format's own, if the columns are not cached
    size_t next_part;
    Arena arena; // holds this struct too
} CachedReader;

static const CachedTable *table_of(const CachedReader *reader) {
    return reader->table.item->value;
}

// Only its own format understands a nested value.
static bool could_send(const TableUse *table, size_t column) {
    return table->schema.fields[column].type.kind != TYPE_OPAQUE;
}

// A column that is only written is worth its room once an earlier job has missed it.
static bool find_written_columns(CachedReader *reader, Error *error) {
    TableUse *table = &reader->table;
    for (size_t i = 0; i < table->schema.count; i++)
        if (could_send(table, i) && !cached_table_find_column(table, i))
            table->columns[i].is_expected =
                __atomic_exchange_n(&table_of(reader)->was_missed[i], false, __ATOMIC_RELAXED);
    bool are_cached = false;
    return cached_table_fill(table, &are_cached, error);
}

static bool settle_how_to_read(CachedReader *reader, Error *error) {
    TableUse *table = &reader->table;
    TRY(cached_table_fill(table, &reader->base.is_resident, error));
    if (!reader->base.is_resident) {
        cache_use_count(&table->use->report.uncached_files, 1);
        return (reader->streaming =
                    cached_table_open(table, reader->source, table->options, error));
    }
    // Text is written as it was.
    return !table->use->writes_rows || table_of(reader)->is_text ||
           find_written_columns(reader, error);
}

static bool next_part(Reader *base, Part *part, bool *found, Error *error) {
    CachedReader *reader = (CachedReader *)base;
    TRY(base->is_resident || reader->streaming || settle_how_to_read(reader, error));
    if (reader->streaming) {
        part->reader = reader->streaming;
        return part->reader->ops->next_part(part->reader, part, found, error);
    }
    const CachedTable *table = table_of(reader);
    if ((*found = reader->next_part < table->part_count)) {
        CachedPart *cached = part->state = &table->parts[reader->next_part++];
        part->rows = cached->rows;
        part->stored_bytes = cached->stored_bytes;
    }
    return true;
}

static bool open_part(Part *part, Error *error) {
    (void)part;
    (void)error;
    return true;
}

static const Vector *vector_of(const Part *part, size_t column) {
    const CachedReader *reader = (const CachedReader *)part->reader;
    const Vector *vectors = reader->table.columns[column].vectors;
    return vectors ? vectors + ((const CachedPart *)part->state - table_of(reader)->parts) : NULL;
}

static bool load(Part *part, const LoadRequest *request, Vector *vectors, Error *error) {
    for (size_t i = 0; i < request->count; i++) {
        const Vector *vector = vector_of(part, request->columns[i]);
        if (!vector)
            return FAIL(error, "internal error: a column that was not expected is needed");
        vectors[i] = *vector;
    }
    return true;
}

static Statistics statistics(const Part *part, size_t column) {
    const Vector *vector = vector_of(part, column);
    return vector ? vector->statistics : (Statistics){0};
}

static void adopt_type(Reader *base, size_t column, const Field *field, bool declared) {
    ColumnUse *use = &((CachedReader *)base)->table.columns[column];
    Field *own = &base->schema.fields[column];
    own->type = field->type;
    own->doubt = field->doubt;
    own->signs = field->signs;
    own->zone_conflict = field->zone_conflict;
    use->is_adopted = true;
    use->is_declared |= declared;
}

static bool append_column(CachedReader *reader, Field field, Error *error) {
    TableUse *table = &reader->table;
    size_t column = table->schema.count;
    TRY(ARENA_GROW(&reader->arena, table->schema.fields, column, error) &&
        ARENA_GROW(&reader->arena, table->columns, column, error));
    table->schema.fields[column] = field;
    table->columns[column] = (ColumnUse){0};
    table->schema.count++;
    reader->base.schema = table->schema;
    return true;
}

static bool add_column(Reader *base, const Field *field, Error *error) {
    Field untyped = {.name = field->name, .hidden = field->hidden};
    return append_column((CachedReader *)base, untyped, error);
}

static void expect(Reader *base, size_t column) {
    ((CachedReader *)base)->table.columns[column].is_expected = true;
}

static void close_reader(Reader *base) {
    CachedReader *reader = (CachedReader *)base;
    if (reader->streaming) {
        cache_use_count(&reader->table.use->bytes_read, reader->streaming->bytes_read);
        reader->streaming->ops->close(reader->streaming);
    }
    Arena arena = reader->arena;
    arena_free(&arena);
}

#define SHARED_OPS                                                                                 \
    .next_part = next_part, .open_part = open_part, .load = load, .statistics = statistics,        \
    .expect = expect, .close = close_reader
static const ReaderOps typed_ops = {SHARED_OPS};
static const ReaderOps text_ops = {SHARED_OPS, .adopt_type = adopt_type};
static const ReaderOps open_text_ops = {SHARED_OPS, .adopt_type = adopt_type,
                                        .add_column = add_column};

bool cached_reader_can_send(const Reader *base, const size_t *columns, size_t count) {
    const CachedReader *reader = (const CachedReader *)base;
    for (size_t i = 0; i < count; i++)
        TRY(columns[i] == NO_COLUMN ||
            (base->ops == &typed_ops && could_send(&reader->table, columns[i])));
    bool has_all = true;
    for (size_t i = 0; i < count; i++) {
        if (columns[i] == NO_COLUMN || reader->table.columns[columns[i]].vectors)
            continue;
        __atomic_store_n(&table_of(reader)->was_missed[columns[i]], true, __ATOMIC_RELAXED);
        has_all = false;
    }
    return has_all;
}

static Reader *new_reader(TableUse table, Source *source, Error *error) {
    const CachedTable *cached = table.item->value;
    Arena arena = {.memory = table.options->memory};
    CachedReader *reader = ARENA_ARRAY(&arena, CachedReader, 1, error);
    TRY(reader);
    *reader =
        (CachedReader){.base = cached->like, .table = table, .source = source, .arena = arena};
    reader->base.ops = cached->takes_late_columns ? &open_text_ops
                       : cached->is_text          ? &text_ops
                                                  : &typed_ops;
    for (size_t i = 0; i < cached->like.schema.count; i++)
        if (!append_column(reader, cached->like.schema.fields[i], error)) {
            close_reader(&reader->base);
            return NULL;
        }
    return &reader->base;
}

Reader *cached_reader_open(ReaderCache *use, const Format *format, Source *source,
                           const ReadOptions *options, Error *error) {
    TableUse table = {.use = (CacheUse *)use, .format = format, .options = options};
    TRY(table.file = given_files_find(options->given, source_name(source), error));
    cached_table_find(&table, source);
    if (table.item)
        return new_reader(table, source, error);
    cache_use_count(&table.use->report.uncached_files, !options->is_reopened);
    return format->open_reader(source, options, error);
}
