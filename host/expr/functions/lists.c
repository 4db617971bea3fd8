// What can be asked of a nested column: `len(list)`, `x IN list` and `IS NULL`. The host decodes
// the rows for the first two. A map counts as the list of its keys.
#include <math.h>

#include "host/expr/binder.h"
#include "host/expr/functions/function.h"
#include "host/table/nested/levels.h"
#include "host/table/nested/rows.h"

static const Type BOOL = {.kind = TYPE_BOOL}, INT64 = {.kind = TYPE_INT64};

// More elements than any memory holds.
#define LONGEST_LIST ((int64_t)1 << 46)

static const NestedType *member_of(const NestedType *list) {
    return list->kind == NESTED_MAP ? list->children->children : list->children;
}

// ---- On the host

// The elements of one row that are still to come.
typedef struct ListCursor {
    const NestedType *list;
    bool is_flat; // they are entries of levels.h, and not items
    Text rest;
    int64_t taken;
} ListCursor;

ALWAYS_INLINE bool take_element(ListCursor *elements, Text *item, Error *error) {
    bool is_first = !elements->taken++;
    return elements->is_flat
               ? flat_list_next(elements->list, is_first, &elements->rest, item, error)
               : item_next(&elements->rest, item, error);
}

// Sets the row's result.
typedef bool ListRoutine(const HostCall *call, uint32_t row, ListCursor elements, void *results);

ALWAYS_INLINE bool map_rows(HostCall *call, ListRoutine *routine, const NestedReader *reader,
                            bool is_flat, Vector *out) {
    void *results = vector_allocate(call->expr->type, call->rows, call->arena, out, call->error);
    uint64_t *validity = results ? bitmap_new(call->rows, true, call->arena, call->error) : NULL;
    TRY(validity);
    // Copies, which the compiler knows that no result overwrites.
    NestedType list = *reader->root, member = *list.children;
    if (is_flat)
        list.children = &member;
    for (uint32_t row = 0; row < call->rows; row++) {
        Text rest = {0};
        if ((call->expr->operand_count > 1 && !argument_is_valid(call, 1, row)) ||
            !vector_is_valid(call->arguments, row)) {
            bitmap_clear(validity, row);
            out->validity = validity;
        } else if (is_flat) {
            rest = flat_list_entries(&list, vector_text(&reader->rows, row));
        } else {
            Text payload;
            TRY(nested_reader_row(reader, row, &payload, call->error));
            rest = payload;
        }
        TRY(routine(call, row, (ListCursor){&list, is_flat, rest, 0}, results));
    }
    return true;
}

ALWAYS_INLINE bool map_lists(HostCall *call, ListRoutine *routine, Vector *out) {
    NestedReader reader;
    TRY(nested_reader_open(&reader, call->arguments, call->arena, call->error));
    return is_flat_list(reader.root) ? map_rows(call, routine, &reader, true, out)
                                     : map_rows(call, routine, &reader, false, out);
}

ALWAYS_INLINE bool count_elements(const HostCall *call, uint32_t row, ListCursor elements,
                                  void *results) {
    for (Text element; elements.rest.size;)
        TRY(take_element(&elements, &element, call->error));
    ((int64_t *)results)[row] = elements.taken;
    return true;
}

static bool integer_is_real(Int128 integer, unsigned scale, double real) {
    if (scale)
        return (double)integer / (double)power_of_ten(scale) == real;
    return (double)integer == real && fabs(real) < 0x1p127 && (Int128)real == integer;
}

// An integer needle is in the members' units already. NaN is the same as NaN, as in DuckDB.
static bool is_match(const NestedType *leaf, Scalar member, const Vector *needles, Domain domain,
                     Scalar needle) {
    if (domain == DOMAIN_TEXT)
        return member.text.size == needle.text.size && !text_compare(member.text, needle.text);
    if (leaf->domain == DOMAIN_INTEGER)
        return domain == DOMAIN_INTEGER
                   ? member.integer == needle.integer
                   : integer_is_real(member.integer, leaf->type.scale, needle.real);
    return domain == DOMAIN_INTEGER
               ? integer_is_real(needle.integer, needles->type.scale, member.real)
               : member.real == needle.real || (isnan(member.real) && isnan(needle.real));
}

// Multiplies by the call's `low` and divides by its `high`. False if no member can be the result.
static bool to_members_units(const Expr *call, Int128 *needle) {
    TRY(!__builtin_mul_overflow(*needle, call->low.integer, needle));
    if (call->high.integer == 1)
        return true;
    TRY(*needle % call->high.integer == 0);
    *needle /= call->high.integer;
    return true;
}

// The last one that was read, which serves every row if it is a constant.
typedef struct Needle {
    bool is_read;
    bool may_match;
    Domain domain;
    Scalar value;
    // If members that equal it are just those that are stored as these bytes.
    Text stored;
    int64_t integer;
} Needle;

