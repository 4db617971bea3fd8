#include <ctype.h>

#include "cmd/help/choices.h"
#include "cmd/help/examples.h"
#include "cmd/help/help.h"
#include "host/base/version.h"
#include "host/expr/functions/function.h"

static const char description[] =
    ".TH BITFILTER 1 " BITFILTER_DATE " \"bitfilter " BITFILTER_VERSION "\" \"User Commands\"\n"
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "bitfilter \\- filter, count and convert tables: grep for columnar data\n"
    ".SH SYNOPSIS\n"
    ".B bitfilter\n"
    ".RI [ OPTION \"]... [\" FILE | DIR | \\fB\\-\\fP ]...\n"
    ".SH DESCRIPTION\n"
    ".B bitfilter\n"
    "filters, looks up and counts the rows of Parquet,\n"
    "Arrow, CSV and its own .col files.\n"
    "It uses an NVIDIA GPU where that is faster,\n"
    "and gives the same answer on every device\n"
    "and from every format.\n"
    "With no condition every row is selected, which converts the input.\n"
    ".PP\n"
    "The inputs form one table, in the order given;\n"
    "with none, standard input is read.\n"
    "Binary formats are known by their first bytes,\n"
    "and anything else is delimited text.\n"
    "gzip and zstd are expanded on the way.\n"
    "A folder is every data file under it, and its\n"
    ".IB key = value\n"
    "folders are columns.\n"
    ".PP\n"
    "Work happens in this order, however the options are arranged:\n"
    "added columns, selection,\n"
    ".BR \\-v ,\n"
    ".BR \\-m ,\n"
    "counters,\n"
    ".BR \\-\\-select .\n"
    ".PP\n"
    "Rows keep their input order.\n"
    "A pipe gets all of them as CSV with a header.\n"
    "A terminal gets an aligned table of the first 100 and the total,\n"
    "and never a binary format.\n"
    "An output file is the whole new result or is untouched,\n"
    "so it may also be an input.\n"
    ".SH OPTIONS\n"
    "Options and inputs may come in any order, and\n"
    ".B \\-\\-\n"
    "ends the options.\n"
    "A column name that holds a comma, = or : goes in double quotes.\n"
    ".PP\n"
    "In\n"
    ".IB COL = FILE\\c\n"
    ".RB [ :\\c\n"
    ".IR KEY ],\n"
    "the file is in any input format, and\n"
    ".I KEY\n"
    "defaults to its column named\n"
    ".IR COL ,\n"
    "or to its only column.\n"
    "Several columns on each side, with commas between, are a compound key.\n";

static const char expressions[] =
    ".SH EXPRESSIONS\n"
    ".I EXPR\n"
    "is the language of SQL\\(aqs WHERE, which may also be spelled as in C.\n"
    "\\(aqtext\\(aq is a string, and \\(dqodd name\\(dq is a column.\n"
    "Keywords and functions ignore letter case.\n"
    "The operators, tightest first:\n"
    ".TP\n"
    ".B * / %\n"
    "Arithmetic on integers and decimals is exact within 128 bits,\n"
    "and past that an error.\n"
    "/ gives a float64, and dividing by zero gives NULL.\n"
    ".TP\n"
    ".B + \\-\n"
    "Also a date and a number of days, or the days between two dates.\n"
    ".TP\n"
    ".B &\n"
    "The bits that two integers share.\n"
    ".TP\n"
    ".B = == != <> < <= > >=\n"
    "Integers and decimals compare exactly, and strings by their bytes.\n"
    "Beside a date, time or timestamp,\n"
    "a string is ISO 8601, in the column's time zone unless it has an offset.\n"
    ".TP\n"
    ".B BETWEEN, IN, LIKE, ILIKE, \\(ti, IS NULL\n"
    "These bind as = does.\n"
    "IN takes a list in parentheses, or the name of a\n"
    ".BR \\-\\-set .\n"
    "\\(ti searches for a PCRE2 pattern.\n"
    ".TP\n"
    ".B NOT, AND, OR\n"
    "Also spelled !, && and ||.\n"
    ".PP\n"
    "CASE [x] WHEN a THEN b ... [ELSE c] END chooses a value,\n"
    "and x IS [NOT] DISTINCT FROM y takes NULL as one.\n"
    "CAST(x AS type) converts, and TRY_CAST gives NULL where that fails.\n"
    "INTERVAL 90 MINUTE is a duration, as is a timestamp minus a timestamp.\n"
    "The functions:\n";

