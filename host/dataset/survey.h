// A look at the metadata of all of a table's parts, ahead of reading them.
#pragma once

#include "host/dataset/dataset.h"

// Before the first part of a repeatable table whose rows are known. It visits the open parts that
// have rows and are the shard's own, in order. False if anything fails: reading will say why.
bool dataset_survey(Dataset *dataset, void (*visit)(void *context, TablePart *part), void *context);
