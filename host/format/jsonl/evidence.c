#include "host/format/jsonl/evidence.h"

#include "host/format/jsonl/value.h"

static unsigned kind_of(Text value) {
    switch (value.data[0]) {
    case '{': return KIND_OBJECT;
    case '[': return KIND_ARRAY;
    case '"':
    case 't':
    case 'f': return KIND_OTHER_SCALAR;
    default: return KIND_NUMBER;
    }
}

static void add_missing(TypeEvidence *evidence, ValueSyntax syntax, Text value) {
    Respelled room;
    if (json_value_is_null_text(value, syntax.options))
        return;
    evidence->signs.seen |= SEEN_QUOTED_NULL;
    if (value.size > 2)
        evidence_add_null_word(evidence, json_value_content(value, &room));
}

// JSON says what kind a value is, which leaves only some readings to try.
static void add_scalar(TypeEvidence *evidence, ValueSyntax syntax, const Passage *passage,
                       Text value) {
    TextSigns *signs = &evidence->signs;
    if (json_value_is_string(value))
        signs->ruled_out |= NUMBER_READINGS | BOOL_READING;
    else if (!syntax.options->date_format)
        signs->ruled_out |= MOMENT_READINGS;
    // So `1E3` is no code.
    signs->seen |= kind_of(value) == KIND_NUMBER ? SEEN_QUANTITY : 0U;
    Respelled room;
    evidence_add_at(evidence, syntax, json_value_content(value, &room), passage, value.data);
}

static void add_to_sample(JsonKey *key, Text value, unsigned kind) {
    enum { SAMPLE_VALUES = 16 };
    Respelled room;
    if (key->sample.values == SAMPLE_VALUES)
        return;
    if (json_value_is_string(value)) {
        CellKind looks = cell_kind(json_value_content(value, &room));
        key->sample.values += looks != CELL_BLANK;
        key->sample.typed += looks == CELL_MOMENT;
    } else {
        key->sample.values++;
        key->sample.typed += kind == KIND_NUMBER;
    }
}

static void add_value(JsonKey *key, ValueSyntax syntax, const Passage *passage, Text value) {
    TypeEvidence *evidence = &key->column.evidence;
    if (json_value_is_missing(value, syntax.options)) {
        add_missing(evidence, syntax, value);
        return;
    }
    unsigned kind = kind_of(value);
    key->kinds |= kind;
    add_to_sample(key, value, kind);
    if (kind != KIND_OBJECT && kind != KIND_ARRAY) {
        if (!evidence_shows_text(evidence))
            add_scalar(evidence, syntax, passage, value);
    } else if (!key->first_container.line) {
        key->first_container = (ExampleValue){passage_line(passage, value.data), excerpt(value)};
    }
}

bool json_gather_evidence(JsonKeys *keys, const JsonRows *rows, uint64_t block, ValueSyntax syntax,
                          Arena *scratch, Error *error) {
    for (KeyId id = KEY_FIRST; id < keys->count; id++) {
        JsonKey *key = &keys->items[id];
        ArenaMark mark = arena_mark(scratch);
        uint32_t count = 0;
        const ValuePlace *places = json_rows_places(rows, id, scratch, &count, error);
        TRY(places);
        if (count)
            key->first_place = block << 32 | places->start;
        for (const ValuePlace *place = places; place < places + count; place++)
            add_value(key, syntax, &rows->source.passage,
                      json_rows_text(rows, place->start, place->end));
        arena_rewind(scratch, mark);
    }
    return true;
}

static void merge_key(JsonKey *ours, const JsonKey *theirs) {
    evidence_merge(&ours->column.evidence, &theirs->column.evidence);
    example_keep_earlier(&ours->first_container, &theirs->first_container);
    if (theirs->sample.values &&
        (!ours->sample.values || theirs->first_place < ours->sample_place)) {
        ours->sample = theirs->sample;
        ours->sample_place = theirs->first_place;
    }
    ours->first_place = MIN(ours->first_place, theirs->first_place);
    ours->kinds |= theirs->kinds;
}

bool json_merge_evidence(JsonKeys *keys, const JsonKeys *more, Arena *scratch, Error *error) {
    KeyId *ours = ARENA_ARRAY(scratch, KeyId, more->count, error);
    TRY(ours);
    ours[KEY_ROOT] = KEY_ROOT;
    for (KeyId id = KEY_FIRST; id < more->count; id++) {
        const JsonKey *key = &more->items[id];
        if (key->first_place == UINT64_MAX)
            continue;
        KeyId parent = ours[key->parent];
        bool is_element = more->items[key->parent].element == id;
        ours[id] =
            is_element ? keys->items[parent].element : json_keys_find(keys, parent, key->own);
        if (ours[id] == KEY_UNLISTED)
            TRY(is_element ? json_keys_add_element(keys, parent, &ours[id], error)
                           : json_keys_add(keys, parent, key->own, &ours[id], error));
        merge_key(&keys->items[ours[id]], key);
    }
    return true;
}
