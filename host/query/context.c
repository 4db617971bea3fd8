#include "host/query/context.h"

#include "host/base/threads.h"

size_t context_affordable_threads(const Context *context) {
    return MAX(context->memory->limit / THREAD_BYTES, 2U) - 1;
}

Context context_for(const Query *query, Memory *memory) {
    memory->limit = query->memory_limit ? query->memory_limit : available_memory();
    Context context = {.memory = memory, .threads = query->threads, .skips = true};
    if (!context.threads)
        context.threads = (unsigned)MIN(available_cores(), context_affordable_threads(&context));
    return context;
}
