// The inputs lie end to end on a line, which is cut into equal lengths. A part belongs to the shard
// in which its middle falls. All this follows from the inputs' metadata, so every shard agrees.
#include "host/engine/shard.h"

#include <inttypes.h>

#include "host/dataset/catalog/folder_listing.h"
#include "host/dataset/shard_label.h"
#include "host/engine/fingerprint.h"
#include "host/format/choice.h"

#define PAST_THE_END UINT64_MAX

static bool check_inputs_stay(const Destinations *destinations, Error *error) {
    const Query *query = destinations->query;
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        if (destinations->roles[role].replaces_input)
            return FAIL(error, "--shard: replacing an input would lose the other shards' rows; "
                               "give each shard an output of its own");
    const char *room[ROLE_COUNT];
    Names outputs = query_output_paths(query, room);
    for (const char **output = room; output < room + outputs.count; output++)
        for (size_t i = 0; strcmp(*output, "-") != 0 && i < query->inputs.count; i++)
            if (folder_would_list(query->inputs.items[i], *output))
                return FAIL(error,
                            "--shard: %s lies in the input folder %s, where other shards would "
                            "read it; write elsewhere, or start its name with _",
                            *output, query->inputs.items[i]);
    return true;
}

static bool check_summary(const Query *query, const Format *format, Error *error) {
    if (format && !format_reads_back_tables(format))
        return FAIL(error,
                    "--shard: --merge cannot read a summary in %s; write col, parquet, arrow or "
                    "csv, and ask --merge for %s",
                    format->name, format->name);
    return (format && format->is_binary) || !(query->no_output_header || query->spreadsheet) ||
           FAIL(error, "--shard: --merge cannot read a summary that has %s; give that to --merge",
                query->spreadsheet ? "--spreadsheet" : "--no-output-header");
}

// Text would leave the types of the keys, and so their order, to be guessed again.
static bool check_sorted_rows(const Destinations *destinations, Error *error) {
    const Query *query = destinations->query;
    if (query->partition_by.count)
        return FAIL(error, "--shard: sorted rows are only whole once they are merged, so leave "
                           "--partition-by out here and give it to --merge");
    for (Role role = query_has_summary(query) ? ROLE_PASSED : ROLE_RESULT; role < ROLE_BAD;
         role++) {
        const Format *format = destinations->roles[role].format;
        if (role != ROLE_REST && query_output_path(query, role) &&
            !(format && format->is_binary && format_reads_back_tables(format)))
            return FAIL(error,
                        "--shard: --merge cannot read sorted rows in %s; write col, parquet or "
                        "arrow, and ask --merge for the format",
                        format ? format->name : "csv");
    }
    return true;
}

bool shard_check_outputs(const Destinations *destinations, Error *error) {
    const Query *query = destinations->query;
    if (query->sample.given && !query->seed.given)
        return FAIL(error, "--shard: the shards must draw the same sample; give them one --seed");
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        if (format_covers_every_row(destinations->roles[role].format))
            return FAIL(error, "--shard: a bitmap has a bit for every row of the input; write "
                               "roaring, which holds the numbers of the shard's rows");
    return check_inputs_stay(destinations, error) &&
           (!query_sorts_rows(query) || check_sorted_rows(destinations, error)) &&
           (!query_has_summary(query) ||
            check_summary(query, destinations->roles[ROLE_RESULT].format, error));
}

// Summaries and sorted rows have labels, which --merge compares.
bool shard_check_version(const Dataset *dataset, const Query *query, Error *error) {
    const SnapshotFile *file = query->inputs.count == 1 ? dataset->inputs->logged : NULL;
    if (!file || query->shard.count < 2 || query->at_version.given || !query_writes_rows(query) ||
        query_has_summary(query) || query_sorts_rows(query))
        return true;
    return FAIL(error,
                "--shard: a commit to %s between the shards' starts would lose some rows and "
                "repeat others; give them all --at-version %" PRIu64 ", which is its latest",
                file->snapshot->folder, file->snapshot->version);
}

static bool reads_back_alike(const Format *format, Type type) {
    return !format || !format->is_binary || type_equal(format_stored_type(format, type), type);
}

