// Which options go together.
#include "host/query/column_names.h"
#include "host/query/settings.h"

#define OPTION(name) OPTION_BIT(OPTION_##name)

// Fails if one of `these` is given beside another of `those`.
static bool exclude(const Query *query, OptionSet these, OptionSet those, const char *why,
                    Error *error) {
    these &= query->given;
    those &= query->given & ~these;
    return !these || !those ||
           FAIL(error, "--%s cannot be used with --%s: %s", first_option_name(these),
                first_option_name(those), why);
}

// Fails if one of `these` is given without any of `those`.
static bool require(const Query *query, OptionSet these, OptionSet those, const char *needed,
                    Error *error) {
    these &= query->given;
    return !these || (query->given & those) ||
           FAIL(error, "--%s needs %s", first_option_name(these), needed);
}

static OptionSet summary_options(void) {
    return options_of(SECTION_COUNTERS) | options_of(SECTION_RULES);
}

OptionSet counting_options(void) {
    return summary_options() & ~(OPTION(PASSED) | OPTION(FAILED));
}

OptionSet sorting_options(void) {
    return OPTION(SORT) | OPTION(TOP) | OPTION(OFFSET);
}

OptionSet shaping_options(void) {
    return OPTION(SELECT) | OPTION(DROP) | OPTION(RENAME);
}

static bool check_row_order(const Query *query, Error *error) {
    TRY(exclude(query, OPTION(QUIET), sorting_options(),
                "it writes nothing, and answers by its exit status; drop one of them", error) &&
        exclude(query, OPTION(IN_PLACE),
                sorting_options() & ~(query_has(query, OPTION_UNIQUE) ? OPTION(SORT) : 0),
                "it only removes rows; to sort a file where it is, use FILE --sort KEY -o FILE",
                error));
    if (query->merge && query_sorts_rows(query) && query_marks_rows(query))
        return FAIL(error, "--merge: a bitmap would mark rows of the shards' files, and not of "
                           "their input; write rows, and give the shards -n for their numbers");
    return !query_selects_by_rank(query) ||
           exclude(query, OPTION(SHARD), OPTION(REST),
                   "a shard cannot know which rows --top and --offset will leave out", error);
}

static bool check_order(const Query *query, Error *error) {
    TRY(check_row_order(query, error));
    return require(query, OPTION(OFFSET), OPTION(SORT), "--sort, whose results it skips", error) &&
           require(query, OPTION(TOP), OPTION(COUNT_BY) | OPTION(SORT),
                   "--count-by, whose groups it ranks, or --sort; for the first rows, use -m",
                   error);
}

static OptionSet thinning_options(void) {
    return OPTION(UNIQUE) | OPTION(SAMPLE);
}

static OptionSet condition_options(void) {
    return OPTION(PRED) | OPTION(IN) | OPTION(NOT_IN) | OPTION(MASK);
}

// Alone, -v selects nothing. That would read as "no duplicates", or empty the files.
static bool check_invert(const Query *query, Error *error) {
    return !(query->given & (thinning_options() | OPTION(IN_PLACE))) ||
           require(query, OPTION(INVERT), condition_options(),
                   "a condition, such as --pred; the rows that -m, --sample and --unique leave out "
                   "go to --rest FILE",
                   error);
}

static bool check_thinning(const Query *query, Error *error) {
    TRY(require(query, OPTION(SEED), OPTION(SAMPLE), "--sample, whose rows it chooses", error) &&
        exclude(query, OPTION(MERGE), thinning_options(),
                "the shards do that, each with all the rows in view; leave it out here", error));
    return !query_has(query, OPTION_SHARD) ||
           exclude(query, OPTION(IN_PLACE), thinning_options(),
                   "a shard needs all the rows, which the others are changing; drop --shard",
                   error);
}

static bool check_nulls_equal(const Query *query, Error *error) {
    bool has_exact_key =
        query->given & (OPTION(IN) | OPTION(NOT_IN) | OPTION(SET) | OPTION(LOOKUP));
    for (size_t i = 0; i < query->step_count; i++)
        has_exact_key |= query->steps[i].kind == STEP_ASOF && query->steps[i].columns.count > 1;
    return !query->nulls_equal || has_exact_key ||
           FAIL(error,
                "--nulls-equal needs a key that must be equal: that of --in, --not-in, --set "
                "or --lookup, or one before the last of --asof");
}

