// The C headers that device code shares with the host.
#pragma once

#include <cuda_runtime.h>
#include <math.h>
#include <string.h>

extern "C" {
#include "host/backend/backend.h"
}
