// Serialises each row of a nested array into the payload that items.h defines, by recursion over
// the array's children.
#include "host/format/arrow/dictionary.h"
#include "host/format/arrow/load.h"
#include "host/table/nested/items.h"

typedef struct Packer {
    Buffer *out;
    Arena *arena;
    Error *error;
} Packer;

ALWAYS_INLINE bool put(const Packer *packer, const void *data, size_t size) {
    Buffer *out = packer->out;
    TRY(size <= out->capacity - out->size || buffer_reserve(out, size, packer->error));
    memcpy(out->data + out->size, data, size);
    out->size += size;
    return true;
}

static bool fail_outside(const Packer *packer) {
    return DAMAGED(packer->error, "an offset or index points outside its array");
}

static bool put_payload(const Packer *packer, ArraySlice *slice, size_t row, bool *is_null);

// Most lists are of numbers without NULLs.
ALWAYS_INLINE bool put_numbers(const Packer *packer, const char *values, size_t width,
                               size_t count) {
    const ItemTag tag = (ItemTag)width + 1;
    Buffer *out = packer->out;
    size_t size = count * (sizeof tag + width);
    TRY(size <= out->capacity - out->size || buffer_reserve(out, size, packer->error));
    char *end = out->data + out->size;
    for (size_t i = 0; i < count; i++)
        end = mempcpy(mempcpy(end, &tag, sizeof tag), values + i * width, width);
    out->size += size;
    return true;
}

// `first` counts from the start of the array, not of the slice.
static bool put_items(const Packer *packer, ArraySlice *slice, uint64_t first, uint64_t count) {
    uint64_t row = first - slice->first;
    if (count && (row > slice->rows || count > slice->rows - row))
        return fail_outside(packer);
    size_t width = slice->node->width;
    if (count && slice->node->layout == LAYOUT_FIXED && !slice->validity &&
        (width == 4 || width == 8)) {
        const char *values = (const char *)slice->values + row * width;
        return width == 4 ? put_numbers(packer, values, 4, count)
                          : put_numbers(packer, values, 8, count);
    }
    Buffer *out = packer->out;
    for (uint64_t end = row + count; row < end; row++) {
        ItemTag tag = 0;
        bool is_null = false;
        size_t start = out->size;
        TRY(put(packer, &tag, sizeof tag) && put_payload(packer, slice, row, &is_null));
        size_t size = out->size - start - sizeof tag;
        if (size >= UINT32_MAX)
            return FAIL(packer->error, "a nested value takes more than 4 GiB");
        tag = is_null ? 0 : (ItemTag)size + 1;
        memcpy(out->data + start, &tag, sizeof tag);
    }
    return true;
}

static bool put_bytes(const Packer *packer, const ArraySlice *slice, size_t row) {
    const DataRange *range = slice->ranges;
    uint64_t start = offset_at(slice->values, slice->node->width, row);
    uint64_t end = offset_at(slice->values, slice->node->width, row + 1);
    if (start < range->start || end < start || end > range->end)
        return fail_outside(packer);
    return put(packer, range->data + (start - range->start), end - start);
}

static bool put_union(const Packer *packer, ArraySlice *slice, size_t row) {
    const ArrowNode *node = slice->node;
    uint8_t child = 0;
    while (child < node->child_count &&
           arrow_union_id(node, child) != ((const int8_t *)slice->values)[row])
        child++;
    if (child == node->child_count)
        return DAMAGED(packer->error, "a union's value has a type that the schema lacks");
    uint64_t place = node->layout == LAYOUT_DENSE_UNION
                         ? offset_at(slice->extents, sizeof(int32_t), row)
                         : slice->first + row;
    return put(packer, &child, 1) && put_items(packer, &slice->children[child], place, 1);
}

static bool put_entry(const Packer *packer, ArraySlice *slice, size_t row, bool *is_null) {
    const ArrowNode *node = slice->node;
    if (!slice->payloads.rows)
        TRY(dictionary_entries(slice->dictionary, node->children, true, packer->arena,
                               &slice->payloads, packer->error));
    uint64_t index = array_code(slice->values, 8 * (unsigned)node->width, (uint32_t)row);
    if (index >= slice->payloads.rows || index > type_greatest(node->type))
        return fail_outside(packer);
    *is_null = !vector_is_valid(&slice->payloads, (uint32_t)index);
    Text payload = vector_text(&slice->payloads, (uint32_t)index);
    return put(packer, payload.data, payload.size);
}

static bool put_fields(const Packer *packer, ArraySlice *slice, size_t row) {
    for (size_t i = 0; i < slice->node->child_count; i++)
        TRY(put_items(packer, &slice->children[i], slice->first + row, 1));
    return true;
}

static bool put_payload(const Packer *packer, ArraySlice *slice, size_t row, bool *is_null) {
    size_t width = slice->node->width;
    ArrowLayout layout = slice->node->layout;
    const void *values = slice->values;
    if ((*is_null = layout == LAYOUT_NULL || !array_slice_is_valid(slice, row)))
        return true;
    switch (layout) {
    case LAYOUT_BITS: return put(packer, &(bool){bitmap_get(values, row)}, 1);
    case LAYOUT_FIXED: return put(packer, (const char *)values + row * width, width);
    case LAYOUT_BYTES: return put_bytes(packer, slice, row);
    case LAYOUT_VIEWS: {
        Text text = array_slice_view(slice, row);
        return put(packer, text.data, text.size);
    }
    case LAYOUT_LIST:
    case LAYOUT_LIST_VIEW: {
        uint64_t start = offset_at(values, width, row);
        return put_items(packer, slice->children, start,
                         layout == LAYOUT_LIST ? offset_at(values, width, row + 1) - start
                                               : offset_at(slice->extents, width, row));
    }
    case LAYOUT_FIXED_LIST:
        return put_items(packer, slice->children, (slice->first + row) * width, width);
    case LAYOUT_STRUCT: return put_fields(packer, slice, row);
    case LAYOUT_RUNS:
        return put_payload(packer, &slice->children[1], ((const uint32_t *)values)[row], is_null);
    case LAYOUT_DICTIONARY: return put_entry(packer, slice, row, is_null);
    case LAYOUT_SPARSE_UNION:
    case LAYOUT_DENSE_UNION: return put_union(packer, slice, row);
    case LAYOUT_NULL: break;
    }
    UNREACHABLE();
}

bool arrow_load_payloads(ArraySlice *slice, const uint64_t *selection, Arena *arena, Vector *vector,
                         Error *error) {
    uint64_t *offsets = vector_allocate(type_of(TYPE_BINARY), slice->rows, arena, vector, error);
    uint64_t *validity = bitmap_new(slice->rows, true, arena, error);
    const Packer packer = {arena_buffer(arena, error), arena, error};
    TRY(offsets && validity && packer.out && buffer_reserve(packer.out, slice->rows, error));
    for (size_t row = 0; row < slice->rows; row++) {
        bool is_null = false;
        if (!selection || bitmap_get(selection, row))
            TRY(put_payload(&packer, slice, row, &is_null));
        if (is_null) {
            bitmap_clear(validity, row);
            vector->validity = validity;
        }
        offsets[row + 1] = packer.out->size;
    }
    vector->bytes = packer.out->data;
    return true;
}
