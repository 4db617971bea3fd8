// The C++ library's float conversions, for C. Others use value_parse.h and value_print.h.
#pragma once

#include "host/base/common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum FloatScan { FLOAT_INVALID, FLOAT_READ, FLOAT_OUT_OF_RANGE } FloatScan;

// std::from_chars over the whole text. The value is good only after FLOAT_READ.
FloatScan float64_scan(Text text, double *value);
FloatScan float32_scan(Text text, float *value);

enum { FLOAT_SCIENTIFIC_MAX = 24 };

// The fewest digits that read back the same, as `1.25e+02`. Returns their end.
char *float64_scientific(char *out, double value);
char *float32_scientific(char *out, float value);

#ifdef __cplusplus
}
#endif
