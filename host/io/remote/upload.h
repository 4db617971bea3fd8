// An object that is being written to S3. Its parts are sent side by side as they fill, but nothing
// shows until it is committed. One thread at a time may use it. The errors here name the object.
#pragma once

#include "host/io/remote/object_change.h"

// It is committed only if the object still has the `expected` version, as in ObjectChange. That and
// `headers` are borrowed.
MUST_USE Upload *upload_open(const char *url, const char *expected, HttpFields headers,
                             Memory *memory, Error *error);

// The commit is then not tried without its condition.
void upload_demand_condition(Upload *upload);

// Aborts one that was not committed. It takes NULL.
void upload_close(Upload *upload);

MUST_USE bool upload_write(Upload *upload, Text bytes, Error *error);

// Discards all that was written.
void upload_empty(Upload *upload);

// Starts to send the last bytes. Those of a small object wait for the commit instead, which saves
// two requests, unless it `is_staged`.
MUST_USE bool upload_finish(Upload *upload, bool is_staged, Error *error);

// Waits until the store has all the parts.
MUST_USE bool upload_wait(Upload *upload, Error *error);

// After that, and under a guard. With `looks_first`, the condition holds also in a store that
// ignores it, but for the time of one request.
MUST_USE bool upload_commit(Upload *upload, bool looks_first, Error *error);

// Deletes a new object again, under a guard. False if it may still be there.
bool upload_take_back(Upload *upload);

// Its digest is that of the bytes so far.
const ObjectChange *upload_change(const Upload *upload);

// For a thread that then ends the process, after `is_stopping` is set: waits for the guards, and
// aborts every upload.
void uploads_abandon(void);
