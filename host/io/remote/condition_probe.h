// Finds out whether a store would let a write pass whose If-Match is wrong. That may write, and
// then deletes, an empty hidden object.
#pragma once

#include "host/base/error.h"

// It runs beside the job, in the folder of the object at `url`. upload_pool_await_probes gives the
// verdict, and no upload is committed before that.
MUST_USE bool condition_probe_start(const char *url, Error *error);
