#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/command_line.h"
#include "cmd/help/help.h"
#include "cmd/listing.h"
#include "cmd/messages.h"
#include "cmd/progress.h"
#include "cmd/serving.h"
#include "cmd/signals.h"
#include "cmd/stats.h"
#include "cmd/terminal.h"
#include "cmd/url_secrets.h"
#include "host/base/footprint.h"
#include "host/base/threads.h"
#include "host/engine/engine.h"
#include "host/format/choice.h"
#include "host/io/descriptor.h"
#include "host/output/shard_folder.h"
#include "host/query/names.h"
#include "host/serve/query_files.h"

typedef enum Status { STATUS_SUCCESS, STATUS_NEGATIVE, STATUS_ERROR } Status;

#define PROGRESS_DELAY_SECONDS 1.0

// If a standard descriptor is closed, the next file opened would take its place. One that is open
// the wrong way round keeps the place, and fails when it is used.
static void reserve_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

// CUDA's teardown is slow, and the kernel does it anyway. But sanitizers report at a tidy exit.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TIDIES_UP true
#else
#define TIDIES_UP false
#endif

static void tune_process(void) {
    // Blocks that are freed stay mapped for the next part, which saves faulting them in again.
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 256 * MIB);
    // Each growth of a thread's heap stalls the page faults of all the others.
    mallopt(M_TOP_PAD, 16 * MIB);
    // Each thread's own heap reserves 64 MiB of addresses, which would use up `ulimit -v`.
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, (int)MIN(addresses.rlim_cur / (512 * MIB) + 1, 1024));
    // Under `ulimit -s unlimited` a thread would get 2 MiB, too little for the deepest expressions.
    struct rlimit stack;
    pthread_attr_t threads;
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur == RLIM_INFINITY &&
        pthread_attr_init(&threads) == 0 && pthread_attr_setstacksize(&threads, 16 * MIB) == 0)
        (void)pthread_setattr_default_np(&threads);
    // A message leaves in one write.
    (void)setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
}

static Status report_error(const Error *error) {
    print_message("bitfilter: ", error->message);
    return STATUS_ERROR;
}

static void print_note(void *context, const char *text) {
    (void)context;
    print_message("bitfilter: note: ", text);
}

static void print_explanation(void *context, const char *text) {
    (void)context;
    print_message("", text);
}

static Status end_printing(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return STATUS_SUCCESS;
    Error error;
    error_set_system(&error, "cannot write standard output");
    return report_error(&error);
}

static Status print_about(PrintDocument *print) {
    print(stdout);
    return end_printing();
}

static Status print_verdict(const Report *report) {
    (void)printf("ok: %" PRIu64 " row%s in %" PRIu64 " input%s\n", report->rows,
                 report->rows == 1 ? "" : "s", report->files, report->files == 1 ? "" : "s");
    return end_printing();
}

static Status status_of(const Query *query, const Report *report) {
    bool none_selected = query->quiet && !report->selected;
    return none_selected || report->broken_rules ? STATUS_NEGATIVE : STATUS_SUCCESS;
}

static void start_progress(const Query *query, ProgressBar *bar) {
    OptionId last = OPTION_TOTAL;
    for (size_t i = 0; i < query->setting_count; i++)
        if (query->settings[i].id == OPTION_PROGRESS || query->settings[i].id == OPTION_NO_PROGRESS)
            last = query->settings[i].id;
    if (last == OPTION_PROGRESS)
        progress_bar_start(bar, 0);
    else if (last != OPTION_NO_PROGRESS && !query->quiet && isatty(STDERR_FILENO))
        progress_bar_start(bar, PROGRESS_DELAY_SECONDS);
}

static Context context_of_command(const CommandLine *line, Memory *memory, char folder[PATH_MAX]) {
    Context context = context_for(&line->query, memory);
    context.skips = line->variables.skips;
    context.always_shares = line->variables.always_shares;
    context.always_narrows = line->variables.always_narrows;
    context.folder = getcwd(folder, PATH_MAX);
    context.terminal_width = terminal_width(STDOUT_FILENO);
    context.colour = context.terminal_width && line->variables.takes_colour;
    context.ends_process = !TIDIES_UP;
    context.notes.say = print_note;
    context.explain.say = query_has(&line->query, OPTION_EXPLAIN) ? print_explanation : NULL;
    return context;
}

