#include "cmd/help.h"

#include "cmd/options.h"
#include "cmd/values.h"
#include "host/base/version.h"

enum { HELP_COLUMN = 34, LINE_WIDTH = 80 };

static const char introduction[] =
    "Usage: bitfilter [OPTION]... [FILE|DIR|-]...\n"
    "Filter, count and convert tables: grep for columnar data.\n"
    "\n"
    "  bitfilter --pred 'x>5' in.col                 # the matching rows\n"
    "  bitfilter events.csv.gz -o events.col         # convert\n"
    "  bitfilter --not-in usr=erased.csv day/ -o clean.parquet\n"
    "  bitfilter -p \"mode IN ('AIR','SHIP')\" --count-by mode --sum price in.col\n";

static const char conclusion[] =
    "\n"
    "EXPR is SQL's WHERE, with 'text' for a string and \"odd name\" for a column:\n"
    "  = != < <= > >=   AND OR NOT   BETWEEN   IN (...)   IS NULL   LIKE ILIKE ~\n"
    "  + - * / % &   abs isnan coalesce length lower upper date year month day hour\n"
    "Elsewhere, put a name that holds , = or : in double quotes.\n"
    "COL,COL=FILE:KEY,KEY is a compound key.\n"
    "\n"
    "Exit status: 0 for success, even with no match; 1 as -q and --max-fail say;\n"
    "2 for any error.\n";

void print_short_help(FILE *out) {
    (void)fprintf(out, "%s\nName an input, or pipe one in. 'bitfilter --help' lists the options.\n",
                  introduction);
}

// Prints words from the help column on. The line so far is `column` wide.
static void print_wrapped(FILE *out, int column, const char *words) {
    if (column < HELP_COLUMN)
        column += fprintf(out, "%*s", HELP_COLUMN - 1 - column, "");
    while (*words) {
        int length = (int)strcspn(words, " ");
        if (column + 1 + length > LINE_WIDTH)
            column = fprintf(out, "\n%*s", HELP_COLUMN - 1, "") - 1;
        column += fprintf(out, " %.*s", length, words);
        words += length + (words[length] == ' ');
    }
    (void)fputc('\n', out);
}

static void print_option(FILE *out, OptionId id) {
    const Option *option = &options[id];
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s", option->name);
    if (option->argument)
        column += fprintf(out, " %s", option->argument);
    print_wrapped(out, column, option->help);
    if (id == OPTION_FROM || id == OPTION_TO) {
        FormatList list = list_formats(id == OPTION_FROM ? FOR_READING : FOR_WRITING);
        print_wrapped(out, 0, list.text);
    }
}

void print_help(FILE *out) {
    (void)fprintf(out, "%s\nThe inputs form one table. With none, standard input is read.\n",
                  introduction);
    for (OptionId id = 0; id < OPTION_TOTAL; id++) {
        if (id == 0 || options[id].section != options[id - 1].section)
            (void)fprintf(out, "\n%s:\n", section_titles[options[id].section]);
        print_option(out, id);
    }
    (void)fputs(conclusion, out);
}

void print_version(FILE *out) {
    (void)fputs("bitfilter " BITFILTER_VERSION "\n", out);
}
