#include "host/table/nested/edit.h"

#include "host/table/nested/convert.h"
#include "host/table/nested/rows.h"

// What becomes of one node of the old type.
typedef struct NodeEdit NodeEdit;
struct NodeEdit {
    const MemberEdit *member; // or NULL
    NodeEdit *fields;         // NULL if it is copied or replaced whole
    size_t field_count;
};

typedef struct PathMatcher {
    const StructEdit *edit;
    bool *is_found; // for each member
    Arena *arena;
    Error *error;
} PathMatcher;

// `prefix` is the struct's path and a dot, or empty.
static bool match_fields(const PathMatcher *matcher, const NestedType *node, const char *prefix,
                         NodeEdit *out) {
    const StructEdit *edit = matcher->edit;
    out->field_count = node->child_count;
    TRY(out->fields = ARENA_ZEROED(matcher->arena, NodeEdit, node->child_count, matcher->error));
    for (size_t i = 0; i < node->child_count; i++) {
        const NestedType *field = &node->children[i];
        const char *inner = arena_format(matcher->arena, matcher->error, "%s%.*s.", prefix,
                                         (int)field->name.size, field->name.data);
        TRY(inner);
        size_t size = strlen(inner) - 1;
        const MemberEdit *own = NULL;
        bool has_inner = false;
        for (size_t k = 0; k < edit->count; k++) {
            const char *path = edit->members[k].path;
            if (strncmp(path, inner, size) != 0 || (path[size] && path[size] != '.'))
                continue;
            own = path[size] ? own : &edit->members[k];
            has_inner |= path[size] && field->kind == NESTED_STRUCT;
            matcher->is_found[k] |= !path[size] || field->kind == NESTED_STRUCT;
        }
        out->fields[i].member = own;
        if (has_inner && !(own && own->is_dropped))
            TRY(match_fields(matcher, field, inner, &out->fields[i]));
    }
    return true;
}

static bool match(const StructEdit *edit, const NestedType *root, Arena *arena, NodeEdit *out,
                  Error *error) {
    PathMatcher matcher = {edit, ARENA_ZEROED(arena, bool, edit->count, error), arena, error};
    *out = (NodeEdit){0};
    TRY(matcher.is_found && (root->kind != NESTED_STRUCT || match_fields(&matcher, root, "", out)));
    for (size_t i = 0; i < edit->count; i++)
        TRY(matcher.is_found[i] ||
            FAIL(error, "its field \"%s\" cannot be changed", edit->members[i].path));
    return true;
}

// ---- The type

// Whether that leaves the field as it was.
static bool give_values(NestedType *field, const MemberEdit *member) {
    bool keeps_node = member->keeps_storage && field->form != LEAF_INT96;
    if (!keeps_node && field->kind == NESTED_LEAF)
        *field =
            (NestedType){.name = field->name, .type = member->type, .duration = member->duration};
    bool is_same = keeps_node && !field->required;
    field->required = false;
    return is_same;
}

static bool edit_type(const NodeEdit *edit, NestedType *node, bool *is_same, Error *error) {
    size_t kept = 0;
    for (size_t i = 0; i < edit->field_count; i++) {
        NestedType field = node->children[i];
        const MemberEdit *member = edit->fields[i].member;
        *is_same &= !member || !(member->is_dropped || member->name);
        if (member && member->is_dropped)
            continue;
        TRY(!edit->fields[i].fields || edit_type(&edit->fields[i], &field, is_same, error));
        if (member && member->has_values)
            *is_same &= give_values(&field, member);
        field.name = member && member->name ? text_of(member->name) : field.name;
        node->children[kept++] = field;
    }
    node->child_count = kept;
    for (size_t i = 0; i < edit->field_count; i++) {
        const char *name = edit->fields[i].member ? edit->fields[i].member->name : NULL;
        const NestedType *first = name ? nested_field(node, text_of(name), 0) : NULL;
        if (first &&
            nested_field(node, text_of(name), (size_t)(first - node->children) + 1) != first)
            return FAIL(error, "two of its fields would be named \"%s\"", name);
    }
    return kept || FAIL(error, "--drop leaves a struct without fields; drop the struct");
}

bool struct_edit_bind(StructEdit *edit, Type type, Arena *arena, Error *error) {
    NestedType *root = nested_type_of(type, arena, error);
    NodeEdit tree;
    bool is_same = true;
    TRY(root && match(edit, root, arena, &tree, error) && edit_type(&tree, root, &is_same, error));
    root->layout = ROWS_OF_ITEMS;
    TRY(nested_type_make(root, NULL, arena, &edit->as_items, error));
    edit->type = is_same ? type : edit->as_items;
    return true;
}

// ---- The rows

typedef struct StructEditor {
    const StructEdit *edit;
    const Vector *values; // plain
    uint32_t row;
    Buffer *out;
    Error *error;
} StructEditor;

static bool put_new_value(const StructEditor *editor, const MemberEdit *member,
                          const NestedType *to) {
    const Vector *values = &editor->values[member - editor->edit->members];
    if (member->type.kind == TYPE_NULL || !vector_is_valid(values, editor->row))
        return item_put(editor->out, (Text){0}, editor->error);
    return item_put_value(editor->out, to, vector_get(values, editor->row), editor->error);
}

static bool edit_fields(const StructEditor *editor, const NodeEdit *edit, const NestedType *node,
                        Text payload) {
    const NestedType *to = node->children;
    for (const NodeEdit *field = edit->fields; field < edit->fields + edit->field_count; field++) {
        Text item;
        size_t start = 0;
        TRY(item_next(&payload, &item, editor->error));
        if (field->member && field->member->is_dropped)
            continue;
        if (field->member && field->member->has_values)
            TRY(put_new_value(editor, field->member, to));
        else if (!field->fields || !item.data)
            TRY(item_put(editor->out, item, editor->error));
        else
            TRY(item_open(editor->out, &start, editor->error) &&
                edit_fields(editor, field, to, item) &&
                item_close(editor->out, start, editor->error));
        to++;
    }
    return true;
}

bool struct_edit_apply(const StructEdit *edit, const Vector *structs, const Vector *values,
                       Arena *arena, Vector *out, Error *error) {
    NestedReader reader;
    NestedBuilder builder;
    NodeEdit tree;
    const NestedType *to = nested_type_of(edit->as_items, arena, error);
    Vector *plain = ARENA_ZEROED(arena, Vector, edit->count, error);
    TRY(to && plain && nested_reader_open(&reader, structs, arena, error) &&
        match(edit, reader.root, arena, &tree, error) &&
        nested_builder_open(&builder, edit->as_items, reader.rows.rows, arena, out, error));
    for (size_t i = 0; i < edit->count; i++)
        TRY(!edit->members[i].has_values || vector_flatten(&values[i], arena, &plain[i], error));
    for (StructEditor editor = {edit, plain, 0, builder.out, error}; editor.row < reader.rows.rows;
         editor.row++) {
        Text payload;
        TRY(nested_reader_row(&reader, editor.row, &payload, error) &&
            (!payload.data || edit_fields(&editor, &tree, to, payload)));
        nested_builder_end_row(&builder, !payload.data);
    }
    return type_equal(edit->type, edit->as_items) ||
           nested_convert(out, edit->type, arena, out, error);
}
