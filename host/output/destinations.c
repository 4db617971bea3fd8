#include "host/output/destinations.h"

#include <sys/stat.h>
#include <unistd.h>

#include "host/format/choice.h"
#include "host/io/path.h"
#include "host/query/column_names.h"

static const char *const role_flags[] = {"-o", "--rest", "--passed", "--failed", "--bad-rows"};

static bool check_distinct(const Query *query, Error *error) {
    for (Role role = ROLE_REST; role < ROLE_COUNT; role++)
        for (Role earlier = ROLE_RESULT; earlier < role; earlier++)
            if (query_output_path(query, role) && query_output_path(query, earlier) &&
                paths_are_same_output(query_output_path(query, role),
                                      query_output_path(query, earlier)))
                return FAIL(
                    error, "%s and %s both go to %s; give each a file of its own",
                    earlier == ROLE_RESULT ? "the result" : role_flags[earlier], role_flags[role],
                    strcmp(query_output_path(query, role), "-") ? query_output_path(query, role)
                                                                : "standard output");
    return true;
}

// What an output's name and the query's flags ask for, or NULL. `whole` is the codec of the name.
static const Format *role_format(const Query *query, Role role, Codec *whole) {
    const Format *named = format_of_path(query_output_path(query, role), whole);
    if (role == ROLE_RESULT && query->partition_by.count)
        return query->to ? query->to : format_for_partitions();
    return query->to && (role == ROLE_RESULT || !named) ? query->to : named;
}

// Whether its format or its name shows that --compress is meant for it.
static bool expects_compression(const Query *query, Role role) {
    Codec whole = CODEC_NONE;
    const Format *format = role_format(query, role, &whole);
    return (format && format->has_codecs) || whole != CODEC_NONE ||
           (role == ROLE_RESULT && query->partition_by.count);
}

// `summary.csv` stays readable beside `--passed good.parquet --compress zstd`.
static bool is_spared_compression(const Query *query, Role role) {
    if (role == ROLE_RESULT && query->in_place)
        return true;
    for (Role other = ROLE_RESULT; other < ROLE_COUNT; other++)
        if (query_output_path(query, other) && expects_compression(query, other))
            return !expects_compression(query, role);
    return false;
}

// --compress goes inside a format that has codecs, and around any other.
static bool split_compression(const Query *query, Destination *destination, Compression *whole,
                              Error *error) {
    Compression asked = query->compression;
    const Format *format = destination->format;
    if (format && format->has_codecs)
        destination->compression = asked;
    if ((format && format->has_codecs) || asked.codec == CODEC_DEFAULT)
        return true;
    if (whole->codec != CODEC_NONE && whole->codec != asked.codec)
        return FAIL(error, "its name says %s, but --compress says %s", codec_name(whole->codec),
                    codec_name(asked.codec));
    if (asked.codec != CODEC_NONE && asked.codec != CODEC_GZIP && asked.codec != CODEC_ZSTD)
        return FAIL(error, "%s can be compressed with gzip or zstd, not %s",
                    format ? format->name : "csv", codec_name(asked.codec));
    *whole = asked;
    return true;
}

static bool is_input(const Query *query, const char *path) {
    for (size_t i = 0; i < query->inputs.count; i++) {
        const char *input = query->inputs.items[i];
        if (paths_are_same_output(strcmp(input, "-") ? input : "/dev/stdin", path))
            return true;
    }
    return false;
}

static bool is_redirected_to_file(struct stat *file) {
    return fstat(STDOUT_FILENO, file) == 0 && S_ISREG(file->st_mode);
}

static bool fail_on_redirection(Error *error) {
    return FAIL(error, "standard output is also an input, which > empties and >> would mix with "
                       "its own rows; -o FILE replaces an input safely");
}

bool destinations_find_inputs(Destinations *destinations, const Dataset *dataset, bool is_key_file,
                              Error *error) {
    if (!is_key_file)
        destinations->input_count = dataset->input_count;
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
        Destination *destination = &destinations->roles[role];
        if (!destination->sink)
            continue;
        const struct stat *old = sink_old_file(destination->sink);
        destination->replaces_input |= old && dataset_reads_file(dataset, old);
        struct stat redirected;
        if (!is_key_file && strcmp(query_output_path(destinations->query, role), "-") == 0 &&
            is_redirected_to_file(&redirected) && dataset_reads_file(dataset, &redirected))
            return fail_on_redirection(error);
    }
    return true;
}

static bool open_replacement(Destinations *destinations, Error *error) {
    const Replacement *file = destinations->replacement;
    const Context *context = destinations->context;
    const char *path = destinations->query->output;
    Destination *destination = &destinations->roles[ROLE_RESULT];
    *destination = (Destination){.format = file->format, .replaces_input = true};
    TRY(destination->sink =
            sink_open_in_place(path, (Compression){.codec = file->codec}, file->marks,
                               context->temporaries, context->memory, error));
    const struct stat *old = sink_old_file(destination->sink);
    return check_same_version(&file->version, old ? old : &(struct stat){0}, path, error);
}

