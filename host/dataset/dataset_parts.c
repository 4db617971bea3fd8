// Going through the inputs' parts in order, with a bounded number of files open.
#include "host/dataset/dataset_parts.h"

#include "host/dataset/deleted_rows.h"
#include "host/dataset/late_columns.h"
#include "host/dataset/logged_input.h"
#include "host/dataset/lookahead.h"
#include "host/dataset/schema_union.h"
#include "host/dataset/stored_text.h"
#include "host/io/descriptor.h"

static bool fits_table(const Dataset *dataset, const Input *input) {
    const Reader *reader = input->reader;
    if (reader->schema.count != input->own_column_count)
        return false;
    for (size_t column = 0; column < dataset->schema.count; column++) {
        if (input->columns[column] >= input->own_column_count ||
            dataset->schema.fields[column].conflict)
            continue;
        const Field *ours = &dataset->schema.fields[column];
        const Field *theirs = &reader->schema.fields[input->columns[column]];
        Type wider;
        bool is_parsed = reader_is_text(reader) || (dataset->declared[column] &&
                                                    is_parsed_from_text(theirs->type, ours->type));
        // Nested types were joined by their structure, which holds while the file is the same.
        bool is_joined = theirs->type.kind == TYPE_OPAQUE &&
                         file_is_unchanged(&input->status, source_status(input->source));
        if (strcmp(ours->name, theirs->name) != 0 ||
            !(is_parsed || is_joined ||
              (joint_type(theirs->type, ours->type, &wider) &&
               type_width(wider) == type_width(ours->type))))
            return false;
    }
    return true;
}

static bool check_same_input(const Dataset *dataset, Input *input, Error *error) {
    if (input->logged)
        return logged_input_find_columns(input, &dataset->schema, error);
    if (dataset->is_read_twice && !file_is_unchanged(&input->status, source_status(input->source)))
        return FAIL(error, "%s: it changed while the job ran; run the job again", input->name);
    return fits_table(dataset, input) ||
           FAIL(error, "%s: its columns changed while the job ran", input->name);
}

static bool reopen_input(Dataset *dataset, Input *input, Error *error) {
    if (input->reader)
        return (source_resume(input->source, error) || FAIL_AT(error, "%s", input->name)) &&
               (!input->logged || logged_input_find_columns(input, &dataset->schema, error));
    if (input_open(input, &dataset->reopening, error) && check_same_input(dataset, input, error))
        return true;
    input_close(input, &dataset->bytes_read);
    return false;
}

bool dataset_open_model(Dataset *dataset, Error *error) {
    for (size_t i = 0; dataset->inputs->logged && i < dataset->input_count; i++) {
        Input *input = &dataset->inputs[i];
        if (input->is_passed_over || input->is_ruled_out)
            continue;
        TRY(reopen_input(dataset, input, error));
        input->keeps_reader = true;
        dataset->model = i;
        break;
    }
    return true;
}

// Parsing a long footer again would hold up every thread.
static void borrow_reader(Input *input, const Input *lender) {
    input->is_borrowed = true;
    input->source = lender->source;
    input->reader = lender->reader;
    input->lender_bytes_read = lender->reader->bytes_read;
    input->reader->bytes_read = 0;
}

static void fork_inputs(Dataset *fork, const Dataset *original, bool reads_all) {
    if (reads_all)
        fork->total_rows = fork->total_bytes = 0;
    for (size_t i = 0; i < fork->input_count; i++) {
        Input *input = &fork->inputs[i];
        *input = original->inputs[i];
        input->source = NULL;
        input->reader = NULL;
        input->keeps_reader &= i == fork->model;
        if (input->keeps_reader && !input->logged && original->inputs[i].reader->ops->rewind)
            borrow_reader(input, &original->inputs[i]);
        input->is_passed_over &= !reads_all;
        if (input->logged)
            logged_input_fork(input);
        if (!reads_all)
            continue;
        input->range = (ShardRange){0};
        fork->total_rows += input->rows;
        fork->total_bytes += original->total_bytes ? input->bytes : 0;
    }
}

