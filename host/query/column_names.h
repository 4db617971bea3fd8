// The setters of --rename and --take, and what else asks about the names that options give.
#pragma once

#include "host/query/settings.h"

MUST_USE bool add_renames(QueryBuilder *builder, NewNames *renames, const char *value,
                          Error *error);

// To the last --lookup or --asof so far.
MUST_USE bool add_taken(QueryBuilder *builder, Step **steps, const char *value, Error *error);

// What --rename makes of a column's name.
const char *query_output_name(const Query *query, const char *column);

// These go by the text alone, in any letter case. `text` may be NULL.
bool text_mentions(const char *text, const char *column);
bool names_include(Names names, const char *column);

// A column that a condition names before a --replace of it, as if to test the old values; or NULL.
const char *query_tests_before_replacing(const Query *query);
