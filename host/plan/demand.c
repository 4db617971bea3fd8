#include "host/plan/demand.h"

#include "host/lookup/key_rows.h"
#include "host/plan/sample.h"
#include "host/plan/skipping_estimate.h"

// A smaller table is built whole.
enum { LEAST_PARTIAL_ROWS = 1000000 };

// A pass is made if the table should have this many rows for each that asks, and is given up once
// it has only half as many.
enum { ROWS_FOR_EACH_ASKING = 8 };

// Nanoseconds of one thread's time. For each byte: to load it, to parse it, and to keep it.
#define LOAD_COST 0.6
#define PARSE_COST 2.0
#define KEEP_COST 1.0
// For each key of the table: to order and index it, less what it costs to see if it is asked for.
#define SHUFFLED_KEY_COST 35.0
#define HASHED_KEY_COST 60.0
#define SET_KEY_COST 10.0
// For each row that asks.
#define ASKING_COST 50.0
#define HASHED_ASKING_COST 150.0
// To look at each file of the input, and to sample its rows. One thread does that while the others
// wait, so both count many times over.
#define FILE_COST 2e6
#define SAMPLE_COST 35e6
// How many times as much it all costs where the input comes over a network.
#define NETWORK_FACTOR 10.0
// The pass is sure to cost what it does, and the saving is a guess.
#define PASS_MARGIN 2.0

enum { BYTES_OF_A_TEXT = 16 };

EarlySelection plan_early_selection(const Plan *plan) {
    const Query *query = plan->query;
    EarlySelection early = {.narrows = !query->invert && !plan->workload.reads_other_rows};
    early.has_filter =
        early.narrows && plan->filter_count && !plan_needs_search(plan, plan->filters);
    early.has_limit = early.narrows && (query->max_count.given || query->quiet) && !plan->passes &&
                      plan->filter_count == early.has_filter;
    early.is_recorded = early.has_filter && !plan->passes;
    return early;
}

static double column_bytes(const Dataset *dataset, size_t column) {
    EncodedSize size;
    Type type = dataset->schema.fields[column].type;
    return dataset_encoded_size(dataset, column, &size) ? size.expanded
           : type_domain(type) == DOMAIN_TEXT           ? BYTES_OF_A_TEXT
                                                        : type_width(type);
}

static double reach_factor(const Dataset *input) {
    return input->has_objects ? NETWORK_FACTOR : 1;
}

// What is known of the input so far.
typedef struct Asking {
    const Plan *plan;
    EarlySelection early;
    double rows;
    Sample sample;
    bool is_surveyed;
    bool is_sampled;
} Asking;

// Of a row that the pass loads: what the query's own scan will load again.
static double pass_row_cost(const Asking *asking, const Search *search) {
    const Plan *plan = asking->plan;
    const Query *query = plan->query;
    if (!plan->dataset->has_total_rows)
        return PARSE_COST * BYTES_OF_A_TEXT;
    // A scan that may end early need not have tested all the rows.
    bool spares_filter = asking->early.is_recorded &&
                         (asking->early.has_limit || !(query->max_count.given || query->quiet));
    double bytes = 0;
    for (size_t column = 0; column < plan->dataset->schema.count; column++)
        if (terms_need(search->needles, search->needle_count, column) ||
            (terms_need(plan->filters, asking->early.has_filter, column) &&
             (!spares_filter || plan_needs_after_first_filter(plan, column))))
            bytes += column_bytes(plan->dataset, column);
    return LOAD_COST * bytes;
}

// For each row of a table: what is saved if it is not built, and further if it is not read.
typedef struct RowCosts {
    double building;
    double loading;
} RowCosts;

