// The product's version, which the command prints and some formats record.
#pragma once

#define BITFILTER_VERSION "0.1.0"
