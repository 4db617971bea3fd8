// The steps of dataset_next_part and dataset_open_ahead, which a lookahead takes on its own
// threads.
#pragma once

#include "host/dataset/dataset.h"

// One thread at a time.
MUST_USE bool dataset_find_part(Dataset *dataset, Arena *arena, TablePart *part, bool *found,
                                Error *error);

// The next input that nobody has opened, unless `most` are open ahead; or NULL. If `room` is not 0,
// the objects that are open ahead share that many bytes for their starts.
Input *dataset_claim_input(Dataset *dataset, size_t most, uint64_t room);

// For each that is claimed. A failure comes again when the input's turn does.
void dataset_open_claimed(Dataset *dataset, Input *input, bool expands);
