#include "host/dataset/dataset.h"

#include "host/dataset/catalog/folder_listing.h"
#include "host/dataset/first_reading.h"
#include "host/dataset/late_columns.h"
#include "host/dataset/logged_input.h"
#include "host/dataset/path_columns.h"
#include "host/dataset/schema_union.h"
#include "host/dataset/stored_text.h"
#include "host/dataset/stray_files.h"
#include "host/io/descriptor.h"
#include "host/io/url.h"

static bool add_input(Dataset *dataset, const char *path, bool is_listed, Error *error) {
    TRY(ARENA_GROW(&dataset->arena, dataset->inputs, dataset->input_count, error));
    dataset->inputs[dataset->input_count++] =
        (Input){.path = path, .name = source_name_of(path), .is_listed = is_listed};
    return true;
}

static bool add_path(Dataset *dataset, const char *path, Names outputs, Error *error) {
    const Snapshot *snapshot = NULL;
    TRY(catalog_find(path, &dataset->options, &snapshot, error));
    if (snapshot)
        return logged_inputs_add(dataset, snapshot, error);
    if (dataset->options.version)
        return FAIL(error, "--at-version: %s is no Delta table", source_name_of(path));
    const GivenFile *given = NULL;
    TRY(!dataset->options.given || (given = given_files_find(dataset->options.given, path, error)));
    if (given ? given->descriptor >= 0 : !is_folder(path))
        return add_input(dataset, path, false, error);
    Names files = given ? (Names){given->members, given->member_count} : (Names){0};
    TRY(given || list_folder_filtered(path, outputs, dataset->options.partitions, &dataset->arena,
                                      &files, error));
    for (size_t i = 0; i < files.count; i++)
        TRY(add_input(dataset, files.items[i], true, error));
    return true;
}

static bool apply_declared_types(Dataset *dataset, Error *error) {
    TRY(dataset->declared = ARENA_ZEROED(&dataset->arena, bool, dataset->schema.count, error));
    for (size_t i = 0; i < dataset->options.declared_count; i++) {
        const DeclaredType *declared = &dataset->options.declared[i];
        size_t column = 0;
        bool is_known = schema_resolve(&dataset->schema, declared->column, &column, error);
        // One file of a table that has been read may lack the column.
        if (is_known ? !dataset_declare_type(dataset, column, declared->type, error)
                     : !dataset->options.is_reopened)
            return FAIL_AT(error, "--type");
    }
    return true;
}

// The instants stay as they are. An origin would put the old zone back.
static void apply_chosen_zone(Dataset *dataset) {
    const char *zone = dataset->options.zones.chosen;
    for (size_t column = 0; zone && column < dataset->schema.count; column++) {
        Field *field = &dataset->schema.fields[column];
        field->zone_conflict = NULL;
        if (field->type.kind != TYPE_TIMESTAMP || !field->type.label ||
            strcmp(field->type.label, zone) == 0)
            continue;
        field->type.label = zone;
        field->origin = (Origin){0};
    }
}

static bool start_dataset(Dataset *dataset, Names paths, Names outputs, Error *error) {
    const GivenFiles *given = dataset->options.given;
    dataset->descriptors = descriptor_share_beside(given ? given->count : 0);
    dataset->options.threads = MIN(dataset->options.threads, dataset->descriptors);
    for (size_t i = 0; i < paths.count; i++)
        TRY(add_path(dataset, paths.items[i], outputs, error));
    for (size_t i = 0; i < dataset->input_count; i++)
        dataset->has_objects |= is_url(dataset->inputs[i].path);
    TRY(read_schemas(dataset, error) && refuse_other_tables(dataset, error) &&
        late_columns_number(dataset, error));
    dataset->reopening = dataset->options;
    dataset->reopening.is_reopened = true;
    TRY(apply_declared_types(dataset, error));
    apply_chosen_zone(dataset);
    return true;
}

