// The GPU backend of a build without CUDA.
#include "host/backend/backend.h"

Backend *gpu_backend_open(int number, GpuWarmUp warm_up, Error *error) {
    (void)warm_up;
    error_set(error,
              "cannot use GPU %d: this bitfilter was built without CUDA; use --device cpu, "
              "or install the CUDA toolkit and run make again",
              number);
    return NULL;
}
