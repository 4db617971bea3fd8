#include "cmd/help/help.h"

#include "cmd/help/choices.h"
#include "cmd/help/examples.h"
#include "host/base/version.h"
#include "host/expr/functions/function.h"

enum { HELP_COLUMN = 35, LINE_WIDTH = 80 };

static const char operators[] =
    "\n"
    "EXPR is SQL's WHERE, with 'text' for a string and \"odd name\" for a column:\n"
    "  = != < <= > >=   AND OR NOT   BETWEEN   IN (...)   IS NULL   LIKE ILIKE ~\n"
    "  CASE WHEN ... END   CAST(x AS type)   TRY_CAST   IS DISTINCT FROM   INTERVAL\n";

static const char conclusion[] =
    "Elsewhere, put a name that holds , = or : in double quotes.\n"
    "COL,COL=FILE:KEY,KEY is a compound key.\n"
    "\n"
    "Exit status: 0 for success, even with no match; 1 as -q and --max-fail say;\n"
    "2 for any error.\n";

static void print_introduction(FILE *out) {
    (void)fputs("Filter, count and convert tables: grep for columnar data.\n\n", out);
    int width = 0;
    for (size_t i = 0; i < HELP_EXAMPLES; i++)
        width = MAX(width, (int)strlen(examples[i].command));
    for (size_t i = 0; i < HELP_EXAMPLES; i++)
        (void)fprintf(out, "  %-*s  # %s\n", width, examples[i].command, examples[i].purpose);
    (void)fputs("\nUsage: bitfilter [OPTION]... [FILE|DIR|-]...\n", out);
}

void print_hint(FILE *out) {
    print_introduction(out);
    (void)fputs("Name an input, or pipe one in. 'bitfilter --help' lists the options.\n", out);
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

// Returns the width.
static int print_spelling(FILE *out, const Option *option) {
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s", option->name);
    return column + (option->argument ? fprintf(out, " %s", option->argument) : 0);
}

void print_usage(FILE *out) {
    static const OptionId commonest[] = {
        OPTION_PRED,     OPTION_IN,  OPTION_INVERT, OPTION_MAX_COUNT, OPTION_LOOKUP, OPTION_COUNT,
        OPTION_COUNT_BY, OPTION_SUM, OPTION_OUTPUT, OPTION_SELECT,    OPTION_SCHEMA};
    print_introduction(out);
    for (size_t i = 0; i < COUNT_OF(commonest); i++) {
        Text summary = option_summary(commonest[i]);
        int gap = HELP_COLUMN - print_spelling(out, &option_table[commonest[i]]);
        (void)fprintf(out, "%*s%.*s\n", gap, "", (int)summary.size, summary.data);
    }
    (void)fputs("\n'bitfilter --help' lists every option, and 'man bitfilter' tells more.\n", out);
}

static void print_expressions(FILE *out) {
    (void)fputs(operators, out);
    int column = fprintf(out, "  + - * / %% &  ");
    for (size_t i = 0; function_at(i); i++) {
        const char *name = function_at(i)->name;
        if (column + 1 + (int)strlen(name) > LINE_WIDTH)
            column = fprintf(out, "\n ") - 1;
        column += fprintf(out, " %s", name);
    }
    (void)fputc('\n', out);
}

void print_help(FILE *out) {
    print_introduction(out);
    (void)fputs("The inputs form one table. With none, standard input is read.\n", out);
    for (OptionId id = 0; id < OPTION_TOTAL; id++) {
        if (starts_section(id))
            (void)fprintf(out, "\n%s:\n", section_titles[option_table[id].section]);
        print_wrapped(out, print_spelling(out, &option_table[id]), option_table[id].help);
        if (help_lists_choices(id))
            print_wrapped(out, 0, choices_of(id, ", ").text);
    }
    print_expressions(out);
    (void)fputs(conclusion, out);
}

void print_version(FILE *out) {
    (void)fputs("bitfilter " BITFILTER_VERSION "\n", out);
}

PrintDocument *parse_document(const char *name, Error *error) {
    static const struct {
        const char *name;
        PrintDocument *print;
    } documents[] = {{"man", print_man_page},
                     {"bash", print_bash_completion},
                     {"zsh", print_zsh_completion},
                     {"fish", print_fish_completion}};
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        if (strcmp(name, documents[i].name) == 0)
            return documents[i].print;
    error_set(error, "there is no '%.200s' to print; use one of %s", name,
              choices_of(OPTION_GENERATE, ", ").text);
    return NULL;
}
