// What the command says about itself.
#pragma once

#include <stdio.h>

void print_short_help(FILE *out);
void print_help(FILE *out);
void print_version(FILE *out);