static const char logic[] = ".PP\n"
                            "Logic has three values:\n"
                            "a row whose x is NULL passes neither x > 5 nor NOT x > 5, though\n"
                            ".B \\-v\n"
                            "and\n"
                            ".B \\-\\-not\\-in\n"
                            "keep it.\n"
                            "Only != is true of NaN.\n";

static const char variables[] =
    ".SH ENVIRONMENT\n"
    ".TP\n"
    ".B BITFILTER_DEVICE\n"
    "The default for\n"
    ".BR \\-\\-device .\n"
    ".TP\n"
    ".B BITFILTER_ISA\n"
    "scalar, avx2 or avx512, in place of the best that the processor has.\n"
    ".TP\n"
    ".B BITFILTER_SKIPPING\n"
    "With off, no file, row group or page is skipped for its path or statistics.\n"
    ".TP\n"
    ".B BITFILTER_SPILL\n"
    "For tests: with always, whatever can spill to disk does so at tiny sizes.\n"
    ".TP\n"
    ".B BITFILTER_SHARING\n"
    "For tests: with always, auto takes turns on the CPU and a GPU wherever a job allows it.\n"
    ".TP\n"
    ".B BITFILTER_NARROWING\n"
    "For tests: with always, a key table of any size is built of just the keys that rows ask for.\n"
    ".TP\n"
    ".B BITFILTER_SOCKET\n"
    "Where the server listens, in place of a socket under\n"
    ".BR XDG_RUNTIME_DIR .\n"
    ".TP\n"
    ".B BITFILTER_SETTLE_SECONDS\n"
    "How long ago a file must have changed for the server to keep it;\n"
    "the default is 2.\n"
    ".TP\n"
    ".B BITFILTER_TRUST_FILE_TIMES\n"
    "With on, the server also keeps files that could change without their times,\n"
    "such as those on a network file system.\n"
    ".TP\n"
    ".BR AWS_ACCESS_KEY_ID \", \" AWS_SECRET_ACCESS_KEY \", \" AWS_SESSION_TOKEN\n"
    "The keys for s3:// URLs. With none here or in the profile, requests are anonymous.\n"
    ".TP\n"
    ".BR AWS_REGION \", \" AWS_ENDPOINT_URL\n"
    "The bucket\\(aqs region, by default us\\-east\\-1; another store than Amazon\\(aqs.\n"
    ".TP\n"
    ".B AWS_PROFILE\n"
    "The profile, in ~/.aws/credentials and ~/.aws/config, that fills in what those leave out.\n"
    ".TP\n"
    ".BR AWS_CA_BUNDLE \", \" SSL_CERT_FILE \", \" SSL_CERT_DIR\n"
    "A file, or a folder, of certificates to trust in place of the system\\(aqs.\n"
    ".TP\n"
    ".B AWS_MAX_ATTEMPTS\n"
    "How often a request is tried; the default is 8.\n"
    ".TP\n"
    ".B BITFILTER_STALL_SECONDS\n"
    "How long an attempt may go without a byte; the default is 30.\n"
    ".TP\n"
    ".B TZDIR\n"
    "The absolute path of the tz database, in place of /usr/share/zoneinfo.\n"
    ".TP\n"
    ".B NO_COLOR\n"
    "If it is not empty, or\n"
    ".B TERM\n"
    "is dumb, there is no colour.\n"
    ".TP\n"
    ".B TMPDIR\n"
    "Where temporary copies go, such as that of Parquet from a pipe.\n"
    ".SH EXIT STATUS\n"
    ".TP\n"
    ".B 0\n"
    "Success, even with no match.\n"
    ".TP\n"
    ".B 1\n"
    ".B \\-q\n"
    "found no row, or more rows failed a rule than\n"
    ".B \\-\\-max\\-fail\n"
    "allows.\n"
    ".TP\n"
    ".B 2\n"
    "Any error.\n"
    ".PP\n"
    "If its output\\(aqs reader goes away,\n"
    "it ends at once and silently, by SIGPIPE.\n";

