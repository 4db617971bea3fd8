#include "host/format/csv/prefix.h"

#include <inttypes.h>

static bool drop_front(Prefix *prefix, size_t size, const ReadOptions *options, Error *error) {
    Buffer *bytes = &prefix->bytes;
    if (options->text.use == TEXT_REWRITTEN && size)
        TRY(buffer_append(&prefix->dropped, bytes->data, size, error));
    bytes->size -= size;
    memmove(bytes->data, bytes->data + size, bytes->size);
    return true;
}

static bool drop_byte_order_mark(TextInput *input, Prefix *prefix, const ReadOptions *options,
                                 Error *error) {
    Buffer *bytes = &prefix->bytes;
    TRY(text_input_read_start(input, bytes, error));
    return !text_starts_with((Text){bytes->data, bytes->size}, BYTE_ORDER_MARK) ||
           drop_front(prefix, strlen(BYTE_ORDER_MARK), options, error);
}

// Without a last CR, if an LF may yet follow it.
static Text sure_text(const TextInput *input, const Buffer *bytes) {
    bool is_unsure = !input->has_ended && bytes->size && bytes->data[bytes->size - 1] == '\r';
    return (Text){bytes->data, bytes->size - is_unsure};
}

// Quotes mean nothing in these lines.
static bool skip_lines(TextInput *input, Prefix *prefix, const ReadOptions *options, Error *error) {
    Buffer *bytes = &prefix->bytes;
    for (uint64_t count = options->text.skip; count > 0;) {
        size_t size = sure_text(input, bytes).size;
        size_t at = 0;
        for (; at < size && count > 0; at++) {
            bool feed_follows = at + 1 < size && bytes->data[at + 1] == '\n';
            count -= bytes->data[at] == '\n' || (bytes->data[at] == '\r' && !feed_follows);
        }
        TRY(drop_front(prefix, at, options, error));
        if (input->has_ended)
            break;
        if (count > 0 || bytes->size < PREFIX_BYTES / 2)
            TRY(text_input_read_more(input, bytes, error));
    }
    return true;
}

// No name or title has a control character, and the first line of almost any binary file does.
static bool check_is_text(const Passage *start, Error *error) {
    for (size_t at = 0; at < start->text.size; at++) {
        unsigned char byte = (unsigned char)start->text.data[at];
        if (byte == '\n' || byte == '\r')
            break;
        if (byte == 0)
            return FAIL_WITH_FLAG(
                error,
                "this is neither a format that bitfilter knows nor UTF-8 text (line "
                "%" PRIu64 " holds a NUL byte); use --from for a raw array, or "
                "--encoding for text such as UTF-16",
                start->first_line);
    }
    return true;
}

// Reads on until there is a new line end, since nothing else can change the layout.
static bool read_past_line_end(TextInput *input, Buffer *bytes, Error *error) {
    Text added;
    do {
        size_t seen = sure_text(input, bytes).size;
        TRY(text_input_read_more(input, bytes, error));
        added = (Text){bytes->data + seen, bytes->size - seen};
    } while (!input->has_ended && bytes->size <= ROW_MAX_BYTES && !text_holds(added, '\n') &&
             !text_holds(added, '\r'));
    return true;
}

static bool find_layout(TextInput *input, bool is_named_tsv, const ReadOptions *options,
                        Arena *arena, Prefix *prefix, Passage *whole, Error *error) {
    Buffer *bytes = &prefix->bytes;
    for (ArenaMark mark = arena_mark(arena);; arena_rewind(arena, mark)) {
        if (input->has_ended && bytes->size && bytes->data[bytes->size - 1] != '\n' &&
            bytes->data[bytes->size - 1] != '\r')
            TRY(buffer_append(bytes, "\n", 1, error));
        whole->text = sure_text(input, bytes);
        TRY(check_is_text(whole, error));
        TRY(layout_find(whole->text, input->has_ended, is_named_tsv, options, arena,
                        &prefix->layout, error));
        if (prefix->layout.is_settled || input->has_ended)
            return true;
        if (bytes->size > ROW_MAX_BYTES)
            return prefix->layout.first.width || fail_long_row(whole->first_line, error);
        TRY(read_past_line_end(input, bytes, error));
    }
}

