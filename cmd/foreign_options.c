#include "cmd/foreign_options.h"

#include <ctype.h>

#include "host/base/common.h"

// The words have no hyphens, and end with a space each.
static const struct {
    const char *words;
    const char *advice;
} foreign_options[] = {
    {"where filter ", "write the condition with --pred (-p)"},
    {"groupby group by ", "write --count-by COL[,COL...], with measures such as --sum beside it"},
    {"orderby order sortby ", "write --sort 'COL [DESC]'"},
    {"desc descending asc ascending reverse ", "the direction goes in --sort, as in 'COL DESC'"},
    {"limit head first nrows rows ",
     "write --max-count N (-m) for the first rows, or --top N for the first of those sorted"},
    {"tail last ", "write --sort 'COL DESC' --top N"},
    {"distinct distincton dedup dedupe deduplicate dropduplicates ",
     "write --unique COL[,COL...], or --unique '*' for whole rows; --count-distinct counts values"},
    {"random shuffle ", "write --sample N for a random choice of rows"},
    {"join leftjoin ", "write --lookup COL=FILE to add columns, or --in COL=FILE to keep rows"},
    {"columns cols fields ", "write --select COL[,COL...] (-s)"},
    {"exclude except omit without ", "write --drop COL[,COL...]"},
    {"update mutate redact anonymize anonymise ", "write --replace COL=EXPR"},
    {"mean average ", "write --avg EXPR"},
    {"median ", "write --quantile '0.5=EXPR'"},
};

// In any letter case, and with any hyphens and underscores.
static bool is_word(const char *name, const char *word) {
    for (; *name; name++) {
        if (*name == '-' || *name == '_')
            continue;
        TRY(*word != ' ' && tolower((unsigned char)*name) == *word);
        word++;
    }
    return *word == ' ';
}

const char *advice_on_foreign_option(const char *name) {
    for (size_t i = 0; i < COUNT_OF(foreign_options); i++)
        for (const char *word = foreign_options[i].words; *word; word = strchr(word, ' ') + 1)
            if (is_word(name, word))
                return foreign_options[i].advice;
    return NULL;
}
