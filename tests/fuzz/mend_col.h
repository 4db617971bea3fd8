// Without this, no mutation of a `.col` file would get past its checksums.
#pragma once

#include <stddef.h>

// Makes the checksums, group sizes and index fit the rest, as far as the header and the entries can
// be followed. `bytes` is aligned as malloc's are. Returns the new size, at most `capacity`.
size_t mend_col(char *bytes, size_t size, size_t capacity);
