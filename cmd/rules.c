#include "cmd/rules.h"

#include "cmd/names.h"

#define LONGEST_FILE (16 * MIB)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { MOST_RULES = 10000 };

bool add_rule(Job *job, const char *text, const char *place, Arena *arena, Error *error) {
    Definition rule = {.place = place};
    Text name;
    TRY(cut_assignment(text, "NAME=EXPR", &name, &rule.text, error));
    TRY(rule.name = parse_new_name(name, arena, error));
    rule.text = trim_spaces(text_of(rule.text)).data;
    if (job->rule_count == MOST_RULES)
        return FAIL(error, "a command takes at most %d rules; split them among several",
                    MOST_RULES);
    for (size_t i = 0; i < job->rule_count; i++)
        if (strcmp(job->rules[i].name, rule.name) == 0)
            return FAIL(error, "there is already a rule '%.200s', from %s; rename one", rule.name,
                        job->rules[i].place);
    TRY(ARENA_GROW(arena, job->rules, job->rule_count, error));
    job->rules[job->rule_count++] = rule;
    return true;
}

static char *copy_text(Source *source, Arena *arena, Error *error) {
    Text text;
    TRY(source_peek(source, LONGEST_FILE + 1, &text, error));
    TRY((text.size <= LONGEST_FILE && !memchr(text.data, '\0', text.size)) ||
        FAIL(error, "rules must be UTF-8 text of at most %zu MiB", LONGEST_FILE / MIB));
    return arena_copy(arena, text, error);
}

// A line ends in LF, CRLF or CR. After the last, `rest` is NULL.
static char *cut_line(char **rest) {
    char *end = strpbrk(*rest, "\r\n");
    bool is_pair = end && end[0] == '\r' && end[1] == '\n';
    char *line = strsep(rest, "\r\n");
    if (is_pair)
        ++*rest;
    return line;
}

bool add_rules_of_file(Job *job, const char *path, Arena *arena, Error *error) {
    Source *source = source_open(path, NULL, error);
    char *rest = source ? copy_text(source, arena, error) : NULL;
    source_close(source);
    if (!rest)
        return FAIL_AT(error, "%s", path);
    if (strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        rest += strlen(BYTE_ORDER_MARK);
    size_t earlier_rules = job->rule_count;
    for (size_t number = 1; rest; number++) {
        Text line = trim_spaces(text_of(cut_line(&rest)));
        if (!line.size || line.data[0] == '#')
            continue;
        const char *text = arena_copy(arena, line, error);
        const char *place = arena_format(arena, error, "%s:%zu", path, number);
        TRY(text && place);
        if (!add_rule(job, text, place, arena, error))
            return FAIL_AT(error, "%s", place);
    }
    return job->rule_count > earlier_rules ||
           FAIL(error, "%s has no rules; write one NAME=EXPR a line", path);
}
