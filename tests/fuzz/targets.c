#include "tests/fuzz/targets.h"

#include <stdlib.h>

#include "host/query/names.h"
#include "host/query/sort_keys.h"
#include "host/query/values.h"
#include "tests/environment.h"
#include "tests/fuzz/delta_logs.h"
#include "tests/fuzz/gpu_pages.h"
#include "tests/fuzz/mend_col.h"
#include "tests/fuzz/metadata.h"
#include "tests/fuzz/nested_rows.h"
#include "tests/fuzz/served_jobs.h"
#include "tests/fuzz/shard_labels.h"
#include "tests/fuzz/snappy_blocks.h"
#include "tests/fuzz/store_answers.h"
#include "tests/fuzz/streams.h"
#include "tests/fuzz/table_jobs.h"
#include "tests/fuzz/zone_files.h"

// Between them, the two samples have every type and every encoding.
static void try_expression(Trial *trial) {
    const char *inputs[] = {"data/v1/types.col", "data/v1/encodings.col"};
    const char *text = needed(arena_copy(&trial->arena, trial->bytes, &(Error){0}));
    const char *added = "added";
    Step step = {.kind = STEP_ADD, .name = added, .text = text};
    Query query = {.inputs = {inputs, COUNT_OF(inputs)}, .to = trial_writer(trial)};

    query.read.zones.chosen = trial->variation % 3 ? NULL : "America/New_York";

    Query filter = query;
    filter.predicates = (Names){&text, 1};
    filter.count = true;
    trial_run(trial, filter);

    Query sorted = query;
    sorted.top = (Limit){trial->variation % 2, trial->variation % 2 ? 3 : 0};
    sorted.unique.is_whole_row = trial->variation % 3 == 1;
    if (parse_sort_keys(text, &sorted.sort, &trial->arena, &(Error){0}))
        trial_run(trial, sorted);

    Definition rule = {.name = "r", .text = text, .place = "--rule"};
    Query checked = query;
    checked.rules = &rule;
    checked.rule_count = 1;
    bool is_allowance = parse_allowance(text, &checked.max_fail, &(Error){0});
    rule.text = is_allowance ? "flag" : text;
    if (parse_unique_rule(rule.text, &rule.unique, &trial->arena, &(Error){0}) &&
        (is_allowance || key_columns_given(rule.unique)))
        trial_run(trial, checked);

    query.steps = &step;
    query.step_count = 1;
    *(trial->variation % 5 == 0 ? &query.count_by : &query.select) = (Names){&added, 1};
    trial_run(trial, query);
}

static void try_binary(Trial *trial) {
    try_table(trial, (ReadOptions){.format = trial->format});
}

static void try_text(Trial *trial) {
    static const char *const null_words[] = {"-", "NA"};
    static const DeclaredType declared[] = {{"c1", {TYPE_DECIMAL, 20, 2, NULL}},
                                            {"c2", {TYPE_TIMESTAMP, 0, 9, NULL}}};
    static const ReadOptions options[VARIATIONS] = {
        [1] = {.text = {.delimiter = ';', .decimal_comma = true}},
        [2] = {.text = {.escape = '\\', .comment = '#'}},
        [3] = {.text = {.formatted_numbers = true, .date_format = "%d/%m/%Y"}},
        [5] = {.text = {.no_header = true}, .declared = declared, .declared_count = 2},
        [6] = {.text = {.no_header = true, .sets_bad_rows_aside = true},
               .declared = declared,
               .declared_count = 1},
        [7] = {.text = {.encoding = "latin1", .keep_empty_rows = true}},
        [8] = {.text = {.quote = '\'', .has_footer = true, .footer = 2}},
        [9] =
            {.text = {.has_skip = true, .skip = 1, .null_words = null_words, .null_word_count = 2}},
        [10] = {.text = {.quote = NO_CHARACTER, .escape = '^', .use = TEXT_COPIED}},
    };
    try_table(trial, options[trial->variation]);
}

static void try_json(Trial *trial) {
    static const char *const null_words[] = {"-", "0"};
    static const DeclaredType declared[] = {{"a", {TYPE_INT8, 0, 0, NULL}},
                                            {"o", {TYPE_STRING, 0, 0, NULL}},
                                            {"p.at", {TYPE_TIMESTAMP, 0, 9, NULL}}};
    static const ReadOptions options[VARIATIONS] = {
        [2] = {.text = {.sets_bad_rows_aside = true}},
        [3] = {.text = {.date_format = "%d/%m/%Y", .null_words = null_words, .null_word_count = 2}},
        [5] = {.declared = declared, .declared_count = 3},
        [6] = {.text = {.sets_bad_rows_aside = true}, .declared = declared, .declared_count = 1},
        [7] = {.text = {.encoding = "latin1"}},
        [9] = {.text = {.sets_bad_rows_aside = true}},
    };
    ReadOptions read = options[trial->variation];
    read.format = trial->format;
    try_table(trial, read);
}

// The table spans three of a Roaring bitmap's containers. Only its name tells a 64-bit one.
static void try_mask(Trial *trial) {
    static const char rows[140000] = {9, [70000] = 9};
    static const DeclaredType declared = {"x", {TYPE_UINT8, 0, 0, NULL}};
    const char *input = "rows", *predicate = "x < 5";
    const char *mask = trial->variation % 2 ? "mask.roaring64" : "mask.roaring";
    GivenFile files[] = {
        {.path = mask, .descriptor = trial_file(trial, trial->bytes)},
        {.path = input, .descriptor = trial_file(trial, (Text){rows, sizeof rows})}};
    Query query = {.inputs = {&input, 1},
                   .read = {.format = format_named("raw"),
                            .declared = &declared,
                            .declared_count = 1,
                            .given = &(GivenFiles){files, COUNT_OF(files)}},
                   .predicates = {&predicate, 1},
                   .masks = {&mask, 1},
                   .to = format_named(trial->variation / 2 % 2 ? "roaring" : "bitmap")};
    trial_run(trial, query);
}

static const Target targets[] = {
    {"expression", try_expression, NULL},
    {"col", try_binary, mend_col},
    {"parquet", try_binary, NULL},
    {"arrow", try_binary, NULL},
    {"csv", try_text, NULL},
    {"jsonl", try_json, NULL},
    {"npy", try_binary, NULL},
    {"roaring", try_mask, NULL},
    {"nested", try_nested_row, NULL},
    {"tzif", try_zone_file, NULL},
    {"metadata", try_metadata, NULL},
    {"server", try_messages, NULL},
    {"delta", try_delta_log, NULL},
    {"deletions", try_deletion_vector, NULL},
    {"labels", try_labels, NULL},
    {"listing", try_listing, NULL},
    {"profile", try_aws_files, NULL},
    {"stream", try_stream, NULL},
    {"snappy", try_snappy_block, NULL},
    {"expansion", try_gpu_expansion, NULL},
};

const Target *target_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    return NULL;
}

unsigned target_run(const Target *target, Text bytes, unsigned variation, DeviceKind device) {
    // A set that the processor lacks gives its best one.
    use_isa((Isa)(variation / 4));
    Trial trial = {.format = format_named(target->name),
                   .bytes = bytes,
                   .variation = variation,
                   .device = device};
    target->try_input(&trial);
    arena_free(&trial.arena);
    return trial.jobs_done;
}