static RowCosts row_costs(const Lookup *lookup, bool is_shuffled) {
    RowCosts costs = {.building = lookup->table.hashed                ? HASHED_KEY_COST
                                  : is_set_of_numbers(&lookup->table) ? SET_KEY_COST
                                  : is_shuffled                       ? SHUFFLED_KEY_COST
                                                                      : 0};
    for (size_t key = 0; key < lookup->table.key_count; key++)
        costs.loading += LOAD_COST * column_bytes(lookup->dataset, lookup->key_columns[key]);
    for (const LookupColumn *column = lookup->columns;
         column != lookup->columns + lookup->column_count; column++) {
        if (!column->used && !column->is_tested)
            continue;
        double bytes = column_bytes(lookup->dataset, column->source);
        costs.building += column->used ? KEEP_COST * bytes : 0;
        costs.loading += LOAD_COST * bytes;
    }
    return costs;
}

static double asking_rows(const Asking *asking, const Sample *sample) {
    const Query *query = asking->plan->query;
    double rows = asking->rows * sample->kept;
    return !asking->early.has_limit ? rows
           : query->quiet           ? MIN(rows, 1.0)
                                    : MIN(rows, (double)query->max_count.value);
}

// Rows that lie together in the input are taken to have keys that lie together in a sorted file.
static double pass_saving(const Asking *asking, const Search *search, const KeySurvey *survey,
                          const Sample *sample) {
    const Lookup *lookup = search->lookup;
    double table = (double)survey->demanded_rows, asked = asking_rows(asking, sample);
    if (asked * ROWS_FOR_EACH_ASKING > table)
        return 0;
    double scanned = sample->kept > 0 && asked > 0 ? asked / sample->kept : asking->rows;
    double loaded = scanned * sample->loaded;
    bool is_sorted = !survey->is_shuffled && !lookup->table.hashed;
    double unread = is_sorted ? 1 - loaded / MAX(asking->rows, table) : 0;
    RowCosts costs = row_costs(lookup, survey->is_shuffled);
    return (table - asked) * costs.building + table * unread * costs.loading -
           PASS_MARGIN * reach_factor(asking->plan->dataset) * loaded *
               pass_row_cost(asking, search) -
           asked * (lookup->table.hashed ? HASHED_ASKING_COST : ASKING_COST);
}

// Looks at the input's statistics, and then at some rows, each only if that may save far more. A
// sample's requests go one after another, so a network weighs on it twice.
static bool pass_pays(Asking *asking, const Search *search, const KeySurvey *survey) {
    const Plan *plan = asking->plan;
    Sample *sample = &asking->sample;
    double factor = reach_factor(plan->dataset);
    double files_cost = factor * FILE_COST * (double)plan->dataset->input_count;
    if (!asking->early.has_filter || !plan->dataset->has_total_rows ||
        pass_saving(asking, search, survey, &(Sample){0}) < files_cost)
        return pass_saving(asking, search, survey, sample) > 0;
    if (!asking->is_surveyed)
        sample->kept = sample->loaded = share_left_by_statistics(plan, SIZE_MAX);
    asking->is_surveyed = true;
    if (pass_saving(asking, search, survey, sample) > 0)
        return true;
    double building =
        (double)survey->demanded_rows * row_costs(search->lookup, survey->is_shuffled).building;
    Sample sparse = {.loaded = sample->loaded}, taken;
    if (asking->is_sampled || MAX(building, pass_saving(asking, search, survey, &sparse)) <
                                  factor * factor * SAMPLE_COST + files_cost)
        return false;
    asking->is_sampled = true;
    // The sample may have missed the parts that statistics leave.
    if (sample_table(plan, SAMPLE_THROUGHOUT, &taken) && (taken.kept > 0 || sample->loaded > 0.5))
        *sample = taken;
    return pass_saving(asking, search, survey, sample) > 0;
}

// Which rows of text are set aside can depend on the columns that a scan reads.
static bool may_ask(const Plan *plan, const Search *search) {
    TRY(!plan->dataset->options.text.sets_bad_rows_aside);
    for (size_t key = 0; key < search->needle_count; key++)
        TRY(!plan_needs_search(plan, &search->needles[key]));
    return plan->dataset->repeatable &&
           (plan->dataset->has_total_rows || plan->dataset->total_bytes);
}

