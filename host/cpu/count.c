// Opening a counter, and choosing how to count each chunk.
#include "host/cpu/count.h"

#include "host/cpu/count_codes.h"
#include "host/cpu/count_rounds.h"
#include "host/cpu/executor.h"

enum {
    SPARSE_SHARE = 12, // with fewer than one row in so many, the selected ones are moved together
    MOST_COMBINATIONS = 1 << 16,
    ALWAYS_FEW_COMBINATIONS = 64,
};

static AccumulatorOp op_of(Accumulator accumulator) {
    Domain domain = type_domain(accumulator.type);
    switch (accumulator.kind) {
    case ACCUMULATOR_SUM:
        return domain == DOMAIN_REAL ? ACCUMULATE_REAL_SUM : ACCUMULATE_INTEGER_SUM;
    case ACCUMULATOR_MIN: return domain == DOMAIN_TEXT ? ACCUMULATE_LEAST_TEXT : ACCUMULATE_LEAST;
    case ACCUMULATOR_MAX:
        return domain == DOMAIN_TEXT ? ACCUMULATE_GREATEST_TEXT : ACCUMULATE_GREATEST;
    }
    UNREACHABLE();
}

// So that so many `sharers` in each counter together take at most an eighth of the memory for one
// purpose.
static size_t affordable(const CpuCounter *cpu, size_t sharers, size_t bytes) {
    const Memory *memory = cpu->partitions.wide.memory;
    sharers *= 1 + (size_t)cpu->shape->siblings;
    return memory && memory->limit ? MIN(bytes, memory->limit / 8 / sharers) : bytes;
}

static void open_partitions(CpuCounter *cpu, const AccumulatorOp *ops, Memory *memory) {
    Partitions *partitions = &cpu->partitions;
    uint32_t count = cpu->shape->accumulator_count;
    RecordLayout layout = {.ops = ops,
                           .accumulator_count = count,
                           .serialised = cpu->format.serialised && !cpu->is_packed,
                           .words = 1 + (size_t)count,
                           .kernels = total_kernels(),
                           .memory = memory};
    for (uint32_t i = 0; i < count; i++)
        layout.keeps_text |= accumulates_text(ops[i]);
    partitions->narrow = partitions->wide = layout;
    partitions->wide.is_wide = true;
    partitions->wide.words = total_word(count);
    size_t block_bytes =
        affordable(cpu, (size_t)cpu->threads * PARTITIONS, POOLED_BLOCK_WORDS * sizeof(uint64_t));
    partitions->pool = (BlockPool){.lock = PTHREAD_MUTEX_INITIALIZER,
                                   .usual_words = block_bytes / sizeof(uint64_t),
                                   .memory = memory};
    partitions->cheap_words = affordable(cpu, PARTITIONS, MIB) / sizeof(uint64_t);
    // Every thread may be turning a backlog into a table several times its size.
    partitions->sharers =
        MAX((size_t)PARTITIONS, 16 * (size_t)cpu->threads) * (1 + cpu->shape->siblings);
    partitions->run_bytes = affordable(cpu, 4 * (size_t)cpu->threads, 256 * KIB);
    partitions_init(partitions);
}

static CpuCounter *new_counter(const Backend *backend, const CounterShape *shape, bool is_packed,
                               Arena *arena, Error *error) {
    CpuCounter *cpu = ARENA_ZEROED(arena, CpuCounter, 1, error);
    AccumulatorOp *ops = NULL;
    TRY(cpu && (ops = ARENA_ARRAY(arena, AccumulatorOp, shape->accumulator_count, error)));
    TRY(cpu->workers = ARENA_ZEROED(arena, CountWorker *, backend->threads, error));
    TRY(cpu->worker_locks = ARENA_ARRAY(arena, pthread_mutex_t, backend->threads, error));
    TRY(cpu->supplies = ARENA_ARRAY(arena, BlockSupply, backend->threads, error));
    TRY(cpu->results = ARENA_ARRAY(arena, Arena, backend->threads, error));
    for (uint32_t i = 0; i < shape->accumulator_count; i++)
        ops[i] = op_of(shape->accumulators[i]);
    for (unsigned i = 0; i < backend->threads; i++) {
        cpu->worker_locks[i] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        cpu->supplies[i] = (BlockSupply){.pool = &cpu->partitions.pool};
        cpu->results[i] = (Arena){.memory = backend->memory};
    }
    cpu->shape = shape;
    cpu->threads = backend->threads;
    cpu->is_packed = is_packed;
    key_format_of(shape, &cpu->format);
    open_partitions(cpu, ops, backend->memory);
    cpu->arena = *arena;
    return cpu;
}

