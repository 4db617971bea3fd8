// A group's place in the order is spelled by a series of 64-bit words. Groups are radix-sorted by
// their first word, and only those that tie go on to the next.
#include "host/operator/aggregate/group_order.h"

#include "host/backend/search.h"
#include "host/base/radix_sort.h"
#include "host/base/threads.h"
#include "host/operator/aggregate/group_pieces.h"
#include "host/table/decode.h"

enum { TEXT_WORD_BYTES = 7, TEXT_GOES_ON = 8, BLOCK_GROUPS = 1 << 15, MAX_BLOCKS = 256 };

typedef enum WordKind {
    WORD_FEWER_ROWS,
    WORD_IS_NULL,
    WORD_NUMBER, // all of it, or the low half of 128 bits
    WORD_HIGH_HALF,
    WORD_TEXT, // seven bytes, then how many there were or TEXT_GOES_ON
} WordKind;

typedef struct OrderStep {
    WordKind kind;
    uint32_t column;
    unsigned width;
    bool is_real;
    bool is_signed;
} OrderStep;

typedef struct Order {
    GroupPieces pieces;
    OrderStep *steps;
    uint32_t step_count;
    unsigned threads;
} Order;

// Which word.
typedef struct Depth {
    uint32_t step;
    uint64_t text_offset;
} Depth;

static void add_step(Order *order, WordKind kind, uint32_t column) {
    Type type = order->pieces.items->vectors[column].type;
    Domain domain = type_domain(type);
    order->steps[order->step_count++] =
        (OrderStep){kind, column, type_width(type), domain == DOMAIN_REAL,
                    domain == DOMAIN_INTEGER && type_is_signed(type)};
}

static bool plan_steps(Order *order, uint32_t key_count, bool by_count, Arena *arena,
                       Error *error) {
    TRY(order->steps = ARENA_ARRAY(arena, OrderStep, 3 * (size_t)key_count + 1, error));
    if (by_count)
        add_step(order, WORD_FEWER_ROWS, key_count);
    for (uint32_t column = 0; column < key_count; column++) {
        Type type = order->pieces.items->vectors[column].type;
        if (pieces_have_validity(&order->pieces, column))
            add_step(order, WORD_IS_NULL, column);
        if (type_width(type) == sizeof(Int128))
            add_step(order, WORD_HIGH_HALF, column);
        add_step(order, type_domain(type) == DOMAIN_TEXT ? WORD_TEXT : WORD_NUMBER, column);
    }
    return true;
}

ALWAYS_INLINE uint64_t number_word(const OrderStep *step, Cell cell) {
    const void *values = cell.vector->data;
    if (step->width == sizeof(Int128))
        return (uint64_t)((const Uint128 *)values)[cell.row];
    if (step->is_real) {
        double real = step->width == sizeof(float) ? (double)((const float *)values)[cell.row]
                                                   : ((const double *)values)[cell.row];
        return real_order_code(real_canonical(value_of_real(real)).low);
    }
    unsigned bits = 8 * step->width;
    return array_code(values, bits, cell.row) ^ (uint64_t)step->is_signed << (bits - 1);
}

ALWAYS_INLINE uint64_t text_order_word(Cell cell, uint64_t offset) {
    Text text = vector_text(cell.vector, cell.row);
    Text part = {text.data + offset, MIN(text.size - offset, TEXT_WORD_BYTES)};
    return __builtin_bswap64(text_first_bytes(part, vector_text_end(cell.vector))) |
           MIN(text.size - offset, TEXT_GOES_ON);
}

ALWAYS_INLINE uint64_t word_of(const OrderStep *step, uint64_t text_offset, Cell cell) {
    if (!vector_is_valid(cell.vector, cell.row))
        return step->kind == WORD_IS_NULL;
    switch (step->kind) {
    case WORD_FEWER_ROWS: return ~((const uint64_t *)cell.vector->data)[cell.row];
    case WORD_IS_NULL: return 0;
    case WORD_NUMBER: return number_word(step, cell);
    case WORD_HIGH_HALF:
        return (uint64_t)(((const Uint128 *)cell.vector->data)[cell.row] >> 64) ^ SIGN_BIT;
    case WORD_TEXT: return text_order_word(cell, text_offset);
    }
    UNREACHABLE();
}

// Where groups that share this word can differ next.
static Depth depth_after(const Order *order, Depth depth, uint64_t word) {
    if (order->steps[depth.step].kind == WORD_TEXT && (uint8_t)word == TEXT_GOES_ON)
        return (Depth){depth.step, depth.text_offset + TEXT_WORD_BYTES};
    return (Depth){depth.step + 1, 0};
}