static bool check_shards(const Query *query, Error *error) {
    OptionSet of_rows = options_of(SECTION_TEXT) | options_of(SECTION_SELECTING) |
                        options_of(SECTION_LOOKUPS) | OPTION(PASSED) | OPTION(FAILED) |
                        OPTION(REST) | OPTION(ROW_NUMBER) | OPTION(WITH_FILENAME) |
                        (query_has_summary(query) ? 0 : OPTION(SELECT) | OPTION(DROP));
    TRY(exclude(query, OPTION(SHARD_FOLDER), ~(OPTION(DEVICE) | OPTION(NO_SERVER)),
                "it comes before or after the shards; run it by itself", error));
    return exclude(query, OPTION(SHARD), OPTION(MAX_COUNT),
                   "a shard cannot know how many rows the others select; apply it to their results",
                   error) &&
           exclude(query, OPTION(SHARD), OPTION(SCHEMA) | OPTION(MERGE),
                   "that is for all of the input; run it by itself", error) &&
           require(query, OPTION(MERGE), counting_options() | OPTION(SORT),
                   "the shards' counters, rules or --sort; to join rows, just name their files",
                   error) &&
           exclude(
               query, OPTION(MERGE), of_rows,
               "that is for the shards; keep only their counters, rules or order, and the output",
               error);
}

static bool check_actions(const Query *query, Error *error) {
    OptionSet outputs = options_of(SECTION_OUTPUTS);
    OptionSet work = options_of(SECTION_SELECTING) | options_of(SECTION_LOOKUPS) |
                     summary_options() | OPTION(REST) | OPTION(PARTITION_BY) | OPTION(IN_PLACE) |
                     shaping_options() | OPTION(ROW_NUMBER) | OPTION(QUIET) |
                     options_of(SECTION_ORDER);
    TRY(exclude(query, OPTION(SCHEMA), work | OPTION(VERIFY) | OPTION(BAD_ROWS),
                "it only describes the input; run it by itself", error));
    TRY(exclude(query, OPTION(VERIFY), work | outputs, "it only checks the input; run it by itself",
                error));
    return exclude(query, OPTION(QUIET), outputs | summary_options() | OPTION(BAD_ROWS),
                   "it writes nothing, and answers by its exit status; drop one of them", error);
}

static bool check_serving(const Query *query, Error *error) {
    OptionSet settings = options_of(SECTION_INPUTS) | options_of(SECTION_TEXT) | OPTION(DEVICE) |
                         OPTION(THREADS) | OPTION(MEMORY) | OPTION(IDLE_EXIT);
    TRY(require(query, OPTION(IDLE_EXIT), OPTION(SERVE), "--serve", error) &&
        exclude(query, OPTION(SERVE), ~settings | OPTION(BAD_ROWS),
                "it only waits for jobs; give that to a second command", error) &&
        exclude(query, OPTION(SERVER_STATUS), ~(OptionSet)0, "run it by itself", error));
    return !query_has(query, OPTION_SERVER_STATUS) || !query->inputs.count ||
           FAIL(error, "--server-status takes no inputs; run it by itself");
}

static bool check_summaries(const Query *query, Error *error) {
    OptionSet rules = OPTION(RULE) | OPTION(RULES);
    TRY(require(query, options_of(SECTION_RULES), rules, "--rule or --rules", error));
    OptionSet counters = options_of(SECTION_COUNTERS) & ~OPTION(HAVING);
    TRY(exclude(query, rules, counters, "rules have a summary of their own; run two commands",
                error) &&
        exclude(query, OPTION(DESCRIBE), counters, "it has a summary of its own; run two commands",
                error) &&
        require(query, OPTION(HAVING), counters | rules,
                "a summary, as from --count-by; to select rows, use --pred", error));
    if (query->given & (OPTION(REST) | OPTION(PASSED) | OPTION(FAILED)))
        return true;
    return exclude(query, OPTION(ROW_NUMBER), summary_options(),
                   "it applies to rows, and the result is a summary; drop one of them", error);
}

static bool check_partitions(const Query *query, Error *error) {
    TRY(require(query, OPTION(APPEND), OPTION(PARTITION_BY),
                "--partition-by: it adds files to a folder, and not rows to a file", error));
    if (query->partition_by.count && (!query->output || strcmp(query->output, "-") == 0))
        return FAIL(error, "--partition-by needs -o with the name of a folder");
    return exclude(query, OPTION(PARTITION_BY), summary_options(),
                   "it splits rows, and the result is a summary; drop one of them", error);
}

static OptionSet changing_options(void) {
    return OPTION(DROP) | OPTION(RENAME) | OPTION(REPLACE);
}