static bool check_has_table(const Passage *whole, const ReadOptions *options,
                            const CsvLayout *layout, Error *error) {
    if (layout->first.width)
        return true;
    const char *quote =
        whole->text.size ? memchr(whole->text.data, layout->dialect.syntax.quote, whole->text.size)
                         : NULL;
    if (quote && layout->dialect.syntax.comment == NO_CHARACTER)
        return fail_unclosed_quote(passage_line(whole, quote), error);
    if (options->text.skip)
        return FAIL_WITH_FLAG(error, "no line is left after --skip %" PRIu64, options->text.skip);
    return FAIL(error, "it is empty; a table needs at least a header line");
}

// Text that only passes through comes out the same under either reading.
static bool check_header(const Passage *whole, const CsvLayout *layout, const ReadOptions *options,
                         Error *error) {
    TextUse use = options->text.use;
    if (!layout->dialect.has_header || use == TEXT_COPIED)
        return true;
    if (layout->odd_comment.size)
        return FAIL_WITH_FLAG(
            error,
            "its first line ('%s') could be a comment or the header; --comment '#' skips "
            "it, and --comment none confirms the header",
            excerpt(layout->odd_comment).text);
    if (layout->unit.size && use != TEXT_FILTERED) {
        uint64_t line = passage_line(whole, layout->unit.data);
        return FAIL_WITH_FLAG(
            error,
            "line %" PRIu64 " could be a row or part of the header, since it has '%s' where "
            "the rows below have values; --skip %" PRIu64 " reads it as a row, --skip %" PRIu64
            " --no-header starts below it, and --bad-rows FILE with a --type sets it aside",
            line, excerpt(layout->unit).text,
            passage_line(whole, layout->first.text + layout->first.start) - 1, line);
    }
    return !layout->header_value.size || use == TEXT_FILTERED ||
           FAIL_WITH_FLAG(
               error,
               "its first line could be a row or the header, since '%s' in it looks like a value; "
               "--no-header reads it as a row, and --skip 0 confirms the header",
               excerpt(layout->header_value).text);
}

static void note_skipped(const TextInput *input, const Passage *whole, const CsvLayout *layout,
                         const ReadOptions *options) {
    const CsvRecord *first = &layout->first;
    if (layout->title.data && options->key_name_count) {
        note(options->notes, "%s: skipped the title above the header ('%s')",
             source_name(input->source), excerpt(layout->title).text);
    } else if (layout->title.data && layout->dialect.has_header) {
        uint64_t line = passage_line(whole, first->text + first->start);
        note(options->notes,
             "%s: took line %" PRIu64 " as the header, and skipped the title above it ('%s'); "
             "--skip %" PRIu64 " confirms that, and --skip 0 starts at line 1",
             source_name(input->source), line, excerpt(layout->title).text, line - 1);
    }
    if (layout->header_value.size && !layout->dialect.has_header && !options->key_name_count)
        note(options->notes,
             "%s: found no header, since '%s' is like the values below it, so the columns are c1, "
             "c2, ...; --no-header confirms that, and --skip 0 takes the first line as the header",
             source_name(input->source), excerpt(layout->header_value).text);
    if (!options->key_name_count || first->width != 1 || !layout->dialect.has_header)
        return;
    Text name = field_trimmed(layout->dialect.syntax, record_field(first, 0));
    for (size_t i = 0; i < options->key_name_count; i++)
        if (text_compare(name, text_of(options->key_names[i])) == 0)
            return;
    note(options->notes, "%s: took '%s' as the header; if it is a key, put a line '%s' above it",
         source_name(input->source), excerpt(name).text, options->key_names[0]);
}

bool prefix_read(TextInput *input, bool is_named_tsv, const ReadOptions *options, Arena *arena,
                 Prefix *prefix, Error *error) {
    Buffer *bytes = &prefix->bytes;
    const CsvLayout *layout = &prefix->layout;
    Passage whole = {.first_line = 1 + options->text.skip};
    *bytes = prefix->dropped = (Buffer){.memory = options->memory};
    TRY(drop_byte_order_mark(input, prefix, options, error));
    TRY(skip_lines(input, prefix, options, error));
    TRY(find_layout(input, is_named_tsv, options, arena, prefix, &whole, error));
    TRY(check_has_table(&whole, options, layout, error) &&
        check_header(&whole, layout, options, error));
    Passage header = {.text = {bytes->data, layout->data_start}, .first_line = whole.first_line};
    TRY(passage_check_utf8(&header, error));
    if (!options->is_reopened)
        note_skipped(input, &whole, layout, options);
    prefix->data =
        (Passage){.text = {bytes->data + layout->data_start, bytes->size - layout->data_start},
                  .first_line = whole.first_line + count_lines(header.text)};
    return true;
}
