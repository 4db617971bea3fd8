#include "host/operator/rules/totals.h"

#include "host/operator/aggregate/merge.h"
#include "host/operator/cells.h"

enum { NAME, PASS, FAIL, UNKNOWN, COLUMNS };
static const char *const names[COLUMNS] = {"rule", "pass", "fail", "null"};

static bool add_columns(Schema *schema, Arena *arena, Error *error) {
    for (size_t column = 0; column < COLUMNS; column++) {
        Type type = type_of(column == NAME ? TYPE_STRING : TYPE_INT64);
        TRY(schema_add(schema, (Field){.name = names[column], .type = type}, arena, error));
    }
    return true;
}

RuleTotal *rule_totals_bind(Plan *plan, Error *error) {
    TRY(add_columns(&plan->result, &plan->arena, error));
    return ARENA_ZEROED(&plan->arena, RuleTotal, plan->query->rule_count, error);
}

static bool exceeds(Allowance allowance, uint64_t failed, uint64_t rows) {
    return allowance.rows.given && (allowance.out_of ? (Uint128)failed * allowance.out_of >
                                                           (Uint128)allowance.rows.value * rows
                                                     : failed > allowance.rows.value);
}

bool rule_totals_finish(Plan *plan, const RuleTotal *totals, uint64_t rows, Report *report,
                        RowStream **result, Error *error) {
    const Query *query = plan->query;
    Cells cells;
    Schema columns = {0}; // the plan's result may have only some
    TRY(add_columns(&columns, &plan->arena, error) &&
        cells_new(&columns, query->rule_count, &plan->arena, &cells, error));
    for (size_t rule = 0; rule < query->rule_count; rule++) {
        uint64_t not_passed = rows - totals[rule].passed;
        cells_set_text(&cells, rule, NAME, text_of(query->rules[rule].name));
        cells_set_integer(&cells, rule, PASS, totals[rule].passed);
        cells_set_integer(&cells, rule, FAIL, not_passed - totals[rule].unknown);
        cells_set_integer(&cells, rule, UNKNOWN, totals[rule].unknown);
        report->broken_rules += !query->shard.count && exceeds(query->max_fail, not_passed, rows);
    }
    return cells_stream(&cells, &plan->arena, result, error);
}

// ---- Merging: the summaries' rows are grouped by rule

typedef struct RuleMerger {
    Operator base;
    Grouping grouping;
    RuleTotal *totals;
} RuleMerger;

static bool open_counter(Operator *self, Scan *scan, Error *error) {
    return grouping_open(&((RuleMerger *)self)->grouping, scan->backend, error);
}

static bool consume(Operator *self, Batch *batch, Error *error) {
    return grouping_consume(&((RuleMerger *)self)->grouping, batch, error);
}

// The number of rules if there is none.
static size_t find_rule(const Query *query, const Vector *keys, uint32_t row) {
    Text name = vector_is_valid(keys, row) ? vector_text(keys, row) : text_of("");
    size_t rule = 0;
    while (rule < query->rule_count && text_compare(text_of(query->rules[rule].name), name) != 0)
        rule++;
    return rule;
}

static bool fail_on_rules(Error *error) {
    return FAIL(error, "--merge: the summaries are not all of just these rules; give every shard "
                       "and --merge the same --rule and --rules");
}

// Every rule must have checked the same number of rows.
static bool take_totals(RuleMerger *self, const Groups *groups, uint64_t *rows, Error *error) {
    const Query *query = self->grouping.plan->query;
    size_t found = 0;
    for (const Chunk *chunk = groups->chunks; chunk != groups->chunks + groups->count; chunk++) {
        for (uint32_t row = 0; row < chunk->rows; row++) {
            uint64_t counts[COLUMNS];
            for (size_t i = PASS; i < COLUMNS; i++)
                TRY(merge_read_count(&self->grouping, chunk, (i - PASS) * ACCUMULATORS_OF_A_COUNT,
                                     row, &counts[i], error));
            Int128 checked = (Int128)counts[PASS] + counts[FAIL] + counts[UNKNOWN];
            size_t rule = find_rule(query, chunk->vectors, row);
            if (rule == query->rule_count || checked > INT64_MAX || (found++ && checked != *rows))
                return fail_on_rules(error);
            *rows = (uint64_t)checked;
            self->totals[rule] = (RuleTotal){counts[PASS], counts[UNKNOWN]};
        }
    }
    return found == query->rule_count || fail_on_rules(error);
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    RuleMerger *self = (RuleMerger *)base;
    Groups groups;
    uint64_t rows = 0;
    return grouping_finish(&self->grouping, 0, &groups, error) &&
           take_totals(self, &groups, &rows, error) &&
           rule_totals_finish(self->grouping.plan, self->totals, rows, scan->report, result, error);
}

static void close_counter(Operator *self) {
    grouping_close(&((RuleMerger *)self)->grouping);
}

static bool bind_counts(Grouping *grouping, Error *error) {
    Plan *plan = grouping->plan;
    // A rule may be named like a number.
    TRY(merge_read_as_text(plan, names[NAME], error));
    TRY(merge_bind_keys(grouping, (Names){(const char **)&names[NAME], 1}, error));
    for (size_t column = PASS; column < COLUMNS; column++)
        TRY(merge_add_count(grouping, names[column], error));
    return true;
}

Operator *merged_rules_bind(Plan *plan, Destinations *destinations, Error *error) {
    (void)destinations;
    static const OperatorOps ops = {
        .open = open_counter, .consume = consume, .finish = finish, .close = close_counter};
    RuleMerger *self =
        PLAN_NEW(plan, ((RuleMerger){.base.ops = &ops, .grouping.plan = plan}), error);
    TRY(self && (self->totals = rule_totals_bind(plan, error)) &&
        (bind_counts(&self->grouping, error) || FAIL_AT(error, "--merge")));
    return &self->base;
}
