#include "host/query/options.h"

const char *const section_titles[SECTION_TOTAL] = {
    [SECTION_INPUTS] = "Inputs",
    [SECTION_TEXT] = "Delimited inputs",
    [SECTION_SELECTING] = "Selecting rows (conditions repeat, and join with AND)",
    [SECTION_LOOKUPS] = "Adding columns",
    [SECTION_COUNTERS] = "Counters (a summary of the selected rows, in place of them)",
    [SECTION_RULES] = "Data-quality rules (the result is rule,pass,fail,null)",
    [SECTION_ORDER] = "Order and duplicates",
    [SECTION_OUTPUTS] = "Outputs",
    [SECTION_RUNNING] = "Running",
};

const Option option_table[OPTION_TOTAL] = {
#define OPTION(id, section, letter, name, argument, setter, member, help)                          \
    {SECTION_##section, letter, name, argument, help},
#include "host/query/options.def"
#undef OPTION
};

OptionSet options_of(Section section) {
    OptionSet set = 0;
    for (OptionId id = 0; id < OPTION_TOTAL; id++)
        if (option_table[id].section == section)
            set |= OPTION_BIT(id);
    return set;
}

const char *first_option_name(OptionSet set) {
    OptionId id = 0;
    while (!(set & OPTION_BIT(id)))
        id++;
    return option_table[id].name;
}
