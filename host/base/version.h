// The product's version, which the command prints and some formats record.
#pragma once

#define BITFILTER_VERSION "0.2.0"
#define BITFILTER_DATE "2026-12-31" // of that version, for the man page
