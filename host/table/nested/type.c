// A label is LABEL_MARK, the tree's nodes with each before its children, a line feed, and the
// description. A node is words that end in a space: numbers, and then texts in hexadecimal.
#include "host/table/nested/type.h"

#include <stdio.h>
#include <stdlib.h>

#include "host/base/buffer.h"
#include "host/table/value_parse.h"
#include "host/table/value_print.h"

#define LABEL_MARK "#"

enum {
    WORD_KIND,
    WORD_REQUIRED,
    WORD_CHILDREN,
    WORD_WIDTH,
    WORD_LAYOUT,
    WORD_TYPE,
    WORD_PRECISION,
    WORD_SCALE,
    WORD_DURATION,
    WORD_FORM,
    NUMBER_WORDS,
};

enum { WIDEST_NUMBER = 32 };

// ---- Writing labels

static bool put_text_word(Buffer *out, Text text, Error *error) {
    char *start = buffer_reserve(out, 2 * text.size + 1, error);
    TRY(start);
    *print_hex(start, text) = ' ';
    out->size += 2 * text.size + 1;
    return true;
}

static uint32_t width_of(const NestedType *node) {
    bool is_usual = node->kind == NESTED_LEAF && !node->width && node->form == LEAF_PLAIN &&
                    node->type.kind != TYPE_NULL && type_domain(node->type) != DOMAIN_TEXT;
    return is_usual ? type_width(node->type) : node->width;
}

// Only the fields of a struct have names that matter: writers differ on those of a map's entry.
static bool put_node(Buffer *out, const NestedType *node, const NestedType *parent, bool is_named,
                     unsigned depth, Error *error) {
    if (depth > NESTED_MAX_DEPTH)
        return FAIL(error, "values are nested more than %d deep", NESTED_MAX_DEPTH);
    const size_t numbers[NUMBER_WORDS] = {
        [WORD_KIND] = node->kind,
        [WORD_REQUIRED] = node->required,
        [WORD_CHILDREN] = node->child_count,
        [WORD_WIDTH] = width_of(node),
        [WORD_LAYOUT] = node->layout,
        [WORD_TYPE] = node->type.kind,
        [WORD_PRECISION] = node->type.precision,
        [WORD_SCALE] = node->type.scale,
        [WORD_DURATION] = node->duration,
        [WORD_FORM] = node->form,
    };
    for (size_t i = 0; i < NUMBER_WORDS; i++) {
        char word[VALUE_TEXT_MAX];
        (void)snprintf(word, sizeof word, "%zu ", numbers[i]);
        TRY(buffer_append_string(out, word, error));
    }
    TRY(put_text_word(out, is_named ? node->name : text_of(""), error) &&
        put_text_word(out, text_of(node->type.label ? node->type.label : ""), error) &&
        put_text_word(out, node->foreign, error));
    bool has_names = node->kind == NESTED_STRUCT && !(parent && parent->kind == NESTED_MAP);
    for (size_t i = 0; i < node->child_count; i++)
        TRY(put_node(out, &node->children[i], node, has_names, depth + 1, error));
    return true;
}

static bool put_description(Buffer *out, const NestedType *node, Error *error) {
    static const char *const openings[] = {
        [NESTED_LIST] = "list<", [NESTED_MAP] = "map<", [NESTED_STRUCT] = "struct<"};
    if (node->kind == NESTED_LEAF)
        return buffer_append_string(
            out, field_type_name(&(Field){.type = node->type, .duration = node->duration}).text,
            error);
    TRY(buffer_append_string(out, openings[node->kind], error));
    const NestedType *parent = node->kind == NESTED_MAP ? node->children : node;
    for (size_t i = 0; i < parent->child_count; i++) {
        const NestedType *child = &parent->children[i];
        TRY(buffer_append_string(out, i ? "; " : "", error));
        if (node->kind == NESTED_STRUCT)
            TRY(buffer_append(out, child->name.data, child->name.size, error) &&
                buffer_append_string(out, ": ", error));
        TRY(put_description(out, child, error));
    }
    return buffer_append_string(out, ">", error);
}

bool nested_type_make(const NestedType *root, const char *description, Arena *arena, Type *type,
                      Error *error) {
    Buffer out = {.memory = arena->memory};
    bool built = buffer_append_string(&out, LABEL_MARK, error) &&
                 put_node(&out, root, NULL, false, 1, error) &&
                 buffer_append_string(&out, "\n", error) &&
                 (description ? buffer_append_string(&out, description, error)
                              : put_description(&out, root, error));
    *type = (Type){.kind = TYPE_OPAQUE,
                   .label = built ? arena_copy(arena, (Text){out.data, out.size}, error) : NULL};
    buffer_free(&out);
    return type->label;
}

// ---- Reading labels. One may come from another process, so all of it is checked.

bool type_is_nested(Type type) {
    return type.kind == TYPE_OPAQUE && type.label && *type.label == *LABEL_MARK &&
           strchr(type.label, '\n');
}

const char *opaque_description(Type type) {
    return type_is_nested(type) ? strchr(type.label, '\n') + 1 : type.label;
}

typedef struct LabelParser {
    const char *at, *end;
    const NestedType *root;
    size_t leaves;
    Arena *arena;
    Error *error;
} LabelParser;

static bool fail_malformed(const LabelParser *parser) {
    return FAIL(parser->error, "the description of a nested type is malformed");
}

static bool take_word(LabelParser *parser, Text *word) {
    const char *space = memchr(parser->at, ' ', (size_t)(parser->end - parser->at));
    TRY(space || fail_malformed(parser));
    *word = (Text){parser->at, (size_t)(space - parser->at)};
    parser->at = space + 1;
    return true;
}