// Groups whose words are equal before `depth`.
typedef struct Ties {
    const Order *order;
    SortPairs pairs;
    SortPairs spare;
    uint32_t count;
    Depth depth;
} Ties;

static Ties ties_part(Ties ties, uint32_t first, uint32_t end) {
    return (Ties){ties.order, pairs_from(ties.pairs, first), pairs_from(ties.spare, first),
                  end - first, ties.depth};
}

// Of groups that are sorted by their words: some that share one.
static Ties ties_within(Ties sorted, uint32_t first, uint32_t end) {
    Ties ties = ties_part(sorted, first, end);
    ties.depth = depth_after(sorted.order, sorted.depth, sorted.pairs.codes[first]);
    return ties;
}

static void spell_block(void *context, size_t block) {
    const Ties *ties = context;
    const OrderStep step = ties->order->steps[ties->depth.step];
    size_t end = MIN((block + 1) * BLOCK_GROUPS, ties->count);
    for (size_t i = block * BLOCK_GROUPS; i < end; i++) {
        Cell cell = pieces_next_cell(&ties->order->pieces, step.column, step.width,
                                     ties->pairs.rows, i, end);
        ties->pairs.codes[i] = word_of(&step, ties->depth.text_offset, cell);
    }
}

// The first place from `first` to `end` whose word is above `word`, or with `inclusive` equal.
static uint32_t find_word(const uint64_t *words, uint32_t first, uint32_t end, uint64_t word,
                          bool inclusive) {
    while (first < end) {
        uint32_t middle = first + (end - first) / 2;
        if (words[middle] > word || (inclusive && words[middle] == word))
            end = middle;
        else
            first = middle + 1;
    }
    return first;
}

static void sort_ties(Ties ties, unsigned threads);

static void break_ties_alone(Ties sorted) {
    const uint64_t *words = sorted.pairs.codes;
    for (uint32_t first = 0, end = 1; first < sorted.count; first = end++) {
        while (end < sorted.count && words[end] == words[first])
            end++;
        if (end - first > 1)
            sort_ties(ties_within(sorted, first, end), 1);
    }
}

static void break_ties_of_block(void *context, size_t block) {
    break_ties_alone(((const Ties *)context)[block]);
}

// Threads take blocks that split no ties, but all of them share ties that outgrow a block.
static void break_ties_together(Ties sorted, unsigned threads) {
    const uint64_t *words = sorted.pairs.codes;
    uint32_t block_size = MAX(sorted.count / MAX_BLOCKS + 1, (uint32_t)BLOCK_GROUPS);
    Ties blocks[MAX_BLOCKS];
    size_t block_count = 0;
    for (uint32_t first = 0, end = 0; first < sorted.count; first = end) {
        uint32_t last = first + MIN(block_size, sorted.count - first) - 1;
        uint32_t tied = find_word(words, first, last, words[last], true);
        end = find_word(words, last, sorted.count, words[last], false);
        bool is_shared = end - tied > 2 * block_size;
        blocks[block_count++] = ties_part(sorted, first, is_shared ? tied : end);
        if (is_shared)
            sort_ties(ties_within(sorted, tied, end), threads);
    }
    parallel_each(block_count, threads, break_ties_of_block, blocks);
}

static void break_ties(Ties sorted, unsigned threads) {
    if (threads > 1 && sorted.count > BLOCK_GROUPS)
        break_ties_together(sorted, threads);
    else
        break_ties_alone(sorted);
}

// It loops on the ties in the middle, so long keys cannot make the recursion deep.
static void sort_ties(Ties ties, unsigned threads) {
    const Order *order = ties.order;
    while (ties.count > 1 && ties.depth.step < order->step_count) {
        if (ties.count <= BLOCK_GROUPS)
            spell_block(&ties, 0);
        else
            parallel_each(divide_up(ties.count, BLOCK_GROUPS), threads, spell_block, &ties);
        radix_sort_using(ties.pairs, ties.spare, ties.count, threads);
        if (ties.depth.step + 1 == order->step_count &&
            order->steps[ties.depth.step].kind != WORD_TEXT)
            return;
        const uint64_t *words = ties.pairs.codes;
        uint32_t middle = ties.count / 2;
        uint32_t first = find_word(words, 0, middle, words[middle], true);
        uint32_t end = find_word(words, middle, ties.count, words[middle], false);
        break_ties(ties_part(ties, 0, first), threads);
        break_ties(ties_part(ties, end, ties.count), threads);
        ties = ties_within(ties, first, end);
    }
}

