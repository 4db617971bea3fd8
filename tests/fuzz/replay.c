// Runs files through a target in every variation, without libFuzzer, and prints for each how many
// jobs succeeded: `fuzz-replay TARGET cpu|gpu FILE...`
#include <stdio.h>

#include "tests/fuzz/targets.h"

static bool replay(const Target *target, DeviceKind device, const char *path, Error *error) {
    Source *source = source_open_given(path, -1, false, NULL, error);
    TRY(source);
    Text bytes;
    bool was_read = source_peek(source, source_size(source), &bytes, error);
    unsigned jobs_done = 0;
    for (unsigned variation = 0; was_read && variation < VARIATIONS; variation++)
        jobs_done += target_run(target, bytes, variation, device);
    source_close(source);
    return was_read && printf("%u %s\n", jobs_done, path) > 0 && fflush(stdout) == 0;
}

int main(int count, char **arguments) {
    const Target *target = count > 3 ? target_named(arguments[1]) : NULL;
    if (!target) {
        (void)fprintf(stderr, "usage: fuzz-replay TARGET cpu|gpu FILE...\n");
        return 2;
    }
    DeviceKind device = strcmp(arguments[2], "gpu") == 0 ? DEVICE_GPU : DEVICE_CPU;
    for (int i = 3; i < count; i++) {
        Error error = {.message = "cannot print"};
        if (!replay(target, device, arguments[i], &error)) {
            (void)fprintf(stderr, "fuzz-replay: %s: %s\n", arguments[i], error.message);
            return 2;
        }
    }
    return 0;
}
