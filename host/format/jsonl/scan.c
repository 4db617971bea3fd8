// What the scanner (scan.simd.c) seldom needs.
#include "host/format/jsonl/scan.h"

#include "host/format/text/json_escapes.h"

#include <strings.h>

bool json_scanner_open(JsonScanner *scanner, JsonRows *rows, RowSearch search, Arena *arena,
                       Error *error) {
    enum { USUAL_MEMBER_BYTES = 16 };
    Text text = rows->source.passage.text;
    *scanner =
        (JsonScanner){.rows = rows,
                      .search = search,
                      .arena = arena,
                      .text = text.data,
                      .end = text.data + text.size,
                      .spans_lines = rows->source.spans_lines,
                      .value_capacity = (uint32_t)MIN(text.size, MIB) / USUAL_MEMBER_BYTES + 2,
                      .error = error};
    // The top bit makes a signed comparison an unsigned one.
    memset(scanner->repeated[REPEATED_FLIP], 0x80 | ('"' ^ ' '), sizeof *scanner->repeated);
    memset(scanner->repeated[REPEATED_PLAIN], 0x80 | (' ' + 1), sizeof *scanner->repeated);
    memset(scanner->repeated[REPEATED_BACKSLASH], '\\', sizeof *scanner->repeated);
    // Keys that are still to be learned get their share cleared then.
    size_t known = search.keys->count;
    size_t room = known + (search.learns ? MIN(text.size, KEYS_MAX_COUNT) : 0);
    TRY((scanner->guesses = ARENA_ARRAY(arena, KeyGuesses, room, error)) &&
        (rows->latest = ARENA_ARRAY(arena, uint32_t, room, error)) &&
        (rows->values = ARENA_ARRAY(arena, ValuePlace, scanner->value_capacity, error)));
    memset(scanner->guesses, 0, known * sizeof *scanner->guesses);
    memset(rows->latest, 0, known * sizeof *rows->latest);
    rows->values[0] = (ValuePlace){.row = NO_ROW};
    rows->value_count = 1;
    return true;
}

const char *json_scanner_fail(JsonScanner *scanner, const char *at, const char *fault) {
    scanner->fault = fault;
    scanner->fault_at = at;
    return NULL;
}

bool json_scanner_grow(JsonScanner *scanner) {
    JsonRows *rows = scanner->rows;
    scanner->value_capacity *= 2;
    ValuePlace *more =
        ARENA_ARRAY(scanner->arena, ValuePlace, scanner->value_capacity, scanner->error);
    TRY(more);
    rows->values = memcpy(more, rows->values, rows->value_count * sizeof *more);
    return true;
}

void json_scanner_void(JsonScanner *scanner, uint32_t place) {
    ValuePlace *values = scanner->rows->values;
    for (uint32_t start = values[place].start; place && values[place].start >= start; place--)
        values[place].row = NO_ROW;
}

// A --type decides which rows are bad, and keeps the keys below it out of the tree.
static void begin_key(JsonScanner *scanner, KeyId id) {
    const ReadOptions *options = scanner->search.options;
    JsonKey *key = &scanner->search.keys->items[id];
    scanner->guesses[id] = (KeyGuesses){0};
    scanner->rows->latest[id] = 0;
    for (size_t i = 0; i < options->declared_count && !key->is_in_array; i++)
        if (strcasecmp(options->declared[i].column, key->name.data) == 0)
            column_adopt(&key->column, &(Field){.type = options->declared[i].type}, true);
}

static bool learns_below(const JsonScanner *scanner, KeyId parent) {
    return scanner->search.learns && parent != KEY_UNLISTED &&
           !scanner->search.keys->items[parent].column.is_declared;
}

bool json_scanner_element(JsonScanner *scanner, KeyId array, KeyId *element) {
    JsonKeys *keys = scanner->search.keys;
    *element = keys->items[array].element;
    if (*element != KEY_UNLISTED || !learns_below(scanner, array))
        return true;
    TRY(json_keys_add_element(keys, array, element, scanner->error));
    begin_key(scanner, *element);
    return true;
}

static bool find_key(JsonScanner *scanner, KeyId parent, Text own, KeyId *key) {
    JsonKeys *keys = scanner->search.keys;
    char room[KEY_MAX_BYTES];
    if (text_holds(own, '\\')) {
        char *plain = own.size <= sizeof room
                          ? room
                          : arena_allocate(scanner->arena, own.size, 1, scanner->error);
        TRY(plain);
        own = (Text){plain, (size_t)(json_unescape(own, plain) - plain)};
    }
    *key = json_keys_find(keys, parent, own);
    if (*key != KEY_UNLISTED || !learns_below(scanner, parent))
        return true;
    TRY(json_keys_add(keys, parent, own, key, scanner->error));
    begin_key(scanner, *key);
    return true;
}

const char *json_scanner_read_joint(JsonScanner *scanner, const char *at, KeyId parent,
                                    bool is_first, JointGuess *guesses, bool *is_closed) {
    const JsonKernels *kernels = json_kernels();
    const char *start = at;
    at = json_scanner_skip_spaces(scanner, at + is_first);
    if ((*is_closed = *at == '}'))
        return at;
    if (!is_first && *at != ',')
        return json_scanner_fail(scanner, at, "expected ',' or '}'");
    const char *quote = json_scanner_skip_spaces(scanner, at + !is_first);
    if (*quote != '"')
        return json_scanner_fail(scanner, quote, "expected a key in double quotes");
    TRY(at = kernels->scan_string(scanner, quote));
    Text own = {quote + 1, (size_t)(at - quote - 2)};
    at = json_scanner_skip_spaces(scanner, at);
    if (*at != ':')
        return json_scanner_fail(scanner, at, "expected ':'");
    at = json_scanner_skip_spaces(scanner, at + 1);
    KeyId key = KEY_UNLISTED;
    TRY(find_key(scanner, parent, own, &key));
    uint32_t size = (uint32_t)(at - start);
    const JsonKey *found = &scanner->search.keys->items[key];
    memmove(guesses + 1, guesses, (GUESS_COUNT - 1) * sizeof *guesses);
    *guesses = (JointGuess){
        .text = start,
        .size = size,
        .lanes = (uint32_t)low_bits(MIN(size, kernels->lane_count)),
        .parent = parent,
        .key = key,
        .has_place = found->is_expected || (scanner->search.places_all && key != KEY_UNLISTED),
        .is_late = parent == KEY_ROOT && !scanner->search.learns && !found->is_column};
    return at;
}
