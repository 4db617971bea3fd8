// Writers cut and round the bounds in several ways, and the log does not say which. So each bound
// is moved outwards as far as any of them could have moved it inwards. NaN is never ruled out.
#include "host/dataset/catalog/delta/file_statistics.h"

#include <math.h>

#include "host/codec/codec.h"
#include "host/table/calendar.h"
#include "host/table/value_parse.h"

// Before 1900, Spark's older calendar and zones may have spelled a time otherwise than it reads.
enum { FIRST_TRUSTED_DAY = -25567 };

// -1 for the least value, and 1 for the greatest.
typedef int Outwards;

bool statistics_pack(Json stats, Arena *arena, FileStatistics *packed, Error *error) {
    int64_t rows = 0;
    *packed = (FileStatistics){.size = stats.size};
    if (!stats.size)
        return true;
    packed->has_rows = json_integer(json_member(stats, "numRecords"), &rows) && rows >= 0;
    packed->rows = packed->has_rows ? (uint64_t)rows : 0;
    Buffer bytes = {.memory = arena->memory};
    if (compress_block((Compression){.codec = CODEC_LZ4}, stats, &bytes, error))
        packed->packed =
            (Text){arena_copy(arena, (Text){bytes.data, bytes.size}, error), bytes.size};
    buffer_free(&bytes);
    return packed->packed.data;
}

static Json member_for(Json columns, const DeltaSchema *table, size_t column) {
    ColumnPlace place = table->places[column];
    if (place.parent != NO_COLUMN)
        columns = member_for(columns, table, place.parent);
    return json_member(columns, place.field->stored_name);
}

static void drop_ending(Text *text, const char *ending) {
    size_t size = strlen(ending);
    if (text->size >= size && memcmp(text->data + text->size - size, ending, size) == 0)
        text->size -= size;
}

// A string may be cut short, and Spark then adds a character to the greatest, which not every
// version chose to be above all others. No byte of UTF-8 is as high as 0xFF.
static Text above_prefix(Text text) {
    drop_ending(&text, "\x7F");
    drop_ending(&text, "\xEF\xBF\xBD");
    ((char *)text.data)[text.size++] = (char)0xFF;
    return text;
}

// The column may have been a float32 when the file was written, whose digits are fewer.
static bool real_bound(Text text, Type type, Outwards outwards, double *bound) {
    float narrow = 0;
    TRY(parse_float64(text, bound) && parse_float32(text, &narrow) && !isnan(*bound));
    if (type.kind == TYPE_FLOAT32 || outwards * (double)narrow > outwards * *bound)
        *bound = narrow;
    if (*bound == 0)
        *bound = outwards * 0.0;
    return true;
}

// delta-rs passes decimals through a float64.
static bool decimal_bound(Text text, Type type, Outwards outwards, Int128 *bound) {
    double value = 0, limit = (double)power_of_ten(type.precision);
    TRY(parse_float64(text, &value));
    value *= (double)power_of_ten(type.scale);
    value = round(value + outwards * fabs(value) * 1e-14);
    TRY(fabs(value) <= 1.5 * limit);
    *bound = MAX(MIN((Int128)value, type_greatest(type)), type_least(type));
    return true;
}

// A timestamp is cut to milliseconds, and its offset to minutes.
static bool time_bound(Text text, Type type, Outwards outwards, Int128 *bound) {
    const Int128 second = power_of_ten(9), day = SECONDS_PER_DAY * second;
    Moment moment;
    TRY(parse_moment(text, &moment) && moment.has_date &&
        moment.nanoseconds >= FIRST_TRUSTED_DAY * day);
    bool is_shifted = moment.has_offset && text.data[text.size - 1] != 'Z';
    if (type.kind == TYPE_DATE)
        *bound = moment.nanoseconds / day;
    else
        *bound =
            (moment.nanoseconds + outwards * (is_shifted ? 60 * second : second / 1000)) / 1000;
    return (type.kind != TYPE_DATE || !moment.has_time) && *bound <= type_greatest(type);
}

// `text` has room for a byte more.
static bool parse_bound(Text text, bool is_string, Type type, Outwards outwards, Scalar *bound) {
    switch (type.kind) {
    case TYPE_STRING:
        TRY(is_string);
        bound->text = outwards > 0 ? above_prefix(text) : text;
        return true;
    case TYPE_FLOAT32:
    case TYPE_FLOAT64: return real_bound(text, type, outwards, &bound->real);
    case TYPE_DECIMAL: return decimal_bound(text, type, outwards, &bound->integer);
    case TYPE_DATE:
    case TYPE_TIMESTAMP: return time_bound(text, type, outwards, &bound->integer);
    case TYPE_BOOL:
    case TYPE_INT8 ... TYPE_UINT64: return parse_value(type, text, bound);
    case TYPE_NULL:
    case TYPE_IPV4:
    case TYPE_TIME:
    case TYPE_BINARY:
    case TYPE_OPAQUE: break;
    }
    return false;
}

// Clears `*is_known` if there is none.
static bool find_bound(Json value, Type type, Outwards outwards, Arena *arena, Scalar *bound,
                       bool *is_known, Error *error) {
    Text text = value;
    bool is_string = json_is_string(value);
    TRY(!is_string || json_text(value, arena, &text, error));
    *is_known = *is_known && value.size && parse_bound(text, is_string, type, outwards, bound);
    return true;
}

bool statistics_of_column(const FileStatistics *file, const DeltaSchema *table, size_t column,
                          Arena *arena, Statistics *statistics, Error *error) {
    Type type = table->schema.fields[column].type;
    *statistics = (Statistics){0};
    if (type.kind == TYPE_OPAQUE || !file->size)
        return true;
    char *text = arena_allocate(arena, file->size, 1, error);
    TRY(text && decompress_block(CODEC_LZ4, file->packed, text, file->size, error));
    Json stats = {text, file->size};
    Json least = {0}, greatest = {0};
    int64_t nulls = -1;
    for (JsonItems kind = json_items(stats); json_next(&kind);) {
        if (json_equals(kind.key, "minValues"))
            least = member_for(kind.value, table, column);
        else if (json_equals(kind.key, "maxValues"))
            greatest = member_for(kind.value, table, column);
        else if (json_equals(kind.key, "nullCount") &&
                 !json_integer(member_for(kind.value, table, column), &nulls))
            nulls = -1;
    }
    // Only none and all stay true when rows are deleted.
    statistics->null_count = nulls > 0 && (uint64_t)nulls == file->rows;
    statistics->has_null_count = !nulls || statistics->null_count;
    bool is_known = true;
    TRY(find_bound(least, type, -1, arena, &statistics->least, &is_known, error) &&
        find_bound(greatest, type, 1, arena, &statistics->greatest, &is_known, error));
    statistics->has_bounds =
        is_known && scalar_compare(type_domain(type), statistics->least, statistics->greatest) <= 0;
    return true;
}