// Even an empty text lies in the arena, since printing a name reads past its end.
static bool take_text(LabelParser *parser, Text *text) {
    Text word;
    TRY(take_word(parser, &word));
    char *bytes = arena_zeroed(parser->arena, word.size / 2 + 1, 1, parser->error);
    *text = (Text){bytes, word.size / 2};
    return bytes && (parse_hex(word, bytes) || fail_malformed(parser));
}

static bool take_node(LabelParser *parser, NestedType *node) {
    uint32_t numbers[NUMBER_WORDS];
    Text word, zone;
    for (size_t i = 0; i < NUMBER_WORDS; i++) {
        TRY(take_word(parser, &word));
        numbers[i] = (uint32_t)strtoul(word.data, NULL, 10);
    }
    *node = (NestedType){.kind = numbers[WORD_KIND],
                         .required = numbers[WORD_REQUIRED],
                         .child_count = numbers[WORD_CHILDREN],
                         .width = numbers[WORD_WIDTH],
                         .layout = numbers[WORD_LAYOUT],
                         .type = {.kind = numbers[WORD_TYPE],
                                  .precision = (uint8_t)numbers[WORD_PRECISION],
                                  .scale = (uint8_t)numbers[WORD_SCALE]},
                         .duration = numbers[WORD_DURATION],
                         .form = numbers[WORD_FORM]};
    TRY(take_text(parser, &node->name) && take_text(parser, &zone) &&
        take_text(parser, &node->foreign));
    node->type.label = zone.size ? zone.data : NULL;
    return true;
}

static bool is_sound(const LabelParser *parser, const NestedType *node) {
    TRY(node->kind <= NESTED_STRUCT && node->layout <= ROWS_OF_LEVELS &&
        node->duration <= DURATION_NS && node->form <= LEAF_MILLISECONDS &&
        type_is_sound(node->type));
    if (node->kind == NESTED_LEAF)
        return !node->child_count && (node->type.kind != TYPE_OPAQUE || node->foreign.size) &&
               (node->width <= WIDEST_NUMBER || node->form == LEAF_BIG_ENDIAN ||
                node->type.kind == TYPE_NULL || type_domain(node->type) == DOMAIN_TEXT);
    return nested_is_sequence(node)
               ? node->child_count == 1
               : node->child_count <= (size_t)(parser->end - parser->at) &&
                     (node->child_count || parser->root->layout == ROWS_OF_ITEMS);
}

static bool is_sound_element(const NestedType *element, NestedKind parent) {
    return !element->name.size &&
           (parent == NESTED_LIST ||
            (element->kind == NESTED_STRUCT && element->child_count == 2 &&
             !element->children[0].name.size && !element->children[1].name.size));
}

static bool take_tree(LabelParser *parser, NestedType *node, unsigned depth) {
    TRY(take_node(parser, node));
    TRY((depth <= NESTED_MAX_DEPTH && is_sound(parser, node)) || fail_malformed(parser));
    node->domain = type_domain(node->type);
    if (node->domain == DOMAIN_INTEGER) {
        node->least = type_least(node->type);
        node->greatest = type_greatest(node->type);
    }
    node->first_leaf = parser->leaves;
    if (node->kind == NESTED_LEAF)
        parser->leaves++;
    else
        TRY(nested_branch(node, node->kind, node->child_count, parser->arena, parser->error));
    for (size_t i = 0; i < node->child_count; i++)
        TRY(take_tree(parser, &node->children[i], depth + 1));
    node->leaves = parser->leaves - node->first_leaf;
    return !nested_is_sequence(node) || is_sound_element(node->children, node->kind) ||
           fail_malformed(parser);
}

NestedType *nested_type_of(Type type, Arena *arena, Error *error) {
    LabelParser parser = {.arena = arena, .error = error};
    TRY(type_is_nested(type) || fail_malformed(&parser));
    NestedType *root = ARENA_ARRAY(arena, NestedType, 1, error);
    parser.root = root;
    parser.at = type.label + strlen(LABEL_MARK);
    parser.end = strchr(type.label, '\n');
    return root && take_tree(&parser, root, 1) ? root : NULL;
}

// ---- Trees

bool nested_branch(NestedType *node, NestedKind kind, size_t children, Arena *arena, Error *error) {
    node->kind = kind;
    node->child_count = children;
    return (node->children = ARENA_ZEROED(arena, NestedType, children, error));
}

const NestedType *nested_foreign_part(const NestedType *node) {
    const NestedType *part = node->foreign.size ? node : NULL;
    for (size_t i = 0; !part && i < node->child_count; i++)
        part = nested_foreign_part(&node->children[i]);
    return part;
}

const NestedType *nested_field(const NestedType *node, Text name, size_t likely) {
    for (size_t i = 0; i < node->child_count; i++) {
        const NestedType *field = &node->children[(likely + i) % node->child_count];
        if (field->name.size == name.size && text_compare(field->name, name) == 0)
            return field;
    }
    return NULL;
}

NestedType *nested_type_to_write(const Field *field, const char *format, Arena *arena,
                                 Error *error) {
    TRY(type_is_nested(field->type) ||
        FAIL(error, "column '%s' is %s, which cannot be written as %s; leave it out with --select",
             field->name, type_name(field->type).text, format));
    NestedType *root = nested_type_of(field->type, arena, error);
    TRY(root);
    const NestedType *part = nested_foreign_part(root);
    TRY(!part ||
        FAIL(error,
             "column '%s' holds %.*s, which cannot be written as %s; leave it out with --select",
             field->name, (int)part->foreign.size, part->foreign.data, format));
    return root;
}
