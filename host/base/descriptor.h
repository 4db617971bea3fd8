// What sources and sinks both do with a file descriptor.
#pragma once

#include "host/base/common.h"

// Writes every byte, waiting if the descriptor does not. Sets errno if it fails.
MUST_USE bool descriptor_write(int descriptor, const void *data, size_t size);

// Lets a pipe hold more, so that its ends wake each other less often. Harmless on other files.
void descriptor_enlarge_pipe(int descriptor);
