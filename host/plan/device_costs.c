#include "host/plan/device_costs.h"

#include "host/expr/walk.h"

#define LINK_BYTES_PER_SECOND 24e9

// Nanoseconds of one thread's time on the CPU, for each row.
#define TEST_COST 0.05
#define VALUE_COST 0.5
#define DECODE_COST 0.3
#define TEXT_DECODE_COST 12.0
// For each key of a set or table, to build its index.
#define KEY_COST 80.0
// The same for --lookup by one number. It is nearly all sorting, which ordered keys are spared.
#define NUMBER_KEY_COST 30.0
// And for each byte: to read it, to put it on the link, to expand it, to decode it, and to group
// by it.
#define READ_COST 0.2
#define SEND_COST 0.12
#define EXPAND_COST 0.4
#define SLOW_EXPAND_COST 1.0
#define COPY_COST 0.1
#define KEY_BYTE_COST 1.2

// The kernels do what one thread does about this many times as fast.
#define GPU_THREADS 150.0
// Nanoseconds of a GPU's time to count one of its groups again, which goes a chunk at a time.
#define GPU_RECOUNT_COST 15.0

// A set with fewer keys may well rule out most parts by their statistics.
enum { FEW_KEYS = 1 << 15 };

// The further keys or groups outgrow the caches, the longer each read waits.

static double search_cost(const Lookup *lookup) {
    double cost = lookup->estimated_keys < FEW_KEYS ? 2 : lookup->estimated_keys < 1 << 22 ? 4 : 12;
    return is_set_of_numbers(&lookup->table) ? cost : 4 * cost;
}

static double index_cost(const Lookup *lookup) {
    bool is_by_number = lookup->table.match == MATCH_EQUAL && !lookup->table.hashed;
    return (double)lookup->estimated_keys * (is_by_number ? NUMBER_KEY_COST : KEY_COST);
}

// The bytes of a row's text are mostly those of the rows that are kept, where those are few.
static double key_text_cost(const Plan *plan, const Term *key, double kept) {
    static const double longest = 128;
    EncodedSize size;
    TRY(type_domain(key->expr->type) == DOMAIN_TEXT && plan_is_stored_column(plan, key) &&
        dataset_encoded_size(plan->dataset, key->expr->column, &size));
    return KEY_BYTE_COST * (size.expanded < longest * kept ? size.expanded / kept : longest);
}

static double group_cost(const Plan *plan, const Sample *sample) {
    double groups = sample->groups;
    TermList keys = plan->workload.group_keys;
    bool is_one_integer = keys.count == 1 && type_domain(keys.items->expr->type) == DOMAIN_INTEGER;
    if (groups < 1 << 12)
        return 0.8;
    double cost = (is_one_integer ? 22 : 75) + 7 * (double)plan->workload.computed.count;
    for (size_t i = 0; i < keys.count; i++)
        cost += key_text_cost(plan, &keys.items[i], sample->kept);
    return groups < 1 << 17 ? cost / 5 : cost;
}

static WalkStep add_node_cost(const Expr *expr, void *cost) {
    bool is_test = expr->kind == EXPR_AND || expr->kind == EXPR_OR || expr->kind == EXPR_NOT ||
                   (expr->operand_count == 1 && expr->operands[0]->kind == EXPR_COLUMN);
    if (expr->kind != EXPR_COLUMN)
        *(double *)cost += is_test ? TEST_COST : VALUE_COST;
    return WALK_ENTER;
}

static double expr_cost(const Expr *expr) {
    double cost = 0;
    if (expr)
        expr_walk(expr, add_node_cost, &cost);
    return cost;
}

static double terms_cost(TermList terms) {
    double cost = 0;
    for (size_t i = 0; i < terms.count; i++)
        cost += expr_cost(terms.items[i].expr);
    return cost;
}

