// Delimited text.
#pragma once

#include "host/format/format.h"

extern const Format format_csv;
extern const Format format_tsv;
