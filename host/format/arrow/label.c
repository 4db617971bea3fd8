// The descriptions of columns that are not computed on. They leave out how values are encoded, so
// that one program's lists join another's large lists.
#include <stdio.h>

#include "host/base/buffer.h"
#include "host/format/arrow/constants.h"
#include "host/format/arrow/node.h"

static bool put_leaf(Buffer *out, const ArrowNode *node, Error *error) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    static const char *const intervals[] = {"months", "days,ms", "months,days,ns"};
    const int32_t *numbers = node->numbers;
    TypeName name = type_name(node->type);
    char *text = name.text;
    size_t room = sizeof name.text, bits = 8 * node->width;
    switch (node->id) {
    case ARROW_INT: (void)snprintf(text, room, "%sint%zu", numbers[1] ? "" : "u", bits); break;
    case ARROW_FLOAT: (void)snprintf(text, room, "float%zu", bits); break;
    case ARROW_DATE: (void)snprintf(text, room, "date%zu", bits); break;
    case ARROW_TIME: (void)snprintf(text, room, "time%zu(%s)", bits, units[numbers[0]]); break;
    case ARROW_DURATION: (void)snprintf(text, room, "duration(%s)", units[numbers[0]]); break;
    case ARROW_INTERVAL: (void)snprintf(text, room, "interval(%s)", intervals[numbers[0]]); break;
    case ARROW_FIXED_BINARY: (void)snprintf(text, room, "binary(%d)", numbers[0]); break;
    case ARROW_DECIMAL:
        (void)snprintf(text, room, "decimal%zu(%d,%d)", bits, numbers[0], numbers[1]);
        break;
    case ARROW_NULL:
    case ARROW_BOOL:
    case ARROW_BINARY:
    case ARROW_STRING:
    case ARROW_LARGE_BINARY:
    case ARROW_LARGE_STRING:
    case ARROW_BINARY_VIEW:
    case ARROW_STRING_VIEW:
    case ARROW_LIST:
    case ARROW_LARGE_LIST:
    case ARROW_LIST_VIEW:
    case ARROW_LARGE_LIST_VIEW:
    case ARROW_MAP:
    case ARROW_STRUCT:
    case ARROW_TIMESTAMP:
    case ARROW_FIXED_LIST:
    case ARROW_UNION:
    case ARROW_RUNS: break;
    }
    return buffer_append_string(out, text, error);
}

static bool put_node(Buffer *out, const ArrowNode *node, Error *error);

// A map's entries have names that mean nothing.
static bool put_children(Buffer *out, const ArrowNode *node, bool named, Error *error) {
    for (size_t i = 0; i < node->child_count; i++) {
        const ArrowNode *child = &node->children[i];
        TRY(buffer_append_string(out, i ? "; " : "", error));
        if (named)
            TRY(buffer_append(out, child->name.data, child->name.size, error) &&
                buffer_append_string(out, ": ", error));
        TRY(put_node(out, child, error) &&
            (child->nullable || buffer_append_string(out, " not null", error)));
    }
    return buffer_append_string(out, ">", error);
}

static bool put_storage(Buffer *out, const ArrowNode *node, Error *error) {
    char opening[40] = "list<";
    if (node->id == ARROW_MAP && node->children->layout == LAYOUT_STRUCT)
        return buffer_append_string(out, node->numbers[0] ? "sorted map<" : "map<", error) &&
               put_children(out, node->children, false, error);
    if (node->layout == LAYOUT_STRUCT || layout_is_union(node->layout))
        return buffer_append_string(out, node->layout == LAYOUT_STRUCT ? "struct<" : "union<",
                                    error) &&
               put_children(out, node, true, error);
    if (!node->child_count)
        return put_leaf(out, node, error);
    if (node->layout == LAYOUT_FIXED_LIST)
        (void)snprintf(opening, sizeof opening, "list(%zu)<", node->width);
    return buffer_append_string(out, opening, error) && put_children(out, node, false, error);
}

static bool put_node(Buffer *out, const ArrowNode *node, Error *error) {
    Text extension = arrow_extension(node);
    if (extension.size)
        TRY(buffer_append(out, extension.data, extension.size, error) &&
            buffer_append_string(out, " as ", error));
    return put_storage(out, arrow_values_node(node), error);
}

const char *arrow_label(const ArrowNode *node, Arena *arena, Error *error) {
    Buffer text = {.memory = arena->memory};
    const char *label = NULL;
    if (put_node(&text, node, error) && buffer_append(&text, "", 1, error))
        label = arena_format(arena, error, ARROW_NAME " %s", text.data);
    buffer_free(&text);
    return label;
}
