// The words that SQL and other tools have for this command's options.
#pragma once

// What to write in place of a name without its dashes, or NULL if it is no such word.
const char *advice_on_foreign_option(const char *name);
