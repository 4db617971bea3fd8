// The target for nested types and their rows.
#pragma once

#include "tests/fuzz/trial.h"

// Reads the bytes as a type's label, a NUL and a row. The row is printed, and converted to the type
// that joins its own with itself, which must print the same.
void try_nested_row(Trial *trial);
