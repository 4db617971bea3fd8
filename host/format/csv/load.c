#include "host/format/csv/load.h"

#include "host/format/csv/fast_parse.h"
#include "host/format/csv/misfit.h"
#include "host/table/value_parse.h"

// Rows go through each step this many at a time, which keeps the loops simple and in the cache.
enum { BATCH_ROWS = 512 };

typedef struct Batch {
    uint32_t first; // row of the vector
    uint32_t count;
    Text fields[BATCH_ROWS];
} Batch;

static Text field_of(const ColumnLoad *load, uint32_t index) {
    return rows_field(load->rows, load->choice.rows ? load->choice.rows[index] : index,
                      load->position);
}

// Fields that do not matter, or that --null names, come out empty.
static void gather_fields(const ColumnLoad *load, uint32_t first, Batch *batch) {
    const ColumnLoad local = *load;
    const Rows rows = *load->rows;
    const uint32_t count = MIN(BATCH_ROWS, local.choice.count - first);
    batch->first = first;
    batch->count = count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = local.choice.rows ? local.choice.rows[first + i] : first + i;
        batch->fields[i] = rows_field(&rows, row, local.position);
    }
    if (local.choice.selection)
        for (uint32_t i = 0; i < count; i++)
            batch->fields[i].size *= bitmap_get(local.choice.selection, first + i);
    if (local.dialect->options->null_word_count)
        for (uint32_t i = 0; i < count; i++)
            if (is_null_word(local.dialect, field_trimmed(batch->fields[i])))
                batch->fields[i].size = 0;
}

// The NULLs of a vector that is being filled.
typedef struct Nulls {
    uint64_t *validity;
    uint64_t count;
} Nulls;

static void set_null(Nulls *nulls, uint32_t row) {
    bitmap_clear(nulls->validity, row);
    nulls->count++;
}

// ---- Text

enum { SHORT_COPY = 32 };

ALWAYS_INLINE char *copy_text(Text text, char *out) {
    if (text.size <= SHORT_COPY)
        memcpy(out, text.data, SHORT_COPY);
    else
        memcpy(out, text.data, text.size);
    return out + text.size;
}

static bool load_text(const ColumnLoad *load, Arena *arena, Vector *vector, uint64_t *offsets,
                      Nulls *nulls, Error *error) {
    size_t room = SHORT_COPY;
    for (uint32_t index = 0; index < vector->rows; index++)
        room += field_of(load, index).size;
    char *const bytes = arena_allocate(arena, room, 1, error);
    TRY(bytes);
    vector->bytes = bytes;
    const bool is_padded = load->dialect->is_padded;
    const bool is_hex = vector->type.kind == TYPE_BINARY;
    const bool is_verbatim = !is_hex && !load->rows->has_quotes;
    char *out = bytes;
    offsets[0] = 0;
    Batch batch;
    for (uint32_t first = 0; first < vector->rows; first += BATCH_ROWS) {
        gather_fields(load, first, &batch);
        for (uint32_t i = 0; i < batch.count; i++) {
            Text field = is_padded ? trim_spaces(batch.fields[i]) : batch.fields[i];
            if (field.size == 0)
                set_null(nulls, first + i);
            else if (is_verbatim)
                out = copy_text(field, out);
            else if (!is_hex)
                out = content_copy(field_content(field), out);
            else if (!(out = parse_hex(field_trimmed(field), out)))
                return fail_misfit(load->column, load->dialect, &load->rows->passage, field, error);
            offsets[first + i + 1] = (uint64_t)(out - bytes);
        }
    }
    return true;
}

// ---- Everything else

// The loops that read a column's usual spelling. Each gives 64 bits for a value.
typedef enum Route {
    ROUTE_NONE,
    ROUTE_BOOL,
    ROUTE_IPV4,
    ROUTE_INTEGER,
    ROUTE_DECIMAL,
    ROUTE_FLOAT64,
    ROUTE_DATE,
    ROUTE_TIME,
    ROUTE_TIMESTAMP,
} Route;

typedef struct FastReader {
    Route route;
    char mark;
    unsigned scale;
    int64_t second; // in a timestamp's units
    bool has_zone;
    int64_t least; // what both the type and an int64_t hold
    int64_t greatest;
} FastReader;

static Route choose_route(const Column *column, const Dialect *dialect) {
    if (column->mark == MARK_UNKNOWN ||
        (type_is_temporal(column->type) && dialect->options->date_format))
        return ROUTE_NONE;
    switch (column->type.kind) {
    case TYPE_NULL:
    case TYPE_FLOAT32: return ROUTE_NONE;
    case TYPE_IPV4: return ROUTE_IPV4;
    case TYPE_BOOL: return ROUTE_BOOL;
    case TYPE_DECIMAL: return ROUTE_DECIMAL;
    case TYPE_FLOAT64: return ROUTE_FLOAT64;
    case TYPE_DATE: return ROUTE_DATE;
    case TYPE_TIME: return ROUTE_TIME;
    case TYPE_TIMESTAMP: return ROUTE_TIMESTAMP;
    default: return ROUTE_INTEGER;
    }
}

