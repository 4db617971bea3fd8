// Splits the command line into options and inputs.
#include <getopt.h>
#include <inttypes.h>
#include <sys/random.h>
#include <time.h>

#include "cmd/command_line.h"
#include "cmd/foreign_options.h"
#include "cmd/rules.h"
#include "host/query/names.h"
#include "host/query/values.h"
#include "host/table/value_print.h"

// What getopt_long returns, besides letters.
enum { FOUND_INPUT = 1, FOUND_NO_VALUE = ':', FOUND_UNKNOWN = '?', FOUND_FIRST_NAME = 256 };

typedef struct Grammar {
    char letters[2 * OPTION_TOTAL + 3];
    struct option names[OPTION_TOTAL + 1];
} Grammar;

static Grammar grammar_of_options(void) {
    // The prefix asks for inputs in their place, whatever POSIXLY_CORRECT says, and for silence.
    Grammar grammar = {.letters = "-:"};
    char *letter = grammar.letters + strlen(grammar.letters);
    for (int id = 0; id < OPTION_TOTAL; id++) {
        const Option *option = &option_table[id];
        grammar.names[id] =
            (struct option){option->name, option->argument ? required_argument : no_argument, NULL,
                            FOUND_FIRST_NAME + id};
        if (option->letter)
            *letter++ = option->letter;
        if (option->letter && option->argument)
            *letter++ = ':';
    }
    return grammar;
}

// OPTION_TOTAL if there is none.
static OptionId option_found(int code) {
    if (code >= FOUND_FIRST_NAME)
        return (OptionId)(code - FOUND_FIRST_NAME);
    OptionId id = 0;
    while (id < OPTION_TOTAL && option_table[id].letter != code)
        id++;
    return id;
}

// Fails if `typed` starts several names, which is why getopt_long did not take it.
static bool check_prefix(const char *typed, const char *bare, Error *error) {
    size_t found = 0;
    error_set(error, "%.200s could be", typed);
    for (OptionId id = 0; id < OPTION_TOTAL && *bare; id++)
        if (string_starts_with(option_table[id].name, bare))
            error_append(error, "%s --%s", found++ ? " or" : "", option_table[id].name);
    return found < 2;
}

// Also where getopt_long has taken it for the start of a name, as --desc of --describe.
static bool check_not_foreign(const char *typed, Error *error) {
    const char *advice = advice_on_foreign_option(typed);
    return !advice || FAIL(error, "unknown option %.200s; %s", typed, advice);
}

static bool fail_on_name(const char *typed, Error *error) {
    const char *bare = typed + strspn(typed, "-");
    TRY(check_prefix(typed, bare, error));
    const char *names[OPTION_TOTAL];
    for (OptionId id = 0; id < OPTION_TOTAL; id++)
        names[id] = option_table[id].name;
    const char *nearest = nearest_name(bare, names, OPTION_TOTAL);
    // Failing that, one that it starts or that starts it, as --pred does --predicate.
    for (OptionId id = 0; id < OPTION_TOTAL && !nearest && *bare; id++)
        if (strncmp(bare, names[id], MIN(strlen(bare), strlen(names[id]))) == 0)
            nearest = names[id];
    return nearest ? FAIL(error, "unknown option %.200s; did you mean --%s?", typed, nearest)
                   : FAIL(error, "unknown option %.200s; --help lists the options", typed);
}

static bool fail_on_option(const char *typed, Error *error) {
    if (optopt >= FOUND_FIRST_NAME)
        return FAIL(error, "--%s takes no value", option_table[option_found(optopt)].name);
    if (optopt)
        return FAIL(error, "unknown option -%c; --help lists the options", optopt);
    return fail_on_name(typed, error);
}

