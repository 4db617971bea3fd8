#include "host/dataset/survey.h"

#include "host/dataset/lookahead.h"

bool dataset_survey(Dataset *dataset, size_t most_inputs,
                    bool (*visit)(void *context, TablePart *part), void *context) {
    Error error;
    Arena scratch = {.memory = dataset->options.memory};
    Dataset *fork = dataset_preview(dataset, most_inputs, &error);
    bool succeeded = fork;
    if (fork)
        lookahead_start(fork, forecaster_of_columns(NULL));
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
