#include "cmd/rules.h"

#include "host/query/names.h"

#define LONGEST_FILE (16 * MIB)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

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

bool add_rules_of_file(QueryBuilder *builder, const char *path, Error *error) {
    const Query *query = builder->query;
    Arena *arena = builder->arena;
    Source *source = source_open(path, NULL, error);
    char *rest = source ? copy_text(source, arena, error) : NULL;
    source_close(source);
    if (!rest)
        return FAIL_AT(error, "%s", path);
    if (string_starts_with(rest, BYTE_ORDER_MARK))
        rest += strlen(BYTE_ORDER_MARK);
    size_t earlier_rules = query->rule_count;
    for (size_t number = 1; rest; number++) {
        Text line = trim_spaces(text_of(cut_line(&rest)));
        if (!line.size || line.data[0] == '#')
            continue;
        const char *text = arena_copy(arena, line, error);
        const char *place = arena_format(arena, error, "%s:%zu", path, number);
        TRY(text && place);
        if (!query_set(builder, (Setting){OPTION_RULES, text, place}, error))
            return FAIL_AT(error, "%s", place);
    }
    return query->rule_count > earlier_rules ||
           FAIL(error, "%s has no rules; write one NAME=EXPR a line", path);
}