static bool may_be_partial(const Plan *plan, const Search *search) {
    for (size_t i = 0; i < plan->search_count; i++)
        TRY(plan->searches[i].lender != search->lookup);
    return search->used && !search->lender && lookup_can_be_partial(search->lookup) &&
           (search->lookup->estimated_keys >= LEAST_PARTIAL_ROWS || plan->context->always_narrows);
}

static bool offer_condition(Plan *plan, const Search *search, Error *error) {
    size_t *columns = ARENA_ARRAY(&plan->arena, size_t, search->needle_count, error);
    TRY(columns);
    for (size_t key = 0; key < search->needle_count; key++) {
        const Term *needle = &search->needles[key];
        columns[key] = plan_is_stored_column(plan, needle) ? needle->expr->column : NO_COLUMN;
        if (terms_need(plan->filters, 1, columns[key]))
            search->lookup->demand = (Demand){plan->filters->expr, &plan->schema, columns, NULL};
    }
    return true;
}

static bool find_demand(Plan *plan, Asking *asking, Search *search, Error *error) {
    Lookup *lookup = search->lookup;
    bool always = plan->context->always_narrows;
    TRY(!asking->early.has_filter || offer_condition(plan, search, error));
    bool asks =
        may_ask(plan, search) && (always || asking->early.has_filter ||
                                  asking_rows(asking, &asking->sample) * ROWS_FOR_EACH_ASKING <=
                                      (double)lookup->estimated_keys);
    KeySurvey survey;
    if ((!asks && !lookup->demand.condition) || !key_rows_survey(lookup, &survey)) {
        lookup->demand = (Demand){0};
        return true;
    }
    // A whole file in order is indexed as it is read, which is worth more than a few parts.
    if (survey.demanded_rows > lookup->estimated_keys / 2 && !always) {
        lookup->demand = (Demand){0};
        survey.demanded_rows = lookup->estimated_keys;
    }
    lookup->estimated_keys = survey.demanded_rows;
    if (asks && always) {
        search->most_asked = INT32_MAX;
    } else if (asks && survey.demanded_rows && pass_pays(asking, search, &survey)) {
        search->most_asked = survey.demanded_rows / (ROWS_FOR_EACH_ASKING / 2);
        lookup->estimated_keys = (uint64_t)asking_rows(asking, &asking->sample);
    }
    return true;
}

// The columns of a row that is dropped are NULL. So no output may show them, and no filter may read
// them before the test's own does away with the row: it could fail on a NULL's replacement.
static bool may_drop_rows(const Plan *plan, const Search *search, bool narrows) {
    const Lookup *lookup = search->lookup;
    TRY(lookup->test.condition && lookup->table.match == MATCH_EQUAL);
    size_t earlier = 0;
    while (earlier < plan->filter_count &&
           !terms_need(&plan->filters[earlier], 1, search->found_column))
        earlier++;
    for (size_t i = 0; i < lookup->column_count; i++)
        TRY(!lookup->columns[i].used ||
            (narrows && !lookup->test.holds_without_match &&
             !terms_need(plan->filters, earlier, lookup->test.first_column + i)));
    return true;
}

// A server keeps a table for other jobs too, and --in-place searches for values that are in no row.
bool plan_find_demand(Plan *plan, Error *error) {
    const Dataset *input = plan->dataset;
    Asking asking = {plan, plan_early_selection(plan),
                     input->has_total_rows ? (double)input->total_rows
                                           : (double)input->total_bytes / BYTES_OF_A_TEXT,
                     .sample = {.kept = 1, .loaded = 1}};
    bool narrows_tables = plan->context->skips && !plan->context->lookups && !plan->query->in_place;
    for (Search *search = plan->searches; search != plan->searches + plan->search_count; search++) {
        search->lookup->test.may_drop_rows = may_drop_rows(plan, search, asking.early.narrows);
        TRY(!narrows_tables || !may_be_partial(plan, search) ||
            find_demand(plan, &asking, search, error));
    }
    return true;
}