static void read_needle(const HostCall *call, const NestedType *leaf, uint32_t row,
                        Needle *needle) {
    *needle = (Needle){true, .domain = type_domain(call->arguments[1].type),
                       .value = argument_value(call, 1, row)};
    Int128 *integer = &needle->value.integer;
    needle->may_match = needle->domain != DOMAIN_INTEGER || to_members_units(call->expr, integer);
    if (leaf->form != LEAF_PLAIN || leaf->domain != needle->domain)
        return;
    if (leaf->domain == DOMAIN_TEXT)
        needle->stored = argument_text(call, 1, row);
    // A leaf that is wider than its type may hold a value that does not fit, which is an error.
    if (leaf->domain == DOMAIN_INTEGER && leaf->least < 0 && leaf->width <= sizeof(int64_t) &&
        leaf->width >= sizeof(int32_t) && leaf->greatest == low_bits(8 * leaf->width - 1)) {
        needle->may_match &= *integer >= leaf->least && *integer <= leaf->greatest;
        needle->integer = (int64_t)*integer;
        needle->stored = (Text){(const char *)&needle->integer, leaf->width};
    }
}

ALWAYS_INLINE bool has_same_bytes(Text a, Text b) {
    if (b.size == sizeof(uint64_t))
        return a.size == b.size && !memcmp(a.data, b.data, sizeof(uint64_t));
    if (b.size == sizeof(uint32_t))
        return a.size == b.size && !memcmp(a.data, b.data, sizeof(uint32_t));
    return a.size == b.size && (!a.size || (a.data[a.size - 1] == b.data[a.size - 1] &&
                                            !memcmp(a.data, b.data, a.size)));
}

ALWAYS_INLINE bool find_member(const HostCall *call, uint32_t row, ListCursor elements,
                               void *results) {
    const Vector *needles = &call->arguments[1];
    const NestedType *leaf = member_of(elements.list);
    Needle *needle = call->state;
    if (elements.rest.size && (needles->rows > 1 || !needle->is_read))
        read_needle(call, leaf, row, needle);
    bool is_found = false;
    for (Text item; elements.rest.size && needle->may_match && !is_found;) {
        TRY(take_element(&elements, &item, call->error));
        if (!elements.is_flat && elements.list->kind == NESTED_MAP)
            TRY(item_next(&(Text){item.data, item.size}, &item, call->error));
        if (item_is_null(leaf, item))
            continue;
        LeafValue member;
        TRY(needle->stored.data || leaf_value(leaf, item, &member, call->error));
        is_found = needle->stored.data
                       ? has_same_bytes(item, needle->stored)
                       : is_match(leaf, member.scalar, needles, needle->domain, needle->value);
    }
    ((uint8_t *)results)[row] = is_found;
    return true;
}

static bool measure_lists(HostCall *call, Vector *out) {
    return map_lists(call, count_elements, out);
}

static bool search_lists(HostCall *call, Vector *out) {
    return (call->state = ARENA_ZEROED(call->arena, Needle, 1, call->error)) &&
           map_lists(call, find_member, out);
}

// ---- Binding

// A name that stands for a definition is not looked at here, since no definition is nested.
static size_t stored_column(const Binder *binder, const char *name) {
    const Expr *const *definitions = binder->scope->definitions;
    size_t column = NO_COLUMN;
    bool is_stored = schema_resolve(&binder->named, name, &column, &(Error){0}) &&
                     !(definitions && definitions[column]);
    return is_stored ? column : NO_COLUMN;
}

static const Expr *column_node(Binder *binder, size_t column) {
    const Scope *scope = binder->scope;
    Builder builder = {scope->arena, scope->schema->fields[column].name, binder->error};
    return node_column(&builder, scope->schema, column);
}

bool bind_nested_operand(Binder *binder, const Syntax *user, const Syntax *operand,
                         BoundTerm *term) {
    *term = (BoundTerm){.syntax = operand};
    bool takes_nested =
        user->kind == SYNTAX_IS_NULL ||
        (user->kind == SYNTAX_CALL && function_named(user->value) == function_named("length"));
    size_t column = takes_nested && operand->kind == SYNTAX_NAME
                        ? stored_column(binder, operand->value)
                        : NO_COLUMN;
    return column == NO_COLUMN || !type_is_nested(binder->named.fields[column].type) ||
           (term->expr = column_node(binder, column));
}

static const NestedType *list_type(Binder *binder, const Expr *list, const char *user) {
    const NestedType *root = nested_type_of(list->type, binder->scratch, binder->error);
    TRY(root);
    TRY(nested_is_sequence(root) ||
        (root->foreign.size ? FAIL(binder->error, "%s cannot read '%s', which holds %.*s", user,
                                   list->source, (int)root->foreign.size, root->foreign.data)
                            : FAIL(binder->error, "%s takes a list or a map, but '%s' is %s", user,
                                   list->source, type_name(list->type).text)));
    return root;
}

const Expr *list_length(Binder *binder, const Expr *list) {
    static const Function length = {"a list's length", .on_host = measure_lists};
    TRY(list_type(binder, list, "len"));
    Expr *node = node_host_call(&binder->nodes, &length, INT64, &list, 1);
    TRY(node);
    node->least = 0;
    node->greatest = LONGEST_LIST;
    return node;
}

