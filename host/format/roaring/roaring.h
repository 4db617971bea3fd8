// The numbers of the selected rows, in Roaring's portable 32- and 64-bit forms.
#pragma once

#include "host/format/format.h"

extern const Format format_roaring;
extern const Format format_roaring64;

// What the two are made of. `wide` is the 64-bit form.
MUST_USE Writer *roaring_open_writer(Sink *sink, Memory *memory, bool wide, Error *error);
MUST_USE Mask *roaring_open_mask(Source *source, Memory *memory, bool wide, Error *error);

// The bytes outlive it.
MUST_USE Mask *roaring_mask_of_bytes(Text bytes, Memory *memory, bool wide, Error *error);
