#include "host/dataset/survey.h"

#include "host/dataset/lookahead.h"

static void thin_inputs(Dataset *fork, size_t stride) {
    size_t seen = 0;
    for (Input *input = fork->inputs; input < fork->inputs + fork->input_count; input++)
        if (!input->is_passed_over && seen++ % stride)
            dataset_pass_over(fork, input);
}

bool dataset_survey(Dataset *dataset, size_t stride, bool (*visit)(void *context, TablePart *part),
                    void *context) {
    Error error;
    Arena scratch = {.memory = dataset->options.memory};
    Dataset *fork = dataset_preview(dataset, &error);
    bool succeeded = fork;
    if (fork) {
        thin_inputs(fork, stride);
        lookahead_start(fork, forecaster_of_columns(NULL));
    }
    for (bool found = true; succeeded && found; arena_reset(&scratch)) {
        TablePart part;
        succeeded = dataset_next_part(fork, &scratch, &part, &found, &error);
        if (!succeeded || !found)
            continue;
        succeeded = table_part_open(&part, &error);
        if (succeeded && part.part.rows && !part.is_foreign)
            found = visit(context, &part);
        table_part_close(&part);
    }
    if (fork)
        lookahead_stop(fork);
    dataset_close(fork);
    arena_free(&scratch);
    return succeeded;
}
