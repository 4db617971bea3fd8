#include "host/dataset/first_reading.h"

#include "host/base/threads.h"
#include "host/dataset/late_columns.h"
#include "host/dataset/path_columns.h"
#include "host/dataset/shard_label.h"
#include "host/format/choice.h"
#include "host/io/store.h"

// Readers are kept, without their descriptors, until they take this much. The others are closed,
// and opened again when their turn comes.
#define KEPT_READER_BYTES (32 * MIB)
#define KEPT_REMOTE_READER_BYTES (512 * MIB) // opening an object again may take a request

// Inputs are opened in any order, and join the table in theirs.
typedef struct FirstReading {
    Dataset *dataset;
    SchemaUnion joined;
    size_t window;       // how far opening may run ahead of joining
    size_t memory_limit; // for keeping a reader
    bool all_sized;
    bool first_is_alone;

    pthread_mutex_t lock;
    pthread_cond_t advanced;
    bool *is_open;
    size_t joined_count;
    bool has_failed;
} FirstReading;

static void take_measure(FirstReading *reading, Input *input) {
    Dataset *dataset = reading->dataset;
    if (input->logged) {
        dataset->total_rows += input->rows;
        dataset->total_bytes += reading->all_sized ? input->bytes : 0;
        return;
    }
    bool repeatable = source_is_repeatable(input->source);
    bool is_sized = source_is_seekable(input->source);
    input->keeps_reader |= !repeatable;
    input->is_text = reader_is_text(input->reader);
    input->is_sequential =
        !is_sized || !input->reader->ops->list_ranges || input->reader->reads_in_order;
    input->is_repeatable = repeatable;
    input->has_rows = input->reader->has_total_rows;
    input->status = *source_status(input->source);
    input->rows = input->reader->total_rows;
    input->bytes = is_sized ? source_size(input->source) : 0;
    input->packed_bytes = source_compressed_size(input->source);
    dataset->repeatable &= repeatable;
    input->takes_late_columns = input->reader->ops->add_column;
    dataset->has_open_schema |= input->reader->has_open_schema;
    dataset->has_text |= input->is_text;
    dataset->has_total_rows &= input->reader->has_total_rows;
    dataset->total_rows += input->rows;
    reading->all_sized &= is_sized;
    dataset->total_bytes = reading->all_sized ? dataset->total_bytes + input->bytes : 0;
}

static bool join_input(FirstReading *reading, Input *input, Error *error) {
    Dataset *dataset = reading->dataset;
    take_measure(reading, input);
    TRY(!dataset->options.text.shows_types || input->logged ||
        shard_label_take(input, &dataset->arena, error));
    TRY(schema_union_add(&reading->joined, input, error));
    size_t used = __atomic_load_n(&dataset->options.memory->used, __ATOMIC_RELAXED);
    input->keeps_reader &= !input->logged;
    if (!input->keeps_reader && input->source &&
        (used > reading->memory_limit || !source_is_suspended(input->source)))
        input_close(input, &dataset->bytes_read);
    return true;
}

static bool is_in_window(const FirstReading *reading, size_t index) {
    bool is_held = reading->first_is_alone && !reading->joined_count;
    return index < reading->joined_count + (is_held ? 1 : reading->window);
}

// False if its turn will never come.
static bool wait_for_room(FirstReading *reading, size_t index) {
    pthread_mutex_lock(&reading->lock);
    while (!is_in_window(reading, index) && !reading->has_failed)
        pthread_cond_wait(&reading->advanced, &reading->lock);
    bool has_room = is_in_window(reading, index);
    pthread_mutex_unlock(&reading->lock);
    return has_room;
}

