// The descriptions of columns that are not computed on, as in `parquet list<int64 not null>`.
#include "host/base/buffer.h"
#include "host/format/parquet/node.h"

#include <stdio.h>

static bool put_number(Buffer *out, const char *before, int64_t number, Error *error) {
    char text[32];
    (void)snprintf(text, sizeof text, "%s%ld", before, number);
    return buffer_append_string(out, text, error);
}

// An annotation that is not understood is told apart by its bytes.
static bool put_annotation(Buffer *out, const Node *node, Error *error) {
    if (!node->logical.type) {
        if (node->converted == CONVERTED_DECIMAL) {
            TRY(put_number(out, " precision ", node->precision, error));
            TRY(put_number(out, " scale ", node->scale, error));
        }
        return node->converted == ABSENT || put_number(out, " converted ", node->converted, error);
    }
    ThriftValue member;
    TRY(put_number(out, " logical ", thrift_union(node->logical, &member), error));
    for (size_t i = 0; i + 1 < member.bytes.size; i++)
        TRY(put_number(out, ".", (uint8_t)member.bytes.data[i], error));
    return true;
}

static bool put_leaf(Buffer *out, const Node *leaf, Error *error) {
    static const char *const stored[] = {"bool",    "int32",   "int64",  "int96",
                                         "float32", "float64", "binary", "fixed"};
    bool is_known = leaf->type.kind != TYPE_OPAQUE;
    if (leaf->converted == CONVERTED_INTERVAL)
        TRY(buffer_append_string(out, "interval as ", error));
    if (is_known) {
        TRY(buffer_append_string(out, type_name(leaf->type).text, error));
        if (leaf->type.kind != TYPE_DECIMAL && leaf->type.kind != TYPE_NULL &&
            leaf->physical != PHYSICAL_FIXED && leaf->physical != PHYSICAL_INT96)
            return true;
        TRY(buffer_append_string(out, " as ", error));
    }
    TRY(buffer_append_string(out, stored[leaf->physical], error));
    TRY(leaf->physical != PHYSICAL_FIXED || put_number(out, "", leaf->length, error));
    return is_known || leaf->converted == CONVERTED_INTERVAL || put_annotation(out, leaf, error);
}

static bool put_node(Buffer *out, const Node *node, Error *error);

static bool put_children(Buffer *out, const Node *group, bool named, Error *error) {
    for (const Node *child = group + 1; child < group + group->size; child += child->size) {
        TRY(buffer_append_string(out, child == group + 1 ? "" : "; ", error));
        if (named)
            TRY(buffer_append(out, child->name.data, child->name.size, error) &&
                buffer_append_string(out, ": ", error));
        TRY(put_node(out, child, error));
        TRY(child->repetition != REPETITION_REQUIRED ||
            buffer_append_string(out, " not null", error));
    }
    return buffer_append_string(out, ">", error);
}

// Whether it wraps one repeated group of that many fields, whose names then mean nothing.
static bool is_wrapper(const Node *group, unsigned logical, int converted, uint32_t fields) {
    return (thrift_union(group->logical, NULL) == logical || group->converted == converted) &&
           group->children == 1 && group[1].repetition == REPETITION_REPEATED &&
           group[1].children == fields;
}

static bool put_node(Buffer *out, const Node *node, Error *error) {
    TRY(node->repetition != REPETITION_REPEATED || buffer_append_string(out, "repeated ", error));
    if (node_is_leaf(node))
        return put_leaf(out, node, error);
    // Under any other name, a list's repeated group may itself be the element.
    if (is_wrapper(node, LOGICAL_LIST, CONVERTED_LIST, 1) &&
        text_compare(node[1].name, text_of("list")) == 0)
        return buffer_append_string(out, "list<", error) &&
               put_children(out, node + 1, false, error);
    if (is_wrapper(node, LOGICAL_MAP, CONVERTED_MAP, 2))
        return buffer_append_string(out, "map<", error) &&
               put_children(out, node + 1, false, error);
    return buffer_append_string(out, "struct<", error) && put_children(out, node, true, error) &&
           put_annotation(out, node, error);
}

const char *node_label(const Node *node, Arena *arena, Error *error) {
    Buffer out = {.memory = arena->memory};
    // The format's name comes first, since Arrow's opaque rows of the same type are encoded
    // otherwise.
    bool built = buffer_append_string(&out, PARQUET_NAME " ", error) && put_node(&out, node, error);
    const char *label = built ? arena_copy(arena, (Text){out.data, out.size}, error) : NULL;
    buffer_free(&out);
    return label;
}
