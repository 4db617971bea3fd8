#include "host/table/schema.h"

#include <utf8proc.h>

// Misspellings are judged on this many characters of a name.
enum { COMPARED_CHARACTERS = 128, LISTED_COLUMNS = 12 };

// Fewer columns are searched one by one.
enum { LEAST_INDEXED_COLUMNS = 64, END_OF_CHAIN = INT32_MAX };

// Item i has the ends of the chain of names that hash to i, and what follows column i in its own.
struct NameChain {
    uint32_t first;
    uint32_t last;
    uint32_t next;
};

// Steps over one character, and returns it without its case. A byte that is not UTF-8 is negative.
static int32_t next_caseless(const char **text) {
    int32_t character = 0;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)*text, -1, &character);
    if (size < 0)
        return -(int32_t)(uint8_t)*(*text)++;
    *text += size;
    return utf8proc_tolower(utf8proc_toupper(character));
}

static NameChain *chain_of(const Schema *schema, const char *name) {
    uint64_t hash = 0;
    while (*name)
        hash = (hash + (uint32_t)next_caseless(&name)) * 0x9E3779B97F4A7C15;
    return &schema->chains[(hash >> 32) * schema->chain_count >> 32];
}

static void link_name(Schema *schema, uint32_t column) {
    NameChain *chain = chain_of(schema, schema->fields[column].name);
    *(chain->first == END_OF_CHAIN ? &chain->first : &schema->chains[chain->last].next) = column;
    chain->last = column;
}

static bool index_names(Schema *schema, Arena *arena, Error *error) {
    NameChain *chains = ARENA_ARRAY(arena, NameChain, 2 * schema->count, error);
    TRY(chains);
    schema->chains = chains;
    schema->chain_count = 2 * schema->count;
    for (size_t i = 0; i < schema->chain_count; i++)
        chains[i] = (NameChain){END_OF_CHAIN, END_OF_CHAIN, END_OF_CHAIN};
    for (uint32_t column = 0; column < schema->count; column++)
        link_name(schema, column);
    return true;
}

TypeName field_type_name(const Field *field) {
    static const TypeName durations[] = {
        {"duration(s)"}, {"duration(ms)"}, {"duration(us)"}, {"duration(ns)"}};
    return field->duration ? durations[field->duration - DURATION_S] : type_name(field->type);
}

bool schema_check_width(size_t columns, Error *error) {
    return columns <= SCHEMA_MAX_COLUMNS ||
           FAIL(error, "the table has more columns than the limit of %d", SCHEMA_MAX_COLUMNS);
}

bool schema_add(Schema *schema, Field field, Arena *arena, Error *error) {
    TRY(schema_check_width(schema->count + 1, error));
    TRY(ARENA_GROW(arena, schema->fields, schema->count, error));
    if (schema->count >= MAX(schema->chain_count, LEAST_INDEXED_COLUMNS))
        TRY(index_names(schema, arena, error));
    schema->fields[schema->count] = field;
    if (schema->chains)
        link_name(schema, (uint32_t)schema->count);
    schema->count++;
    return true;
}

bool schema_add_copy(Schema *schema, Field field, Arena *arena, Error *error) {
    const char **strings[] = {
        &field.name,          &field.type.label,    &field.hint,       &field.geometry.system,
        &field.zone_conflict, &field.origin.format, &field.former_name};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        TRY(!*strings[i] || (*strings[i] = arena_copy(arena, text_of(*strings[i]), error)));
    field.origin.detail = NULL;
    field.origin.arrow_field = NULL;
    field.categories = NULL;
    return schema_add(schema, field, arena, error);
}

size_t schema_first_candidate(const Schema *schema, const char *name) {
    return schema->chains ? chain_of(schema, name)->first : 0;
}

size_t schema_next_candidate(const Schema *schema, size_t column) {
    return schema->chains ? schema->chains[column].next : column + 1;
}

size_t schema_find(const Schema *schema, const char *name) {
    for (size_t column = schema_first_candidate(schema, name); column < schema->count;
         column = schema_next_candidate(schema, column))
        if (strcmp(schema->fields[column].name, name) == 0)
            return column;
    return NO_COLUMN;
}

size_t schema_latest(const Schema *schema, size_t column) {
    while (schema->fields[column].replaced_by)
        column = schema->fields[column].replaced_by;
    return column;
}

static bool equal_without_case(const char *a, const char *b) {
    while (*a && *b)
        TRY(next_caseless(&a) == next_caseless(&b));
    return !*a && !*b;
}

