// Payloads as arrays, a level at a time. An empty payload also stands for a value that is only
// there to fill a place, such as a field of a NULL struct: it is written as zeros.
#include "host/format/arrow/body.h"
#include "host/table/nested/items.h"

static Text filler_for(const ArrowNode *node) {
    return (Text){node->nullable || node->layout == LAYOUT_DICTIONARY ? NULL : "", 0};
}

static Text take_or_fill(Text *rest, const ArrowNode *child) {
    return rest->size ? item_take(rest) : filler_for(child);
}

static Text *new_items(const Body *body, size_t count) {
    return ARENA_ARRAY(body->scratch, Text, count, body->error);
}

static uint64_t *validity_of(const Body *body, const Text *items, size_t count) {
    uint64_t *validity = bitmap_new(count, true, body->scratch, body->error);
    for (size_t i = 0; validity && i < count; i++)
        if (!items[i].data)
            bitmap_clear(validity, i);
    return validity;
}

static bool join_items(const Body *body, const Text *items, size_t count, Vector *vector) {
    uint64_t *offsets =
        vector_allocate(type_of(TYPE_BINARY), (uint32_t)count, body->scratch, vector, body->error);
    TRY(offsets);
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + items[i].size;
    char *bytes = arena_allocate(body->scratch, offsets[count], 1, body->error);
    TRY(vector->bytes = bytes);
    for (size_t i = 0; i < count; i++)
        if (items[i].size)
            memcpy(bytes + offsets[i], items[i].data, items[i].size);
    return true;
}

ALWAYS_INLINE void copy_fixed(const Text *items, size_t count, size_t width, char *stored) {
    for (size_t i = 0; i < count; i++)
        if (items[i].size)
            memcpy(stored + i * width, items[i].data, width);
        else
            memset(stored + i * width, 0, width);
}

static bool add_fixed(const Body *body, const ArrowNode *node, const Text *items, size_t count) {
    bool is_bits = node->layout == LAYOUT_BITS;
    char *stored = is_bits ? arena_allocate(body->scratch, count, 1, body->error)
                           : body_room(body, count * node->width);
    TRY(stored);
    switch (node->width) {
    case 4: copy_fixed(items, count, 4, stored); break;
    case 8: copy_fixed(items, count, 8, stored); break;
    default: copy_fixed(items, count, node->width, stored);
    }
    return is_bits ? body_add_bits(body, (uint8_t *)stored, count)
                   : body_add_buffer(body, stored, count * node->width);
}

static bool add_list_places(const Body *body, const ArrowNode *node, uint64_t *offsets,
                            size_t count) {
    if (node->layout != LAYOUT_LIST_VIEW)
        return node->layout != LAYOUT_LIST ||
               body_add_offsets(body, node->width, offsets, count + 1);
    uint64_t *sizes = ARENA_ARRAY(body->scratch, uint64_t, count, body->error);
    TRY(sizes);
    for (size_t i = 0; i < count; i++)
        sizes[i] = offsets[i + 1] - offsets[i];
    return body_add_offsets(body, node->width, offsets, count) &&
           body_add_offsets(body, node->width, sizes, count);
}

static size_t count_items(Text rest) {
    size_t count = 0;
    for (; rest.size; count++)
        item_take(&rest);
    return count;
}

static bool add_lists(const Body *body, const ArrowNode *node, const Text *items, size_t count) {
    uint64_t *offsets = ARENA_ARRAY(body->scratch, uint64_t, count + 1, body->error);
    TRY(offsets);
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] =
            offsets[i] + (node->layout == LAYOUT_FIXED_LIST ? node->width : count_items(items[i]));
    Text *elements = new_items(body, offsets[count]);
    TRY(elements && add_list_places(body, node, offsets, count));
    for (size_t i = 0; i < count; i++) {
        Text rest = items[i];
        for (size_t element = offsets[i]; element < offsets[i + 1]; element++)
            elements[element] = take_or_fill(&rest, node->children);
    }
    return body_add_items(body, node->children, elements, offsets[count]);
}

static bool add_fields(const Body *body, const ArrowNode *node, const Text *items, size_t count) {
    Text *rests = new_items(body, count), *fields = new_items(body, count);
    TRY(rests && fields);
    memcpy(rests, items, count * sizeof *items);
    for (size_t child = 0; child < node->child_count; child++) {
        for (size_t i = 0; i < count; i++)
            fields[i] = take_or_fill(&rests[i], &node->children[child]);
        TRY(body_add_items(body, &node->children[child], fields, count));
    }
    return true;
}

