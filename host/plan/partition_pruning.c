#include "host/plan/partition_pruning.h"

#include <strings.h>

#include "host/expr/extent.h"
#include "host/plan/file_pruning.h"
#include "host/query/names.h"

// Folders as inputs that have nothing but their paths' values.
typedef struct PartitionList {
    Input *items;
    size_t count;
} PartitionList;

static bool add_partitions(PartitionList *partitions, Names folders, Arena *arena, Error *error) {
    for (size_t i = 0; i < folders.count; i++) {
        TRY(ARENA_GROW(arena, partitions->items, partitions->count, error));
        Input *input = &partitions->items[partitions->count++];
        *input = (Input){.path = folders.items[i]};
        TRY(hive_split_path(input->path, arena, &input->path_values, &input->path_value_count,
                            error));
    }
    return true;
}

#define FOR_EACH_VALUE(value, input)                                                               \
    for (PathValue * (value) = (input)->path_values;                                               \
         (value) != (input)->path_values + (input)->path_value_count; (value)++)

static bool type_of_key(const char *key, const PartitionList *lists, size_t list_count,
                        Arena *arena, Type *type, Error *error) {
    const PathValue **values = NULL;
    size_t count = 0;
    for (const PartitionList *list = lists; list < lists + list_count; list++) {
        for (size_t i = 0; i < list->count; i++) {
            FOR_EACH_VALUE (value, &list->items[i]) {
                if (strcmp(value->key, key) != 0)
                    continue;
                TRY(ARENA_GROW(arena, values, count, error));
                values[count++] = value;
            }
        }
    }
    return hive_type(values, count, arena->memory, type, error);
}

// ---- The guess

static bool names_column(const Syntax *syntax, const char *key) {
    for (size_t i = 0; i < syntax->operand_count; i++)
        if (names_column(syntax->operands[i], key))
            return true;
    return syntax->kind == SYNTAX_NAME && strcasecmp(syntax->value, key) == 0;
}

static bool tests_key(const PartitionFilter *filter, const char *key) {
    const PartitionPruning *pruning = (const PartitionPruning *)filter;
    for (size_t i = 0; i < pruning->query->predicates.count; i++)
        if (names_column(pruning->predicates[i], key))
            return true;
    return false;
}

static bool add_key_column(const Query *query, const char *key, PartitionList partitions,
                           Arena *arena, Schema *schema, Error *error) {
    Field field = {.name = key};
    TRY(type_of_key(key, &partitions, 1, arena, &field.type, error));
    for (size_t i = 0; i < query->read.declared_count; i++)
        if (strcmp(query->read.declared[i].column, key) == 0)
            field.type = query->read.declared[i].type;
    return schema_add(schema, field, arena, error);
}

static bool find_key_columns(const Query *query, PartitionList partitions, Arena *arena,
                             Schema *schema, Error *error) {
    for (size_t i = 0; i < partitions.count; i++) {
        FOR_EACH_VALUE (value, &partitions.items[i]) {
            TRY(schema_find(schema, value->key) != NO_COLUMN ||
                add_key_column(query, value->key, partitions, arena, schema, error));
            value->column = schema_find(schema, value->key);
            if (!hive_parse(value, schema->fields[value->column].type))
                value->column = NO_COLUMN;
        }
    }
    return true;
}

// A condition that is true wherever the given one is. It has only those parts of an AND or an OR
// that name nothing but keys. NULL stands for TRUE.
static const Expr *weaken(const Syntax *syntax, const Scope *scope) {
    Error ignored;
    if (syntax->kind != SYNTAX_AND && syntax->kind != SYNTAX_OR) {
        const char *text = arena_copy(scope->arena, syntax->text, &ignored);
        return text ? bind_predicate(text, scope, &ignored) : NULL;
    }
    const Expr **parts = ARENA_ARRAY(scope->arena, const Expr *, syntax->operand_count, &ignored);
    size_t count = 0;
    for (size_t i = 0; parts && i < syntax->operand_count; i++)
        count += (parts[count] = weaken(syntax->operands[i], scope)) != NULL;
    TRY(count && (syntax->kind == SYNTAX_AND || count == syntax->operand_count));
    return count == 1 ? parts[0]
                      : expr_logic(syntax->kind == SYNTAX_AND ? EXPR_AND : EXPR_OR, parts, count,
                                   scope->arena, &ignored);
}