static FastReader choose_fast_reader(const Column *column, const Dialect *dialect) {
    FastReader fast = {.route = choose_route(column, dialect),
                       .mark = column->mark == MARK_COMMA ? ',' : '.',
                       .scale = column->type.scale,
                       .has_zone = column->type.label};
    if (fast.route == ROUTE_TIMESTAMP)
        fast.second = (int64_t)power_of_ten(fast.scale);
    if (fast.route == ROUTE_INTEGER || fast.route == ROUTE_DECIMAL) {
        fast.least = (int64_t)MAX(type_least(column->type), INT64_MIN);
        fast.greatest = (int64_t)MIN(type_greatest(column->type), INT64_MAX);
    }
    return fast;
}

ALWAYS_INLINE bool read_exact(const FastReader *fast, unsigned scale, Text text, int64_t *value) {
    PlainNumber number;
    if (!read_plain_number(text, fast->mark, &number) || number.fraction_digits > scale ||
        number.digit_count + scale - number.fraction_digits > EXACT_DIGITS)
        return false;
    uint64_t magnitude = number.digits * ten_to(scale - number.fraction_digits);
    *value = (int64_t)(number.is_negative ? 0 - magnitude : magnitude);
    return (magnitude <= INT64_MAX) & (*value >= fast->least) & (*value <= fast->greatest);
}

ALWAYS_INLINE bool read_integer(const FastReader *fast, Text text, int64_t *value) {
    uint64_t small = 0;
    if (text.size > 8 || !read_short_integer(text, &small))
        return read_exact(fast, 0, text, value);
    *value = (int64_t)small;
    return *value <= fast->greatest;
}

ALWAYS_INLINE bool read_float(const FastReader *fast, Text text, int64_t *bits) {
    PlainNumber number;
    double value = 0;
    if (!read_plain_number(text, fast->mark, &number))
        return false;
    // Both operands are exact, so their quotient is the nearest float.
    if (number.digit_count < EXACT_DIGITS && number.digits <= (uint64_t)1 << 53) {
        value = (double)(int64_t)number.digits / (double)(int64_t)ten_to(number.fraction_digits);
        value = number.is_negative ? -value : value;
    } else if (number.fraction_digits == 0 || !parse_float64(text, &value)) {
        return false;
    }
    memcpy(bits, &value, sizeof value);
    return true;
}

ALWAYS_INLINE bool read_timestamp(const FastReader *fast, Text text, int64_t *value) {
    enum { CLOCK_AT = PLAIN_DATE_SIZE + 1 };
    if (text.size <= CLOCK_AT ||
        (text.data[PLAIN_DATE_SIZE] != 'T' && text.data[PLAIN_DATE_SIZE] != ' '))
        return false;
    Text clock = {text.data + CLOCK_AT, text.size - CLOCK_AT};
    clock.size -= fast->has_zone && text.data[text.size - 1] == 'Z';
    int64_t days = 0;
    int64_t units = 0;
    return read_plain_date(text.data, &days) && read_plain_clock(clock, fast->scale, &units) &&
           !__builtin_mul_overflow(days * SECONDS_PER_DAY, fast->second, value) &&
           !__builtin_add_overflow(*value, units, value);
}

ALWAYS_INLINE bool read_fast(const FastReader *fast, Route route, Text text, int64_t *value) {
    bool truth = false;
    uint32_t address = 0;
    switch (route) {
    case ROUTE_IPV4:
        TRY(parse_ipv4(text, &address));
        *value = address;
        return true;
    case ROUTE_BOOL:
        TRY(parse_bool(text, &truth));
        *value = truth;
        return true;
    case ROUTE_INTEGER: return read_integer(fast, text, value);
    case ROUTE_DECIMAL: return read_exact(fast, fast->scale, text, value);
    case ROUTE_FLOAT64: return read_float(fast, text, value);
    case ROUTE_DATE: return text.size == PLAIN_DATE_SIZE && read_plain_date(text.data, value);
    case ROUTE_TIME: return read_plain_clock(text, fast->scale, value);
    case ROUTE_TIMESTAMP: return read_timestamp(fast, text, value);
    default: return false;
    }
}

// What the fast loop made of a batch.
typedef struct FastValues {
    int64_t values[BATCH_ROWS];
    uint16_t declined[BATCH_ROWS];
    uint32_t declined_count;
    int64_t least; // these two run on over all batches
    int64_t greatest;
} FastValues;

