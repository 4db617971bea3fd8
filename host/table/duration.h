// A duration is an int64 that counts a unit, which its field or its expression keeps.
#pragma once

#include "host/table/schema.h"

enum { DIGITS_PER_TIME_UNIT = 3 };

// Its digits after the point, as seconds.
static inline uint8_t duration_scale(Duration duration) {
    return (uint8_t)(DIGITS_PER_TIME_UNIT * (duration - DURATION_S));
}

static inline Duration duration_of_scale(unsigned scale) {
    return (Duration)(DURATION_S + scale / DIGITS_PER_TIME_UNIT);
}