Dataset *dataset_open(Names paths, Names outputs, const ReadOptions *options, Error *error) {
    Arena arena = {.memory = options->memory};
    Dataset *dataset = ARENA_ARRAY(&arena, Dataset, 1, error);
    TRY(dataset);
    *dataset = (Dataset){.repeatable = true,
                         .has_total_rows = true,
                         .options = *options,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .opened = PTHREAD_COND_INITIALIZER,
                         .arena = arena};
    if (!options->catalog)
        catalog_init(dataset->options.catalog = &dataset->own_catalog, options->memory);
    if (start_dataset(dataset, paths, outputs, error))
        return dataset;
    dataset_close(dataset);
    return NULL;
}

void dataset_close(Dataset *dataset) {
    if (!dataset)
        return;
    for (size_t i = 0; i < dataset->input_count; i++)
        input_close(&dataset->inputs[i], &dataset->bytes_read);
    catalog_free(&dataset->own_catalog);
    Arena arena = dataset->arena;
    arena_free(&arena);
}

bool dataset_declare_type(Dataset *dataset, size_t column, Type type, Error *error) {
    Field *field = &dataset->schema.fields[column];
    if (field->conflict)
        return FAIL(error, "%s", field->conflict);
    Type wider;
    bool relabels = field->type.kind == TYPE_UINT32 && type.kind == TYPE_IPV4;
    if (dataset->typed_by[column] && !relabels && !is_parsed_from_text(field->type, type) &&
        !(joint_type(field->type, type, &wider) && type_equal(wider, type)))
        return FAIL(error, "%s stores column \"%s\" as %s, which does not widen to %s",
                    dataset->typed_by[column], field->name, type_name(field->type).text,
                    type_name(type).text);
    if (!type_equal(field->type, type))
        *field = (Field){.name = field->name, .type = type, .hidden = field->hidden};
    field->provisional = false;
    field->zone_conflict = NULL;
    dataset->declared[column] = true;
    return path_column_parse(dataset->inputs, dataset->input_count, column, type, error);
}

void dataset_reduce_totals(Dataset *dataset, uint64_t rows, uint64_t bytes) {
    dataset->total_rows -= rows;
    // No bytes at all would mean a stream.
    if (dataset->total_bytes)
        dataset->total_bytes = MAX(dataset->total_bytes - bytes, 1);
}

void dataset_pass_over(Dataset *dataset, Input *input) {
    input->is_passed_over = true;
    dataset_reduce_totals(dataset, input->rows, input->bytes);
    if (!input->keeps_reader)
        input_close(input, &dataset->bytes_read);
}

const Reader *dataset_model(const Dataset *dataset) {
    const Input *input = &dataset->inputs[dataset->model];
    return input->keeps_reader ? input->reader : input_outline(input);
}

void dataset_interrupt(Dataset *dataset) {
    for (size_t i = 0; i < dataset->input_count; i++)
        if (dataset->inputs[i].keeps_reader)
            source_interrupt(dataset->inputs[i].source);
}

bool dataset_reads_file(const Dataset *dataset, const struct stat *file) {
    for (const Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count;
         input++)
        if (input->is_repeatable && input->status.st_dev == file->st_dev &&
            input->status.st_ino == file->st_ino)
            return true;
    return false;
}

uint64_t dataset_bytes_read(const Dataset *dataset) {
    uint64_t bytes = dataset->bytes_read;
    for (size_t i = 0; i < dataset->input_count; i++)
        bytes += dataset->inputs[i].reader ? dataset->inputs[i].reader->bytes_read : 0;
    return bytes;
}

unsigned dataset_useful_threads(const Dataset *dataset, uint64_t other_rows) {
    enum { FILES_PER_THREAD = 16 };
    uint64_t shares =
        MAX(dataset->total_bytes / (256 * KIB), (dataset->total_rows + other_rows) >> 16);
    shares = MAX(shares, dataset->input_count / FILES_PER_THREAD);
    unsigned allowed = dataset->options.threads;
    return dataset->total_bytes && shares < allowed ? (unsigned)shares + 1 : allowed;
}
