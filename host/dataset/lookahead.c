// The parts that have been found ahead wait in a queue. One scout at a time finds the next, and
// then surveys it while another finds the one after. The queue grows until its parts' bytes fill
// the window for prefetching. Text and streams have no parts to find ahead: their scouts only open
// the next inputs, and have their first bytes prefetched.
#include "host/dataset/lookahead.h"

#include "host/dataset/dataset_parts.h"
#include "host/io/store.h"

// About what a connection brings in the time that a request waits for its first byte.
#define BYTES_WORTH_A_WAIT (2 * MIB)

// A part that waits has an arena of its own.
#define WAITING_PART_BYTES (16 * KIB)

enum {
    MOST_SCOUTS = 512,
    MOST_WAITING_PARTS = 1024,
    FEW_PARTS = 4,       // so many may wait, whatever their size
    MOST_UNDECIDED = 32, // with possible columns, before any part has shown its need
    DECISIVE_PARTS = 2,
    SPARE_SHARE = 8,
    ROWS_OF_A_PAGE = 4096 // or fewer, so one selected row in so many needs every page
};

struct ForeseenPart {
    ForeseenPart *next;
    TablePart part;
    uint64_t first_row;
    size_t users; // once it is taken; atomic
    bool is_surveyed;
    uint64_t certain_bytes;
    uint64_t possible_bytes;
    Buffer possible; // of ByteRange; empty once they are prefetched
    Arena arena;     // holds this struct too
};

struct Lookahead {
    Dataset *dataset;
    Forecaster forecaster;
    bool finds_parts;
    size_t window;
    size_t most_scouts;

    pthread_mutex_t lock;
    pthread_cond_t has_work;
    pthread_cond_t has_part;
    pthread_t scouts[MOST_SCOUTS];
    size_t scout_count;
    size_t idle_scouts;
    bool is_calling; // a scout has been woken or started, and has not looked for work yet
    bool is_stopping;

    ForeseenPart *first;
    ForeseenPart *last;
    size_t waiting;
    size_t undecided; // those that are not surveyed, or have possible columns
    uint64_t certain_bytes;
    uint64_t possible_bytes;
    uint64_t taken;
    uint64_t next_row;
    bool is_finding;
    bool has_ended;
    bool has_failed;
    Error failure;

    // Of the parts with possible columns, in which the recent ones weigh more.
    double noted;
    double needed;
    bool prefetches_possible;

    uint64_t usual_bytes; // of the parts that were last surveyed
    uint64_t spare_bytes; // that may be fetched in vain: a share of the footers'
};

static Memory *memory_of(const Lookahead *lookahead) {
    return lookahead->dataset->options.memory;
}

static void free_part(ForeseenPart *foreseen) {
    buffer_free(&foreseen->possible);
    Arena arena = foreseen->arena;
    arena_free(&arena);
}

static void release_part(void *object) {
    ForeseenPart *foreseen = object;
    if (!__atomic_sub_fetch(&foreseen->users, 1, __ATOMIC_ACQ_REL))
        free_part(foreseen);
}

bool lookahead_keep(ForeseenPart *foreseen, Arena *arena, Error *error) {
    if (!foreseen)
        return true;
    __atomic_add_fetch(&foreseen->users, 1, __ATOMIC_RELAXED);
    return arena_adopt(arena, foreseen, release_part, error);
}

static void prefetch_ranges(ForeseenPart *foreseen, Buffer *ranges, bool is_due) {
    source_prefetch(foreseen->part.input->source, (ByteRange *)ranges->data,
                    ranges->size / sizeof(ByteRange), is_due, &foreseen->arena);
    buffer_free(ranges);
}

// ---- A scout's work, outside the lock

static ForeseenPart *find_part(Lookahead *lookahead, bool *has_failed) {
    Arena arena = {.memory = memory_of(lookahead)};
    Error *error = &lookahead->failure;
    ForeseenPart *foreseen = ARENA_ARRAY(&arena, ForeseenPart, 1, error);
    TRY(!(*has_failed = !foreseen));
    *foreseen = (ForeseenPart){
        .first_row = lookahead->next_row, .possible.memory = arena.memory, .arena = arena};
    bool found = false;
    *has_failed =
        !dataset_find_part(lookahead->dataset, &foreseen->arena, &foreseen->part, &found, error);
    if (*has_failed || !found) {
        free_part(foreseen);
        return NULL;
    }
    lookahead->next_row += foreseen->part.part.rows;
    return foreseen;
}

static uint64_t bytes_of(const Buffer *ranges, const TablePart *part) {
    uint64_t bytes = 0, most = source_size(part->input->source);
    for (size_t at = 0; at < ranges->size; at += sizeof(ByteRange))
        bytes = MIN(bytes + MIN(((const ByteRange *)(ranges->data + at))->size, most), most);
    return bytes;
}

