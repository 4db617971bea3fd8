#include "host/format/text/words.h"

#include "host/format/text/spelling.h"
#include "host/table/value_parse.h"

#include <ctype.h>
#include <strings.h>

static bool is_among(Text text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (text_compare(text, text_of(words[i])) == 0)
            return true;
    return false;
}

bool text_is_one_of(Text text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == text.size && strncasecmp(words[i], text.data, text.size) == 0)
            return true;
    return false;
}

bool is_null_word(const TextOptions *options, Text text) {
    return is_among(text, options->null_words, options->null_word_count);
}

bool is_usual_null(Text text) {
    static const char *const words[] = {"NA", "N/A", "NULL", "\\N"};
    return is_among(text, words, COUNT_OF(words));
}

static bool is_address(Text text) {
    uint32_t host = 0;
    const char *at = memchr(text.data, '@', text.size);
    bool is_mail =
        at && at > text.data && text_holds((Text){at, text.size - (size_t)(at - text.data)}, '.');
    return parse_ipv4(text, &host) ||
           (!text_holds(text, ' ') && (is_mail || memmem(text.data, text.size, "://", 3)));
}

bool is_missing_word(Text text) {
    static const char *const missing[] = {"",    "na",   "n/a", "#n/a", "null", "none",
                                          "nan", "-inf", "inf", "\\n",  "-",    "?"};
    return text_is_one_of(text, missing, COUNT_OF(missing));
}

CellKind cell_kind(Text text) {
    if (is_missing_word(text))
        return CELL_BLANK;
    bool truth = false;
    if (parse_bool(text, &truth))
        return CELL_TRUTH;
    if (is_address(text))
        return CELL_ADDRESS;
    Respelled bare, room;
    Text standard = text;
    double real = 0;
    if (respell_moment(text, ORDER_DAY_FIRST, &room, &standard) ||
        respell_short_year(text, ORDER_DAY_FIRST, &room, &standard))
        return CELL_MOMENT;
    text = strip_number_format(text, true, &bare);
    bool is_number = parse_float64(text, &real) || (respell_decimal_comma(text, &room, &standard) &&
                                                    parse_float64(standard, &real));
    return is_number && !isalpha((unsigned char)text.data[0]) ? CELL_NUMBER : CELL_WORD;
}

bool is_totals_label(Text text) {
    static const char *const labels[] = {"total",         "totals", "grand total", "sum",
                                         "total general", "totale", "totaal",      "totalt",
                                         "summe",         "gesamt"};
    text.size -= text.size && text.data[text.size - 1] == ':';
    return text_is_one_of(text, labels, COUNT_OF(labels));
}

FieldExcerpt excerpt(Text text) {
    static const char ellipsis[] = "...";
    FieldExcerpt shown = {{0}};
    size_t size = MIN(text.size, sizeof shown.text - sizeof ellipsis);
    while (size > 0 && size < text.size && (text.data[size] & 0xC0) == 0x80)
        size--;
    for (size_t i = 0; i < size; i++)
        shown.text[i] = (unsigned char)text.data[i] < ' ' ? '?' : text.data[i];
    if (size < text.size)
        memcpy(shown.text + size, ellipsis, sizeof ellipsis);
    return shown;
}
