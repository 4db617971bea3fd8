// What an object store answers, and AWS's shared files. Nothing here reaches a network.
#pragma once

#include "tests/fuzz/trial.h"

// A page of a listing, which is also read as an error.
void try_listing(Trial *trial);

// One text as both the credentials and the config file. A request is then signed with the result.
void try_aws_files(Trial *trial);