static const char references[] = ".SH SEE ALSO\n"
                                 ".BR awk (1),\n"
                                 ".BR grep (1),\n"
                                 ".BR pcre2pattern (3)\n"
                                 ".PP\n"
                                 "The full manual is the docs folder of the source.\n";

// Left as they are, some of these would be typeset as characters that a shell does not take.
static void print_character(FILE *out, char character) {
    switch (character) {
    case '\\': (void)fputs("\\e", out); break;
    case '-': (void)fputs("\\-", out); break;
    case '\'': (void)fputs("\\(aq", out); break;
    case '"': (void)fputs("\\(dq", out); break;
    default: (void)fputc(character, out); break;
    }
}

static void print_text(FILE *out, const char *text) {
    while (*text)
        print_character(out, *text++);
}

// In short lines, as mandoc likes them. `\&` keeps a first dot from starting a line.
static void print_prose(FILE *out, const char *text) {
    const size_t enough = 56;
    for (size_t column = 0; *text; text++) {
        bool breaks = *text == ' ' && column > enough;
        column = breaks ? 0 : column + 1;
        if (breaks)
            (void)fputs("\n\\&", out);
        else
            print_character(out, *text);
    }
}

static void print_capitalised(FILE *out, const char *text) {
    print_character(out, (char)toupper(*text));
    print_prose(out, text + 1);
}

static void print_option(FILE *out, OptionId id) {
    const Option *option = &option_table[id];
    (void)fputs(".TP\n", out);
    if (option->letter)
        (void)fprintf(out, "\\fB\\-%c\\fR, ", option->letter);
    (void)fputs("\\fB\\-\\-", out);
    print_text(out, option->name);
    if (option->argument) {
        (void)fputs(" \\fI", out);
        print_text(out, option->argument);
    }
    (void)fputs("\\fR\n", out);
    print_capitalised(out, option->help);
    if (help_lists_choices(id)) {
        (void)fputc('\n', out);
        print_prose(out, choices_of(id, ", ").text);
    }
    (void)fputs(strchr(option->help, '\0')[-1] == '.' ? "\n" : ".\n", out);
}

static void print_examples(FILE *out) {
    (void)fputs(".SH EXAMPLES\n", out);
    for (const Example *example = examples; example->command; example++) {
        (void)fputs(".TP 2\n", out);
        print_capitalised(out, example->purpose);
        (void)fputs(":\n.EX\n", out);
        print_text(out, example->command);
        (void)fputs("\n.EE\n", out);
    }
}

static void print_functions(FILE *out) {
    for (size_t i = 0; function_at(i); i++) {
        const Function *function = function_at(i);
        (void)fprintf(out, ".TP\n.B %s(%s)\n", function->name, function->parameters);
        print_prose(out, function->summary);
        (void)fputs(".\n", out);
    }
}

void print_man_page(FILE *out) {
    (void)fputs(description, out);
    for (OptionId id = 0; id < OPTION_TOTAL; id++) {
        if (starts_section(id)) {
            (void)fputs(".SS ", out);
            print_text(out, section_titles[option_table[id].section]);
            (void)fputc('\n', out);
        }
        print_option(out, id);
    }
    (void)fputs(expressions, out);
    print_functions(out);
    (void)fputs(logic, out);
    (void)fputs(variables, out);
    print_examples(out);
    (void)fputs(references, out);
}
