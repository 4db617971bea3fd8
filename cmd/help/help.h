// What the command says about itself. All of it comes from the table of options.
#pragma once

#include <stdio.h>

#include "host/base/error.h"

typedef void PrintDocument(FILE *out);

// For a terminal that gave no input.
void print_hint(FILE *out);

// One screen of 80 by 24.
void print_usage(FILE *out);

void print_help(FILE *out);
void print_version(FILE *out);

// What --generate prints.
void print_man_page(FILE *out);
void print_bash_completion(FILE *out);
void print_zsh_completion(FILE *out);
void print_fish_completion(FILE *out);

MUST_USE PrintDocument *parse_document(const char *name, Error *error);
