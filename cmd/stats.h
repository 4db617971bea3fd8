// The lines of --stats.
#pragma once

#include "host/serve/client.h"

void print_stats(const JobReport *report, const Client *client, double total_seconds);
