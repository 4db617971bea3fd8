// The parts of one group share a dictionary and perhaps pages, so a backend decodes a column of
// neighbours as one *span*, whose vector is then cut.
#pragma once

#include "host/backend/backend.h"
#include "host/format/reader.h"
#include "host/query/report.h"

// Whether two parts of one input can be neighbours in a span. A vector is cut only between tiles.
static inline bool part_continues(const Part *part, const Part *next) {
    return part->rows_after && part->rows % TILE_ROWS == 0 &&
           next->rows_before == part->rows_before + part->rows;
}

// Takes a part's rows from the front of a span's vector.
static inline Vector span_cut(Vector *rest, uint32_t rows) {
    size_t item_bits = rest->encoding == ENCODING_PLAIN ? 8 * type_width(rest->type) : rest->width;
    Vector front = *rest;
    front.rows = rows;
    rest->data = (const char *)rest->data + rows * item_bits / 8;
    if (rest->validity)
        rest->validity += rows / 64;
    return front;
}

// Of the device's memory, to decode one row of a column.
static inline double span_row_bytes(const EncodedSize *size, Type type) {
    double copies = (type_domain(type) == DOMAIN_TEXT ? 2 : 1) +
                    (size->codec == CODEC_ZSTD ? ZSTD_SCRATCH_RATIO : 0);
    return size->stored + size->expanded * copies + 2 * sizeof(uint32_t) + type_width(type);
}

static inline void span_count_pages(const DecodeTask *task, PageCounts *counts) {
    counts->refused_chunks += task->is_refused;
    for (size_t i = 0; !task->is_refused && i < task->column.page_count; i++) {
        counts->decoded++;
        counts->expanded += task->column.pages[i].codec != PAGES_UNCOMPRESSED;
        counts->expanded_on_host += task->column.pages[i].is_expanded_by_reader;
    }
}
