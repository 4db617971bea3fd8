#include "host/operator/having/having.h"

#include "host/operator/having/shaping.h"
#include "host/query/settings.h"

typedef struct HavingOperator {
    Operator base;
    Shaping shaping;
} HavingOperator;

static bool add_chunk(void *shaping, uint64_t number, const Chunk *chunk, Arena *scratch,
                      Error *error) {
    (void)scratch;
    return shaping_add(shaping, chunk, NULL, number, error);
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    (void)scan;
    Shaping *shaping = &((HavingOperator *)base)->shaping;
    ChunkVisitor visitor = {.visit = add_chunk, .context = shaping};
    return shaping_open(shaping, NULL, error) &&
           row_stream_visit(*result, visitor, 1, shaping->plan->context->memory, error) &&
           (*result = shaping_finish(shaping, error));
}

static void explain(const Operator *base, const Notes *out) {
    shaping_explain(&((const HavingOperator *)base)->shaping, out);
}

static void close_operator(Operator *base) {
    shaping_close(&((HavingOperator *)base)->shaping);
}

bool having_is_wanted(const Query *query) {
    return query_has_summary(query) && !query_has_counters(query) && !query->shard.count &&
           (query->having.count || query->sort.count || (query->given & shaping_options()));
}

Operator *having_bind(Plan *plan, Destinations *destinations, Error *error) {
    (void)destinations;
    static const OperatorOps ops = {.finish = finish, .explain = explain, .close = close_operator};
    HavingOperator *self =
        PLAN_NEW(plan, ((HavingOperator){.base.ops = &ops, .shaping.plan = plan}), error);
    return self && shaping_bind(&self->shaping, error) ? &self->base : NULL;
}
