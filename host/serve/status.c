#include "host/serve/status.h"

void wire_status(Wire *wire, ServerStatus *status) {
    wire_string(wire, &status->socket);
    wire_string(wire, &status->device);
    WIRE_VALUE(wire, status->process);
    WIRE_VALUE(wire, status->answered_jobs);
    WIRE_VALUE(wire, status->refused_jobs);
    WIRE_VALUE(wire, status->held_bytes);
    WIRE_VALUE(wire, status->most_bytes);
    WIRE_ARRAY(wire, status->items, status->item_count);
    for (size_t i = 0; i < status->item_count; i++) {
        wire_string(wire, &status->items[i].file);
        wire_string(wire, &status->items[i].what);
        WIRE_VALUE(wire, status->items[i].bytes);
        WIRE_VALUE(wire, status->items[i].uses);
    }
}