static bool check_types(const Format *format, const Schema *schema, Error *error) {
    for (size_t i = 0; i < schema->count; i++) {
        const Field *field = &schema->fields[i];
        if (!reads_back_alike(format, field->type))
            return FAIL(error,
                        "--shard: \"%s\" is %s, which %s does not keep for --merge; write the "
                        "shards' results as .col",
                        field->name, type_name(field->type).text, format->name);
    }
    return true;
}

bool shard_check_merged_types(const Destinations *destinations, const Plan *plan, Error *error) {
    if (!plan->query->shard.count)
        return true;
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        TRY(!plan->outputs[role].order_count ||
            check_types(destinations->roles[role].format, &plan->outputs[role].schema, error));
    return check_types(destinations->roles[ROLE_RESULT].format, &plan->result, error);
}

bool shard_arrange_inputs(Dataset **dataset, const Query *query, Arena *arena, Error *error) {
    if (!query->merge || !query_sorts_rows(query))
        return true;
    Names paths;
    if (!shard_labels_arrange(*dataset, hash_row_order(query), arena, &paths, error))
        return FAIL_AT(error, "--merge");
    if (!paths.count)
        return true;
    ReadOptions options = (*dataset)->options;
    dataset_close(*dataset);
    return (*dataset = dataset_open(paths, (Names){0}, &options, error));
}

static uint64_t weight_of(const Dataset *dataset, const Input *input) {
    if (input->is_passed_over)
        return 0;
    return dataset->has_total_rows ? input->rows : (uint64_t)input->status.st_size;
}

// Where shard `number`, from 0, starts on the line.
static uint64_t border_of(uint32_t number, uint32_t count, uint64_t total) {
    return number == count ? PAST_THE_END : (uint64_t)((Uint128)total * number / count);
}

// The same border within an input that lies from `start` on.
static uint64_t cut_at(uint64_t border, const Input *input, uint64_t start, uint64_t weight) {
    if (border <= start)
        return 0;
    if (border - start >= weight)
        return PAST_THE_END;
    uint64_t length = input_length(input);
    if (!length)
        return border - start <= weight / 2 ? 0 : PAST_THE_END;
    return (uint64_t)((Uint128)(border - start) * length / weight);
}

static void leave_others_out_of_totals(Dataset *dataset, const Input *input) {
    Uint128 length = MAX(input_length(input), 1);
    Uint128 others = length - (MIN(input->range.end, length) - MIN(input->range.start, length));
    dataset_reduce_totals(dataset, (uint64_t)(input->rows * others / length),
                          (uint64_t)(input->bytes * others / length));
}

// The other shards are changing their files' sizes, so only the number of files can count.
bool shard_has_file(Shard shard, size_t number, size_t count) {
    return !shard.count || (number >= border_of(shard.number - 1, shard.count, count) &&
                            number < border_of(shard.number, shard.count, count));
}

static void divide_files(Dataset *dataset, Shard shard) {
    for (size_t i = 0; i < dataset->input_count; i++)
        if (!dataset->inputs[i].is_passed_over && !shard_has_file(shard, i, dataset->input_count))
            dataset_pass_over(dataset, &dataset->inputs[i]);
}

bool shard_divide(Dataset *dataset, const Query *query, bool numbers_rows, Error *error) {
    Shard shard = query->shard;
    Input *end = dataset->inputs + dataset->input_count;
    if (!shard.count)
        return true;
    if (query->in_place) {
        divide_files(dataset, shard);
        return true;
    }
    uint64_t total = 0, start = 0;
    for (const Input *input = dataset->inputs; input < end; input++) {
        if (!input->is_repeatable)
            return FAIL(error,
                        "--shard: %s is a pipe, and every shard must see the same input; save it "
                        "to a file",
                        input->name);
        total += weight_of(dataset, input);
    }
    uint64_t first = border_of(shard.number - 1, shard.count, total);
    uint64_t last = border_of(shard.number, shard.count, total);
    for (Input *input = dataset->inputs; input < end; input++) {
        if (input->is_passed_over)
            continue;
        uint64_t weight = weight_of(dataset, input);
        input->range = (ShardRange){.is_set = true,
                                    .start = cut_at(first, input, start, weight),
                                    .end = cut_at(last, input, start, weight)};
        start += weight;
        // A mask is checked against the number of all the rows.
        if ((input->range.start == PAST_THE_END && !numbers_rows) ||
            (input->range.end == 0 && !query->masks.count))
            dataset_pass_over(dataset, input);
        else
            leave_others_out_of_totals(dataset, input);
    }
    return true;
}
