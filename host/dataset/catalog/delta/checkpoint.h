// The actions in a Parquet checkpoint, or in a part or a sidecar of one.
#pragma once

#include "host/dataset/catalog/delta/actions.h"

// Its `remove` actions are left out: they only tell VACUUM what to keep.
MUST_USE bool checkpoint_read(Source *source, const ReadOptions *options, Arena *arena,
                              LogActions *actions, Error *error);
