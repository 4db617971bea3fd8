#include "host/engine/dataset.h"

#include "host/base/threads.h"
#include "host/engine/schema_union.h"

// Inputs are opened this many at a time, and those of the first wave stay open until they are read.
enum { WAVE = 32 };

static const Format *format_of_input(Input *input, const ReadOptions *options, Error *error) {
    Text start;
    TRY(source_peek(input->source, FORMAT_MAGIC_BYTES, &start, error));
    if (start.size == 0 && !options->key_names) {
        error_set(error, "it is empty; even a table without rows has a header");
        return NULL;
    }
    const Format *format = start.size ? options->format : NULL;
    if (!format && start.size)
        format = format_with_magic(start);
    if (format && !format->open_reader) {
        error_set(error, "%s is not a format of tables that bitfilter reads", format->name);
        return NULL;
    }
    if (format)
        return format;
    Codec codec;
    const Format *tsv = format_named("tsv");
    return format_of_path(input->path, &codec) == tsv ? tsv : format_named("csv");
}

static bool open_input(Input *input, const ReadOptions *options, Error *error) {
    const Format *format = NULL;
    return ((input->source =
                 format_open_source(options->format, input->path, options->memory, error)) &&
            (format = format_of_input(input, options, error)) &&
            (input->reader = format->open_reader(input->source, options, error))) ||
           FAIL_AT(error, "%s", input->name);
}

static void close_input(Dataset *dataset, Input *input) {
    if (input->reader) {
        __atomic_add_fetch(&dataset->bytes_read, input->reader->bytes_read, __ATOMIC_RELAXED);
        input->reader->ops->close(input->reader);
    }
    if (input->source)
        source_close(input->source);
    input->reader = NULL;
    input->source = NULL;
}

typedef struct Wave {
    Input *inputs;
    const ReadOptions *options;
} Wave;

static bool open_in_wave(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    Wave *wave = context;
    return open_input(&wave->inputs[index], wave->options, error);
}

static void take_measure(Dataset *dataset, Input *input, bool *all_sized) {
    bool repeatable = source_is_repeatable(input->source);
    input->stays_open |= !repeatable;
    dataset->repeatable &= repeatable;
    dataset->has_text |= input->reader->ops->adopt_type != NULL;
    dataset->has_total_rows &= input->reader->has_total_rows;
    dataset->total_rows += input->reader->total_rows;
    *all_sized &= source_is_seekable(input->source);
    dataset->total_bytes = *all_sized ? dataset->total_bytes + source_size(input->source) : 0;
}

// Among several inputs, a line number needs its file.
static bool locate_hints(SchemaUnion *joined, Error *error) {
    for (size_t column = 0; column < joined->schema.count; column++) {
        const char **hint = &joined->schema.fields[column].hint;
        TRY(!*hint || (*hint = arena_format(joined->arena, error, "in %s, %s",
                                            joined->given_by[column], *hint)));
    }
    return true;
}

static bool read_schemas(Dataset *dataset, Error *error) {
    SchemaUnion joined = {.arena = &dataset->arena};
    bool all_sized = true;
    for (size_t first = 0; first < dataset->input_count; first += WAVE) {
        Wave wave = {dataset->inputs + first, &dataset->options};
        size_t count = MIN(dataset->input_count - first, (size_t)WAVE);
        TRY(parallel_for(count, dataset->options.threads, open_in_wave, &wave, error));
        for (Input *input = wave.inputs; input < wave.inputs + count; input++) {
            TRY(schema_union_add(&joined, input, error));
            take_measure(dataset, input, &all_sized);
            if (first && !input->stays_open)
                close_input(dataset, input);
        }
    }
    dataset->inputs[0].stays_open = true;
    dataset->schema = joined.schema;
    dataset->typed_by = joined.typed_by;
    TRY(dataset->input_count == 1 || locate_hints(&joined, error));
    return schema_union_finish(&joined, dataset->inputs, dataset->input_count, error);
}

static bool apply_declared_types(Dataset *dataset, Error *error) {
    TRY(dataset->declared = ARENA_ZEROED(&dataset->arena, bool, dataset->schema.count, error));
    for (size_t i = 0; i < dataset->options.declared_count; i++) {
        const DeclaredType *declared = &dataset->options.declared[i];
        size_t column = 0;
        if (!schema_resolve(&dataset->schema, declared->column, &column, error) ||
            !dataset_declare_type(dataset, column, declared->type, error))
            return FAIL_AT(error, "--type");
    }
    return true;
}

static bool start_dataset(Dataset *dataset, Names paths, Error *error) {
    TRY(dataset->inputs = ARENA_ZEROED(&dataset->arena, Input, paths.count, error));
    dataset->input_count = paths.count;
    for (size_t i = 0; i < paths.count; i++) {
        dataset->inputs[i].path = paths.items[i];
        dataset->inputs[i].name = strcmp(paths.items[i], "-") ? paths.items[i] : "standard input";
    }
    TRY(read_schemas(dataset, error));
    dataset->reopening = dataset->options;
    dataset->reopening.is_reopened = true;
    return apply_declared_types(dataset, error);
}

