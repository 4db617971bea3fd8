// An aligned table for people to read.
#pragma once

#include "host/format/format.h"

extern const Format format_table;