Dataset *dataset_fork(Dataset *original, bool reads_all, Error *error) {
    assert(!original->parts_found);
    // Pipes have been copied, unless one took a file's place since.
    TRY(original->repeatable || FAIL(error, "an input changed into a pipe while the job started"));
    original->is_read_twice = true;
    Arena arena = {.memory = original->options.memory};
    Dataset *fork = ARENA_ARRAY(&arena, Dataset, 1, error);
    Input *inputs = fork ? ARENA_ARRAY(&arena, Input, original->input_count, error) : NULL;
    if (!inputs) {
        arena_free(&arena);
        return NULL;
    }
    *fork = *original;
    fork->inputs = inputs;
    fork->bytes_read = 0;
    fork->masks_deleted_rows = false;
    fork->own_catalog = (Catalog){0};
    fork->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    fork->opened = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    fork->arena = arena;
    fork_inputs(fork, original, reads_all);
    if (!inputs[fork->model].keeps_reader || reopen_input(fork, &inputs[fork->model], error))
        return fork;
    dataset_close(fork);
    return NULL;
}

static void thin_inputs(Dataset *fork, size_t most) {
    assert(most > 0);
    Input *end = fork->inputs + fork->input_count;
    size_t count = 0, seen = 0;
    for (const Input *input = fork->inputs; input < end; input++)
        count += !input->is_passed_over;
    for (Input *input = fork->inputs; count > most && input < end; input++)
        if (!input->is_passed_over && seen++ % divide_up(count, most))
            dataset_pass_over(fork, input);
}

Dataset *dataset_preview(Dataset *original, size_t most_inputs, Error *error) {
    bool is_read_twice = original->is_read_twice;
    Dataset *fork = dataset_fork(original, false, error);
    original->is_read_twice = is_read_twice;
    if (fork)
        thin_inputs(fork, most_inputs);
    return fork;
}

static Input *claim_input(Dataset *dataset, size_t most, uint64_t room) {
    while (dataset->unclaimed < dataset->input_count &&
           dataset->inputs[dataset->unclaimed].is_passed_over)
        dataset->unclaimed++;
    TRY(dataset->unclaimed < dataset->input_count && dataset->opened_ahead < most);
    Input *input = &dataset->inputs[dataset->unclaimed];
    uint64_t start = input->is_sequential ? MIN((uint64_t)input->status.st_size, room / 2) : 0;
    TRY(!start || dataset->bytes_ahead + start <= room);
    dataset->bytes_ahead += input->bytes_ahead = start;
    input->is_opening = true;
    dataset->unclaimed++;
    dataset->opened_ahead++;
    return input;
}

Input *dataset_claim_input(Dataset *dataset, size_t most, uint64_t room) {
    pthread_mutex_lock(&dataset->lock);
    Input *input = claim_input(dataset, MIN(most, dataset->descriptors), room);
    pthread_mutex_unlock(&dataset->lock);
    return input;
}

// The inputs that are opened ahead share a 16th of the memory.
static size_t room_ahead(const Dataset *dataset) {
    size_t limit = dataset->options.memory->limit;
    return MIN(limit / 16 / (2 * dataset->options.threads), 8 * MIB);
}

void dataset_open_claimed(Dataset *dataset, Input *input, bool expands) {
    Error ignored;
    bool is_open = reopen_input(dataset, input, &ignored);
    if (is_open && input->bytes_ahead)
        source_prefetch_start(input->source, input->bytes_ahead);
    if (is_open && expands && input != dataset->inputs)
        source_expand_ahead(input->source, room_ahead(dataset));
    pthread_mutex_lock(&dataset->lock);
    input->is_opening = false;
    pthread_cond_broadcast(&dataset->opened);
    pthread_mutex_unlock(&dataset->lock);
}

void dataset_open_ahead(Dataset *dataset) {
    size_t most = 2 * (dataset->options.threads - 1);
    for (Input *input; !dataset->lookahead && (input = dataset_claim_input(dataset, most, 0));)
        dataset_open_claimed(dataset, input, true);
}

static void take_over_input(Dataset *dataset, const Input *input) {
    pthread_mutex_lock(&dataset->lock);
    if (dataset->current < dataset->unclaimed)
        dataset->opened_ahead--;
    else
        dataset->unclaimed = dataset->current + 1;
    dataset->bytes_ahead -= input->bytes_ahead;
    while (input->is_opening)
        pthread_cond_wait(&dataset->opened, &dataset->lock);
    pthread_mutex_unlock(&dataset->lock);
}

static void announce_columns(const Dataset *dataset, Input *input) {
    Reader *reader = input->reader;
    for (size_t column = 0; column < dataset->schema.count; column++) {
        size_t own = input->columns[column];
        if (own == NO_COLUMN || !dataset->computed[column])
            continue;
        reader->ops->expect(reader, own);
        input->converts |=
            !type_equal(reader->schema.fields[own].type, dataset->schema.fields[column].type);
    }
}

