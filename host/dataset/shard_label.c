// A set is the shards that have one job, one input and one N. It is complete if it has each K
// equally often. That is more than once only for copies of an input, such as two days without rows,
// so no K may come twice from the same copy.
#include "host/dataset/shard_label.h"

#include <inttypes.h>
#include <stdlib.h>

#define HASH_MASK ((UINT64_C(1) << 48) - 1)

typedef struct Label {
    const Input *input;
    uint64_t number;
    uint64_t count;
    Fingerprint fingerprint;
} Label;

const char *shard_label_write(Shard shard, Fingerprint fingerprint, Arena *arena, Error *error) {
    const char *label = arena_format(
        arena, error, "%" PRIu32 "/%" PRIu32 "-%012" PRIx64 "-%012" PRIx64 "-%012" PRIx64,
        shard.number, shard.count, fingerprint.job & HASH_MASK, fingerprint.inputs & HASH_MASK,
        fingerprint.copy & HASH_MASK);
    return label && fingerprint.order
               ? arena_format(arena, error, "%s-%012" PRIx64, label, fingerprint.order & HASH_MASK)
               : label;
}

// Text has its label in the name of an empty column. Several such columns are what is left of
// summaries that were written into one file, which is no shard's.
static Field *label_column(const Schema *schema) {
    Field *found = NULL;
    for (Field *field = schema->fields; field != schema->fields + schema->count; field++) {
        if (strncmp(field->name, SHARD_LABEL_KEY "=", sizeof SHARD_LABEL_KEY) != 0)
            continue;
        TRY(!found);
        found = field;
    }
    return found;
}

bool shard_label_take(Input *input, Arena *arena, Error *error) {
    Text label = metadata_value(input->reader->metadata, SHARD_LABEL_KEY);
    Field *column = input->is_text ? label_column(&input->reader->schema) : NULL;
    if (column) {
        label = text_of(column->name + sizeof SHARD_LABEL_KEY);
        // Or else N shards would make a table of N columns.
        column->name = SHARD_LABEL_KEY;
    }
    return !label.size || (input->shard_label = arena_copy(arena, label, error));
}

static bool take_number(const char **text, int base, char follower, uint64_t *number) {
    char *end;
    *number = strtoull(*text, &end, base);
    TRY(end != *text && *end == follower);
    *text = end + 1;
    return true;
}

static bool parse_label(const Input *input, Label *label, Error *error) {
    const char *text = input->shard_label;
    *label = (Label){.input = input};
    return (take_number(&text, 10, '/', &label->number) &&
            take_number(&text, 10, '-', &label->count) &&
            take_number(&text, 16, '-', &label->fingerprint.job) &&
            take_number(&text, 16, '-', &label->fingerprint.inputs) &&
            (take_number(&text, 16, '\0', &label->fingerprint.copy) ||
             (take_number(&text, 16, '-', &label->fingerprint.copy) &&
              take_number(&text, 16, '\0', &label->fingerprint.order) &&
              label->fingerprint.order)) &&
            label->number && label->number <= label->count && label->count <= UINT32_MAX) ||
           FAIL(error, "%s: its label, %s, is damaged or of a later bitfilter; run its shard again",
                input->name, SHARD_LABEL_KEY);
}

// The first of their differences, in the order of `ranks`; ties go by the order of the inputs.
static int compare_ranks(const uint64_t (*ranks)[2], size_t count, const Label *a, const Label *b) {
    for (size_t i = 0; i < count; i++)
        if (ranks[i][0] != ranks[i][1])
            return ranks[i][0] < ranks[i][1] ? -1 : 1;
    return (a->input > b->input) - (a->input < b->input);
}

#define BOTH(member) {a->member, b->member}

static int compare_by_copy(const void *first, const void *second) {
    const Label *a = first, *b = second;
    const uint64_t ranks[][2] = {BOTH(fingerprint.job), BOTH(fingerprint.inputs),
                                 BOTH(fingerprint.copy), BOTH(count), BOTH(number)};
    return compare_ranks(ranks, COUNT_OF(ranks), a, b);
}

static int compare_by_set(const void *first, const void *second) {
    const Label *a = first, *b = second;
    const uint64_t ranks[][2] = {BOTH(fingerprint.job), BOTH(fingerprint.inputs), BOTH(count),
                                 BOTH(number)};
    return compare_ranks(ranks, COUNT_OF(ranks), a, b);
}

static bool fail_as_repeated(const Label *a, const Label *b, Error *error) {
    return FAIL(error,
                "%s and %s are both shard %" PRIu64 "/%" PRIu64
                " of one job, whose rows would count twice; give each shard once",
                a->input->name, b->input->name, a->number, a->count);
}

static bool check_no_overlap(Label *labels, size_t count, Error *error) {
    qsort(labels, count, sizeof *labels, compare_by_copy);
    for (const Label *a = labels, *b = a + 1; b < labels + count; a++, b++) {
        if (memcmp(&a->fingerprint, &b->fingerprint, sizeof a->fingerprint) != 0)
            continue;
        if (a->count != b->count)
            return FAIL(error,
                        "%s is of a run with %" PRIu64
                        " shards, and %s of the same job with %" PRIu64
                        "; give the summaries of one run",
                        a->input->name, a->count, b->input->name, b->count);
        TRY(a->number != b->number || fail_as_repeated(a, b, error));
    }
    return true;
}

