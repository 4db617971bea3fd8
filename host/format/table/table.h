// An aligned table for people to read.
#pragma once

#include "host/format/format.h"

enum { TERMINAL_ROWS = 100 };

extern const Format format_table;