// A column that stands for the members, so that the needle adapts as it would beside `=`.
static bool member_term(Binder *binder, const Expr *list, const NestedType *leaf, BoundTerm *term) {
    Expr *member = ARENA_ARRAY(binder->scratch, Expr, 1, binder->error);
    Syntax *name = ARENA_ARRAY(binder->scratch, Syntax, 1, binder->error);
    const char *text =
        arena_format(binder->scratch, binder->error, "an element of %s", list->source);
    TRY(member && name && text);
    *member = *list;
    member->type = leaf->type;
    member->duration = leaf->duration;
    member->least = leaf->least;
    member->greatest = leaf->greatest;
    if (leaf->type.label && binder->zones->options.chosen)
        member->type.label = binder->zones->options.chosen;
    // It outlasts the scratch arena in whatever is made of it.
    TRY(!member->type.label ||
        (member->type.label =
             arena_copy(binder->nodes.arena, text_of(member->type.label), binder->error)));
    *name = (Syntax){.kind = SYNTAX_NAME, .at = term->syntax->at, .text = text_of(text)};
    *term = (BoundTerm){.syntax = name, .expr = member};
    return true;
}

// A literal beside floats is rounded to their type.
static const Expr *needle_value(Binder *binder, BoundTerm needle, const BoundTerm *member) {
    TRY(adapt_compared(binder, &needle, member) &&
        (!term_is_duration(&needle) || term_is_duration(member) ||
         need_known_unit(binder, &needle)));
    if (needle.expr)
        return time_like(binder, needle.expr, member->expr->type);
    if (!term_is_real(member))
        return term_expr(binder, &needle);
    TypePosition position;
    TRY(constant_position(binder, &needle, member->expr->type, &position));
    return position.exact ? node_constant(&binder->nodes, type_of(TYPE_FLOAT64), position.ceiling)
                          : term_expr(binder, &needle);
}

// How many of its units make a day, a second of a duration, or 1. Beside a number, a duration is
// just its count.
static Int128 units_of(const Expr *value, const Expr *other) {
    if (value->duration && other->duration)
        return power_of_ten(duration_scale(value->duration));
    if (type_is_temporal(value->type))
        return nanoseconds_per_unit(type_of(TYPE_DATE)) / nanoseconds_per_unit(value->type);
    return power_of_ten(value->type.scale);
}

static const Expr *search_call(Binder *binder, const BoundTerm *needle, const Expr *list,
                               const NestedType *leaf) {
    static const Function search = {"the search of a list", .on_host = search_lists};
    BoundTerm member = *needle;
    TRY(member_term(binder, list, leaf, &member));
    const Expr *arguments[] = {list, leaf->type.kind == TYPE_NULL
                                         ? term_expr(binder, needle)
                                         : needle_value(binder, *needle, &member)};
    Expr *node = node_host_call(&binder->nodes, &search, BOOL, arguments, COUNT_OF(arguments));
    TRY(node);
    Int128 ours = units_of(arguments[1], member.expr), theirs = units_of(member.expr, arguments[1]);
    bool are_exact = leaf->domain == DOMAIN_INTEGER;
    node->low.integer = are_exact ? MAX(theirs / ours, 1) : 1;
    node->high.integer = are_exact ? MAX(ours / theirs, 1) : 1;
    return node;
}

size_t list_column_named(const Binder *binder, const char *name) {
    const Scope *scope = binder->scope;
    size_t column = stored_column(binder, name);
    if (column == NO_COLUMN || (scope->has_set && scope->has_set(scope->context, name)))
        return NO_COLUMN;
    TypeKind kind = binder->named.fields[column].type.kind;
    return kind == TYPE_OPAQUE || kind == TYPE_NULL ? column : NO_COLUMN;
}

const Expr *bind_in_column(Binder *binder, const BoundTerm *needle, size_t column) {
    Builder *nodes = &binder->nodes;
    if (!type_is_nested(binder->named.fields[column].type)) {
        const Expr *nothing = bind_column(column, binder->scope, binder->error);
        return nothing ? node_null(nodes, BOOL, nothing) : NULL;
    }
    const Expr *list = column_node(binder, column);
    const NestedType *root = list ? list_type(binder, list, "IN") : NULL;
    TRY(root);
    const NestedType *leaf = member_of(root);
    TRY((leaf->kind == NESTED_LEAF && !leaf->foreign.size) ||
        FAIL(binder->error, "IN cannot compare the elements of '%s', which is %s", list->source,
             type_name(list->type).text));
    const Expr *found = term_is(needle, TYPE_NULL) ? node_null(nodes, BOOL, needle->expr)
                                                   : search_call(binder, needle, list, leaf);
    if (!found || (term_is_constant(needle) && !term_is(needle, TYPE_NULL)))
        return found;
    // Nothing is in an empty list, not even NULL.
    const Expr *length = list_length(binder, list);
    TRY(length);
    return node_join(
        nodes, EXPR_AND, found,
        node_range(nodes, length, (Scalar){.integer = 1}, (Scalar){.integer = INT128_GREATEST}));
}