// A union has no NULL of its own, so that is one of its first child.
static size_t member_of(Text item) {
    return item.size ? (uint8_t)*item.data : 0;
}

static bool add_member(const Body *body, const ArrowNode *node, size_t member, const Text *items,
                       size_t count) {
    Text *values = new_items(body, count), *value = values;
    TRY(values);
    for (const Text *item = items; item < items + count; item++)
        if (member_of(*item) == member && item->size)
            *value++ = item_take(&(Text){item->data + 1, item->size - 1});
        else if (member_of(*item) == member && !item->data)
            *value++ = *item;
        else if (member_of(*item) == member || node->layout == LAYOUT_SPARSE_UNION)
            *value++ = filler_for(&node->children[member]);
    return body_add_items(body, &node->children[member], values, (size_t)(value - values));
}

static bool add_union(const Body *body, const ArrowNode *node, const Text *items, size_t count) {
    if (count && !node->child_count)
        return FAIL(body->error, "a union without types cannot hold a value");
    int8_t *ids = body_room(body, count);
    uint64_t *offsets = ARENA_ARRAY(body->scratch, uint64_t, count, body->error);
    uint64_t *used = ARENA_ZEROED(body->scratch, uint64_t, node->child_count, body->error);
    TRY(ids && offsets && used);
    for (size_t i = 0; i < count; i++) {
        ids[i] = (int8_t)arrow_union_id(node, member_of(items[i]));
        offsets[i] = used[member_of(items[i])]++;
    }
    TRY(body_add_buffer(body, ids, count));
    TRY(node->layout == LAYOUT_SPARSE_UNION ||
        body_add_offsets(body, sizeof(int32_t), offsets, count));
    for (size_t member = 0; member < node->child_count; member++)
        TRY(add_member(body, node, member, items, count));
    return true;
}

static bool add_runs(const Body *body, const ArrowNode *node, const Text *items, size_t count) {
    const ArrowNode *ends_node = node->children;
    if (count > type_greatest(ends_node->type))
        return FAIL(body->error, "%zu values are too many for runs that end at an %s", count,
                    type_name(ends_node->type).text);
    Text *values = new_items(body, count);
    char *ends = arena_allocate(body->scratch, count, ends_node->width, body->error);
    TRY(values && ends);
    size_t runs = 0;
    for (size_t end = 1; end <= count; end++) {
        const Text *item = &items[end - 1];
        if (end < count && !item[0].data == !item[1].data && text_compare(item[0], item[1]) == 0)
            continue;
        memcpy(ends + runs * ends_node->width, &end, ends_node->width);
        values[runs++] = *item;
    }
    return body_add_array(body, ends_node, runs, NULL) &&
           body_add_buffer(body, ends, runs * ends_node->width) &&
           body_add_items(body, &node->children[1], values, runs);
}

static bool add_level(const Body *body, const ArrowNode *node, const Text *items, size_t count) {
    const uint64_t *validity = validity_of(body, items, count);
    Vector joined;
    TRY(validity);
    if (node->layout == LAYOUT_DICTIONARY) {
        TRY(join_items(body, items, count, &joined));
        joined.validity = validity;
        return body_add_codes(body, node, &joined);
    }
    TRY(body_add_array(body, node, count, validity));
    switch (node->layout) {
    case LAYOUT_NULL: return true;
    case LAYOUT_BITS:
    case LAYOUT_FIXED: return add_fixed(body, node, items, count);
    case LAYOUT_BYTES:
    case LAYOUT_VIEWS:
        return join_items(body, items, count, &joined) && body_add_text(body, node, &joined);
    case LAYOUT_STRUCT: return add_fields(body, node, items, count);
    case LAYOUT_SPARSE_UNION:
    case LAYOUT_DENSE_UNION: return add_union(body, node, items, count);
    case LAYOUT_RUNS: return add_runs(body, node, items, count);
    case LAYOUT_LIST:
    case LAYOUT_LIST_VIEW:
    case LAYOUT_FIXED_LIST: return add_lists(body, node, items, count);
    case LAYOUT_DICTIONARY: break;
    }
    UNREACHABLE();
}

bool body_add_items(const Body *body, const ArrowNode *node, const Text *items, size_t count) {
    if (count > UINT32_MAX)
        return FAIL(body->error, "one batch holds more than %u nested values", UINT32_MAX);
    ArenaMark mark = arena_mark(body->scratch);
    bool added = add_level(body, node, items, count);
    arena_rewind(body->scratch, mark);
    return added;
}
