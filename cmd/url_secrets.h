// A URL's user, password and query may be secret, so only the network gets to see them.
#pragma once

#include "host/io/remote/network.h"
#include "host/query/query.h"

// Gives the query's URLs names without those, and blots them out of the process's arguments.
MUST_USE bool hide_url_secrets(Query *query, Network *network, char **arguments, Error *error);

// For a message about arguments that could not be parsed.
void blot_out_secrets(char *message);
