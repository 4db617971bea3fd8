// The jobs that a file of rows goes through, made to fit whatever schema it has.
#pragma once

#include "tests/fuzz/trial.h"

// Verifies it; filters and writes it; groups it and looks it up by the variation's column.
void try_table(Trial *trial, ReadOptions read);
