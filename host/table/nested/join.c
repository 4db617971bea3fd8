#include "host/table/nested/convert.h"
#include "host/table/nested/type.h"

typedef struct Joiner {
    LeafJoin *join_leaves;
    const void *context;
    bool has_conflict;
    Arena *arena;
    Error *error;
} Joiner;

static bool holds_nothing(const NestedType *node) {
    return !node || (node->kind == NESTED_LEAF && node->type.kind == TYPE_NULL);
}

static Type leaf_type(const NestedType *node) {
    return node->kind == NESTED_LEAF ? node->type : type_of(TYPE_OPAQUE);
}

static bool join_nodes(Joiner *joiner, const NestedType *a, const NestedType *b, NestedType *joint);

// The fields of `a`, and then those that only `b` has.
static bool join_children(Joiner *joiner, const NestedType *a, const NestedType *b,
                          NestedType *joint) {
    bool *is_joined = ARENA_ZEROED(joiner->arena, bool, b->child_count, joiner->error);
    TRY(is_joined && nested_branch(joint, a->kind, a->child_count + b->child_count, joiner->arena,
                                   joiner->error));
    NestedType *next = joint->children;
    for (size_t i = 0, likely = 0; i < a->child_count; i++) {
        const NestedType *twin = nested_field(b, a->children[i].name, likely);
        if (twin) {
            likely = (size_t)(twin - b->children);
            joiner->has_conflict |= is_joined[likely]; // a name that repeats has no one twin
            is_joined[likely++] = true;
        }
        TRY(join_nodes(joiner, &a->children[i], twin, next++));
    }
    for (size_t i = 0; i < b->child_count; i++) {
        if (is_joined[i])
            continue;
        joiner->has_conflict |= nested_field(a, b->children[i].name, 0) != NULL;
        TRY(join_nodes(joiner, &b->children[i], NULL, next++));
    }
    joint->child_count = (size_t)(next - joint->children);
    return true;
}

// The result may be NULL anywhere, and its leaves are plain.
static bool join_nodes(Joiner *joiner, const NestedType *a, const NestedType *b,
                       NestedType *joint) {
    joint->name = a->name;
    b = holds_nothing(b) ? a : b;
    a = holds_nothing(a) ? b : a;
    joiner->has_conflict |= a->foreign.size || b->foreign.size || a->duration != b->duration;
    if (a->kind == b->kind && a->kind != NESTED_LEAF)
        return join_children(joiner, a, b, joint);
    joint->duration = a->duration;
    joiner->has_conflict |=
        !joiner->join_leaves(joiner->context, leaf_type(a), leaf_type(b), &joint->type) ||
        joint->type.kind == TYPE_OPAQUE;
    return true;
}

bool nested_join(Type a, Type b, LeafJoin *join_leaves, const void *context, Arena *arena,
                 Type *joint, Error *error) {
    Arena scratch = {.memory = arena->memory};
    Joiner joiner = {join_leaves, context, .arena = &scratch, .error = error};
    const NestedType *first = nested_type_of(a, &scratch, error);
    const NestedType *second = first ? nested_type_of(b, &scratch, error) : NULL;
    NestedType root = {0};
    *joint = type_of(TYPE_NULL);
    bool done = second && join_nodes(&joiner, first, second, &root) &&
                (joiner.has_conflict || root.kind == NESTED_LEAF ||
                 nested_type_make(&root, NULL, arena, joint, error));
    arena_free(&scratch);
    return done;
}
