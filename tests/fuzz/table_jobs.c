#include "tests/fuzz/table_jobs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/dataset/dataset.h"
#include "host/io/descriptor.h"
#include "host/io/marks.h"
#include "host/table/nested/type.h"

// A few sound bytes can stand for billions of rows, and reading those is no hang.
enum { MOST_ROWS = 1 << 14, MOST_COLUMNS = 8 };

typedef struct ChosenColumn {
    const char *name;
    const char *quoted;
    Type type;
} ChosenColumn;

typedef struct Subject {
    const char *path;
    ReadOptions read;
    bool is_long;
    size_t count;
    ChosenColumn columns[MOST_COLUMNS];
} Subject;

// It starts at a column that depends on the variation, so that each one gets its turn.
static void choose_columns(Trial *trial, const Schema *schema, Subject *table) {
    for (size_t i = 0; i < schema->count && table->count < MOST_COLUMNS; i++) {
        const Field *field = &schema->fields[(i + trial->variation) % schema->count];
        if ((field->type.kind != TYPE_OPAQUE || type_is_nested(field->type)) && field->name[0] &&
            !strchr(field->name, '"'))
            table->columns[table->count++] = (ChosenColumn){
                TRIAL_FORMAT(trial, "%s", field->name), TRIAL_FORMAT(trial, "\"%s\"", field->name),
                type_of(field->type.kind)};
    }
}

static bool describe(Trial *trial, Subject *table) {
    Memory memory = {.limit = 256 * MIB};
    ReadOptions read = table->read;
    read.memory = &memory;
    read.notes = &(Notes){0};
    read.threads = 1;
    Error error;
    Dataset *dataset = dataset_open((Names){&table->path, 1}, (Names){0}, &read, &error);
    TRY(dataset);
    table->is_long = dataset->has_total_rows && dataset->total_rows > MOST_ROWS;
    choose_columns(trial, &dataset->schema, table);
    dataset_close(dataset);
    return true;
}

// What goes before and after a column's name to test it.
typedef struct Affixes {
    const char *before;
    const char *after;
} Affixes;

static Affixes affixes_of_test(Type type, size_t choice) {
    static const Affixes texts[] = {{"", " LIKE '%a_%'"},
                                    {"", " > 'b'"},
                                    {"length(", ") > 2"},
                                    {"", " IN ('a', 'word 3', '')"},
                                    {"upper(", ") ~ 'A+'"}};
    static const Affixes numbers[] = {{"", " > 5"},
                                      {"", " IN (1, 2, 3, 100)"},
                                      {"", " % 7 + 1 < 4"},
                                      {"abs(", " / 2) < 9"},
                                      {"", " BETWEEN 2 AND 40"}};
    static const Affixes moments[] = {{"", " > '1999-01-01'"}, {"year(", ") = 1970"}};
    static const Affixes lists[] = {
        {"len(", ") > 1"}, {"3 IN ", ""}, {"'a' IN ", ""}, {"", " IS NOT NULL"}};
    switch (type.kind) {
    case TYPE_OPAQUE: return lists[choice % COUNT_OF(lists)];
    case TYPE_STRING: return texts[choice % COUNT_OF(texts)];
    case TYPE_BINARY: return (Affixes){"length(", ") > 2"};
    case TYPE_BOOL: return (Affixes){"NOT ", ""};
    case TYPE_TIME: return (Affixes){"hour(", ") < 12"};
    case TYPE_DATE:
    case TYPE_TIMESTAMP: return moments[choice % COUNT_OF(moments)];
    default:
        return type_is_number(type) ? numbers[choice % COUNT_OF(numbers)]
                                    : (Affixes){"", " IS NULL"};
    }
}

static const char *test_text(Trial *trial, const Subject *table, size_t i) {
    Affixes test = affixes_of_test(table->columns[i].type, trial->variation + i);
    return TRIAL_FORMAT(trial, "%s%s%s", test.before, table->columns[i].quoted, test.after);
}

static Query query_on(Subject *table) {
    return (Query){.inputs = {&table->path, 1}, .read = table->read, .to = format_named("csv")};
}

static void filter(Trial *trial, Subject *table) {
    const char *predicate = table->count ? test_text(trial, table, 0) : NULL;
    Query query = query_on(table);
    query.predicates = (Names){&predicate, predicate ? 1 : 0};
    query.invert = predicate && trial->variation % 5 == 4;
    query.unique.is_whole_row = trial->variation % 4 == 3;
    query.sample = (Limit){trial->variation % 6 == 5, 20};
    query.to = trial_writer(trial);
    trial_run(trial, query);
}