static bool list_ranges(const Lookahead *lookahead, TablePart *part, const bool *wanted,
                        const uint64_t *rows, Buffer *ranges, Error *error) {
    size_t total = wanted ? part->dataset->schema.count : 0;
    size_t *columns = ARENA_ARRAY(part->part.arena, size_t, total, error);
    TRY(columns);
    RangeRequest request = {columns, 0, rows, lookahead->forecaster.writes};
    for (size_t column = 0; column < total; column++)
        if (wanted[column])
            columns[request.count++] = column;
    return table_part_list_ranges(part, request, ranges, error);
}

static void survey(Lookahead *lookahead, ForeseenPart *foreseen) {
    TablePart *part = &foreseen->part;
    const Forecaster *forecaster = &lookahead->forecaster;
    if (part->is_foreign || !source_is_remote(part->input->source))
        return;
    Buffer certain = {.memory = memory_of(lookahead)}, *possible = &foreseen->possible;
    PartNeeds needs = {0};
    Error ignored;
    (void)((part->is_open = table_part_open(part, &ignored)) && part->part.rows &&
           forecaster->forecast(forecaster->context, part, foreseen->first_row, &needs, &ignored) &&
           list_ranges(lookahead, part, needs.certain, needs.rows, &certain, &ignored) &&
           list_ranges(lookahead, part, needs.possible, needs.rows, possible, &ignored));
    foreseen->certain_bytes = bytes_of(&certain, part);
    foreseen->possible_bytes = bytes_of(possible, part);
    // Together, neighbouring columns take one request.
    if (possible->size && __atomic_load_n(&lookahead->prefetches_possible, __ATOMIC_RELAXED) &&
        buffer_append(&certain, possible->data, possible->size, &ignored))
        buffer_free(possible);
    prefetch_ranges(foreseen, &certain, false);
}

// ---- Sharing out the work, under the lock

static bool is_undecided(const Lookahead *lookahead) {
    return lookahead->noted <= DECISIVE_PARTS - 1;
}

static bool may_find(const Lookahead *lookahead) {
    const Dataset *dataset = lookahead->dataset;
    TRY(lookahead->finds_parts && !lookahead->is_finding && !lookahead->has_ended);
    if (!lookahead->waiting)
        return true;
    TRY(!lookahead->forecaster.may_end_soon || lookahead->waiting < lookahead->taken);
    TRY(__atomic_load_n(&dataset->inputs_in_use, __ATOMIC_RELAXED) <= dataset->descriptors / 2);
    bool counts_possible = lookahead->prefetches_possible || is_undecided(lookahead);
    uint64_t bytes = lookahead->certain_bytes + (counts_possible ? lookahead->possible_bytes : 0);
    return lookahead->waiting < FEW_PARTS ||
           (bytes < lookahead->window &&
            lookahead->waiting < MIN(MOST_WAITING_PARTS, lookahead->window / WAITING_PART_BYTES) &&
            (!is_undecided(lookahead) || !lookahead->possible_bytes ||
             lookahead->undecided < MOST_UNDECIDED) &&
            memory_room(memory_of(lookahead)) > 2 * lookahead->window);
}

static void *run_scout(void *context);

// One at a time, each of which calls the next if it finds work. So there are about as many as wait.
static void call_scout(Lookahead *lookahead) {
    if (lookahead->is_calling || lookahead->is_stopping)
        return;
    if (lookahead->idle_scouts) {
        lookahead->is_calling = true;
        pthread_cond_signal(&lookahead->has_work);
    } else if (lookahead->scout_count < lookahead->most_scouts) {
        pthread_t *scout = &lookahead->scouts[lookahead->scout_count];
        lookahead->is_calling = pthread_create(scout, NULL, run_scout, lookahead) == 0;
        lookahead->scout_count += lookahead->is_calling;
    }
}

static void count_bytes(Lookahead *lookahead, const ForeseenPart *foreseen, int sign) {
    lookahead->certain_bytes += (uint64_t)sign * foreseen->certain_bytes;
    lookahead->possible_bytes += (uint64_t)sign * foreseen->possible_bytes;
}

static void add_to_queue(Lookahead *lookahead, ForeseenPart *foreseen) {
    *(lookahead->first ? &lookahead->last->next : &lookahead->first) = foreseen;
    lookahead->last = foreseen;
    lookahead->waiting++;
    lookahead->undecided++;
}

