#include "cmd/help/choices.h"

#include <stdio.h>

#include "host/query/values.h"

Offer offer_of(OptionId id) {
    const char *form = option_table[id].argument;
    if (!form)
        return OFFER_NONE;
    if (string_starts_with(form, "COL="))
        return strstr(form, "FILE") ? OFFER_COLUMNS_FILE : OFFER_COLUMN_CHOICE;
    if (strstr(form, "FILE"))
        return string_starts_with(form, "FILE") ? OFFER_FILE : OFFER_NAME_FILE;
    if (string_starts_with(form, "COL") || string_starts_with(form + (*form == '\''), "EXPR"))
        return OFFER_COLUMNS;
    return *choices_of(id, "").text ? OFFER_CHOICE : OFFER_FREE;
}

typedef struct ChoiceList {
    Choices choices;
    const char *separator;
} ChoiceList;

// Adds a word without its parameters, like those of `time(s)` and `gpu[:N]`.
static void add(ChoiceList *list, const char *word) {
    char *text = list->choices.text;
    size_t used = strlen(text);
    (void)snprintf(text + used, sizeof(Choices) - used, "%s%.*s", used ? list->separator : "",
                   (int)strcspn(word, "|[("), word);
}

static void add_formats(ChoiceList *list, Direction direction) {
    for (const Format *const *format = formats; *format; format++)
        if (format_goes(*format, direction))
            add(list, (*format)->name);
}

static void add_codecs(ChoiceList *list) {
    for (Codec codec = CODEC_NONE; codec <= CODEC_BROTLI; codec++)
        if (codec != CODEC_LZ4_FRAME)
            add(list, codec_name(codec));
}

// A decimal has no spelling without its parameters.
static void add_types(ChoiceList *list) {
    for (TypeKind kind = TYPE_BOOL; kind < TYPE_OPAQUE; kind++)
        if (kind != TYPE_DECIMAL)
            add(list, type_name(type_of(kind)).text);
}

static void add_alternatives(ChoiceList *list, const char *form) {
    // A form in quotes is an expression's, like `'EXPR [ASC|DESC]'`.
    if (!form || !strchr(form, '|') || *form == '\'')
        return;
    add(list, form);
    while ((form = strchr(form, '|')))
        add(list, ++form);
}

Choices choices_of(OptionId id, const char *separator) {
    ChoiceList list = {.separator = separator};
    switch (id) {
    case OPTION_FROM: add_formats(&list, FOR_READING); break;
    case OPTION_TO: add_formats(&list, FOR_WRITING); break;
    case OPTION_COMPRESS: add_codecs(&list); break;
    case OPTION_TYPE: add_types(&list); break;
    default: add_alternatives(&list, option_table[id].argument); break;
    }
    return list.choices;
}

bool help_lists_choices(OptionId id) {
    return strchr(option_table[id].help, '\0')[-1] == ':';
}

Text option_summary(OptionId id) {
    const char *help = option_table[id].help;
    size_t size = strcspn(help, ";");
    return (Text){help, size - (help[size - 1] == ':')};
}
