// How signals end the command.
#pragma once

#include "host/io/temporary.h"

// From now on SIGINT, SIGTERM, SIGHUP, SIGQUIT and SIGPIPE remove what the returned list holds, and
// then kill the process as they usually do. Passing the limit on file size is a write error.
Temporaries *handle_signals(void);

// For a server: from now on SIGINT, SIGTERM and SIGHUP only make this descriptor readable. -1 if
// there is none to be had.
int catch_stop_signals(void);

// For a job that writes to a store, once the process has its network: a signal first aborts the
// uploads. The second comes after the job, and never returns if a signal has come.
MUST_USE bool abort_uploads_on_signals(Error *error);
void end_of_uploads(void);