static void note_survey(Lookahead *lookahead, ForeseenPart *foreseen) {
    lookahead->usual_bytes = (lookahead->usual_bytes + foreseen->certain_bytes) / 2;
    bool is_spare = !lookahead->prefetches_possible && foreseen->possible.size &&
                    foreseen->possible_bytes <= lookahead->spare_bytes && is_undecided(lookahead);
    lookahead->spare_bytes -= is_spare ? foreseen->possible_bytes : 0;
    if (lookahead->prefetches_possible || is_spare)
        prefetch_ranges(foreseen, &foreseen->possible, false);
    foreseen->is_surveyed = true;
    lookahead->undecided -= !foreseen->possible_bytes;
    count_bytes(lookahead, foreseen, 1);
}

static void find_and_survey(Lookahead *lookahead) {
    lookahead->is_finding = true;
    pthread_mutex_unlock(&lookahead->lock);
    bool has_failed;
    ForeseenPart *foreseen = find_part(lookahead, &has_failed);
    pthread_mutex_lock(&lookahead->lock);
    lookahead->is_finding = false;
    lookahead->has_ended = !foreseen;
    lookahead->has_failed = has_failed;
    if (foreseen) {
        add_to_queue(lookahead, foreseen);
        // A survey may wait for an index, and meanwhile the part counts by a guess.
        uint64_t guess = lookahead->taken ? lookahead->usual_bytes
                                          : foreseen->part.part.stored_bytes / SPARE_SHARE;
        lookahead->certain_bytes += guess;
        call_scout(lookahead);
        pthread_mutex_unlock(&lookahead->lock);
        survey(lookahead, foreseen);
        pthread_mutex_lock(&lookahead->lock);
        lookahead->certain_bytes -= guess;
        note_survey(lookahead, foreseen);
    }
    if (foreseen == lookahead->first)
        pthread_cond_signal(&lookahead->has_part);
}

static bool open_next_input(Lookahead *lookahead) {
    size_t most = lookahead->most_scouts;
    if (lookahead->forecaster.may_end_soon)
        most = MIN(most, lookahead->taken);
    // A stream's start counts against the window, which the input in hand needs too.
    uint64_t room = lookahead->finds_parts ? 0 : lookahead->window / 2;
    Input *input = dataset_claim_input(lookahead->dataset, most, room);
    TRY(input);
    call_scout(lookahead);
    pthread_mutex_unlock(&lookahead->lock);
    dataset_open_claimed(lookahead->dataset, input, false);
    pthread_mutex_lock(&lookahead->lock);
    return true;
}

static void *run_scout(void *context) {
    Lookahead *lookahead = context;
    pthread_mutex_lock(&lookahead->lock);
    for (lookahead->is_calling = false; !lookahead->is_stopping;) {
        // Inputs come first, since finding a part may wait for its input.
        if (open_next_input(lookahead))
            continue;
        if (may_find(lookahead)) {
            find_and_survey(lookahead);
            continue;
        }
        lookahead->idle_scouts++;
        pthread_cond_wait(&lookahead->has_work, &lookahead->lock);
        lookahead->idle_scouts--;
        lookahead->is_calling = false;
    }
    pthread_mutex_unlock(&lookahead->lock);
    return NULL;
}

// ---- The job's side

static ForeseenPart *take_first(Lookahead *lookahead) {
    while (lookahead->first ? !lookahead->first->is_surveyed : !lookahead->has_ended) {
        if (!lookahead->first && may_find(lookahead))
            find_and_survey(lookahead);
        else
            pthread_cond_wait(&lookahead->has_part, &lookahead->lock);
    }
    ForeseenPart *foreseen = lookahead->first;
    TRY(foreseen);
    lookahead->first = foreseen->next;
    lookahead->waiting--;
    lookahead->undecided -= foreseen->possible_bytes > 0;
    count_bytes(lookahead, foreseen, -1);
    return foreseen;
}

bool lookahead_next_part(Lookahead *lookahead, Arena *arena, TablePart *part, bool *found,
                         Error *error) {
    TRY(lookahead->finds_parts || dataset_find_part(lookahead->dataset, arena, part, found, error));
    pthread_mutex_lock(&lookahead->lock);
    ForeseenPart *foreseen = lookahead->finds_parts ? take_first(lookahead) : NULL;
    lookahead->taken++;
    call_scout(lookahead);
    pthread_mutex_unlock(&lookahead->lock);
    if (!lookahead->finds_parts)
        return true;
    *found = false;
    if (!foreseen && lookahead->has_failed)
        *error = lookahead->failure;
    if (!foreseen)
        return !lookahead->has_failed;
    // What the part allocates from now on is its taker's, as if that had found it.
    foreseen->users = 1;
    *part = foreseen->part;
    part->foreseen = foreseen;
    table_part_move(part, arena);
    if (!(*found = lookahead_keep(foreseen, arena, error)))
        table_part_close(part);
    release_part(foreseen);
    return *found;
}

