#include "host/format/parquet/write_bounds.h"

#include "host/base/utf8.h"
#include "host/format/parquet/to_stored.h"

enum { SHORT_BOUND = 64 };

bool has_writable_bounds(const Node *leaf, const Statistics *statistics) {
    if (!statistics->has_bounds || type_domain(leaf->type) != DOMAIN_TEXT)
        return statistics->has_bounds;
    // Those of a copied chunk may be shorter than its values.
    size_t least = statistics->least.text.size, greatest = statistics->greatest.text.size;
    if (leaf->physical == PHYSICAL_FIXED && leaf->form == FORM_SAME &&
        (least != leaf_width(leaf) || greatest != least))
        return false;
    return MAX(least, greatest) <= LONGEST_BOUND;
}

void put_bound(ThriftWriter *thrift, unsigned field, const Node *leaf, const Statistics *statistics,
               bool is_least, Buffer *temporary) {
    Scalar bound = is_least ? statistics->least : statistics->greatest;
    if (type_domain(leaf->type) == DOMAIN_REAL && bound.real == 0)
        bound.real = is_least ? -0.0 : 0.0;
    Text stored;
    if (!thrift->failed && scalar_to_stored(leaf, bound, temporary, &stored, thrift->error))
        thrift_put_binary(thrift, field, stored);
    else
        thrift->failed = true;
}

void statistics_add(Statistics *all, const Statistics *more, Domain domain) {
    all->has_null_count &= more->has_null_count;
    all->has_nan_count &= more->has_nan_count;
    all->null_count += more->null_count;
    all->nan_count += more->nan_count;
    if (!more->has_bounds)
        return;
    if (!all->has_bounds || scalar_compare(domain, more->least, all->least) < 0)
        all->least = more->least;
    if (!all->has_bounds || scalar_compare(domain, more->greatest, all->greatest) > 0)
        all->greatest = more->greatest;
    all->has_bounds = true;
}

static bool copy_bound(Text *bound, Arena *arena, Error *error) {
    bound->size = MIN(bound->size, LONGEST_BOUND + 1);
    return (bound->data = arena_copy(arena, *bound, error));
}

bool copy_bounds(const Node *leaf, Statistics *statistics, Arena *arena, Error *error) {
    return !statistics->has_bounds || type_domain(leaf->type) != DOMAIN_TEXT ||
           (copy_bound(&statistics->least.text, arena, error) &&
            copy_bound(&statistics->greatest.text, arena, error));
}

// A bound must be a value of its type, and a prefix of JSON or of fixed bytes is none.
static bool may_be_shortened(const Node *leaf) {
    unsigned logical = node_logical_type(leaf);
    return leaf_is_plain_text(leaf) && (!logical || logical == LOGICAL_STRING) &&
           (leaf->converted == ABSENT || leaf->converted == CONVERTED_UTF8);
}

// Whether a prefix of this size is a value, also with 1 added to its last byte.
static bool has_successor(const char *text, size_t size, bool is_utf8) {
    uint8_t last = (uint8_t)text[size - 1];
    if (!is_utf8)
        return last < UINT8_MAX;
    return !utf8_continues(text[size]) && (last < 0x7F || (last >= 0x80 && last < 0xBF));
}

void shorten_bounds(const Node *leaf, Statistics *statistics) {
    if (!statistics->has_bounds || !may_be_shortened(leaf))
        return;
    bool is_utf8 = leaf->type.kind == TYPE_STRING;
    Text *least = &statistics->least.text, *greatest = &statistics->greatest.text;
    if (least->size > SHORT_BOUND)
        for (least->size = SHORT_BOUND;
             is_utf8 && least->size && utf8_continues(least->data[least->size]);)
            least->size--;
    size_t size = greatest->size > SHORT_BOUND ? SHORT_BOUND : 0;
    while (size && !has_successor(greatest->data, size, is_utf8))
        size--;
    if (size) {
        ((uint8_t *)greatest->data)[size - 1]++;
        greatest->size = size;
    }
}
