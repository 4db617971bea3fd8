// A row's *ticket* is a hash of the seed and its number, and the sample is the N selected rows with
// the least tickets. No two rows have the same one.
//
// The scan only records which M rows are selected. Tickets are uniform, so the Nth least lies near
// N / M of their range, and a *band* around that point very likely holds it. One sweep over the
// rows keeps those up to the band's top, and lists the few tickets inside it. Sorted, they give the
// threshold, which a second sweep applies to the kept rows. If the band has missed, a wider one is
// tried. So the memory does not grow with N, and the sample does not depend on the band.
#include "host/operator/sample/sample.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "host/base/threads.h"
#include "host/scan/scan.h"

// In standard deviations. It misses about one time in a hundred.
#define FIRST_BAND_WIDTH 2.5

typedef struct SampleOperator {
    Operator base;
    const Query *query;
    RowMask *mask;
} SampleOperator;

typedef struct Sweep {
    uint64_t salt;
    const RowMask *from;
    RowMask *to;  // gets the rows whose tickets are at most `high`
    uint64_t low; // and those from here on are in the band
    uint64_t high;
    pthread_mutex_t lock;
    Buffer band;
} Sweep;

// Each step can be undone, so different numbers stay different.
static inline uint64_t scramble(uint64_t number) {
    number = (number ^ number >> 30) * 0xBF58476D1CE4E5B9ULL;
    number = (number ^ number >> 27) * 0x94D049BB133111EBULL;
    return number ^ number >> 31;
}

static inline uint64_t ticket_of(uint64_t salt, uint64_t row) {
    return scramble(salt + row * 0x9E3779B97F4A7C15ULL);
}

static bool add_to_band(Sweep *sweep, uint64_t ticket, Error *error) {
    pthread_mutex_lock(&sweep->lock);
    bool added = buffer_append(&sweep->band, &ticket, sizeof ticket, error);
    pthread_mutex_unlock(&sweep->lock);
    return added;
}

static bool thin_bitmap(Sweep *sweep, const MaskPiece *piece, uint64_t *bitmap, Error *error) {
    const uint64_t salt = sweep->salt, low = sweep->low, high = sweep->high;
    for (size_t word = 0; word < divide_up(piece->rows, 64); word++) {
        uint64_t kept = 0, first_row = piece->first_row + 64 * word;
        for (uint64_t bits = bitmap[word]; bits; bits &= bits - 1) {
            unsigned bit = (unsigned)__builtin_ctzll(bits);
            uint64_t ticket = ticket_of(salt, first_row + bit);
            kept |= (uint64_t)(ticket <= high) << bit;
            TRY(ticket - low > high - low || add_to_band(sweep, ticket, error));
        }
        bitmap[word] = kept;
    }
    return row_mask_put(sweep->to, piece->first_row, piece->rows, bitmap,
                        (uint32_t)bitmap_count(bitmap, piece->rows), error);
}

static bool thin_piece(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    Sweep *sweep = context;
    const MaskPiece *piece = &sweep->from->pieces[index];
    Arena scratch = {.memory = sweep->band.memory};
    uint64_t *bitmap = row_mask_read(sweep->from, piece->first_row, piece->rows, &scratch, error);
    bool is_thinned = bitmap && thin_bitmap(sweep, piece, bitmap, error);
    arena_free(&scratch);
    return is_thinned;
}

static bool run_sweep(Sweep *sweep, unsigned threads, Error *error) {
    sweep->band.size = 0;
    TRY(parallel_for(sweep->from->piece_count, threads, thin_piece, sweep, error));
    row_mask_seal(sweep->to);
    return true;
}

// The ticket below which so many of all the rows are expected.
static uint64_t ticket_above(double rows, uint64_t all) {
    double share = rows / (double)all;
    return share <= 0 ? 0 : share >= 1 ? UINT64_MAX : (uint64_t)ldexp(share, 64);
}

static int compare_tickets(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

// Leaves in `sweep->to` the rows up to the threshold, and a few more.
static bool find_threshold(Sweep *sweep, uint64_t wanted, const Scan *scan, uint64_t *threshold,
                           Error *error) {
    uint64_t all = sweep->from->count;
    for (double margin = FIRST_BAND_WIDTH * sqrt((double)wanted);;) {
        sweep->low = ticket_above((double)wanted - margin, all);
        sweep->high = ticket_above((double)wanted + margin, all);
        plan_init_mask(scan->plan, sweep->to);
        TRY(run_sweep(sweep, scan->backend->threads, error));
        uint64_t *band = (uint64_t *)sweep->band.data;
        uint64_t listed = sweep->band.size / sizeof *band, below = sweep->to->count - listed;
        if (below < wanted && wanted <= below + listed) {
            qsort(band, listed, sizeof *band, compare_tickets);
            *threshold = band[wanted - below - 1];
            return true;
        }
        row_mask_free(sweep->to);
        margin *= 2;
    }
}

static bool draw(SampleOperator *self, Sweep *sweep, const Scan *scan, Error *error) {
    uint64_t wanted = self->query->sample.value, threshold = UINT64_MAX;
    if (wanted < sweep->from->count) {
        TRY(find_threshold(sweep, wanted, scan, &threshold, error));
        sweep->from = sweep->to;
    }
    sweep->to = self->mask;
    sweep->low = sweep->high = threshold;
    return run_sweep(sweep, scan->backend->threads, error);
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    (void)result;
    SampleOperator *self = (SampleOperator *)base;
    RowMask candidates = {0};
    Sweep sweep = {.salt = scramble(self->query->seed.value),
                   .from = scan->recorded,
                   .to = &candidates,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .band = {.memory = scan->plan->context->memory}};
    bool is_drawn = draw(self, &sweep, scan, error);
    buffer_free(&sweep.band);
    row_mask_free(&candidates);
    return is_drawn || FAIL_AT(error, "--sample");
}

static void explain(const Operator *base, const Notes *out) {
    const Query *query = ((const SampleOperator *)base)->query;
    note(out, "sample:  %" PRIu64 " rows with --seed %" PRIu64 ", in a pass of its own",
         query->sample.value, query->seed.value);
    note(out, "on host: drawing the sample from the selected rows' numbers");
}

bool sample_bind_pass(Plan *plan, Error *error) {
    static const OperatorOps ops = {.finish = finish, .explain = explain};
    SampleOperator *self =
        PLAN_NEW(plan, ((SampleOperator){.base.ops = &ops, .query = plan->query}), error);
    plan->workload.records_selection = true;
    return self && (self->mask = plan_add_pass(plan, &self->base, true, error));
}