static CpuCounter *open_counter(const Backend *backend, const CounterShape *shape, bool is_packed,
                                Error *error) {
    Arena arena = {.memory = backend->memory};
    CpuCounter *cpu = new_counter(backend, shape, is_packed, &arena, error);
    if (!cpu)
        arena_free(&arena);
    return cpu;
}

Counter *cpu_open_counter(Backend *backend, const CounterShape *shape, Error *error) {
    assert(shape->key_count <= COUNTER_MAX_KEYS);
    CpuCounter *cpu = open_counter(backend, shape, false, error);
    KeyField fields[MOST_PACKED_KEYS] = {0};
    if (!cpu || !choose_key_fields(&cpu->format, fields))
        return (Counter *)cpu;
    if (!(cpu->packed = open_counter(backend, shape, true, error))) {
        cpu_close_counter((Counter *)cpu);
        return NULL;
    }
    memcpy(cpu->packed->fields, fields, sizeof fields);
    return (Counter *)cpu;
}

// A worker is followed by its registers for keys, and then by its untagged record.
static size_t untagged_offset(const CpuCounter *cpu) {
    return round_up(sizeof(CountWorker), MEMORY_SLACK) +
           (cpu->is_packed ? 0 : cpu->shape->key_count) * sizeof(Register);
}

static size_t worker_bytes(const CpuCounter *cpu) {
    return untagged_offset(cpu) + cpu->partitions.wide.words * sizeof(uint64_t);
}

void cpu_free_blocks(CpuCounter *cpu) {
    for (unsigned i = 0; i < cpu->threads; i++)
        supply_free(&cpu->supplies[i]);
    cpu->partitions.pool.spare = NULL;
}

void cpu_close_counter(Counter *counter) {
    CpuCounter *cpu = (CpuCounter *)counter;
    if (cpu->rounds)
        rounds_free(cpu->rounds);
    if (cpu->packed)
        cpu_close_counter((Counter *)cpu->packed);
    for (unsigned i = 0; i < cpu->threads; i++) {
        if (!cpu->workers[i])
            continue;
        worker_free(cpu->workers[i]);
        arena_free(&cpu->workers[i]->untagged_text);
        memory_free(cpu->arena.memory, cpu->workers[i], worker_bytes(cpu));
    }
    partitions_free(&cpu->partitions);
    cpu_free_blocks(cpu);
    for (unsigned i = 0; i < cpu->threads; i++)
        arena_free(&cpu->results[i]);
    Arena arena = cpu->arena;
    arena_free(&arena);
}

// Every thread may come to hold every key, and hands them all over in the end. So the more threads
// there are, the fewer slots each should have.
static size_t most_own_bytes(const RecordLayout *layout, unsigned threads) {
    enum { SLOTS_IN_ALL = 1 << 25 };
    size_t bytes = SLOTS_IN_ALL / threads * (layout->words * sizeof(uint64_t) + 1);
    return MIN(MAX(bytes, 8 * MIB), 48 * MIB);
}

static CountWorker *new_worker(CpuCounter *cpu, unsigned number, Error *error) {
    Memory *memory = cpu->arena.memory;
    const RecordLayout *layout = first_layout(&cpu->partitions);
    CountWorker *worker = memory_allocate(memory, worker_bytes(cpu), error);
    TRY(worker);
    char *columns = (char *)worker + round_up(sizeof *worker, MEMORY_SLACK);
    *worker = (CountWorker){.own = {.layout = layout},
                            .own_text = {.memory = memory},
                            .own_bytes =
                                affordable(cpu, cpu->threads, most_own_bytes(layout, cpu->threads)),
                            .stays_small = layout->serialised,
                            .magnitude_left = MOST_MAGNITUDE / cpu->threads,
                            .records = {.memory = memory},
                            .untagged = memset((char *)worker + untagged_offset(cpu), 0,
                                               worker_bytes(cpu) - untagged_offset(cpu)),
                            .untagged_text = {.memory = memory},
                            .queues = {.layout = layout,
                                       .partitions = &cpu->partitions,
                                       .supply = &cpu->supplies[number],
                                       .first_to_flush = number * PARTITIONS / cpu->threads,
                                       .text = {.memory = memory}},
                            .serialiser = {.format = &cpu->format,
                                           .load = load_kernels(),
                                           .columns = (Register *)columns,
                                           .words = {.memory = memory}}};
    return worker;
}

CountWorker *cpu_worker(CpuCounter *cpu, unsigned number, Error *error) {
    assert(number < cpu->threads);
    CountWorker **worker = &cpu->workers[number];
    TRY(*worker || (*worker = new_worker(cpu, number, error)));
    if (cpu->packed) {
        TRY((*worker)->packed = cpu_worker(cpu->packed, number, error));
        (*worker)->fields = cpu->packed->fields;
    }
    return *worker;
}