static bool sort_groups(const Order *order, uint32_t *groups, uint32_t count, Memory *memory,
                        Error *error) {
    size_t size = count * (2 * sizeof(uint64_t) + sizeof *groups);
    uint64_t *words = memory_allocate(memory, size, error);
    TRY(words);
    SortPairs spare = {words + count, (uint32_t *)(words + 2 * (size_t)count)};
    sort_ties((Ties){order, {words, groups}, spare, count, {0, 0}}, order->threads);
    memory_free(memory, words, size);
    return true;
}

static uint64_t word_at(const Order *order, Depth depth, uint32_t group) {
    const OrderStep *step = &order->steps[depth.step];
    return word_of(step, depth.text_offset, pieces_cell(&order->pieces, step->column, group));
}

static bool comes_after(const Order *order, uint32_t group, uint32_t other) {
    for (Depth depth = {0, 0}; depth.step < order->step_count;) {
        uint64_t word = word_at(order, depth, group), other_word = word_at(order, depth, other);
        if (word != other_word)
            return word > other_word;
        depth = depth_after(order, depth, word);
    }
    return false;
}

// Lists every `stride`-th group, and returns how many.
static uint32_t list_groups(const GroupPieces *pieces, uint32_t stride, uint32_t *groups) {
    uint32_t count = 0, row = 0;
    for (uint32_t piece = 0; piece < pieces->count; row -= pieces->items[piece++].rows)
        for (; row < pieces->items[piece].rows; row += stride)
            groups[count++] = piece * PIECE_ROWS + row;
    return count;
}

// The groups that do not come after `last`, in any order.
typedef struct Shortlist {
    const Order *order;
    uint32_t last;
    uint32_t *groups;
    uint32_t count;
} Shortlist;

static void shortlist_piece(void *context, size_t index) {
    Shortlist *list = context;
    const Order *order = list->order;
    const GroupPiece *piece = &order->pieces.items[index];
    const uint64_t *sizes = (const uint64_t *)piece->vectors[order->steps->column].data;
    uint64_t least = ~word_at(order, (Depth){0, 0}, list->last);
    uint32_t kept[PIECE_ROWS], count = 0;
    for (uint32_t row = 0; row < piece->rows; row++) {
        uint32_t group = (uint32_t)index * PIECE_ROWS + row;
        if (sizes[piece->first + row] >= least && !comes_after(order, group, list->last))
            kept[count++] = group;
    }
    uint32_t place = __atomic_fetch_add(&list->count, count, __ATOMIC_RELAXED);
    memcpy(list->groups + place, kept, count * sizeof *kept);
}

// Lists at least the first `wanted` groups. None of them can come after that many of a sample, and
// with this stride both the sample and the list have about sqrt(rows * wanted).
static bool list_candidates(const Order *order, uint32_t wanted, Memory *memory, uint32_t *groups,
                            uint32_t *count, Error *error) {
    enum { LEAST_USEFUL_STRIDE = 3 };
    uint32_t stride = (uint32_t)sqrt((double)order->pieces.rows / wanted);
    if (stride < LEAST_USEFUL_STRIDE) {
        *count = list_groups(&order->pieces, 1, groups);
        return true;
    }
    TRY(sort_groups(order, groups, list_groups(&order->pieces, stride, groups), memory, error));
    Shortlist list = {order, groups[wanted - 1], groups, 0};
    parallel_each(order->pieces.count, order->threads, shortlist_piece, &list);
    *count = list.count;
    return true;
}

static bool order_groups(const Groups *groups, uint32_t key_count, Limit top, unsigned threads,
                         Arena *scratch, Arena *arena, Groups *ordered, Error *error) {
    Order order = {.threads = threads};
    TRY(pieces_of(groups, scratch, &order.pieces, error));
    uint32_t wanted = (uint32_t)MIN(order.pieces.rows, top.given ? top.value : UINT64_MAX);
    if (wanted == 0) {
        *ordered = (Groups){NULL, 0, false};
        return true;
    }
    TRY(plan_steps(&order, key_count, top.given, scratch, error));
    uint32_t *listed = ARENA_ARRAY(scratch, uint32_t, order.pieces.rows, error);
    uint32_t count = 0;
    TRY(listed && list_candidates(&order, wanted, arena->memory, listed, &count, error));
    TRY(sort_groups(&order, listed, count, arena->memory, error));
    return pieces_gather(&order.pieces, listed, wanted, threads, arena, ordered, error);
}

bool groups_order(const Groups *groups, uint32_t key_count, Limit top, unsigned threads,
                  Arena *arena, Groups *ordered, Error *error) {
    Arena scratch = {.memory = arena->memory};
    bool done = order_groups(groups, key_count, top, threads, &scratch, arena, ordered, error);
    arena_free(&scratch);
    return done;
}