// The options that are the command's own business, and that need more than to be noticed.
static bool apply_own(CommandLine *line, QueryBuilder *builder, Setting setting, Error *error) {
    if (setting.id == OPTION_RULES)
        return add_rules_of_file(builder, setting.value, error);
    if (setting.id == OPTION_IDLE_EXIT)
        return parse_count(setting.value, 1, UINT32_MAX, &line->idle_seconds, error);
    if (setting.id == OPTION_GENERATE)
        return (line->document = parse_document(setting.value, error));
    line->document = setting.id == OPTION_USAGE     ? print_usage
                     : setting.id == OPTION_HELP    ? print_help
                     : setting.id == OPTION_VERSION ? print_version
                                                    : NULL;
    return true;
}

static bool take(CommandLine *line, int code, const char *argument, Error *error) {
    if (code == FOUND_INPUT)
        return names_add(&line->query.inputs, optarg, &line->arena, error);
    const char *typed = arena_copy(&line->arena, (Text){argument, strcspn(argument, "=")}, error);
    TRY(typed && (strncmp(typed, "--", 2) != 0 || check_not_foreign(typed, error)));
    if (code == FOUND_UNKNOWN)
        return fail_on_option(typed, error);
    OptionId id = option_found(code == FOUND_NO_VALUE ? optopt : code);
    const Option *option = &option_table[id];
    if (code == FOUND_NO_VALUE)
        return FAIL(error, "--%s needs a value: --%s %s", option->name, option->name,
                    option->argument);
    QueryBuilder builder = {.query = &line->query, .arena = &line->arena};
    Setting setting = {.id = id, .value = option->argument ? optarg : NULL};
    return (query_set(&builder, setting, error) && apply_own(line, &builder, setting, error)) ||
           FAIL_AT(error, "--%s", option->name);
}

bool command_line_parse(CommandLine *line, int count, char **arguments, Error *error) {
    Grammar grammar = grammar_of_options();
    line->query.read.zones.folder = line->variables.zone_folder;
    for (int code, at = optind;
         (code = getopt_long(count, arguments, grammar.letters, grammar.names, NULL)) != -1;
         at = optind) {
        TRY(take(line, code, arguments[at], error));
        if (line->document)
            return true;
    }
    for (; optind < count; optind++)
        TRY(names_add(&line->query.inputs, arguments[optind], &line->arena, error));
    const char *device = line->variables.device;
    return !device || query_has(&line->query, OPTION_DEVICE) ||
           parse_device(device, &line->query.device, &line->query.gpu_number, error) ||
           FAIL_AT(error, "BITFILTER_DEVICE");
}

// As a setting, it reaches a server too, and stays the same if the job starts again.
bool command_line_fix_now(CommandLine *line, Error *error) {
    enum { SCALE = 6 };
    const Query *query = &line->query;
    bool may_ask = false;
    for (size_t i = 0; i < query->setting_count; i++)
        may_ask |= query->settings[i].value && strcasestr(query->settings[i].value, "now");
    if (!may_ask || query->now || query->shard.count)
        return true;
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    char *text = ARENA_ZEROED(&line->arena, char, VALUE_TEXT_MAX + 1, error);
    TRY(text);
    *print_timestamp(text, time.tv_sec * 1000000 + time.tv_nsec / 1000, SCALE, true) = '\0';
    QueryBuilder builder = {.query = &line->query, .arena = &line->arena};
    return query_set(&builder, (Setting){.id = OPTION_NOW, .value = text}, error);
}

// As a setting, it reaches a server too.
bool command_line_draw_seed(CommandLine *line, Error *error) {
    const Query *query = &line->query;
    if (!query->sample.given || query->seed.given || query->shard.count)
        return true;
    uint64_t seed = 0;
    if (getrandom(&seed, sizeof seed, 0) != sizeof seed)
        return FAIL_SYSTEM(error, "--sample needs a --seed here: cannot draw one");
    const char *text = arena_format(&line->arena, error, "%" PRIu64, seed);
    QueryBuilder builder = {.query = &line->query, .arena = &line->arena};
    return text && query_set(&builder, (Setting){.id = OPTION_SEED, .value = text}, error);
}