static double kept_row_cost(const Plan *plan, const Sample *sample) {
    const Workload *workload = &plan->workload;
    double cost = workload->row_nanoseconds + terms_cost(workload->computed) +
                  terms_cost(workload->group_keys);
    for (size_t i = 0; i < plan->search_count; i++)
        cost += plan->searches[i].used ? search_cost(plan->searches[i].lookup) : 0;
    double countings = !workload->group_keys.count ? 0 : workload->counts_groups_again ? 2 : 1;
    return cost + countings * group_cost(plan, sample);
}

// What it takes to load a row's columns.
typedef struct LoadCosts {
    double on_host;   // with either device
    double on_device; // what a GPU takes over
    double sent_bytes;
} LoadCosts;

static void add_column_costs(const Plan *plan, size_t column, const Sample *sample,
                             LoadCosts *costs) {
    const Dataset *dataset = plan->dataset;
    bool is_computed = dataset->computed[column];
    EncodedSize size;
    if (!dataset_encoded_size(dataset, column, &size)) {
        double bytes = (double)dataset->total_bytes / (double)MAX(dataset->total_rows, 1U) /
                       (double)dataset->schema.count;
        costs->on_host += bytes * READ_COST;
        costs->sent_bytes += bytes;
        return;
    }
    bool has_slow_codec = size.is_expanded_by_reader || size.codec == CODEC_ZSTD;
    double expanding = size.stored >= size.expanded ? 0
                       : has_slow_codec             ? size.expanded * SLOW_EXPAND_COST
                                                    : size.expanded * EXPAND_COST;
    bool is_text = type_domain(dataset->schema.fields[column].type) == DOMAIN_TEXT;
    double decoding =
        size.expanded * COPY_COST +
        (is_text && is_computed && !size.has_short_dictionary ? TEXT_DECODE_COST : DECODE_COST);
    costs->on_host += size.stored * READ_COST;
    bool writes_few = sample->kept <= 1.0 / SPARSE_SELECTION && !plan->query->invert &&
                      !plan->workload.reads_other_rows;
    if (plan->host_columns[column] || !(is_computed || writes_few)) {
        costs->on_host += expanding + decoding;
        costs->sent_bytes += is_computed ? size.expanded : 0;
        return;
    }
    costs->on_host += size.is_expanded_by_reader ? expanding : 0;
    costs->on_device += decoding + (size.is_expanded_by_reader ? 0 : expanding);
    costs->sent_bytes += size.is_expanded_by_reader ? size.expanded : size.stored;
}

DeviceCosts estimate_costs(const Plan *plan, const Sample *sample, unsigned threads) {
    const Dataset *dataset = plan->dataset;
    LoadCosts row = {0};
    for (size_t column = 0; column < dataset->schema.count; column++)
        if (plan_loads_column(plan, column))
            add_column_costs(plan, column, sample, &row);
    double rows = (double)dataset->total_rows, loaded = rows * sample->loaded;
    double computing =
        rows * (expr_cost(plan->predicate.expr) + sample->kept * kept_row_cost(plan, sample));
    DeviceCosts costs = {0};
    for (size_t i = 0; i < plan->search_count; i++) {
        const Search *search = &plan->searches[i];
        bool builds = search->used && !search->lender;
        costs.keys += builds ? search->lookup->estimated_keys : 0;
        computing += builds ? index_cost(search->lookup) : 0;
        if (search->step->kind == STEP_IN && search->lookup->estimated_keys < FEW_KEYS)
            loaded = 0;
    }
    costs.sent_bytes = loaded * row.sent_bytes;
    double movable = computing + loaded * row.on_device, on_host = loaded * row.on_host;
    costs.cpu_seconds = (movable + on_host) * 1e-9 / threads;
    double feeding = (on_host + costs.sent_bytes * SEND_COST) * 1e-9 / threads;
    costs.gpu_seconds =
        MAX(feeding, costs.sent_bytes / LINK_BYTES_PER_SECOND) + movable * 1e-9 / GPU_THREADS;
    if (plan->workload.counts_groups_again)
        costs.gpu_seconds += MIN(sample->groups, rows * sample->kept) * GPU_RECOUNT_COST * 1e-9;
    return costs;
}