static bool begin_input(Dataset *dataset, Input *input, Error *error) {
    take_over_input(dataset, input);
    TRY(reopen_input(dataset, input, error) && late_columns_add(dataset, input, error));
    source_use_threads(input->source, dataset->options.threads);
    if (input->is_sequential)
        source_expect_scan(input->source);
    Reader *reader = input->reader;
    for (size_t column = 0; reader_is_text(reader) && column < dataset->schema.count; column++) {
        size_t own = input->columns[column];
        const Field *field = &dataset->schema.fields[column];
        if (own == NO_COLUMN || field->conflict)
            continue;
        const Field *inferred = &reader->schema.fields[own];
        if (dataset->declared[column] || !type_equal(inferred->type, field->type) ||
            field->zone_conflict || (inferred->doubt && inferred->doubt != field->doubt))
            reader->ops->adopt_type(reader, own, field, dataset->declared[column]);
    }
    if (reader->ops->expect && dataset->computed)
        announce_columns(dataset, input);
    input->converts |= input->logged && input->logged->deleted_rows && !dataset->masks_deleted_rows;
    input->users = 1;
    __atomic_add_fetch(&dataset->inputs_in_use, 1, __ATOMIC_RELAXED);
    return true;
}

static void release_input(Dataset *dataset, Input *input) {
    if (__atomic_sub_fetch(&input->users, 1, __ATOMIC_ACQ_REL))
        return;
    if (input->keeps_reader)
        source_suspend(input->source);
    else
        input_close(input, &dataset->bytes_read);
    __atomic_sub_fetch(&dataset->inputs_in_use, 1, __ATOMIC_RELAXED);
}

bool dataset_has_spare_descriptors(const Dataset *dataset) {
    return __atomic_load_n(&dataset->inputs_in_use, __ATOMIC_RELAXED) <= dataset->descriptors;
}

uint64_t dataset_file_bytes(const Dataset *dataset) {
    if (dataset->total_bytes || !dataset->repeatable)
        return dataset->total_bytes;
    uint64_t bytes = 0;
    for (const Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count;
         input++)
        bytes += input->is_passed_over ? 0 : input->bytes + input->packed_bytes;
    return bytes;
}

static uint64_t take_file_bytes(Input *input, const Part *part) {
    if (!input->packed_bytes)
        return part->stored_bytes;
    uint64_t before = input->packed_bytes_found;
    input->packed_bytes_found = source_compressed_position(input->source);
    return input->packed_bytes_found - before;
}

static void close_stored_part(TablePart *part) {
    if (part->part.reader->ops->close_part)
        part->part.reader->ops->close_part(table_part_stored(part));
}

bool dataset_find_part(Dataset *dataset, Arena *arena, TablePart *part, bool *found, Error *error) {
    for (*found = false; dataset->current < dataset->input_count; dataset->current++) {
        Input *input = &dataset->inputs[dataset->current];
        if (input->is_passed_over)
            continue;
        if (!__atomic_load_n(&input->users, __ATOMIC_RELAXED))
            TRY(begin_input(dataset, input, error));
        *part = (TablePart){
            .part = {.reader = input->reader, .arena = arena}, .dataset = dataset, .input = input};
        if (!input->reader->ops->next_part(input->reader, &part->part, found, error))
            return FAIL_AT(error, "%s", input->name);
        if (*found && input->logged && input->logged->deleted_rows &&
            !deleted_rows_take_out(part, error)) {
            *found = false;
            close_stored_part(part);
            return FAIL_AT(error, "%s", input->name);
        }
        if (*found) {
            part->file_bytes = take_file_bytes(input, &part->part);
            part->is_foreign =
                !input_range_takes(input, table_part_live_count(part), part->part.stored_bytes);
            part->part.number = dataset->parts_found++;
            __atomic_add_fetch(&input->users, 1, __ATOMIC_RELAXED);
            return true;
        }
        release_input(dataset, input);
    }
    return true;
}

bool dataset_next_part(Dataset *dataset, Arena *arena, TablePart *part, bool *found, Error *error) {
    return dataset->lookahead ? lookahead_next_part(dataset->lookahead, arena, part, found, error)
                              : dataset_find_part(dataset, arena, part, found, error);
}

void table_part_close(TablePart *part) {
    close_stored_part(part);
    release_input(part->dataset, part->input);
}
