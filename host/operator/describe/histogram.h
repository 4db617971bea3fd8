// A column's shape in a few characters, from values that come in any order and only once.
#pragma once

#include "host/base/common.h"

enum { HISTOGRAM_BARS = 10, FINE_BUCKETS = 512 };

// All zero is empty. It holds either numbers or frequencies.
typedef struct Histogram {
    // Buckets are 2^exponent wide and start at multiples of that, so that they merge as the range
    // grows, and end up the same whatever came first.
    bool has_range;
    bool is_of_integers;
    double least;
    double greatest;
    int exponent;
    uint64_t counts[FINE_BUCKETS]; // or the greatest frequencies, descending
} Histogram;

// Makes room for the finite numbers from `least` to `greatest`.
void histogram_cover(Histogram *histogram, double least, double greatest);
void histogram_add_number(Histogram *histogram, double number, uint64_t count);

// For values without a scale, such as text: how often one of them occurs.
void histogram_add_frequency(Histogram *histogram, uint64_t count);

void histogram_merge(Histogram *histogram, const Histogram *other);

enum { HISTOGRAM_BYTES = 3 * HISTOGRAM_BARS };

// Writes up to that many bytes of UTF-8, and returns their end.
char *histogram_draw(const Histogram *histogram, char *out);