// Why they are not of one set, or NULL if they are.
static const char *difference(const Label *a, const Label *b) {
    if (a->fingerprint.job != b->fingerprint.job)
        return "other options, key files or masks, or another version of bitfilter";
    if (a->fingerprint.inputs != b->fingerprint.inputs)
        return "other inputs";
    return a->count != b->count ? "another number of shards" : NULL;
}

typedef struct Set {
    const Label *first;
    const Label *end;
    uint64_t present;       // different values of K
    uint64_t first_missing; // or 0
    const Label *surplus;   // the first of the most frequent K, unless all are as frequent
} Set;

static Set survey_set(const Label *first, const Label *end) {
    Set set = {.first = first, .end = first};
    const Label *commonest = first;
    size_t least = SIZE_MAX, most = 0;
    while (set.end < end && !difference(first, set.end)) {
        const Label *start = set.end;
        while (set.end < end && !difference(start, set.end) && set.end->number == start->number)
            set.end++;
        if (start->number != ++set.present && !set.first_missing)
            set.first_missing = set.present;
        size_t times = (size_t)(set.end - start);
        commonest = times > most ? start : commonest;
        most = MAX(most, times);
        least = MIN(least, times);
    }
    if (!set.first_missing && set.present < first->count)
        set.first_missing = set.present + 1;
    set.surplus = least < most ? commonest : NULL;
    return set;
}

// Where a second set has gaps too, its shards were probably meant for those of the first.
static bool fail_as_incomplete(const Set *set, const Label *end, Error *error) {
    const Label *label = set->first;
    error_set(error, "shard %" PRIu64 "/%" PRIu64 " of the job that wrote %s is missing",
              set->first_missing, label->count, label->input->name);
    if (label->count - set->present > 1)
        error_append(error, ", and %" PRIu64 " more", label->count - set->present - 1);
    for (Set other = *set; other.end < end;) {
        other = survey_set(other.end, end);
        if (other.first_missing) {
            error_append(error, "; %s is of a different job, with %s", other.first->input->name,
                         difference(label, other.first));
            return false;
        }
    }
    error_append(error, "; give the summaries of all its shards");
    return false;
}

static bool check_order(const Label *label, uint64_t order, Error *error) {
    return label->fingerprint.order == (order & HASH_MASK) ||
           FAIL(error, "%s %s", label->input->name,
                !label->fingerprint.order ? "is a summary; give the counters or rules that made it"
                : order ? "was sorted with another --sort, --top or --offset; give the shards' own"
                        : "has sorted rows; give the shards' --sort, and no counters");
}

// `labels` has room for the inputs. It gets those that there are, set after set.
static bool check_sets(const Dataset *dataset, uint64_t order, Label *labels, size_t *label_count,
                       Error *error) {
    Label *end = labels;
    for (const Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count;
         input++) {
        if (!input->shard_label)
            continue;
        TRY(parse_label(input, end, error) && check_order(end, order, error));
        end++;
    }
    size_t count = *label_count = (size_t)(end - labels);
    TRY(check_no_overlap(labels, count, error));
    qsort(labels, count, sizeof *labels, compare_by_set);
    for (Set set = {.end = labels}; set.end < end;) {
        set = survey_set(set.end, end);
        TRY(!set.first_missing || fail_as_incomplete(&set, end, error));
        TRY(!set.surplus || fail_as_repeated(set.surplus, set.surplus + 1, error));
    }
    return true;
}

bool shard_labels_check(const Dataset *dataset, Arena *arena, Error *error) {
    Label *labels = ARENA_ARRAY(arena, Label, dataset->input_count, error);
    return labels && check_sets(dataset, 0, labels, &(size_t){0}, error);
}

static int compare_by_input(const void *first, const void *second) {
    return compare_ranks(NULL, 0, first, second);
}

// A set's shards take the places that they have among the inputs, in the order of K.
bool shard_labels_arrange(const Dataset *dataset, uint64_t order, Arena *arena, Names *paths,
                          Error *error) {
    Label *labels = ARENA_ARRAY(arena, Label, dataset->input_count, error);
    Label *places = ARENA_ARRAY(arena, Label, dataset->input_count, error);
    *paths = (Names){ARENA_ARRAY(arena, const char *, dataset->input_count, error), 0};
    size_t count = 0;
    TRY(labels && places && paths->items && check_sets(dataset, order, labels, &count, error));
    memcpy(places, labels, count * sizeof *labels);
    for (Set set = {.end = labels}; set.end < labels + count;) {
        set = survey_set(set.end, labels + count);
        qsort(places + (set.first - labels), (size_t)(set.end - set.first), sizeof *places,
              compare_by_input);
    }
    for (size_t i = 0; i < dataset->input_count; i++)
        TRY(paths->items[i] = arena_copy(arena, text_of(dataset->inputs[i].path), error));
    for (size_t i = 0; i < count; i++) {
        if (places[i].input == labels[i].input)
            continue;
        TRY(paths->items[places[i].input - dataset->inputs] =
                arena_copy(arena, text_of(labels[i].input->path), error));
        paths->count = dataset->input_count;
    }
    return !paths->count || dataset->repeatable ||
           FAIL(error, "with a pipe among them, name the shards' outputs in the order of K");
}
