// A folder of a test's own, for tests of files.
#pragma once

#include "host/base/common.h"

// A checked fixture: the test runs in a new, empty folder, which is removed afterwards.
void enter_scratch_folder(void);
void leave_scratch_folder(void);

void put_file(const char *path, Text contents);

// Of the file as a source reads it, so after decompression.
void assert_file_holds(const char *path, Text contents);

// Hidden ones included.
size_t count_entries(const char *folder);
