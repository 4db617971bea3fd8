#include "host/format/text/cells.h"

#include "host/format/text/json_text.h"
#include "host/table/digits.h"
#include "host/table/value_print.h"

// A range of more values than this, printed once, would not stay in the cache.
enum { CACHED_ENTRIES = 32768 };

// One loop for each type, in which `call` prints `value` at `out`.
#define PRINT_EACH(T, call)                                                                        \
    for (uint32_t i = 0; i < count; i++) {                                                         \
        T value = ((const T *)values->data)[first + i];                                            \
        char *end = call;                                                                          \
        cells[i] = (Text){out, (size_t)(end - out)};                                               \
        out = end;                                                                                 \
    }                                                                                              \
    return

static void print_values(const Vector *values, size_t first, uint32_t count, Text *cells,
                         char *out) {
    unsigned scale = values->type.scale;
    bool has_zone = values->type.label != NULL;
    switch (values->type.kind) {
    case TYPE_INT8: PRINT_EACH(int8_t, print_int64(out, value));
    case TYPE_INT16: PRINT_EACH(int16_t, print_int64(out, value));
    case TYPE_INT32: PRINT_EACH(int32_t, print_int64(out, value));
    case TYPE_INT64: PRINT_EACH(int64_t, print_int64(out, value));
    case TYPE_UINT8: PRINT_EACH(uint8_t, print_uint64(out, value));
    case TYPE_UINT16: PRINT_EACH(uint16_t, print_uint64(out, value));
    case TYPE_UINT32: PRINT_EACH(uint32_t, print_uint64(out, value));
    case TYPE_UINT64: PRINT_EACH(uint64_t, print_uint64(out, value));
    case TYPE_IPV4: PRINT_EACH(uint32_t, print_ipv4(out, value));
    case TYPE_FLOAT32: PRINT_EACH(float, print_float32(out, value));
    case TYPE_FLOAT64: PRINT_EACH(double, print_float64(out, value));
    case TYPE_DATE: PRINT_EACH(int32_t, print_date(out, value));
    case TYPE_TIME: PRINT_EACH(int64_t, print_time(out, value, scale));
    case TYPE_TIMESTAMP: PRINT_EACH(int64_t, print_timestamp(out, value, scale, has_zone));
    case TYPE_DECIMAL:
        if (type_width(values->type) == sizeof(Int128)) {
            PRINT_EACH(Int128, print_decimal(out, value, scale));
        }
        PRINT_EACH(int64_t, print_decimal(out, value, scale));
    // A column of TYPE_NULL has a byte a row too, and its cells are all replaced.
    case TYPE_NULL:
    case TYPE_BOOL: PRINT_EACH(uint8_t, print_bool(out, value != 0));
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_OPAQUE: UNREACHABLE();
    }
}

// Even strings are copied, all at once, since a vector's bytes need not have slack.
static bool print_texts(const Vector *values, size_t first, uint32_t count, Text *cells,
                        Arena *arena, Error *error) {
    const uint64_t *offsets = (const uint64_t *)values->data + first;
    size_t start = offsets[0];
    size_t size = offsets[count] - start;
    size_t growth = values->type.kind == TYPE_STRING ? 1 : 2;
    char *out = arena_allocate(arena, size, growth, error);
    TRY(out);
    if (growth == 2)
        print_hex(out, (Text){values->bytes + start, size});
    else if (size)
        memcpy(out, values->bytes + start, size);
    for (uint32_t i = 0; i < count; i++)
        cells[i] =
            (Text){out + (offsets[i] - start) * growth, (offsets[i + 1] - offsets[i]) * growth};
    return true;
}

static bool print_plain(const Vector *values, CellStyle style, uint32_t first, uint32_t count,
                        Text *cells, Arena *arena, Error *error) {
    if (type_domain(values->type) == DOMAIN_TEXT) {
        TRY(print_texts(values, first, count, cells, arena, error));
    } else {
        char *out = arena_allocate(arena, count, VALUE_TEXT_MAX, error);
        TRY(out);
        print_values(values, first, count, cells, out);
    }
    return style.respell(style.context, values->type, cells, count, arena, error);
}

static bool print_entries(CellPrinter *printer, const Vector *values, Arena *arena, Error *error) {
    Text *entries = ARENA_ARRAY(arena, Text, values->rows, error);
    printer->entries = entries;
    return entries && print_plain(values, printer->style, 0, values->rows, entries, arena, error);
}

// A NULL row may hold anything, and gets the last entry if that is out of range.
#define NUMBER_EACH(T)                                                                             \
    for (size_t row = 0; row < rows; row++) {                                                      \
        T number = (T)(((const T *)values->data)[row] - (T)least);                                 \
        numbers[row] = (uint32_t)MIN(number, last);                                                \
    }                                                                                              \
    return

static void number_from(const Vector *values, Int128 least, uint32_t last, uint32_t *numbers) {
    size_t rows = values->rows;
    switch (type_width(values->type)) {
    case 1: NUMBER_EACH(uint8_t);
    case 2: NUMBER_EACH(uint16_t);
    case 4: NUMBER_EACH(uint32_t);
    default: NUMBER_EACH(uint64_t);
    }
}