ALWAYS_INLINE void read_batch_by(FastReader fast, Route route, const Batch *batch,
                                 FastValues *out) {
    uint32_t declined = 0;
    int64_t least = out->least;
    int64_t greatest = out->greatest;
    for (uint32_t i = 0, count = batch->count; i < count; i++) {
        int64_t value = 0;
        if (read_fast(&fast, route, batch->fields[i], &value)) {
            least = MIN(least, value);
            greatest = MAX(greatest, value);
            out->values[i] = value;
        } else {
            out->values[i] = 0;
            out->declined[declined++] = (uint16_t)i;
        }
    }
    out->declined_count = declined;
    out->least = least;
    out->greatest = greatest;
}

// Each route gets a loop of its own.
static void read_batch(FastReader fast, const Batch *batch, FastValues *out) {
    switch (fast.route) {
    case ROUTE_INTEGER: read_batch_by(fast, ROUTE_INTEGER, batch, out); break;
    case ROUTE_DECIMAL: read_batch_by(fast, ROUTE_DECIMAL, batch, out); break;
    case ROUTE_FLOAT64: read_batch_by(fast, ROUTE_FLOAT64, batch, out); break;
    case ROUTE_DATE: read_batch_by(fast, ROUTE_DATE, batch, out); break;
    default: read_batch_by(fast, fast.route, batch, out);
    }
}

static void store_values(const Batch *batch, const int64_t *values, unsigned width, void *data) {
    const size_t first = batch->first;
    const size_t count = batch->count;
#define STORE_AS(T)                                                                                \
    for (size_t i = 0; i < count; i++)                                                             \
        ((T *)data)[first + i] = (T)values[i];                                                     \
    break
    switch (width) {
    case 1: STORE_AS(int8_t);
    case 2: STORE_AS(int16_t);
    case 4: STORE_AS(int32_t);
    case 8: STORE_AS(int64_t);
    default: STORE_AS(Int128);
    }
#undef STORE_AS
}

static void strip_quotes(Batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++) {
        Text field = batch->fields[i];
        if (field.size >= 2 && field.data[0] == '"' && field.data[field.size - 1] == '"')
            batch->fields[i] = (Text){field.data + 1, field.size - 2};
    }
}

static bool load_values(const ColumnLoad *load, Vector *vector, void *data, Nulls *nulls,
                        Error *error) {
    const FastReader reader = choose_fast_reader(load->column, load->dialect);
    Batch batch;
    FastValues fast;
    fast.least = INT64_MAX;
    fast.greatest = INT64_MIN;
    Int128 least = INT128_GREATEST;
    Int128 greatest = INT128_LEAST;
    for (uint32_t first = 0; first < vector->rows; first += BATCH_ROWS) {
        gather_fields(load, first, &batch);
        if (load->rows->has_quotes)
            strip_quotes(&batch);
        read_batch(reader, &batch, &fast);
        store_values(&batch, fast.values, type_width(vector->type), data);
        for (uint32_t i = 0; i < fast.declined_count; i++) {
            uint32_t index = first + fast.declined[i];
            Text value;
            Scalar scalar = {0};
            if (batch.fields[fast.declined[i]].size == 0 ||
                !field_value(load->dialect, field_of(load, index), &value)) {
                set_null(nulls, index);
                continue;
            }
            TRY(column_read(load->column, load->dialect, &load->rows->passage, value, &scalar,
                            error));
            plain_set(vector->type, data, index, scalar);
            least = MIN(least, scalar.integer);
            greatest = MAX(greatest, scalar.integer);
        }
    }
    if (fast.least <= fast.greatest) {
        least = MIN(least, fast.least);
        greatest = MAX(greatest, fast.greatest);
    }
    if (type_domain(vector->type) == DOMAIN_INTEGER && least <= greatest)
        vector->statistics =
            (Statistics){.has_bounds = true, .least.integer = least, .greatest.integer = greatest};
    return true;
}

bool load_column(const ColumnLoad *load, Arena *arena, Vector *vector, Error *error) {
    void *data = vector_allocate(load->column->type, load->choice.count, arena, vector, error);
    Nulls nulls = {0};
    TRY(data && (nulls.validity = bitmap_new(vector->rows, true, arena, error)));
    TRY(type_domain(vector->type) == DOMAIN_TEXT
            ? load_text(load, arena, vector, data, &nulls, error)
            : load_values(load, vector, data, &nulls, error));
    vector->validity = nulls.count ? nulls.validity : NULL;
    vector->statistics.has_null_count = true;
    vector->statistics.null_count = nulls.count;
    return true;
}
