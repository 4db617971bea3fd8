// Delta Lake's tables, as PROTOCOL.md of github.com/delta-io/delta defines them for readers.
#pragma once

#include "host/dataset/catalog/delta/log_names.h"
#include "host/dataset/catalog/snapshot.h"

// The version that `options` ask for. `folder` ends in no slash, and `log` has the paths of the
// files in its DELTA_LOG.
MUST_USE Snapshot *delta_open(const char *folder, Names log, const ReadOptions *options,
                              Error *error);
