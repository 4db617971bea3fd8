// One bit for each input row, least significant first, without a header.
#pragma once

#include "host/format/format.h"

extern const Format format_bitmap;
