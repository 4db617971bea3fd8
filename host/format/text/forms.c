#include "host/format/text/forms.h"

#include "host/format/text/column.h"
#include "host/format/text/fast_parse.h"
#include "host/table/value_parse.h"

// The bits below these stand for decimals, by their scale.
#define FORM_QUOTED ((Forms)1 << 61)
#define FORM_ADDRESS ((Forms)1 << 62)
#define FORM_OTHER ((Forms)1 << 63)

static bool is_address(Text text) {
    uint32_t address = 0;
    return parse_ipv4(text, &address);
}

static bool looks_typed(Text cell) {
    TypeEvidence evidence = {0};
    evidence_add(&evidence, (ValueSyntax){.options = &(TextOptions){0}}, cell);
    return !evidence_shows_text(&evidence) || form_of(cell) != FORM_OTHER;
}

static bool surround(Text *cell, const char *before, const char *after, Arena *arena,
                     Error *error) {
    const char *text =
        arena_format(arena, error, "%s%.*s%s", before, (int)cell->size, cell->data, after);
    TRY(text);
    *cell = text_of(text);
    return true;
}

bool forms_show_type(Type type, Text *cells, size_t count, Arena *arena, Error *error) {
    Domain domain = type_domain(type);
    for (Text *cell = cells; domain != DOMAIN_INTEGER && cell < cells + count; cell++) {
        if (!cell->size || cell->data[0] == '"')
            continue;
        if (domain == DOMAIN_TEXT && looks_typed(*cell))
            TRY(surround(cell, "\"", "\"", arena, error));
        if (domain == DOMAIN_REAL && text_holds(*cell, '.') && !text_holds(*cell, 'e'))
            TRY(surround(cell, "", "e0", arena, error));
    }
    return true;
}

Forms form_of(Text field) {
    PlainNumber number;
    if (!field.size)
        return 0;
    if (field.data[0] == '"')
        return FORM_QUOTED;
    if (read_plain_number(field, '.', &number) && number.fraction_digits &&
        number.fraction_digits <= DECIMAL_MAX_DIGITS)
        return (Forms)1 << number.fraction_digits;
    return is_address(field) ? FORM_ADDRESS : FORM_OTHER;
}

Type type_of_forms(Forms forms, Type inferred) {
    if (forms & FORM_QUOTED)
        return type_of(TYPE_STRING);
    if (forms == FORM_ADDRESS)
        return type_of(TYPE_IPV4);
    if (forms == FORM_OTHER || __builtin_popcountll(forms) != 1)
        return inferred;
    return (Type){TYPE_DECIMAL, DECIMAL_MAX_DIGITS, (uint8_t)__builtin_ctzll(forms), NULL};
}