// Beside --replace, a condition for the rows that stay reads like SQL's UPDATE ... WHERE.
static bool check_changes_in_place(const Query *query, Error *error) {
    TRY(exclude(query, changing_options(), thinning_options() | OPTION(MAX_COUNT) | OPTION(MASK),
                "in place, a second run could not tell which rows are left to remove; run two "
                "commands",
                error) &&
        require(query, OPTION(REST), condition_options(),
                "a condition, since --in-place removes no row without one", error));
    OptionSet keeping = query->given & (OPTION(PRED) | OPTION(IN));
    if (keeping && query_has(query, OPTION_REPLACE) && !query->invert && !query->rest)
        return FAIL(
            error,
            "--in-place would remove every row that --%s does not keep. To change only some "
            "rows, write --replace 'COL=CASE WHEN ... THEN ... ELSE COL END'; to remove the "
            "others too, add --rest FILE",
            first_option_name(keeping));
    const char *tested = query_tests_before_replacing(query);
    return !tested ||
           FAIL(error,
                "--in-place: the condition would test the new values of \"%s\"; put it "
                "after the --replace if that is meant, and otherwise remove the rows first",
                tested);
}

static bool check_in_place(const Query *query, Error *error) {
    TRY(require(query, OPTION(RUN_ID), query->in_place ? changing_options() : 0,
                "--in-place with --drop, --rename or --replace", error));
    if (!query_has(query, OPTION_IN_PLACE))
        return true;
    OptionSet own = OPTION(IN_PLACE);
    TRY(exclude(query, own, OPTION(OUTPUT) | OPTION(PARTITION_BY),
                "the rows stay in their own files; drop one of them", error) &&
        exclude(query, own, OPTION(BAD_ROWS),
                "a bad row would stay in its file unexamined; mend the file first", error) &&
        exclude(query, own, summary_options(),
                "it would replace rows with a summary; to see what it would remove, use -v -c "
                "without it",
                error) &&
        require(query, own,
                condition_options() | OPTION(MAX_COUNT) | thinning_options() | changing_options(),
                "a condition for the rows that stay, such as --not-in, --pred or --unique; or "
                "--drop, --rename or --replace",
                error) &&
        (!query_changes_columns(query) || check_changes_in_place(query, error)));
    TRY(query_has(query, OPTION_REST) ||
        exclude(query, own, OPTION(SELECT) | OPTION(ROW_NUMBER) | OPTION(COMPRESS),
                "each file keeps its own columns and codec, so that applies only to --rest",
                error));
    TRY(!query_has(query, OPTION_SHARD) ||
        exclude(query, own, OPTION(ROW_NUMBER) | OPTION(MASK),
                "the other shards are changing the rows' numbers", error));
    const Format *to = query->to;
    return !to || !to->is_binary ||
           FAIL(error,
                "--in-place cannot be used with --to %s: each file keeps its own format, and "
                "--to is for the list of those that changed",
                to->name);
}

static bool check_text_options(const Query *query, Error *error) {
    const Format *format = query->read.format;
    OptionSet given = query->given & options_of(SECTION_TEXT);
    return !given || !format || !format->is_binary ||
           FAIL(error, "--%s cannot be used with --from %s: it describes delimited text",
                first_option_name(given), format->name);
}

// An escape that is the quote only doubles it, as the standard does.
static bool check_text_characters(const TextOptions *text, Error *error) {
    char quote = (char)(text->quote ? text->quote : '"');
    const char *const names[] = {"delimiter", "quote", "escape", "comment"};
    const char characters[] = {text->delimiter, quote,
                               (char)(text->escape == quote ? 0 : text->escape), text->comment};
    for (size_t i = 1; i < COUNT_OF(names); i++)
        for (size_t j = 0; j < i; j++)
            if (characters[i] == characters[j] && characters[i] && characters[i] != NO_CHARACTER)
                return FAIL(error, "--%s and --%s are both '%c'; each needs a character of its own",
                            names[j], names[i], characters[i]);
    return true;
}

static size_t count_standard_input(const char *const *paths, size_t count) {
    size_t uses = 0;
    for (size_t i = 0; i < count; i++)
        uses += paths[i] && strcmp(paths[i], "-") == 0;
    return uses;
}

static bool check_standard_input(const Query *query, Error *error) {
    size_t uses = count_standard_input(query->inputs.items, query->inputs.count) +
                  count_standard_input(query->masks.items, query->masks.count);
    for (size_t i = 0; i < query->setting_count; i++)
        if (query->settings[i].id == OPTION_RULES && !query->settings[i].line)
            uses += count_standard_input(&query->settings[i].value, 1);
    for (size_t i = 0; i < query->step_count; i++)
        uses += count_standard_input(&query->steps[i].path, 1);
    return uses <= 1 ||
           FAIL(error, "standard input can be read only once, but is needed %zu times; name a file",
                uses);
}

bool query_check(const Query *query, Error *error) {
    return check_serving(query, error) && check_actions(query, error) &&
           check_nulls_equal(query, error) && check_in_place(query, error) &&
           check_shards(query, error) && check_thinning(query, error) &&
           check_invert(query, error) && check_order(query, error) &&
           check_summaries(query, error) && check_partitions(query, error) &&
           check_text_options(query, error) && check_text_characters(&query->read.text, error) &&
           check_standard_input(query, error);
}