static Status run_query(const CommandLine *line, Network *network, Temporaries *temporaries) {
    double started = clock_seconds();
    // This halves the time that CUDA takes to make a context. A server would rather have the
    // queues.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", false);
    const Query *query = &line->query;
    char folder[PATH_MAX];
    Memory memory = {.always_spills = line->variables.always_spills};
    Context context = context_of_command(line, &memory, folder);
    Footprint footprint = {.limit = memory.limit};
    memory.footprint = TIDIES_UP ? NULL : &footprint;
    // Each connection takes a descriptor.
    if (query_reads_urls(query)) {
        allow_many_descriptors();
        descriptors_expect(2 * MOST_TRANSFERS);
    }
    network->memory = &memory;
    use_network(network);
    ProgressBar bar = {0};
    context.progress = &bar.progress;
    context.temporaries = temporaries;

    Client client = {.socket = line->variables.socket};
    Report report;
    Error error;
    bool uploads = query_writes_urls(query);
    if (uploads && !abort_uploads_on_signals(&error))
        return report_error(&error);
    start_progress(query, &bar);
    bool succeeded = query_has(query, OPTION_NO_SERVER)
                         ? engine_run(query, &context, &report, &error)
                         : client_run(&client, query, &context, &report, &error);
    if (uploads)
        end_of_uploads();
    network_close(network);
    progress_bar_stop(&bar);
    if (succeeded && report.bad_rows)
        note(&context.notes, "--bad-rows: set %" PRIu64 " row%s aside", report.bad_rows,
             report.bad_rows == 1 ? "" : "s");
    if (succeeded && query_has(query, OPTION_STATS))
        print_stats(&report, &client, network, clock_seconds() - started);
    if (TIDIES_UP)
        client_close(&client);
    if (succeeded)
        return query->action == ACTION_VERIFY ? print_verdict(&report) : status_of(query, &report);
    if (error.kind == ERROR_MEMORY && context.threads > context_affordable_threads(&context))
        error_append(&error, ", or lower --threads");
    return report_error(&error);
}

static Status run_shard_folder_step(const Query *query, Network *network) {
    const char *step = "";
    for (size_t i = 0; i < query->setting_count; i++)
        if (query->settings[i].id == OPTION_SHARD_FOLDER)
            step = query->settings[i].value;
    use_network(network);
    Error error;
    if (!abort_uploads_on_signals(&error))
        return report_error(&error);
    const char *url = query->inputs.count == 1 ? query->inputs.items[0] : "";
    bool succeeded = shard_folder_step(step, url, NULL, &error);
    end_of_uploads();
    network_close(network);
    return succeeded ? STATUS_SUCCESS : report_error(&error);
}

static Status run_server_action(const CommandLine *line) {
    Error error;
    bool succeeded = query_check(&line->query, &error) &&
                     (query_has(&line->query, OPTION_SERVE) ? serve(line, &error)
                                                            : print_server_status(line, &error));
    return succeeded ? end_printing() : report_error(&error);
}

static Status list_arguments(const CommandLine *line, Network *network) {
    Error error;
    if (!query_check(&line->query, &error) || !check_listed_outputs(&line->query, &error))
        return report_error(&error);
    use_network(network);
    print_listing(stdout, line);
    network_close(network);
    return end_printing();
}

static bool shows_table_on_terminal(const Query *query) {
    return isatty(STDOUT_FILENO) && (!query->output || strcmp(query->output, "-") == 0) &&
           (!query->to || query->to == format_for_terminal());
}

static Status run(CommandLine *line, Network *network, int count, char **arguments) {
    Temporaries *temporaries = handle_signals();
    Error error, bad_variable;
    bool has_sound_variables = read_variables(&line->variables, &bad_variable);
    if (!command_line_parse(line, count, arguments, &error)) {
        blot_out_secrets(error.message);
        return report_error(&error);
    }
    if (line->document)
        return print_about(line->document);
    network->settings = line->variables.network;
    if (query_has(&line->query, OPTION_PARSE_ONLY))
        return list_arguments(line, network);
    if (!has_sound_variables)
        return report_error(&bad_variable);
    if (query_has(&line->query, OPTION_SERVE) || query_has(&line->query, OPTION_SERVER_STATUS))
        return run_server_action(line);
    Names *inputs = &line->query.inputs;
    if (!inputs->count && isatty(STDIN_FILENO)) {
        print_hint(stderr);
        return STATUS_ERROR;
    }
    bool ready = (inputs->count || names_add(inputs, "-", &line->arena, &error)) &&
                 hide_url_secrets(&line->query, network, arguments, &error) &&
                 query_check(&line->query, &error) && command_line_draw_seed(line, &error) &&
                 command_line_fix_now(line, &error);
    if (!ready)
        return report_error(&error);
    if (query_has(&line->query, OPTION_SHARD_FOLDER))
        return run_shard_folder_step(&line->query, network);
    line->query.read.text.use = text_use_of(&line->query);
    line->query.draws_histograms = shows_table_on_terminal(&line->query);
    return run_query(line, network, temporaries);
}

int main(int count, char **arguments) {
    reserve_standard_descriptors();
    tune_process();
    CommandLine line = {0};
    Network network = {0};
    Status status = run(&line, &network, count, arguments);
    arena_free(&network.arena);
    arena_free(&line.arena);
    (void)fflush(stderr);
    if (!TIDIES_UP)
        _exit((int)status);
    return (int)status;
}
