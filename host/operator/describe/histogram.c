#include "host/operator/describe/histogram.h"

#include <float.h>
#include <math.h>

// Counted from zero. It is exact, since no bucket is narrower than the gap between two numbers.
static int64_t bucket_at(double number, int exponent) {
    double place = ldexp(number, -exponent);
    return number < 0 ? MIN((int64_t)floor(place), -1) : (int64_t)place;
}

static int exponent_for(const Histogram *histogram) {
    double magnitude = fmax(fabs(histogram->least), fabs(histogram->greatest));
    int exponent = ilogb(fmax(magnitude, DBL_MIN)) - (DBL_MANT_DIG - 1);
    exponent = histogram->is_of_integers ? MAX(exponent, 0) : exponent;
    while (bucket_at(histogram->greatest, exponent) - bucket_at(histogram->least, exponent) >=
           FINE_BUCKETS)
        exponent++;
    return exponent;
}

// The other's range lies within its own.
static void add_buckets(Histogram *histogram, const Histogram *other) {
    int64_t first = bucket_at(histogram->least, histogram->exponent);
    int64_t other_first = bucket_at(other->least, other->exponent);
    int shift = MIN(histogram->exponent - other->exponent, 63);
    for (int64_t i = 0; i < FINE_BUCKETS; i++)
        if (other->counts[i])
            histogram->counts[((other_first + i) >> shift) - first] += other->counts[i];
}

void histogram_cover(Histogram *histogram, double least, double greatest) {
    const Histogram before = *histogram;
    *histogram =
        (Histogram){.has_range = true,
                    .is_of_integers = before.is_of_integers,
                    .least = before.has_range ? fmin(least, before.least) : least,
                    .greatest = before.has_range ? fmax(greatest, before.greatest) : greatest};
    histogram->exponent = exponent_for(histogram);
    if (before.has_range)
        add_buckets(histogram, &before);
}

void histogram_add_number(Histogram *histogram, double number, uint64_t count) {
    int exponent = histogram->exponent;
    histogram->counts[bucket_at(number, exponent) - bucket_at(histogram->least, exponent)] += count;
}

void histogram_add_frequency(Histogram *histogram, uint64_t count) {
    uint64_t *counts = histogram->counts;
    for (size_t i = HISTOGRAM_BARS; i && counts[i - 1] < count; i--) {
        counts[i] = counts[i - 1];
        counts[i - 1] = count;
    }
    counts[HISTOGRAM_BARS] = 0;
}

void histogram_merge(Histogram *histogram, const Histogram *other) {
    if (other->has_range) {
        histogram_cover(histogram, other->least, other->greatest);
        add_buckets(histogram, other);
    }
    for (size_t i = 0; !other->has_range && i < HISTOGRAM_BARS && other->counts[i]; i++)
        histogram_add_frequency(histogram, other->counts[i]);
}

char *histogram_draw(const Histogram *histogram, char *out) {
    static const char *const heights[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t buckets = FINE_BUCKETS;
    while (buckets && !histogram->counts[buckets - 1])
        buckets--;
    // A bar is the mean of its buckets, since some have one more than others.
    size_t bars = MIN(buckets, (size_t)HISTOGRAM_BARS);
    double means[HISTOGRAM_BARS] = {0}, tallest = 0;
    for (size_t bar = 0; bar < bars; bar++) {
        size_t first = bar * buckets / bars, end = (bar + 1) * buckets / bars;
        for (size_t i = first; i < end; i++)
            means[bar] += (double)histogram->counts[i];
        means[bar] /= (double)(end - first);
        tallest = fmax(tallest, means[bar]);
    }
    for (size_t bar = 0; bar < bars; bar++) {
        const char *height = heights[(size_t)ceil(means[bar] / tallest * 8)];
        out = mempcpy(out, height, strlen(height));
    }
    return out;
}
