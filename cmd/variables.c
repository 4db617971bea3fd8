#include "cmd/variables.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/base/isa.h"
#include "host/io/descriptor.h"

// The coarsest clock of a common file system.
#define SETTLE_SECONDS 2.0

#define STALL_SECONDS 30.0
enum { ATTEMPTS = 8 };

static Environment process;

const Environment *environment(void) {
    return &process;
}

// NULL if it is unset or empty.
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool read_isa(Isa *isa, Error *error) {
    const char *wanted = variable("BITFILTER_ISA");
    for (*isa = isa_best(); wanted && strcmp(wanted, isa_name(*isa)) != 0; --*isa)
        if (*isa == ISA_SCALAR)
            return FAIL(error,
                        "BITFILTER_ISA=%s: choose scalar, avx2 or avx512; this processor has up "
                        "to %s",
                        wanted, isa_name(isa_best()));
    return true;
}

static bool read_skipping(bool *skips, Error *error) {
    const char *wanted = variable("BITFILTER_SKIPPING");
    *skips = !wanted || strcmp(wanted, "on") == 0;
    return *skips || strcmp(wanted, "off") == 0 ||
           FAIL(error, "BITFILTER_SKIPPING=%s: choose on or off", wanted);
}

static bool read_switch(const char *name, bool *always, Error *error) {
    const char *wanted = variable(name);
    *always = wanted && strcmp(wanted, "always") == 0;
    return !wanted || *always || FAIL(error, "%s=%s: choose always, or unset it", name, wanted);
}

// Temporary files are there to save memory, and many systems keep /tmp in it.
static const char *default_scratch_folder(void) {
    const char *on_disk = "/var/tmp";
    bool is_better = folder_is_in_memory(P_tmpdir) && !folder_is_in_memory(on_disk) &&
                     access(on_disk, W_OK | X_OK) == 0;
    return is_better ? on_disk : P_tmpdir;
}

static void read_socket(const char *temporary, char path[PATH_MAX]) {
    const char *named = variable("BITFILTER_SOCKET"), *runtime = variable("XDG_RUNTIME_DIR");
    if (named)
        (void)snprintf(path, PATH_MAX, "%s", named);
    else if (runtime)
        (void)snprintf(path, PATH_MAX, "%s/bitfilter/socket", runtime);
    else
        (void)snprintf(path, PATH_MAX, "%s/bitfilter-%u/socket", temporary, geteuid());
}

static const char *either_variable(const char *name, const char *other) {
    return variable(name) ? variable(name) : variable(other);
}

static bool read_number(const char *name, double least, double most, double *number, Error *error) {
    const char *text = variable(name);
    char *end = NULL;
    return !text || ((*number = strtod(text, &end)) >= least && *number <= most && !*end) ||
           FAIL(error, "%s must be a number from %g to %g", name, least, most);
}

static bool read_network(NetworkSettings *network, Error *error) {
    *network = (NetworkSettings){
        .aws = {{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                 variable("AWS_SESSION_TOKEN"), either_variable("AWS_REGION", "AWS_DEFAULT_REGION"),
                 either_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")},
                variable("AWS_PROFILE"),
                variable("AWS_SHARED_CREDENTIALS_FILE"),
                variable("AWS_CONFIG_FILE"),
                variable("HOME")},
        .trust = {either_variable("AWS_CA_BUNDLE", "SSL_CERT_FILE"), variable("SSL_CERT_DIR")},
        .stall_seconds = STALL_SECONDS};
    // Other programs read this one too, so a local job must not fail for it.
    const char *attempts = variable("AWS_MAX_ATTEMPTS");
    long asked = attempts ? strtol(attempts, NULL, 10) : 0;
    network->attempts = asked > 0 ? (unsigned)MIN(asked, 1000) : ATTEMPTS;
    return read_number("BITFILTER_STALL_SECONDS", 0.1, 3600, &network->stall_seconds, error);
}

void use_network(Network *network) {
    process.network = network;
}

bool read_variables(Variables *variables, Error *error) {
    const char *scratch = variable("TMPDIR"), *zones = variable("TZDIR"), *kind = getenv("TERM");
    process.scratch_folder = scratch ? scratch : default_scratch_folder();
    variables->device = variable("BITFILTER_DEVICE");
    // A server has another working folder, so a relative path would not do.
    variables->zone_folder = zones && *zones == '/' ? zones : NULL;
    variables->takes_colour = !variable("NO_COLOR") && kind && strcmp(kind, "dumb") != 0;
    read_socket(scratch ? scratch : P_tmpdir, variables->socket);
    return read_isa(&process.isa, error) && read_skipping(&variables->skips, error) &&
           read_switch("BITFILTER_SHARING", &variables->always_shares, error) &&
           read_switch("BITFILTER_NARROWING", &variables->always_narrows, error) &&
           read_switch("BITFILTER_SPILL", &variables->always_spills, error) &&
           read_network(&variables->network, error);
}

bool read_server_variables(ServerSettings *server, Error *error) {
    const char *trust = variable("BITFILTER_TRUST_FILE_TIMES");
    server->trusts_file_times = trust && strcmp(trust, "on") == 0;
    const char *text = getenv("BITFILTER_SETTLE_SECONDS");
    char *end = NULL;
    double seconds = server->settle_seconds = text ? strtod(text, &end) : SETTLE_SECONDS;
    return !text || (end != text && !*end && seconds > 0 && seconds <= 3600) ||
           FAIL(error, "BITFILTER_SETTLE_SECONDS must be a number above 0, and at most 3600");
}