typedef struct PartitionEvidence {
    const Schema *schema;
    const Input *partition;
} PartitionEvidence;

static Extent key_extent(void *context, size_t column) {
    const PartitionEvidence *evidence = context;
    Type type = evidence->schema->fields[column].type;
    Statistics statistics = input_path_value(evidence->partition, column)
                                ? input_constant_statistics(evidence->partition, column, type, 1)
                                : (Statistics){0};
    return extent_of_statistics(type, &statistics, 1);
}

static bool judge(const PartitionPruning *pruning, Names folders, bool *is_ruled_out, Arena *arena,
                  Error *error) {
    const Query *query = pruning->query;
    PartitionList partitions = {0};
    Schema schema = {0};
    TRY(add_partitions(&partitions, folders, arena, error) &&
        find_key_columns(query, partitions, arena, &schema, error));
    Zones zones = {query->read.zones, .arena = arena};
    Scope scope = {.schema = &schema, .now = query->now, .zones = &zones, .arena = arena};
    for (size_t i = 0; i < query->predicates.count; i++) {
        const Expr *condition = weaken(pruning->predicates[i], &scope);
        ArenaMark mark = arena_mark(arena);
        for (size_t folder = 0; condition && folder < folders.count; folder++) {
            PartitionEvidence known = {&schema, &partitions.items[folder]};
            Estimate root;
            TRY(estimate(condition, &(Evidence){key_extent, NULL, &known}, arena, &root, error));
            is_ruled_out[folder] |= extent_is_never_true(&root.extent);
            arena_rewind(arena, mark);
        }
    }
    return true;
}

static bool choose(PartitionFilter *filter, Names folders, bool *is_ruled_out, Error *error) {
    PartitionPruning *pruning = (PartitionPruning *)filter;
    Arena scratch = {.memory = pruning->arena->memory};
    bool is_judged = judge(pruning, folders, is_ruled_out, &scratch, error);
    arena_free(&scratch);
    TRY(is_judged);
    // Some file must show the table's columns.
    if (!memchr(is_ruled_out, false, folders.count))
        is_ruled_out[folders.count - 1] = false;
    for (size_t i = 0; i < folders.count; i++) {
        const char *copy = NULL;
        TRY(!is_ruled_out[i] ||
            ((copy = arena_copy(pruning->arena, text_of(folders.items[i]), error)) &&
             names_add(&pruning->unlisted, copy, pruning->arena, error)));
    }
    return true;
}

PartitionFilter *partition_pruning_open(PartitionPruning *pruning, const Query *query,
                                        Arena *arena) {
    *pruning = (PartitionPruning){{tests_key, choose, false}, query, .arena = arena};
    TRY(query->predicates.count && !query->invert && !query->rest && !query->in_place &&
        !query->row_number && !query->masks.count);
    // Whatever fails here fails again when the query is bound.
    Error ignored;
    TRY(pruning->predicates =
            ARENA_ARRAY(arena, const Syntax *, query->predicates.count, &ignored));
    for (size_t i = 0; i < query->predicates.count; i++)
        TRY(pruning->predicates[i] =
                syntax_parse(query->predicates.items[i], NULL, arena, &ignored));
    return &pruning->filter;
}

// ---- The check