typedef struct CaselessName {
    size_t length;
    int32_t characters[COMPARED_CHARACTERS];
} CaselessName;

static void spell(const char *name, CaselessName *spelling) {
    spelling->length = 0;
    while (*name && spelling->length < COMPARED_CHARACTERS)
        spelling->characters[spelling->length++] = next_caseless(&name);
}

// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
static size_t edit_distance(const CaselessName *a, const CaselessName *b) {
    size_t rows[3][COMPARED_CHARACTERS + 1];
    for (size_t j = 0; j <= b->length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a->length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b->length; j++) {
            const int32_t *left = &a->characters[i - 1];
            const int32_t *right = &b->characters[j - 1];
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + (*left != *right));
            if (i > 1 && j > 1 && left[0] == right[-1] && left[-1] == right[0])
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a->length % 3][b->length];
}

typedef struct Suggestion {
    CaselessName typed;
    size_t distance;
    const char *name;
} Suggestion;

static void suggestion_start(Suggestion *suggestion, const char *typed) {
    spell(typed, &suggestion->typed);
    suggestion->distance = SIZE_MAX;
    suggestion->name = NULL;
}

// A name is near if about a third of it, and not all of it, has to change.
static void suggestion_consider(Suggestion *suggestion, const char *name) {
    CaselessName spelling;
    spell(name, &spelling);
    size_t longer = MAX(spelling.length, suggestion->typed.length);
    size_t shorter = MIN(spelling.length, suggestion->typed.length);
    size_t allowed = (longer + 1) / 3;
    if (longer - shorter > allowed)
        return;
    size_t distance = edit_distance(&suggestion->typed, &spelling);
    if (distance <= allowed && distance < suggestion->distance) {
        suggestion->distance = distance;
        suggestion->name = name;
    }
}

const char *nearest_name(const char *typed, const char *const *names, size_t count) {
    Suggestion suggestion;
    suggestion_start(&suggestion, typed);
    for (size_t i = 0; i < count; i++)
        suggestion_consider(&suggestion, names[i]);
    return suggestion.name;
}

static void explain_missing(const Schema *schema, const char *name, Error *error) {
    Suggestion suggestion;
    suggestion_start(&suggestion, name);
    for (size_t column = 0; column < schema->count; column++)
        suggestion_consider(&suggestion, schema->fields[column].name);
    if (suggestion.name) {
        error_set(error, "no column '%.200s'; did you mean '%s'?", name, suggestion.name);
        return;
    }
    error_set(error, "no column '%.200s'", name);
    for (size_t column = 0; column < MIN(schema->count, LISTED_COLUMNS + 1); column++) {
        Error so_far = *error;
        if (column == LISTED_COLUMNS)
            error_set(error, "%s and %zu more, which --schema lists", so_far.message,
                      schema->count - column);
        else
            error_set(error, "%s%s '%s'", so_far.message, column ? "," : "; the columns are",
                      schema->fields[column].name);
    }
}

// Parquet and Arrow allow several columns of one name. A column and a struct's leaf do not clash:
// the column wins.
static bool is_name_shared(const Schema *schema, size_t first) {
    const Field *field = &schema->fields[first];
    for (size_t column = first; (column = schema_next_candidate(schema, column)) < schema->count;) {
        const Field *other = &schema->fields[column];
        if (other->hidden == field->hidden && strcmp(other->name, field->name) == 0 &&
            schema_latest(schema, column) != schema_latest(schema, first))
            return true;
    }
    return false;
}

bool schema_resolve(const Schema *schema, const char *name, size_t *column, Error *error) {
    *column = schema_find(schema, name);
    if (*column != NO_COLUMN) {
        bool is_shared = is_name_shared(schema, *column);
        *column = schema_latest(schema, *column);
        return !is_shared ||
               FAIL(error, "several columns are named '%.200s'; rename all but one", name);
    }
    for (size_t other = schema_first_candidate(schema, name); other < schema->count;
         other = schema_next_candidate(schema, other)) {
        if (schema->fields[other].replaced_by ||
            !equal_without_case(schema->fields[other].name, name))
            continue;
        if (*column != NO_COLUMN)
            return FAIL(error, "'%s' matches several columns, '%s' and '%s': write one exactly",
                        name, schema->fields[*column].name, schema->fields[other].name);
        *column = other;
    }
    if (*column != NO_COLUMN)
        return true;
    explain_missing(schema, name, error);
    error->kind = ERROR_UNKNOWN_COLUMN;
    if (strlen(name) < sizeof error->unknown_name)
        memcpy(error->unknown_name, name, strlen(name) + 1);
    return false;
}