static bool open_destination(Destinations *destinations, Role role, Error *error) {
    const Query *query = destinations->query;
    const char *path = query_output_path(query, role);
    const char *name = strcmp(path, "-") ? path : "standard output";
    Destination *destination = &destinations->roles[role];
    Compression whole = {0};
    destination->format = role_format(query, role, &whole.codec);
    if (!is_spared_compression(query, role) &&
        !split_compression(query, destination, &whole, error))
        return FAIL_AT(error, "%s", name);
    TRY(destination->sink = sink_open(path, whole, destinations->context->temporaries,
                                      destinations->context->memory, error));
    if (strcmp(path, "-") == 0 && is_redirected_to_file(&(struct stat){0}) && is_input(query, "-"))
        return fail_on_redirection(error);
    destination->replaces_input = !sink_is_direct(destination->sink) && is_input(query, path);
    if (role == ROLE_BAD && destination->replaces_input)
        return FAIL(error, "--bad-rows %s is also an input; name a new file", name);

    const Format *format = destination->format;
    if (!format && !sink_is_direct(destination->sink))
        return FAIL(error,
                    "%s: its name does not tell the format; end it in .csv, .col, .parquet "
                    "or the like, or pass --to",
                    name);
    if (role == ROLE_BAD && format && format->takes_positions)
        return FAIL(error, "--bad-rows needs a format of rows, such as csv, and not %s",
                    format->name);
    if (format && !format->open_writer)
        return FAIL(error, "%s: bitfilter does not write %s", name, format->name);
    bool is_terminal = sink_is_terminal(destination->sink);
    Progress *progress = destinations->context->progress;
    if (progress && sink_is_direct(destination->sink))
        sink_before_first_bytes(destination->sink, is_terminal ? progress->hide : progress->pause,
                                progress);
    if (!is_terminal)
        return true;
    if ((format && format->is_binary) || whole.codec != CODEC_NONE)
        return FAIL(error, "%s is binary, and %s is a terminal; use -o FILE or a pipe",
                    whole.codec != CODEC_NONE ? codec_name(whole.codec) : format->name, name);
    return true;
}

static bool open_folder(Destinations *destinations, Error *error) {
    const Query *query = destinations->query;
    Destination *destination = &destinations->roles[ROLE_RESULT];
    Codec named;
    const Format *format = destination->format = role_format(query, ROLE_RESULT, &named);
    const Dataset *old = destinations->append.old;
    if (old && !query->to)
        format = destination->format = old->inputs->reader->format;
    if (!format->open_writer || format->takes_positions || !format->extensions[0])
        return FAIL(error, "--partition-by needs files of rows, such as parquet or csv, and not %s",
                    format->name);
    destination->packing = (Compression){.codec = CODEC_NONE};
    if (!split_compression(query, destination, &destination->packing, error))
        return FAIL_AT(error, "%s", query->output);
    if (old && !format->has_codecs && query->compression.codec == CODEC_DEFAULT)
        destination->packing.codec = source_codec(old->inputs->source);
    Shard shard = query->merge ? (Shard){.number = 1, .count = 1} : query->shard;
    return (destination->folder = folder_open_as_shard(
                query->output, query->append, shard.number, shard.count,
                destinations->context->temporaries, destinations->context->memory, error));
}

bool destinations_open(Destinations *destinations, const Query *query, const Context *context,
                       const Replacement *replacement, Error *error) {
    *destinations = (Destinations){.query = query, .context = context, .replacement = replacement};
    if (replacement)
        return open_replacement(destinations, error);
    if (context->writers) {
        for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
            destinations->roles[role].format = context->writers->formats[role];
        return true;
    }
    TRY(check_distinct(query, error));
    ReadOptions reading = {.threads = context->threads, .memory = context->memory};
    if (query->append && !append_open(&destinations->append, query->output, &reading, error))
        return FAIL_AT(error, "--append");
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        if (role == ROLE_RESULT && query->partition_by.count)
            TRY(open_folder(destinations, error));
        else if (query_output_path(query, role))
            TRY(open_destination(destinations, role, error));
    return true;
}

void destinations_end_attempt(Destinations *destinations) {
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
        output_close(destinations->roles[role].output);
        destinations->roles[role].output = NULL;
    }
}

void destination_close(Destination *destination) {
    output_close(destination->output);
    folder_close(destination->folder);
    sink_close(destination->sink);
    *destination = (Destination){0};
}

void destinations_close(Destinations *destinations) {
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        destination_close(&destinations->roles[role]);
    append_close(&destinations->append);
}

bool destination_takes_positions(const Destination *destination) {
    return destination->format && destination->format->takes_positions;
}

bool destinations_edit_members(const Destinations *destinations) {
    return destinations->query->edit && format_edits_members(destinations->replacement->format);
}

