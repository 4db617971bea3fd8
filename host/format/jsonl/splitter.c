#include "host/format/jsonl/splitter.h"

#include "host/format/text/cell_search.h"

#include <inttypes.h>

static bool is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t' || is_line_end(byte);
}

// Every printer that spreads an object over lines leaves its brace alone on the first.
bool json_spans_lines(Text start, bool *is_known) {
    size_t at = 0;
    while (at < start.size && is_blank(start.data[at]))
        at++;
    TRY(*is_known = at < start.size);
    char first = start.data[at++];
    TRY(first == '{' || first == '[');
    while (at < start.size && is_blank(start.data[at]) &&
           !(first == '{' && is_line_end(start.data[at])))
        at++;
    TRY(*is_known = at < start.size);
    // A log may well start with `[info]`.
    return first == '{' ? is_line_end(start.data[at])
                        : start.data[at] == '{' || start.data[at] == ']';
}

// A last CR may be half of a CRLF.
static size_t size_of_lines(Text text) {
    size_t size = text.size - (text.size && text.data[text.size - 1] == '\r');
    while (size && !is_line_end(text.data[size - 1]))
        size--;
    return size;
}

ALWAYS_INLINE __m128i changes_nesting(__m128i bytes, const void *unused) {
    (void)unused;
    return bytes_equal(bytes, '"') | bytes_equal(bytes, '{') | bytes_equal(bytes, '}');
}

ALWAYS_INLINE __m128i interrupts_string(__m128i bytes, const void *unused) {
    (void)unused;
    return bytes_equal(bytes, '"') | bytes_equal(bytes, '\\') | bytes_equal(bytes, '\n');
}

// Moves past one byte that matters, and returns whether a row ends with it.
static bool follow_byte(JsonNesting *nesting, char byte) {
    if (nesting->in_string) {
        nesting->is_broken = byte == '\n';
        nesting->in_string = nesting->is_escaped || byte != '"';
        nesting->is_escaped = !nesting->is_escaped && byte == '\\';
    } else if (nesting->braces || byte == '{') {
        nesting->in_string = byte == '"';
        nesting->braces += byte == '{';
        return byte == '}' && --nesting->braces == 0;
    } else if (byte == '[' || byte == ']') {
        nesting->in_array = byte == '[';
    } else {
        nesting->is_broken = byte != ',' && !is_blank(byte);
    }
    return false;
}

// It checks nothing, but where the text is surely not JSON it ends the rows at once, so that the
// scanner can say why.
static size_t size_of_objects(Text text, JsonNesting *nesting) {
    size_t size = 0;
    for (size_t at = 0; at < text.size && !nesting->is_broken; at++) {
        Text rest = {text.data + at, text.size - at};
        if (nesting->in_string)
            at += nesting->is_escaped ? 0 : cell_find(rest, interrupts_string, NULL);
        else if (nesting->braces)
            at += cell_find(rest, changes_nesting, NULL);
        if (at < text.size && (follow_byte(nesting, text.data[at]) || nesting->is_broken)) {
            size = at + 1;
            nesting->row_ended_in_array = nesting->in_array;
        }
    }
    return size;
}

size_t json_rows_size(Text text, bool spans_lines, JsonNesting *nesting) {
    return spans_lines ? size_of_objects(text, nesting) : size_of_lines(text);
}

void json_passage_close(JsonPassage *source, char *text, size_t size) {
    if (source->spans_lines)
        text[size] = '\0';
    else if (size && !is_line_end(text[size - 1]))
        text[size++] = '\n';
    source->passage.text = (Text){text, size};
    source->is_last = true;
}

bool fail_long_object(uint64_t line, bool spans_lines, Error *error) {
    return FAIL(error,
                "line %" PRIu64 ": the %s is longer than the limit of %zu MiB; if it wraps the "
                "rows, take them out, as with `jq -c '.data[]'`",
                line, spans_lines ? "object" : "line", ROW_MAX_BYTES / MIB);
}

// The rows of a block, as far as it shows them by itself.
typedef struct BlockRows {
    size_t size;
    size_t lines;
} BlockRows;

static BlockRows survey_block(const TextBlock *block, bool spans_lines, JsonNesting *nesting) {
    size_t size = json_rows_size((Text){block->data, block->size}, spans_lines, nesting);
    return (BlockRows){size, count_lines((Text){block->data, size})};
}

static bool take_turn(JsonSplitter *splitter, const TextBlock *block, BlockRows rows, Arena *arena,
                      JsonPassage *source, Error *error) {
    LineSplitter *lines = &splitter->lines;
    Text carried = {lines->unfinished.data, lines->unfinished.size};
    *source = (JsonPassage){.passage = {.text = {block->data, 0}, .first_line = lines->line},
                            .spans_lines = splitter->spans_lines,
                            .starts_in_array = splitter->nesting.row_ended_in_array};
    if (splitter->nesting.is_broken)
        return true;
    if (splitter->spans_lines)
        rows = survey_block(block, true, &splitter->nesting);
    TRY(carried.size <= ROW_MAX_BYTES ||
        fail_long_object(lines->line, splitter->spans_lines, error));
    if (!rows.size && !block->is_last)
        return buffer_append(&lines->unfinished, block->data, block->size, error);
    // Until something is carried, the buffer has no data.
    char *text =
        carried.size ? line_splitter_join(lines, carried.size, block, arena, error) : block->data;
    TRY(text);
    if (block->is_last) {
        json_passage_close(source, text, carried.size + block->size);
        return true;
    }
    source->passage.text = (Text){text, carried.size + rows.size};
    bool parts_line_end = carried.size && text[carried.size - 1] == '\r' && *block->data == '\n';
    lines->line += count_lines(carried) + rows.lines - parts_line_end;
    lines->unfinished.size = 0;
    return buffer_append(&lines->unfinished, block->data + rows.size, block->size - rows.size,
                         error);
}

bool json_split_block(JsonSplitter *splitter, const TextBlock *block, Arena *arena,
                      JsonPassage *source, Error *error) {
    BlockRows rows = splitter->spans_lines ? (BlockRows){0} : survey_block(block, false, NULL);
    bool passed = line_splitter_begin_turn(&splitter->lines, block, error) &&
                  take_turn(splitter, block, rows, arena, source, error);
    line_splitter_end_turn(&splitter->lines, passed ? NULL : error);
    return passed;
}
