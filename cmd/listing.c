#include "cmd/listing.h"

static void print_paths(FILE *out, const char *kind, const char *const *paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (paths[i])
            (void)fprintf(out, "%s%c%s%c", kind, '\0', paths[i], '\0');
}

void print_listing(FILE *out, const Request *request) {
    const Job *job = &request->job;
    for (size_t i = 0; i < request->argument_count; i++) {
        Argument argument = request->arguments[i];
        if (argument.id == OPTION_PARSE_ONLY)
            continue;
        (void)fprintf(out, "%s%c--%s%s%s%c",
                      OPTION_BIT(argument.id) & counting_options() ? "counter" : "option", '\0',
                      options[argument.id].name, argument.value ? "=" : "",
                      argument.value ? argument.value : "", '\0');
        print_paths(out, "file", &argument.value, argument.id == OPTION_RULES);
    }
    for (size_t i = 0; i < job->step_count; i++)
        print_paths(out, "file", &job->steps[i].path, 1);
    print_paths(out, "file", job->masks.items, job->masks.count);
    print_paths(out, "input", job->inputs.items, job->inputs.count);
}
