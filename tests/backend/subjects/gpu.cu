// The GPU backend, on a real GPU or in the emulator.
#include "device/kernels/host_types.cuh"

extern "C" {
#include "tests/backend/suite.h"
}

#ifdef BITFILTER_EMULATED
const unsigned subject_slowness = 10;
#else
const unsigned subject_slowness = 1;
#endif

int subject_variants() {
    return 1;
}

Backend *open_subject(int) {
    Backend *backend = nullptr;
    REQUIRE(backend = gpu_backend_open(0, {}, &error));
    return backend;
}
