// How a job's outputs come by their names. Where one replaces an input, the others may hold the
// only copy of some rows: they reach the disk and get their names first, so that not even SIGKILL
// or a power cut in between loses a row.
#include "host/engine/destinations.h"

static bool finish_outputs(Destination *roles, Error *error) {
    bool syncs = false;
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        syncs |= roles[role].replaces_input;
    for (Destination *destination = roles; destination < roles + ROLE_COUNT; destination++) {
        if (!destination->output)
            continue;
        TRY(output_finish(destination->output, error));
        if (destination->sink && syncs)
            sink_demand_sync(destination->sink);
        TRY(!destination->sink || sink_finish(destination->sink, error));
        TRY(!destination->folder || !syncs || folder_sync(destination->folder, error));
    }
    return true;
}

static bool add_files(Destination *roles, bool over_inputs, Renaming *renamings, size_t *count,
                      Error *error) {
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
        Sink *sink = roles[role].sink;
        if (sink && !sink_is_direct(sink) && roles[role].replaces_input == over_inputs)
            TRY(sink_get_ready(sink, &renamings[(*count)++], error) &&
                (!over_inputs || sink_check_old_file(sink, error)));
    }
    return true;
}

bool destinations_publish(Destinations *destinations, Error *error) {
    Destination *roles = destinations->roles;
    Renaming renamings[ROLE_COUNT];
    size_t count = 0;
    if (roles[ROLE_RESULT].folder)
        renamings[count++] = folder_renaming(roles[ROLE_RESULT].folder);
    return finish_outputs(roles, error) && add_files(roles, false, renamings, &count, error) &&
           add_files(roles, true, renamings, &count, error) &&
           temporaries_rename(renamings, count, error);
}
