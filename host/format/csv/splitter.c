// Whether a line end finishes a row depends on the quotes in all the text before it. So each thread
// first scans its own block for both cases: that its first line end is inside quotes, and that it
// is outside. Then the threads take turns, in the order of their blocks. A turn is short: it scans
// the unfinished row of the earlier blocks up to that line end, which tells the case, and leaves
// its own unfinished row and line number for the next.
//
// The blocks `a,1\nb,` and `2\nc` give the passages `a,1\n` and `b,2\n`, and leave `c` unfinished.
#include "host/format/csv/splitter.h"

// What a block shows by itself.
typedef struct BlockSurvey {
    size_t size;      // without a last CR, which may be half of a CRLF
    size_t head_size; // through a first line end; 0 if there is none
    Survey body;      // of what follows that
} BlockSurvey;

// Whether an escape before the line end at `at` may make it part of a field.
static bool may_be_escaped(const char *text, size_t at, CsvSyntax syntax) {
    at -= at && text[at] == '\n' && text[at - 1] == '\r';
    return syntax.escape != NO_CHARACTER && (at == 0 || text[at - 1] == syntax.escape);
}

// The size through the first `byte` that surely ends a line; 0 if there is none.
static size_t size_through(Text text, char byte, CsvSyntax syntax) {
    for (size_t size = 0; size < text.size;) {
        const char *found = memchr(text.data + size, byte, text.size - size);
        TRY(found);
        size = (size_t)(found + 1 - text.data);
        bool is_half = byte == '\r' && size < text.size && text.data[size] == '\n';
        if (!is_half && !may_be_escaped(text.data, size - 1, syntax))
            return size;
    }
    return 0;
}

static BlockSurvey survey_block(const TextBlock *block, CsvSyntax syntax) {
    BlockSurvey survey = {.size = block->size};
    if (survey.size && block->data[survey.size - 1] == '\r')
        survey.size--;
    Text text = {block->data, survey.size};
    survey.head_size = size_through(text, '\n', syntax);
    if (!survey.head_size)
        survey.head_size = size_through(text, '\r', syntax);
    Text body = {block->data + survey.head_size, survey.size - survey.head_size};
    survey.body = scan_survey(body, syntax);
    return survey;
}

static bool take_turn(CsvSplitter *splitter, const TextBlock *block, const BlockSurvey *survey,
                      Arena *arena, Passage *passage, Error *error) {
    Buffer *unfinished = &splitter->lines.unfinished;
    size_t carried = unfinished->size;
    size_t size = carried + block->size;
    *passage = (Passage){.text = {block->data, 0}, .first_line = splitter->lines.line};
    TRY(carried <= ROW_MAX_BYTES || fail_long_row(splitter->lines.line, error));
    if (!survey->head_size && !block->is_last)
        return buffer_append(unfinished, block->data, block->size, error);

    TRY(buffer_append(unfinished, block->data, survey->head_size, error));
    Survey head = scan_survey((Text){unfinished->data, unfinished->size}, splitter->syntax);
    size_t body_rows = survey->body.if_quoted[head.if_quoted[0].ends_quoted].rows_size;
    size_t rows_size = body_rows ? unfinished->size + body_rows : head.if_quoted[0].rows_size;
    if (!rows_size && !block->is_last)
        return buffer_append(unfinished, block->data + survey->head_size,
                             block->size - survey->head_size, error);

    char *text = line_splitter_join(&splitter->lines, carried, block, arena, error);
    TRY(text);
    passage->separators = head.separators + survey->body.separators + 1;
    if (block->is_last && size && text[size - 1] != '\n' && text[size - 1] != '\r')
        text[size++] = '\n';
    passage->text = (Text){text, block->is_last ? size : rows_size};
    TRY(!splitter->footer ||
        passage_cut_footer(passage, splitter->syntax, splitter->footer, arena, error));
    if (block->is_last)
        return true;
    passage->footer_size = 0;
    if (splitter->holds_empty_rows)
        passage->text.size -= empty_last_rows(passage->text, splitter->syntax).size;
    rows_size = passage->text.size;
    Text rest = {text + rows_size, carried + survey->size - rows_size};
    splitter->lines.line += head.lines + survey->body.lines - count_lines(rest);
    unfinished->size = 0;
    return buffer_append(unfinished, rest.data, size - rows_size, error);
}

bool csv_split_block(CsvSplitter *splitter, const TextBlock *block, Arena *arena, Passage *passage,
                     Error *error) {
    BlockSurvey survey = survey_block(block, splitter->syntax);
    bool passed = line_splitter_begin_turn(&splitter->lines, block, error) &&
                  take_turn(splitter, block, &survey, arena, passage, error);
    line_splitter_end_turn(&splitter->lines, passed ? NULL : error);
    return passed;
}