uint32_t destination_shown_rows(const Destination *destination) {
    bool on_terminal = destination->sink && sink_is_terminal(destination->sink);
    return on_terminal ? format_rows_on_terminal(destination->format) : 0;
}

static bool is_bare_count(const Query *query, Role role) {
    return role == ROLE_RESULT && query->count && !query->count_by.count &&
           !query->aggregate_count && !query->to && !query->output && !query->shard.count;
}

static size_t bar_column(const Query *query, const Schema *summary) {
    const char *name =
        query_selects_from_summary(query) ? query_output_name(query, "count") : "count";
    bool has_counts = query->count_by.count &&
                      !(query_selects_from_summary(query) && names_include(query->drop, "count"));
    size_t column = has_counts ? schema_find(summary, name) : NO_COLUMN;
    return column != NO_COLUMN && summary->fields[column].type.kind == TYPE_INT64 ? column
                                                                                  : NO_COLUMN;
}

static const Format *default_format(const Query *query, Role role, const Sink *sink,
                                    const Reader *first_input) {
    if (sink_is_terminal(sink) && !is_bare_count(query, role))
        return format_for_terminal();
    return format_for_pipe(first_input);
}

static bool begin_for_caller(Destinations *destinations, Role role, const Schema *schema,
                             const Reader *first_input, unsigned threads, Error *error) {
    WriterSource *source = destinations->context->writers;
    WriteOptions options = {
        .schema = schema, .first_input = first_input, .memory = destinations->context->memory};
    Writer *writer = source->open(source, role, &options, error);
    return writer &&
           (destinations->roles[role].output = output_of_writer(writer, &options, threads, error));
}

bool destination_begin(Destinations *destinations, Role role, const Schema *schema,
                       const Reader *first_input, unsigned threads, Error *error) {
    const Query *query = destinations->query;
    Destination *destination = &destinations->roles[role];
    Sink *sink = destination->sink;
    assert(query_output_path(query, role) && !destination->output);
    if (destination_takes_positions(destination) && !first_input)
        return FAIL(
            error, "%s marks the selected rows, but the result is a summary; choose another format",
            destination->format->name);
    if (destinations->context->writers)
        return begin_for_caller(destinations, role, schema, first_input, threads, error);
    const Format *format =
        destination->format ? destination->format : default_format(query, role, sink, first_input);
    bool on_terminal = sink && sink_is_terminal(sink);
    if (on_terminal && format != format_for_terminal())
        sink_escape_controls(sink);
    bool is_summary = role == ROLE_RESULT && query_has_summary(query);
    WriteOptions options = {
        .schema = schema,
        .first_input = first_input,
        .format_was_named = format == query->to,
        .replaces_input = destinations->replacement,
        .edits_members = destinations_edit_members(destinations),
        .has_other_inputs = destinations->input_count > 1,
        .keeps_all_rows = destinations->replacement ? destinations->replacement->keeps_all_rows
                                                    : query_keeps_all_rows(query),
        .drops_labels = destinations->drops_labels,
        .to_pipe = sink && sink_is_direct(sink),
        .is_reordered = destination->is_reordered,
        .sorting = destination->sorting,
        .sorting_count = destination->sorting_count,
        .no_header = query->no_output_header || is_bare_count(query, role),
        .spreadsheet = query->spreadsheet,
        .shows_types = query->shard.count && is_summary,
        .compression = destination->compression,
        .terminal_width = on_terminal ? destinations->context->terminal_width : 0,
        .colour = on_terminal && destinations->context->colour,
        .zones = query->read.zones,
        .bar_column = is_summary ? bar_column(query, schema) : NO_COLUMN,
        .memory = destinations->context->memory,
    };
    if ((is_summary || destination->is_reordered) && destinations->label.key.size)
        options.own_metadata =
            (Metadata){is_summary ? &destinations->label : &destinations->rows_label, 1};
    PartitionLayout layout = {.folder = destination->folder,
                              .format = format,
                              .compression = destination->packing,
                              .key_count = query->partition_by.count,
                              .threads = threads,
                              .has_files = destinations->append.old};
    if (!sink && query->append &&
        !append_check(&destinations->append, format, schema, layout.key_count, &layout.is_padded,
                      error))
        return FAIL_AT(error, "--append");
    return (destination->output = sink ? output_open(sink, format, &options, threads, error)
                                       : output_open_partitions(&layout, &options, error));
}

void destinations_expect_rewind(Destinations *destinations) {
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        if (destinations->roles[role].sink)
            sink_expect_rewind(destinations->roles[role].sink);
}

bool destinations_rewind(Destinations *destinations, Error *error) {
    Destination *result = &destinations->roles[ROLE_RESULT];
    if (result->folder) {
        folder_close(result->folder);
        result->folder = NULL;
        TRY(open_folder(destinations, error));
    }
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        if (destinations->roles[role].sink)
            TRY(sink_rewind(destinations->roles[role].sink, error));
    return true;
}