Dataset *dataset_open(Names paths, const ReadOptions *options, Error *error) {
    Arena arena = {.memory = options->memory};
    Dataset *dataset = ARENA_ARRAY(&arena, Dataset, 1, error);
    TRY(dataset);
    *dataset =
        (Dataset){.repeatable = true, .has_total_rows = true, .options = *options, .arena = arena};
    if (start_dataset(dataset, paths, error))
        return dataset;
    dataset_close(dataset);
    return NULL;
}

void dataset_close(Dataset *dataset) {
    if (!dataset)
        return;
    for (size_t i = 0; i < dataset->input_count; i++)
        close_input(dataset, &dataset->inputs[i]);
    Arena arena = dataset->arena;
    arena_free(&arena);
}

bool dataset_declare_type(Dataset *dataset, size_t column, Type type, Error *error) {
    Field *field = &dataset->schema.fields[column];
    Type wider;
    bool relabels = field->type.kind == TYPE_UINT32 && type.kind == TYPE_IPV4;
    if (dataset->typed_by[column] && !relabels &&
        !(type_widen(field->type, type, &wider) && type_equal(wider, type)))
        return FAIL(error, "%s stores column \"%s\" as %s, which does not widen to %s",
                    dataset->typed_by[column], field->name, type_name(field->type).text,
                    type_name(type).text);
    if (!type_equal(field->type, type))
        *field = (Field){.name = field->name, .type = type, .hidden = field->hidden};
    field->provisional = false;
    dataset->declared[column] = true;
    return true;
}

void dataset_interrupt(Dataset *dataset) {
    for (size_t i = 0; i < dataset->input_count; i++)
        if (dataset->inputs[i].stays_open)
            source_interrupt(dataset->inputs[i].source);
}

uint64_t dataset_bytes_read(const Dataset *dataset) {
    uint64_t bytes = dataset->bytes_read;
    for (size_t i = 0; i < dataset->input_count; i++)
        bytes += dataset->inputs[i].reader ? dataset->inputs[i].reader->bytes_read : 0;
    return bytes;
}

unsigned dataset_useful_threads(const Dataset *dataset, uint64_t other_rows) {
    uint64_t shares =
        MAX(dataset->total_bytes / (256 * KIB), (dataset->total_rows + other_rows) >> 16);
    unsigned allowed = dataset->options.threads;
    return dataset->total_bytes && shares < allowed ? (unsigned)shares + 1 : allowed;
}

static bool fits_table(const Dataset *dataset, const Input *input) {
    const Reader *reader = input->reader;
    if (reader->schema.count != input->own_column_count)
        return false;
    for (size_t column = 0; column < dataset->schema.count; column++) {
        if (input->columns[column] == NO_COLUMN)
            continue;
        const Field *ours = &dataset->schema.fields[column];
        const Field *theirs = &reader->schema.fields[input->columns[column]];
        Type wider;
        if (strcmp(ours->name, theirs->name) != 0 ||
            !(reader->ops->adopt_type || (type_widen(theirs->type, ours->type, &wider) &&
                                          type_width(wider) == type_width(ours->type))))
            return false;
    }
    return true;
}

static bool begin_input(Dataset *dataset, Input *input, Error *error) {
    if (!input->reader) {
        TRY(open_input(input, &dataset->reopening, error));
        if (!fits_table(dataset, input))
            return FAIL(error, "%s: its columns changed while the job ran", input->name);
    }
    Reader *reader = input->reader;
    for (size_t column = 0; reader->ops->adopt_type && column < dataset->schema.count; column++) {
        size_t own = input->columns[column];
        Type type = dataset->schema.fields[column].type;
        if (own != NO_COLUMN &&
            (dataset->declared[column] || !type_equal(reader->schema.fields[own].type, type)))
            reader->ops->adopt_type(reader, own, type, dataset->declared[column]);
    }
    input->users = 1;
    return true;
}

static void release_input(Dataset *dataset, Input *input) {
    if (__atomic_sub_fetch(&input->users, 1, __ATOMIC_ACQ_REL) == 0 && !input->stays_open)
        close_input(dataset, input);
}

bool dataset_next_part(Dataset *dataset, Arena *arena, TablePart *part, bool *found, Error *error) {
    for (*found = false; dataset->current < dataset->input_count; dataset->current++) {
        Input *input = &dataset->inputs[dataset->current];
        if (!__atomic_load_n(&input->users, __ATOMIC_RELAXED))
            TRY(begin_input(dataset, input, error));
        *part = (TablePart){{.reader = input->reader, .arena = arena}, dataset, input};
        if (!input->reader->ops->next_part(input->reader, &part->part, found, error))
            return FAIL_AT(error, "%s", input->name);
        if (*found) {
            __atomic_add_fetch(&input->users, 1, __ATOMIC_RELAXED);
            return true;
        }
        release_input(dataset, input);
    }
    return true;
}

void table_part_close(TablePart *part) {
    if (part->part.reader->ops->close_part)
        part->part.reader->ops->close_part(&part->part);
    release_input(part->dataset, part->input);
}
