#include "host/format/arrow/enum_members.h"

#include <ctype.h>
#include <stdio.h>

#include "host/format/arrow/constants.h"

// Later versions add a number to the key.
static bool lists_members(Pair pair) {
    return text_starts_with(pair.key, "_PL_ENUM_VALUES");
}

static bool take_member(Text *list, Text *member) {
    size_t at = 0, size = 0;
    for (; at < list->size && isdigit((unsigned char)list->data[at]) && size < list->size; at++)
        size = 10 * size + (size_t)(list->data[at] - '0');
    TRY(at && at < list->size && list->data[at] == ';' && size < list->size - at);
    *member = (Text){list->data + at + 1, size};
    *list = (Text){member->data + size, list->size - at - 1 - size};
    return true;
}

bool enum_members(const ArrowNode *node, Arena *arena, Vector *members, Error *error) {
    Scalar *values = NULL;
    size_t count = 0;
    for (size_t i = 0; !count && i < node->metadata.count; i++) {
        Text list = node->metadata.pairs[i].value, member;
        while (lists_members(node->metadata.pairs[i]) && take_member(&list, &member)) {
            TRY(ARENA_GROW(arena, values, count, error));
            values[count++].text = member;
        }
    }
    *members = (Vector){0};
    return !count ||
           vector_of_scalars(type_of(TYPE_STRING), values, (uint32_t)count, arena, members, error);
}

static bool spell_members(const Vector *members, Arena *arena, Text *list, Error *error) {
    enum { SIZE_BYTES = sizeof "18446744073709551615;" };
    size_t room = 1;
    for (uint32_t row = 0; row < members->rows; row++)
        room += SIZE_BYTES + vector_text(members, row).size;
    char *start = arena_allocate(arena, room, 1, error), *out = start;
    TRY(start);
    for (uint32_t row = 0; row < members->rows; row++) {
        Text member = vector_text(members, row);
        out += snprintf(out, SIZE_BYTES, "%zu;", member.size);
        out = mempcpy(out, member.data, member.size);
    }
    *list = (Text){start, (size_t)(out - start)};
    return true;
}

const ArrowNode *enum_with_members(const ArrowNode *node, const Vector *members, Arena *arena,
                                   Error *error) {
    ArrowNode *copy = ARENA_ARRAY(arena, ArrowNode, 2, error);
    TRY(copy);
    *copy = *node;
    copy->metadata = (Metadata){0};
    for (size_t i = 0; i < node->metadata.count; i++) {
        Pair pair = node->metadata.pairs[i];
        TRY((!lists_members(pair) || spell_members(members, arena, &pair.value, error)) &&
            metadata_add(&copy->metadata, pair, arena, error));
    }
    // A dictionary's values repeat its metadata.
    if (node->layout == LAYOUT_DICTIONARY) {
        copy[1] = *node->children;
        copy[1].metadata = copy->metadata;
        copy->children = copy + 1;
    }
    return copy;
}