// Dates, quantities and codes often span far fewer values than they have rows.
static bool print_range_if_narrow(CellPrinter *printer, Arena *arena, Error *error) {
    const Vector *values = &printer->values;
    Type type = values->type;
    if (type_domain(type) != DOMAIN_INTEGER || type_width(type) > sizeof(uint64_t))
        return true;
    Statistics bounds = vector_measure(values);
    Int128 least = bounds.least.integer;
    if (!bounds.has_bounds ||
        bounds.greatest.integer - least >= MIN(values->rows / 4, CACHED_ENTRIES))
        return true;
    uint32_t last = (uint32_t)(bounds.greatest.integer - least);
    Vector range;
    void *data = vector_allocate(type, last + 1, arena, &range, error);
    uint32_t *numbers = ARENA_ARRAY(arena, uint32_t, values->rows, error);
    TRY(data && numbers);
    for (uint32_t number = 0; number <= last; number++)
        plain_set(type, data, number, (Scalar){.integer = least + number});
    number_from(values, least, last, numbers);
    printer->entry_numbers = numbers;
    return print_entries(printer, &range, arena, error);
}

bool cell_printer_open(CellPrinter *printer, const Vector *vector, CellStyle style, Arena *arena,
                       Error *error) {
    *printer = (CellPrinter){.style = style, .values = *vector};
    printer->null_cell = text_of(style.null_text);
    TRY(printer->null_cell.data = arena_copy(arena, printer->null_cell, error));
    if (vector->type.kind == TYPE_OPAQUE)
        return nested_reader_open(&printer->nested, vector, arena, error);
    if (vector->encoding == ENCODING_DICTIONARY && vector->dictionary->rows < vector->rows) {
        TRY(printer->entry_numbers = vector_entry_numbers(vector, arena, error));
        return print_entries(printer, vector->dictionary, arena, error);
    }
    return vector_flatten(vector, arena, &printer->values, error) &&
           print_range_if_narrow(printer, arena, error);
}

CellPrinter *cell_printers_open(const Chunk *chunk, CellStyle style, Arena *arena, Error *error) {
    CellPrinter *printers = ARENA_ARRAY(arena, CellPrinter, chunk->count, error);
    TRY(printers);
    for (size_t column = 0; column < chunk->count; column++)
        TRY(cell_printer_open(&printers[column], &chunk->vectors[column], style, arena, error));
    return printers;
}

static void mark_nulls(const CellPrinter *printer, size_t first, size_t count, Text *cells) {
    const uint64_t *validity = printer->values.validity;
    bool all_null = printer->values.type.kind == TYPE_NULL;
    if (!validity && !all_null)
        return;
    for (size_t done = 0; done < count;) {
        size_t row = first + done;
        unsigned span = (unsigned)MIN(64 - row % 64, count - done);
        uint64_t valid = all_null ? 0 : validity[row / 64] >> (row % 64);
        for (uint64_t nulls = ~valid & low_bits(span); nulls; nulls &= nulls - 1)
            cells[done + (size_t)__builtin_ctzll(nulls)] = printer->null_cell;
        done += span;
    }
}

bool cell_printer_fill(const CellPrinter *printer, uint32_t first, uint32_t count, Text *cells,
                       Arena *arena, Error *error) {
    assert((uint64_t)first + count <= printer->values.rows);
    const Text *entries = printer->entries;
    if (entries) {
        const uint32_t *numbers = printer->entry_numbers + first;
        for (uint32_t i = 0; i < count; i++)
            cells[i] = entries[numbers[i]];
    } else if (printer->nested.root) {
        CellStyle style = printer->style;
        TRY(json_print_nested(&printer->nested, first, count, cells, arena, error) &&
            style.respell(style.context, printer->values.type, cells, count, arena, error));
    } else {
        TRY(print_plain(&printer->values, printer->style, first, count, cells, arena, error));
    }
    mark_nulls(printer, first, count, cells);
    return true;
}

Text *cells_of_names(const Schema *schema, CellStyle style, Arena *arena, Error *error) {
    Text *cells = ARENA_ARRAY(arena, Text, schema->count, error);
    TRY(cells);
    for (size_t column = 0; column < schema->count; column++) {
        cells[column] = text_of(schema->fields[column].name);
        TRY(cells[column].data = arena_copy(arena, cells[column], error));
    }
    TRY(style.respell(style.context, type_of(TYPE_STRING), cells, schema->count, arena, error));
    return cells;
}

bool cells_check_schema(const Schema *schema, const char *format, Memory *memory, Error *error) {
    Arena scratch = {.memory = memory};
    bool has_text = true;
    for (size_t column = 0; has_text && column < schema->count; column++) {
        const Field *field = &schema->fields[column];
        has_text =
            field->type.kind != TYPE_OPAQUE || nested_type_to_write(field, format, &scratch, error);
    }
    arena_free(&scratch);
    return has_text;
}