// Makes the operand that of the listed rows. Plain text becomes a dictionary over itself.
static bool keep_rows(Operand *operand, const uint32_t *rows, uint32_t count, Arena *arena,
                      Error *error) {
    CompactTask task = {.source = *operand, .selected = count};
    bool is_plain = operand->encoding == ENCODING_PLAIN;
    task.row_numbers = is_plain && operand->domain == DOMAIN_TEXT;
    if (operand->packed && operand->width)
        operand->width = operand->width <= 32 ? 32 : 64;
    task.item_width = operand->width = task.row_numbers ? 32 : operand->width;
    if (operand->width)
        TRY(task.items =
                arena_allocate(arena, round_up(count, TILE_ROWS), task.item_width / 8U, error));
    if (operand->validity)
        TRY(operand->validity = task.validity =
                arena_allocate(arena, bitmap_bytes(count), 1, error));
    compact_rows(&task, rows);
    operand->data = task.items;
    operand->rows = count;
    operand->packed = operand->width == 0;
    if (task.row_numbers) {
        operand->encoding = ENCODING_DICTIONARY;
    } else if (is_plain) {
        operand->values = task.items;
        operand->value_count = count;
    }
    return true;
}

static bool keep_rows_of_program(Program *program, const uint32_t *rows, uint32_t count,
                                 Arena *arena, Error *error) {
    Operand *operands = ARENA_ARRAY(arena, Operand, program->operand_count, error);
    TRY(operands);
    for (uint32_t i = 0; i < program->operand_count; i++)
        operands[i] = program->operands[i];
    program->operands = operands;
    for (uint32_t i = 0; i < program->instruction_count; i++) {
        const Instruction *instruction = &program->instructions[i];
        if (instruction->op == OP_LOAD && operands[instruction->operand].rows != count)
            TRY(keep_rows(&operands[instruction->operand], rows, count, arena, error));
    }
    return true;
}

static bool keep_selected(const CounterShape *shape, const CountTask *task, Operand *keys,
                          CountInput *input, Error *error) {
    uint32_t *rows = ARENA_ARRAY(input->scratch, uint32_t, task->selected, error);
    Program *values = NULL;
    TRY(rows && (values = ARENA_ARRAY(input->scratch, Program, shape->accumulator_count, error)));
    bitmap_rows(task->selection, task->rows, rows);
    for (uint32_t i = 0; i < shape->key_count; i++)
        TRY(keep_rows(&keys[i], rows, task->selected, input->scratch, error));
    for (uint32_t i = 0; i < shape->accumulator_count; i++) {
        values[i] = task->values[i];
        TRY(keep_rows_of_program(&values[i], rows, task->selected, input->scratch, error));
    }
    input->rows = task->selected;
    input->selection = NULL;
    input->values = values;
    return true;
}

static bool count_task(const CounterShape *shape, CountWorker *worker, const CountTask *task,
                       Arena *scratch, Error *error) {
    assert(count_task_is_sound(task));
    Operand keys[COUNTER_MAX_KEYS];
    for (uint32_t i = 0; i < shape->key_count; i++)
        keys[i] = operand_of(&task->keys[i]);
    task->tally->overflowed = 0;
    uint32_t code_counts[COUNTER_MAX_KEYS];
    CountInput input = {.rows = task->rows,
                        .selection = task->selection,
                        .keys = keys,
                        .code_counts = code_counts,
                        .values = task->values,
                        .overflowed = &task->tally->overflowed,
                        .scratch = scratch};
    TRY(input.registers = ARENA_ARRAY(scratch, Register *, shape->accumulator_count, error));
    for (uint32_t i = 0; i < shape->accumulator_count; i++)
        TRY(input.registers[i] = registers_for(&task->values[i], scratch, error));

    if (task->selection && task->selected < task->rows / SPARSE_SHARE)
        TRY(keep_selected(shape, task, keys, &input, error));
    uint32_t most = MAX(MIN(task->selected / 2, MOST_COMBINATIONS), ALWAYS_FEW_COMBINATIONS);
    bool are_few = false;
    TRY(recode_kernels()->find_few(&input, shape->key_count, most, keys, code_counts, &are_few,
                                   error));
    TRY((are_few ? code_count_kernels()->count : worker_count_rows)(worker, &input, error));
    return worker_release_text(worker, error);
}

bool cpu_count(Executor *executor, Counter *counter, const CountTask *tasks, size_t count,
               Error *error) {
    CpuCounter *cpu = (CpuCounter *)counter;
    pthread_mutex_lock(&cpu->worker_locks[executor->number]);
    CountWorker *worker = cpu_worker(cpu, executor->number, error);
    bool done = worker != NULL;
    for (size_t i = 0; done && i < count; i++)
        done = count_task(cpu->shape, worker, &tasks[i], fresh_scratch(executor), error);
    pthread_mutex_unlock(&cpu->worker_locks[executor->number]);
    return done;
}
