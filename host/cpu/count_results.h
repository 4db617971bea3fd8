// From the records of finished groups to chunks.
#pragma once

#include "host/cpu/count_top.h"

// What holds for all of a counter's groups, once its workers have handed them over.
typedef struct ResultForm {
    const CpuCounter *cpu;
    const RecordLayout *layout; // wide if any worker's is
    bool checks_totals;
    size_t row_bytes; // of a chunk, without text
    bool has_text;    // beyond that
} ResultForm;

ResultForm result_form_of(const CpuCounter *cpu);

// Takes the next few of a partition's groups, as counted_list does. It offers them to the ranking,
// or without one adds them to `listed`, an array of TaggedGroup.
MUST_USE bool results_collect(const ResultForm *form, CountedGroups *groups, size_t partition,
                              size_t *next, bool *has_more, Ranking *ranking, Buffer *listed,
                              Error *error);

// Leaves the chunk as it is if none are listed.
MUST_USE bool results_write(const ResultForm *form, const Buffer *listed, Arena *arena,
                            Chunk *chunk, Error *error);

// The same for the group that has no tag.
MUST_USE bool results_write_untagged(CpuCounter *cpu, Arena *arena, Chunk *chunk, Error *error);
