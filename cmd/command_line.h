// What the command line and the environment ask for.
#pragma once

#include "cmd/help/help.h"
#include "cmd/variables.h"
#include "host/query/settings.h"

// Zero is empty. The query's strings are in the arena, or are the arguments themselves.
typedef struct CommandLine {
    Arena arena;
    Query query;
    Variables variables;
    PrintDocument *document; // to print in place of any work, or NULL
    uint64_t idle_seconds;
} CommandLine;

// Reads the arguments, stopping at one that asks for a document. The query has no inputs if none
// were named. The variables have been read.
MUST_USE bool command_line_parse(CommandLine *line, int count, char **arguments, Error *error);

// Which doubts about the lines of a text input could change the query's result.
TextUse text_use_of(const Query *query);

// Gives a job that may call now() the present as its --now, unless it is a shard.
MUST_USE bool command_line_fix_now(CommandLine *line, Error *error);

// Gives a sample that has no --seed one at random, unless it is a shard's.
MUST_USE bool command_line_draw_seed(CommandLine *line, Error *error);
