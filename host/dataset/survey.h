// A look at the metadata of all of a table's parts, ahead of reading them.
#pragma once

#include "host/dataset/dataset.h"

// Before the first part of a repeatable table whose rows are known. Of a dataset_preview, it visits
// the open parts that have rows and are the shard's own, in order, while `visit` is true. False if
// anything fails: reading will say why.
bool dataset_survey(Dataset *dataset, size_t most_inputs,
                    bool (*visit)(void *context, TablePart *part), void *context);
