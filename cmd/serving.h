// --serve and --server-status.
#pragma once

#include "cmd/request.h"

MUST_USE bool serve(const Request *request, Error *error);
MUST_USE bool print_server_status(Error *error);
