// Delta tables whose files are all handed over, so that no path in a log is ever opened.
#pragma once

#include "tests/fuzz/trial.h"

// The bytes are a Parquet checkpoint, a log's names on a line each, or else a commit.
void try_delta_log(Trial *trial);

// The bytes are a vector of three rows. It gets a right checksum, except in every third variation,
// where they are its whole file.
void try_deletion_vector(Trial *trial);
