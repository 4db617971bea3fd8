#include "host/format/arrow/fields.h"

#include <strings.h>

#include "host/base/checksum.h"
#include "host/format/arrow/nested_type.h"

typedef struct Lister {
    const ReadOptions *options;
    Arena *arena;
    Schema *schema;
    const ArrowNode **nodes;
    Error *error;
} Lister;

static const Type *declared_type(const ReadOptions *options, const char *name) {
    for (size_t i = 0; i < options->declared_count; i++)
        if (strcasecmp(options->declared[i].column, name) == 0)
            return &options->declared[i].type;
    return NULL;
}

// An index type bounds how many values a column can have.
static uint64_t variant_of(const ArrowNode *node, const char *label) {
    uint64_t seed = node->layout == LAYOUT_DICTIONARY ? node->type.kind
                    : node->layout == LAYOUT_RUNS     ? TYPE_OPAQUE + node->children->type.kind
                                                      : 0;
    return checksum(label, strlen(label), seed);
}

// A column that --type names is written in the usual way for that type, not as it came.
static bool add_field(Lister *lister, ArrowNode *node, Field field) {
    ArrowNode *values = (ArrowNode *)arrow_values_node(node);
    const Type *declared = declared_type(lister->options, field.name);
    bool keeps_times =
        lister->options->is_only_copied || (declared && declared->kind == TYPE_TIMESTAMP);
    if (keeps_times && values->id == ARROW_DATE && values->width == sizeof(int64_t))
        values->type = (Type){.kind = TYPE_TIMESTAMP, .scale = 3};
    const char *label = arrow_label(node, lister->arena, lister->error);
    TRY(label);
    field.type = values->type;
    TRY(arrow_node_is_flat(node) ||
        arrow_opaque_type(node, lister->arena, &field.type, lister->error));
    field.required &= field.type.kind != TYPE_NULL && !declared;
    field.duration = declared ? NO_DURATION : arrow_duration(node);
    if (!declared)
        field.origin = (Origin){ARROW_NAME, node, .variant = variant_of(node, label)};
    TRY(ARENA_GROW(lister->arena, lister->nodes, lister->schema->count, lister->error));
    lister->nodes[lister->schema->count] = node;
    return schema_add(lister->schema, field, lister->arena, lister->error);
}

static bool add_members(Lister *lister, ArrowNode *node, Field outer) {
    for (size_t i = 0; node->layout == LAYOUT_STRUCT && i < node->child_count; i++) {
        ArrowNode *child = &node->children[i];
        Field field = {.hidden = true, .required = outer.required && !child->nullable};
        TRY(field.name = arena_format(lister->arena, lister->error, "%s.%.*s", outer.name,
                                      (int)child->name.size, child->name.data));
        TRY(add_field(lister, child, field) && add_members(lister, child, field));
    }
    return true;
}

bool arrow_fields(ArrowNode *root, const ReadOptions *options, Arena *arena, Schema *schema,
                  const ArrowNode ***nodes, Error *error) {
    Lister lister = {options, arena, schema, NULL, error};
    for (ArrowNode *node = root->children; node < root->children + root->child_count; node++) {
        Field field = {arena_copy(arena, node->name, error), .required = !node->nullable};
        TRY(field.name && add_field(&lister, node, field));
    }
    for (size_t i = 0; i < root->child_count; i++)
        TRY(add_members(&lister, &root->children[i], schema->fields[i]));
    *nodes = lister.nodes;
    return true;
}