// Rules test every column, where a chain of AND or OR might be settled by its first.
static void test_each_column(Trial *trial, Subject *table) {
    Definition rules[MOST_COLUMNS];
    for (size_t i = 0; i < table->count; i++)
        rules[i] = (Definition){.name = TRIAL_FORMAT(trial, "r%zu", i),
                                .text = test_text(trial, table, i),
                                .place = "--rule"};
    Query query = query_on(table);
    query.rules = rules;
    query.rule_count = table->count;
    trial_run(trial, query);
}

static void count_groups(Trial *trial, Subject *table) {
    const ChosenColumn *last = &table->columns[table->count - 1];
    const char *keys[] = {table->columns[0].name, last->name};
    Aggregate aggregates[] = {aggregate_of("max", last->quoted), aggregate_of("sum", last->quoted)};
    Query query = query_on(table);
    query.count_by = (Names){keys, table->count > 1 && trial->variation % 4 == 0 ? 2 : 1};
    query.aggregates = aggregates;
    query.aggregate_count = type_is_number(last->type) ? 2 : 1;
    trial_run(trial, query);
}

static void look_up_in_itself(Trial *trial, Subject *table) {
    Step step = {.kind = STEP_IN, .columns = {&table->columns[0].name, 1}, .path = table->path};
    Query query = query_on(table);
    query.steps = &step;
    query.step_count = 1;
    query.count = true;
    trial_run(trial, query);
}

static void run_on_a_copy(Trial *trial, Query query) {
    // Each file is synced, which takes no time in memory.
    char *folder = TRIAL_FORMAT(trial, "%s/bitfilter-fuzz-XXXXXX",
                                access("/dev/shm", W_OK) == 0 ? "/dev/shm" : P_tmpdir);
    require(mkdtemp(folder), "cannot make a folder");
    const char *path = TRIAL_FORMAT(trial, "%s/t", folder);
    int file = open(path, O_CREAT | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    require(file >= 0 && descriptor_write(file, trial->bytes.data, trial->bytes.size),
            "cannot write a file");
    close(file);
    query.inputs = (Names){&path, 1};
    trial_run(trial, query);
    (void)unlink(TRIAL_FORMAT(trial, "%s/.t" MARKS_SUFFIX, folder));
    require(unlink(path) == 0 && rmdir(folder) == 0,
            "a job in place left other files than its own");
}

// In place, text is edited where it stands.
static void change_columns(Trial *trial, Subject *table) {
    Step step = {.kind = STEP_REPLACE,
                 .name = table->columns[table->count / 2].name,
                 .text = trial->variation % 3 ? "NULL" : "' a,\"b'"};
    Query query = query_on(table);
    query.steps = &step;
    query.step_count = 1;
    query.drop = (Names){&table->columns[table->count - 1].name, table->count > 2};
    query.rename = (NewNames){&(NewName){table->columns[0].name, "new;"}, 1};
    query.in_place =
        trial->format && !trial->format->is_binary && !query.read.text.sets_bad_rows_aside;
    if (query.in_place) {
        query.read.text.use = TEXT_REWRITTEN;
        run_on_a_copy(trial, query);
    } else {
        query.to = trial_writer(trial);
        trial_run(trial, query);
    }
}

void try_table(Trial *trial, ReadOptions read) {
    Subject table = {.path = trial_file_path(trial), .read = read};
    bool opens = describe(trial, &table);
    const char *pipe = trial->variation % 2 || !opens ? trial_pipe_path(trial) : table.path;
    Query whole = query_on(&table);
    whole.inputs = (Names){&pipe, 1};
    if (!opens || table.is_long) {
        // What fails as a file, for want of its end, is still read far as a stream.
        whole.max_count = (Limit){true, 2000};
        trial_run(trial, whole);
        return;
    }
    whole.action = ACTION_VERIFY;
    trial_run(trial, whole);
    filter(trial, &table);
    if (!table.count)
        return;
    test_each_column(trial, &table);
    if (trial->variation % 2 == 0 || trial->variation == 9)
        change_columns(trial, &table);
    (trial->variation % 5 == 1 ? look_up_in_itself : count_groups)(trial, &table);
}
