// The command line as it was understood, for programs that run bitfilter.
#pragma once

#include <stdio.h>

#include "cmd/command_line.h"

// Records of two fields, each ended by a NUL: a kind, and its text. See docs/scale-out.md.
void print_listing(FILE *out, const CommandLine *line);

// A program that runs shards makes their local folders itself, before any shard could refuse them.
MUST_USE bool check_listed_outputs(const Query *query, Error *error);
