// libFuzzer's way in: `fuzzer --target=NAME [--device=gpu] [libFuzzer's flags] FOLDER...`
#include <stdio.h>
#include <stdlib.h>

#include "host/base/checksum.h"
#include "tests/fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's names
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static const Target *target;
static DeviceKind device = DEVICE_CPU;

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    const char flag[] = "--target=";
    for (int i = 1; i < *count; i++) {
        if (strcmp((*arguments)[i], "--device=gpu") == 0)
            device = DEVICE_GPU;
        if (strncmp((*arguments)[i], flag, strlen(flag)) == 0)
            target = target_named((*arguments)[i] + strlen(flag));
    }
    if (!target) {
        (void)fprintf(stderr, "fuzzer: --target= takes one of the names in docs/limits.md\n");
        exit(2);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    unsigned variation = (unsigned)(checksum(data, size, 0) % VARIATIONS);
    target_run(target, (Text){(const char *)data, size}, variation, device);
    return 0;
}

// A few mutations stay unmended, for the checks of the index and the checksums themselves.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    size = LLVMFuzzerMutate(data, size, capacity);
    return target->mend && seed % 16 ? target->mend((char *)data, size, capacity) : size;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
