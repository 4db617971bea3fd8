// The lines of --stats.
#pragma once

#include "host/io/remote/network.h"
#include "host/serve/client.h"

void print_stats(const Report *report, const Client *client, const Network *network,
                 double total_seconds);
