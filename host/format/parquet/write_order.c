// An input states the order of each row group, and nothing of how its groups follow one another. So
// rows from one group keep its order, and rows from several are checked against the first's.
#include "host/format/parquet/write_order.h"

#include <math.h>

#include "host/format/parquet/output_schema.h"
#include "host/format/parquet/thrift_writer.h"

typedef struct RowOrder {
    SortedColumn *keys; // there is room for each column once
    size_t count;
} RowOrder;

static const Node *node_of_column(const Node *root, size_t column) {
    const Node *node = root + 1;
    while (column--)
        node += node->size;
    return node;
}

// False if the order must end before this key. A column's second use says nothing more.
static bool add_key(RowOrder *order, const Node *root, SortedColumn key) {
    TRY(key.column < root->children);
    const Node *node = node_of_column(root, key.column);
    TRY(node_is_flat(node) && node->physical != PHYSICAL_INT96);
    for (size_t i = 0; i < order->count; i++)
        if (order->keys[i].column == key.column)
            return true;
    order->keys[order->count++] = key;
    return true;
}

// The output's column that is this leaf of the part's file, or without a part, of the first input.
static size_t column_of_leaf(const WriteOptions *options, const Slice *slice,
                             const ParquetFile *input, int64_t leaf) {
    for (size_t i = 0; i < options->schema->count; i++) {
        const Node *node = NULL;
        if (!slice)
            node = node_in_input(&options->schema->fields[i], input->footer.nodes);
        else if (slice->stored_columns[i] != NO_COLUMN)
            node = part_node(slice->part, slice->stored_columns[i]);
        if (node && node_is_leaf(node) && node->first_leaf == leaf)
            return i;
    }
    return NO_COLUMN;
}

static void take_input_order(const WriteOptions *options, const Node *root, const Slice *slice,
                             RowOrder *order) {
    const ParquetFile *input = parquet_file_of(slice ? slice->part->reader : options->first_input);
    if (!input || !input->footer.group_count)
        return;
    const RowGroup *group =
        slice ? ((const ParquetPart *)slice->part->state)->group : input->footer.groups;
    for (ThriftList keys = thrift_list(group->sorting); keys.left;) {
        ThriftValue key[SORTING_FIELDS];
        thrift_fields(thrift_item(&keys), key, SORTING_FIELDS);
        size_t column =
            column_of_leaf(options, slice, input, thrift_integer_or(key[SORTING_LEAF], ABSENT));
        if (!add_key(order, root,
                     (SortedColumn){column, key[SORTING_DESCENDS].integer,
                                    key[SORTING_NULLS_FIRST].integer}))
            return;
    }
}

// Whether each row that is tied with the one before, by the earlier keys, may follow it by this
// one. Writers do not agree on the place of NaN, so that has none.
static bool ascends_within_ties(const Vector *plain, SortedColumn key, uint64_t *ties) {
    Domain domain = type_domain(plain->type);
    Scalar last = {0};
    for (uint32_t row = 0; row < plain->rows; row++) {
        bool is_valid = vector_is_valid(plain, row);
        Scalar value = is_valid ? vector_get(plain, row) : (Scalar){0};
        TRY(domain != DOMAIN_REAL || !isnan(value.real));
        if (row && bitmap_get(ties, row)) {
            bool was_valid = vector_is_valid(plain, row - 1);
            int rise = is_valid && was_valid ? scalar_compare(domain, value, last) : 0;
            rise = key.descends ? -rise : rise;
            rise += key.has_nulls_first ? is_valid - was_valid : was_valid - is_valid;
            TRY(rise >= 0);
            if (rise)
                bitmap_clear(ties, row);
        }
        last = value;
    }
    return true;
}

// Keeps the first keys, as long as the rows are in their order.
static bool keep_true_keys(RowOrder *order, const Chunk *rows, Arena *scratch, Error *error) {
    uint64_t *ties = bitmap_new(rows->rows, true, scratch, error);
    TRY(ties);
    for (size_t i = 0; i < order->count; i++) {
        const Vector *values = &rows->vectors[order->keys[i].column];
        Vector plain = *values;
        // Text may be far longer without its dictionary.
        TRY(type_domain(values->type) == DOMAIN_TEXT ||
            vector_flatten(values, scratch, &plain, error));
        if (!ascends_within_ties(&plain, order->keys[i], ties))
            order->count = i;
    }
    return true;
}

static bool find_order(const WriteOptions *options, const Node *root, const Slice *slice,
                       Arena *scratch, RowOrder *order, Error *error) {
    TRY(order->keys = ARENA_ARRAY(scratch, SortedColumn, root->children, error));
    for (size_t i = 0; i < options->sorting_count && add_key(order, root, options->sorting[i]);)
        i++;
    if (options->is_reordered)
        return true;
    bool is_of_one_group = slice->part && parquet_file_of(slice->part->reader);
    take_input_order(options, root, is_of_one_group ? slice : NULL, order);
    return is_of_one_group || !order->count || keep_true_keys(order, &slice->chunk, scratch, error);
}

bool put_sorting_columns(const WriteOptions *options, const Node *root, const Slice *slice,
                         Arena *scratch, Buffer *out, Error *error) {
    ArenaMark mark = arena_mark(scratch);
    RowOrder order = {0};
    TRY(find_order(options, root, slice, scratch, &order, error));
    ThriftWriter thrift = {.out = out, .error = error};
    if (order.count)
        thrift_put_list(&thrift, NO_FIELD, THRIFT_STRUCT, order.count);
    for (const SortedColumn *key = order.keys; key < order.keys + order.count; key++) {
        thrift_begin(&thrift, NO_FIELD);
        thrift_put_i32(&thrift, SORTING_LEAF, node_of_column(root, key->column)->first_leaf);
        thrift_put_bool(&thrift, SORTING_DESCENDS, key->descends);
        thrift_put_bool(&thrift, SORTING_NULLS_FIRST, key->has_nulls_first);
        thrift_end(&thrift);
    }
    arena_rewind(scratch, mark);
    return !thrift.failed;
}
