// Escapes and comments change what the bytes after them mean, in ways that the kernels' bit masks
// cannot follow. Text that holds one goes through a state machine, a byte at a time.
#include "host/format/csv/scan.h"

typedef enum ScanState {
    AT_ROW,
    AT_FIELD,
    IN_FIELD,
    IN_QUOTES,
    AFTER_QUOTES,
    IN_COMMENT
} ScanState;

typedef struct ByteScan {
    FieldCount count;
    size_t rows_size;
} ByteScan;

static bool is_plain(Text text, CsvSyntax syntax) {
    return (syntax.escape == NO_CHARACTER || !text_holds(text, syntax.escape)) &&
           (syntax.comment == NO_CHARACTER || !text_holds(text, syntax.comment));
}

static bool is_crlf(Text text, size_t at) {
    return at + 1 < text.size && text.data[at] == '\r' && text.data[at + 1] == '\n';
}

// After a byte that is neither a separator nor an escape, outside quotes and comments.
static ScanState state_after(ScanState state, char byte, CsvSyntax syntax) {
    if (state == AT_ROW && byte == syntax.comment)
        return IN_COMMENT;
    if (state != IN_FIELD && byte == syntax.quote)
        return IN_QUOTES;
    return state <= AT_FIELD && byte == ' ' ? AT_FIELD : IN_FIELD;
}

// `ends` and the zeroed `quoted_lines` may be NULL.
static ByteScan scan_bytes(Text text, CsvSyntax syntax, ScanState state, uint32_t *ends,
                           uint64_t *quoted_lines) {
    FieldCount count = {.is_ascii = true};
    size_t rows_size = 0;
    for (size_t at = 0; at < text.size; at++) {
        char byte = text.data[at];
        bool ends_line = byte == '\n' || (byte == '\r' && !is_crlf(text, at));
        count.is_ascii &= byte >= 0;
        if (byte == syntax.escape && state != IN_COMMENT) {
            at += 1 + is_crlf(text, at + 1);
            count.is_ascii &= at >= text.size || text.data[at] >= 0;
            state = state == IN_QUOTES ? IN_QUOTES : IN_FIELD;
        } else if (state == IN_QUOTES) {
            if (ends_line && quoted_lines)
                bitmap_set(quoted_lines, at);
            state = byte == syntax.quote ? AFTER_QUOTES : IN_QUOTES;
        } else if (ends_line || (byte == syntax.delimiter && state != IN_COMMENT)) {
            if (ends)
                ends[count.fields++] = (uint32_t)at;
            count.rows += ends_line;
            rows_size = ends_line ? at + 1 : rows_size;
            state = ends_line ? AT_ROW : AT_FIELD;
        } else if (state != IN_COMMENT) {
            count.has_loose_quotes |= state == AFTER_QUOTES && byte != syntax.quote && byte != '\r';
            state = state_after(state, byte, syntax);
        }
    }
    count.ends_quoted = state != AT_ROW;
    count.has_quotes = count.has_returns = true;
    return (ByteScan){count, rows_size};
}

Survey scan_survey(Text text, CsvSyntax syntax) {
    Survey survey = scan_kernels()->survey(text, syntax);
    for (int quoted = 0; quoted < 2 && !is_plain(text, syntax); quoted++) {
        ByteScan found = scan_bytes(text, syntax, quoted ? IN_QUOTES : AT_ROW, NULL, NULL);
        survey.if_quoted[quoted].rows_size = found.rows_size;
        survey.if_quoted[quoted].ends_quoted = found.count.ends_quoted;
    }
    return survey;
}

FieldCount scan_fields(Text text, CsvSyntax syntax, uint32_t *ends, uint64_t *quoted_lines) {
    if (is_plain(text, syntax))
        return scan_kernels()->find_fields(text, syntax, ends, quoted_lines);
    memset(quoted_lines, 0, divide_up(text.size, 64) * sizeof *quoted_lines);
    return scan_bytes(text, syntax, AT_ROW, ends, quoted_lines).count;
}