// A file that stores a key's column has its own values, whatever its path says.
static bool plan_rules_out(const Plan *plan, Input *partition, Arena *arena, Error *error) {
    const Dataset *dataset = plan->dataset;
    ArenaMark mark = arena_mark(arena);
    size_t *columns = ARENA_ZEROED(arena, size_t, dataset->schema.count, error);
    TRY(partition->columns = columns);
    FOR_EACH_VALUE (value, partition) {
        value->column = schema_find(&dataset->schema, value->key);
        if (value->column == NO_COLUMN || value->column < dataset->stored_column_count)
            continue;
        TRY(hive_parse(value, dataset->schema.fields[value->column].type));
        columns[value->column] = NO_COLUMN;
    }
    bool is_ruled_out = false;
    TRY(path_rules_out(plan, partition, arena, &is_ruled_out, error));
    arena_rewind(arena, mark);
    return is_ruled_out;
}

// Whether other folders' values could give the column another type, and the job would notice. Text
// stays text.
static bool type_is_in_doubt(const Plan *plan, size_t column) {
    const Dataset *dataset = plan->dataset;
    TRY(!dataset->declared[column] && (plan->passes || plan_loads_column(plan, column)));
    for (size_t i = 0; i < dataset->input_count; i++) {
        const PathValue *value = input_path_value(&dataset->inputs[i], column);
        if (value && value->text.data && !value->may_be_null)
            return dataset->schema.fields[column].type.kind != TYPE_STRING;
    }
    return true;
}

// How many keys a path has, up to the last whose type is in doubt.
static size_t depth_of_doubt(const Dataset *dataset, const bool *is_in_doubt) {
    size_t depth = 0;
    for (const Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count;
         input++)
        for (size_t i = depth; i < input->path_value_count; i++)
            depth = is_in_doubt[input->path_values[i].column] ? i + 1 : depth;
    return depth;
}

// Adds the folders below, down to that depth. Their files are not listed.
static bool add_deeper_partitions(PartitionList *partitions, size_t depth, Arena *arena,
                                  Error *error) {
    for (size_t done = 0; done < partitions->count;) {
        Names shallow = {0}, deeper = {0};
        for (; done < partitions->count; done++)
            TRY(partitions->items[done].path_value_count >= depth ||
                names_add(&shallow, partitions->items[done].path, arena, error));
        TRY(list_subfolders(shallow, arena, &deeper, error) &&
            add_partitions(partitions, deeper, arena, error));
    }
    return true;
}

static bool check(PartitionPruning *pruning, const Plan *plan, Arena *arena, Error *error) {
    const Dataset *dataset = plan->dataset;
    PartitionList all[] = {{0}, {dataset->inputs, dataset->input_count}}, *unlisted = all;
    bool *is_in_doubt = ARENA_ZEROED(arena, bool, dataset->schema.count, error);
    TRY(is_in_doubt && add_partitions(unlisted, pruning->unlisted, arena, error));
    for (size_t i = 0; i < unlisted->count; i++)
        TRY(plan_rules_out(plan, &unlisted->items[i], arena, error));
    for (size_t column = dataset->stored_column_count; column < dataset->schema.count; column++)
        is_in_doubt[column] = type_is_in_doubt(plan, column);
    pruning->filter.has_failed =
        !add_deeper_partitions(unlisted, depth_of_doubt(dataset, is_in_doubt), arena, error);
    TRY(!pruning->filter.has_failed);
    for (size_t column = 0; column < dataset->schema.count; column++) {
        const Field *field = &dataset->schema.fields[column];
        Type type;
        TRY(!is_in_doubt[column] ||
            (type_of_key(field->name, all, COUNT_OF(all), arena, &type, error) &&
             type_equal(type, field->type)));
    }
    return true;
}

bool partition_pruning_holds(PartitionPruning *pruning, const Plan *plan, Error *error) {
    Arena scratch = {.memory = pruning->arena->memory};
    bool holds = check(pruning, plan, &scratch, error);
    arena_free(&scratch);
    return holds;
}
