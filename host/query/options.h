// The options, as options.def lists them.
#pragma once

#include "host/base/common.h"

// In the order of the help.
typedef enum OptionId {
#define OPTION(id, ...) OPTION_##id,
#include "host/query/options.def"
#undef OPTION
    OPTION_TOTAL,
} OptionId;

typedef enum Section {
    SECTION_INPUTS,
    SECTION_TEXT,
    SECTION_SELECTING,
    SECTION_LOOKUPS,
    SECTION_COUNTERS,
    SECTION_RULES,
    SECTION_ORDER,
    SECTION_OUTPUTS,
    SECTION_RUNNING,
    SECTION_TOTAL,
} Section;

typedef struct Option {
    Section section;
    char letter; // or 0
    const char *name;
    const char *argument; // how the help shows it, and so what a shell offers; or NULL
    // Where there is little room, only what precedes a semicolon is shown. A last colon stands for
    // the option's choices.
    const char *help;
} Option;

extern const Option option_table[OPTION_TOTAL];
extern const char *const section_titles[SECTION_TOTAL];

// A bit for each option.
typedef Uint128 OptionSet;
#define OPTION_BIT(id) ((OptionSet)1 << (id))

static_assert(OPTION_TOTAL <= 128, "an OptionSet has no room for another option");

OptionSet options_of(Section section);

// The name of the first option of a set that is not empty.
const char *first_option_name(OptionSet set);
