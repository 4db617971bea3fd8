// How a job's outputs come by their names. Where one replaces an input, the others may hold the
// only copy of some rows: they reach the disk and get their names first, so that not even SIGKILL
// or a power cut in between loses a row.
#include "host/io/descriptor.h"
#include "host/io/marks.h"
#include "host/io/path.h"
#include "host/io/url.h"
#include "host/output/destinations.h"

static bool is_stream(const Destination *destination) {
    return destination->sink && sink_is_direct(destination->sink);
}

static bool finish_outputs(Destination *roles, bool streams, bool syncs, Error *error) {
    size_t outputs = 0;
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        outputs += roles[role].output != NULL;
    for (Destination *destination = roles; destination < roles + ROLE_COUNT; destination++) {
        if (!destination->output || is_stream(destination) != streams)
            continue;
        TRY(output_finish(destination->output, error));
        if (destination->sink && syncs)
            sink_demand_sync(destination->sink);
        if (destination->sink && outputs > 1)
            sink_demand_staging(destination->sink);
        TRY(!destination->sink || sink_finish(destination->sink, error));
    }
    return true;
}

static bool add_files(Destination *roles, bool over_inputs, Renaming *renamings, size_t *count,
                      Error *error) {
    size_t first = *count;
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
        Sink *sink = roles[role].sink;
        if (!sink || sink_is_direct(sink) || roles[role].replaces_input != over_inputs)
            continue;
        TRY(sink_get_ready(sink, &renamings[*count], error));
        Renaming added = renamings[*count];
        added.old_was_read = over_inputs;
        // What cannot be taken back comes as late as it may.
        size_t place = (*count)++;
        for (; place > first && renamings[place - 1].commit.is_final && !added.commit.is_final;
             place--)
            renamings[place] = renamings[place - 1];
        renamings[place] = added;
    }
    return true;
}

bool destinations_publish(Destinations *destinations, Error *error) {
    Destination *roles = destinations->roles;
    bool syncs = false;
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        syncs |= roles[role].replaces_input;
    Renaming room[ROLE_COUNT], *renamings = room;
    size_t count = 0;
    Folder *folder = roles[ROLE_RESULT].folder;
    TRY(finish_outputs(roles, false, syncs, error) &&
        (!folder || (renamings = folder_get_ready(folder, syncs, ROLE_COUNT, &count, error))));
    size_t first_file = count;
    TRY(add_files(roles, false, renamings, &count, error) &&
        add_files(roles, true, renamings, &count, error));
    for (size_t i = first_file; syncs && i + 1 < count; i++)
        renamings[i].barrier = BARRIER_FOLDER;
    const Context *context = destinations->context;
    bool replaces_file = destinations->replacement && !is_url(destinations->query->output);
    const FileMarks *marks = replaces_file ? destinations->replacement->marks : NULL;
    TRY(!marks || !marks->count ||
        marks_attach(*marks, renamings, context->temporaries, context->memory, error));
    // A stream's ending says that the job has succeeded, and cannot be taken back.
    TRY(finish_outputs(roles, true, false, error));
    TRY(rename_together(renamings, count, context->temporaries, error));
    if (folder && folder_has_files(folder))
        append_remove_placeholder(&destinations->append);
    // The last rename cannot be taken back, but an erasure is not done until it is on disk.
    Path parent = replaces_file ? path_parent(renamings->to) : (Path){0};
    return !replaces_file || folder_sync_entries(parent.text, false) ||
           FAIL_SYSTEM(error, "cannot write %s", renamings->name);
}