static bool read_schema(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    FirstReading *reading = context;
    Dataset *dataset = reading->dataset;
    if (!wait_for_room(reading, index))
        return true;
    InputFilter *filter = dataset->options.filter;
    Input *input = &dataset->inputs[index];
    // A log has told the rest, and mostly the number of rows.
    bool succeeded = (input->logged && input->has_rows) ||
                     (filter ? filter->open(filter, dataset, input, error)
                             : input_open(input, &dataset->options, error));
    if (succeeded && index && input->source)
        source_suspend(input->source);
    pthread_mutex_lock(&reading->lock);
    reading->is_open[index] = succeeded;
    // Only the input that was awaited sets the joining going, so the earliest error counts.
    bool is_awaited = index == reading->joined_count;
    while (is_awaited && succeeded && reading->is_open[reading->joined_count]) {
        succeeded = join_input(reading, &dataset->inputs[reading->joined_count], error);
        reading->joined_count += succeeded;
    }
    reading->has_failed |= !succeeded;
    pthread_cond_broadcast(&reading->advanced);
    pthread_mutex_unlock(&reading->lock);
    return succeeded;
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

static bool add_lost_columns(SchemaUnion *joined, const InputFilter *filter, Error *error) {
    Field field;
    for (size_t next = 0, column = 0; filter && filter->next_lost_column(filter, &next, &field);) {
        Error unknown;
        if (schema_resolve(&joined->schema, field.name, &column, &unknown) ||
            unknown.kind != ERROR_UNKNOWN_COLUMN)
            continue;
        TRY((!field.conflict ||
             (field.conflict = arena_format(joined->arena, error, "no column '%s'; %s", field.name,
                                            field.conflict))) &&
            schema_union_append(joined, field, "an earlier run", true, error));
    }
    return true;
}

// Objects are waited for on more threads than compute. Of many, the first shows how long the
// others' footers are likely to be.
static unsigned reading_threads(const Dataset *dataset, bool *first_is_alone) {
    enum { FEW_OBJECTS = 8 };
    unsigned objects = 0;
    const char *url = "";
    for (const Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count;
         input++) {
        if (is_url(input->path) && !input->has_rows) {
            url = input->path;
            objects++;
        }
    }
    bool has_footers = format_with_footer(dataset->options.format, url);
    *first_is_alone = objects > FEW_OBJECTS && has_footers;
    objects = has_footers ? objects : MIN(objects, MOST_OPENED_STREAMS);
    unsigned threads = dataset->options.threads;
    return MAX(MIN(MIN(store_waiting_threads(url, threads), dataset->descriptors), objects),
               threads);
}

bool read_schemas(Dataset *dataset, Error *error) {
    bool first_is_alone;
    unsigned threads = reading_threads(dataset, &first_is_alone);
    size_t kept_bytes = dataset->has_objects ? KEPT_REMOTE_READER_BYTES : KEPT_READER_BYTES;
    const Memory *memory = dataset->options.memory;
    size_t count = dataset->input_count, used = __atomic_load_n(&memory->used, __ATOMIC_RELAXED);
    FirstReading reading = {.dataset = dataset,
                            .joined = {.arena = &dataset->arena},
                            .window = MIN(4 * threads, dataset->descriptors),
                            .memory_limit = used + MIN(kept_bytes, memory->limit / 8),
                            .all_sized = true,
                            .first_is_alone = first_is_alone,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .advanced = PTHREAD_COND_INITIALIZER};
    dataset->inputs[0].keeps_reader = true;
    TRY((reading.is_open = ARENA_ZEROED(&dataset->arena, bool, count + 1, error)) &&
        parallel_for(count, threads, read_schema, &reading, error));
    const char *flag = dataset->options.text.first_flag;
    if (flag && !dataset->has_text)
        return FAIL(error,
                    "--%s describes delimited text, but no input is text, and flags do not apply "
                    "to key files",
                    flag);
    TRY(add_lost_columns(&reading.joined, dataset->options.filter, error) &&
        late_columns_declare(&reading.joined, dataset, error));
    dataset->stored_column_count = reading.joined.schema.count;
    TRY((!dataset->options.with_filename ||
         filename_column_add(&reading.joined, dataset->inputs, count, error)) &&
        schema_union_finish(&reading.joined, dataset->inputs, count, error) &&
        (count == 1 || locate_hints(&reading.joined, error)));
    dataset->schema = reading.joined.schema;
    dataset->typed_by = reading.joined.typed_by;
    for (Input *input = dataset->inputs; input < dataset->inputs + count; input++)
        if (input->is_passed_over)
            dataset_pass_over(dataset, input);
    return true;
}