// It pays if little is wasted, or less than a wait would have cost.
static bool possible_is_worth_prefetching(const Lookahead *lookahead, uint64_t bytes) {
    double needed = lookahead->needed, wasted = lookahead->noted - needed;
    return needed > DECISIVE_PARTS - 1 &&
           (wasted <= needed / 5 || wasted * (double)bytes <= needed * BYTES_WORTH_A_WAIT);
}

void lookahead_note_need(TablePart *part, uint32_t rows) {
    const double memory = 1 - 1.0 / 256;
    ForeseenPart *foreseen = part->foreseen;
    if (!foreseen || !foreseen->possible_bytes)
        return;
    // For a few rows of long chunks, the pages that have them will do.
    bool is_needed = rows && (rows >= part->part.rows / ROWS_OF_A_PAGE ||
                              foreseen->possible_bytes <= BYTES_WORTH_A_WAIT);
    if (is_needed)
        prefetch_ranges(foreseen, &foreseen->possible, true);
    Lookahead *lookahead = part->dataset->lookahead;
    pthread_mutex_lock(&lookahead->lock);
    lookahead->noted = lookahead->noted * memory + 1;
    lookahead->needed = lookahead->needed * memory + is_needed;
    bool is_worth = possible_is_worth_prefetching(lookahead, foreseen->possible_bytes);
    bool begins = is_worth && !lookahead->prefetches_possible;
    __atomic_store_n(&lookahead->prefetches_possible, is_worth, __ATOMIC_RELAXED);
    for (ForeseenPart *later = lookahead->first; begins && later; later = later->next)
        if (later->is_surveyed)
            prefetch_ranges(later, &later->possible, false);
    call_scout(lookahead);
    pthread_mutex_unlock(&lookahead->lock);
}

double lookahead_share(const TablePart *part) {
    const ForeseenPart *foreseen = part->foreseen;
    return foreseen ? (double)(foreseen->certain_bytes + foreseen->possible_bytes) /
                          (double)part->dataset->lookahead->window
                    : 0;
}

static bool forecast_columns(const void *columns, TablePart *part, uint64_t first_row,
                             PartNeeds *needs, Error *error) {
    (void)part;
    (void)first_row;
    (void)error;
    needs->certain = columns;
    return true;
}

Forecaster forecaster_of_columns(const bool *columns) {
    return (Forecaster){.forecast = forecast_columns, .context = columns};
}

void lookahead_start(Dataset *dataset, Forecaster forecaster) {
    const char *url = NULL;
    bool finds_parts = true;
    for (const Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count;
         input++) {
        url = !url && !input->is_passed_over && is_url(input->path) ? input->path : url;
        finds_parts &= input->is_passed_over || !input->is_sequential;
    }
    Lookahead *lookahead =
        url ? memory_allocate(dataset->options.memory, sizeof *lookahead, &(Error){0}) : NULL;
    if (!lookahead)
        return;
    uint64_t footer_bytes = dataset_bytes_read(dataset);
    size_t scouts = MIN(store_waiting_threads(url, FEW_PARTS), dataset->descriptors);
    *lookahead = (Lookahead){dataset,
                             forecaster,
                             finds_parts,
                             source_prefetch_window(),
                             MIN(scouts, finds_parts ? MOST_SCOUTS : MOST_OPENED_STREAMS),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .has_work = PTHREAD_COND_INITIALIZER,
                             .has_part = PTHREAD_COND_INITIALIZER};
    lookahead->prefetches_possible = forecaster.expects_rows;
    lookahead->noted = lookahead->needed = forecaster.expects_rows ? DECISIVE_PARTS : 0;
    lookahead->spare_bytes = footer_bytes / SPARE_SHARE;
    dataset->lookahead = lookahead;
    pthread_mutex_lock(&lookahead->lock);
    call_scout(lookahead);
    pthread_mutex_unlock(&lookahead->lock);
}

void lookahead_stop(Dataset *dataset) {
    Lookahead *lookahead = dataset->lookahead;
    if (!lookahead)
        return;
    pthread_mutex_lock(&lookahead->lock);
    lookahead->is_stopping = true;
    pthread_cond_broadcast(&lookahead->has_work);
    pthread_mutex_unlock(&lookahead->lock);
    for (size_t i = 0; i < lookahead->scout_count; i++)
        pthread_join(lookahead->scouts[i], NULL);
    for (ForeseenPart *foreseen = lookahead->first, *next; foreseen; foreseen = next) {
        next = foreseen->next;
        table_part_close(&foreseen->part);
        free_part(foreseen);
    }
    dataset->lookahead = NULL;
    memory_free(dataset->options.memory, lookahead, sizeof *lookahead);
}
