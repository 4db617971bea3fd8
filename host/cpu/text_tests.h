// Faster ways to the answers of text_ops.h, for a register whose text has one source.
#pragma once

#include "host/cpu/registers.h"

// The most entries of a list that are worth comparing one after another.
enum { SHORT_LIST = 16 };

// Each replaces the text of the `live` rows with 1 or 0.
typedef struct TextTestKernels {
    void (*like)(Register *text, const TileBits *live, const Operand *pattern);
    // These two need text in its stored case, and `in_list` a short list.
    void (*range)(Register *text, const TileBits *live, const Operand *bounds);
    void (*in_list)(Register *text, const TileBits *live, const Operand *list);
} TextTestKernels;

ISA_DECLARE(TextTestKernels, text_test_kernels)
