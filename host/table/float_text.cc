#include "host/table/float_text.h"

#include <charconv>

template <typename Float>
static FloatScan scan(Text text, Float *value) {
    const char *end = text.data + text.size;
    std::from_chars_result result = std::from_chars(text.data, end, *value);
    if (result.ec == std::errc::invalid_argument || result.ptr != end)
        return FLOAT_INVALID;
    return result.ec == std::errc() ? FLOAT_READ : FLOAT_OUT_OF_RANGE;
}

FloatScan float64_scan(Text text, double *value) {
    return scan(text, value);
}

FloatScan float32_scan(Text text, float *value) {
    return scan(text, value);
}

char *float64_scientific(char *out, double value) {
    return std::to_chars(out, out + FLOAT_SCIENTIFIC_MAX, value, std::chars_format::scientific).ptr;
}

char *float32_scientific(char *out, float value) {
    return std::to_chars(out, out + FLOAT_SCIENTIFIC_MAX, value, std::chars_format::scientific).ptr;
}
