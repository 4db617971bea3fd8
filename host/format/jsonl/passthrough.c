#include "host/format/jsonl/passthrough.h"

#include "host/format/jsonl/reader.h"
#include "host/format/jsonl/value.h"
#include "host/format/text/lines.h"

typedef struct JsonCopy {
    const JsonOutput *output;
    const Slice *slice;
    const JsonReader *reader;
    const JsonRows *rows;
    uint32_t *selected;
    uint32_t count;
    Buffer *out;
    Error *error;
} JsonCopy;

bool json_passthrough_takes(const Writer *writer, const Slice *slice) {
    (void)writer;
    return slice->part && as_json_reader(slice->part->reader);
}

static bool keeps_columns(const JsonCopy *copy) {
    const Schema *own = &copy->reader->base.schema, *written = copy->output->schema;
    size_t visible = 0;
    for (size_t i = 0; i < own->count; i++)
        visible += !own->fields[i].hidden;
    TRY(copy->slice->takes_unnamed_columns && visible == written->count);
    for (size_t i = 0; i < written->count; i++) {
        size_t column = copy->slice->stored_columns[i];
        TRY(column != NO_COLUMN && !own->fields[column].hidden &&
            strcmp(own->fields[column].name, written->fields[i].name) == 0);
    }
    return true;
}

// Objects that span lines lose the spaces between their tokens.
static bool append_json(const JsonCopy *copy, Text json) {
    if (!copy->rows->source.spans_lines)
        return buffer_append(copy->out, json.data, json.size, copy->error);
    char *start = buffer_reserve(copy->out, json.size, copy->error);
    TRY(start);
    copy->out->size += (size_t)(json_value_compact(json, start) - start);
    return true;
}

static bool append(const JsonCopy *copy, const char *text) {
    return buffer_append(copy->out, text, strlen(text), copy->error);
}

static void end_line(const JsonCopy *copy, uint32_t index) {
    if (copy->slice->line_ends)
        copy->slice->line_ends[index] = copy->out->size;
}

static bool copy_rows(const JsonCopy *copy) {
    const JsonRows *rows = copy->rows;
    size_t size = 0;
    for (uint32_t i = 0; i < copy->count; i++)
        size += rows->places[copy->selected[i]].end - rows->places[copy->selected[i]].start;
    TRY(buffer_reserve(copy->out, size + copy->count, copy->error));
    for (uint32_t i = 0; i < copy->count; i++) {
        RowPlace place = rows->places[copy->selected[i]];
        TRY(append_json(copy, json_rows_text(rows, place.start, place.end)) &&
            (!rows->source.spans_lines || append(copy, "\n")));
        end_line(copy, i);
    }
    return true;
}

// ---- Member by member

// One for each selected row. It is empty where the row lacks the key.
static Text *column_values(const JsonCopy *copy, size_t column, Arena *scratch) {
    size_t own = copy->slice->stored_columns[column];
    if (own != NO_COLUMN) {
        Text *values =
            json_rows_values(copy->rows, copy->reader->column_keys[own], scratch, copy->error);
        for (uint32_t i = 0; values && i < copy->count; i++)
            values[i] = values[copy->selected[i]];
        return values;
    }
    CellPrinter printer;
    Text *cells = ARENA_ARRAY(scratch, Text, copy->count, copy->error);
    TRY(cells &&
        cell_printer_open(&printer, &copy->slice->chunk.vectors[column], copy->output->style,
                          scratch, copy->error) &&
        cell_printer_fill(&printer, 0, copy->count, cells, scratch, copy->error));
    return cells;
}

static bool begin_member(const JsonCopy *copy) {
    return copy->out->data[copy->out->size - 1] == '{' || append(copy, ",");
}

// Where the columns were named, each is written. Otherwise a row gains no key by being copied.
static bool append_member(const JsonCopy *copy, Text name, Text value) {
    if (!value.size && copy->slice->takes_unnamed_columns)
        return true;
    return begin_member(copy) && buffer_append(copy->out, name.data, name.size, copy->error) &&
           append(copy, ":") && (value.size ? append_json(copy, value) : append(copy, "null"));
}

// A late key that is also an added column's name is for the plan to judge, once it knows of it.
static bool append_late_member(const JsonCopy *copy, Text member) {
    Respelled room;
    Text name = json_value_content(json_leading_string(member.data), &room);
    const Schema *written = copy->output->schema;
    for (size_t i = 0; i < written->count; i++)
        if (text_compare(name, text_of(written->fields[i].name)) == 0)
            return fail_late_member(copy->reader, copy->rows, member, copy->error);
    return begin_member(copy) && append_json(copy, member);
}

static bool copy_members(const JsonCopy *copy, Arena *scratch) {
    size_t columns = copy->output->schema->count;
    const Text **values = ARENA_ARRAY(scratch, const Text *, columns, copy->error);
    uint32_t late_count = 0;
    const ValuePlace *late =
        json_rows_places(copy->rows, KEY_LATE, scratch, &late_count, copy->error);
    TRY(values && late);
    const ValuePlace *late_end = late + (copy->slice->takes_unnamed_columns ? late_count : 0);
    for (size_t column = 0; column < columns; column++)
        TRY(values[column] = column_values(copy, column, scratch));
    for (uint32_t i = 0; i < copy->count; i++) {
        TRY(append(copy, "{"));
        for (size_t column = 0; column < columns; column++)
            TRY(append_member(copy, copy->output->names[column], values[column][i]));
        for (; late < late_end && late->row <= copy->selected[i]; late++)
            TRY(late->row < copy->selected[i] ||
                append_late_member(copy, json_rows_late_member(copy->rows, *late)));
        TRY(append(copy, "}\n"));
        end_line(copy, i);
    }
    return true;
}

bool json_passthrough_encode(const JsonOutput *output, const Slice *slice, Arena *scratch,
                             Buffer *out, Error *error) {
    JsonCopy copy = {.output = output,
                     .slice = slice,
                     .reader = as_json_reader(slice->part->reader),
                     .rows = json_part_rows(slice->part),
                     .out = out,
                     .error = error};
    TRY(copy.selected =
            list_selected_rows(slice->selection, copy.rows->count, scratch, &copy.count, error));
    if (keeps_columns(&copy))
        return copy_rows(&copy);
    JsonRows whole;
    copy.rows = &whole;
    return json_part_whole_rows(slice->part, scratch, &whole, error) &&
           copy_members(&copy, scratch);
}

bool json_passthrough_start(const WriteOptions *options, Sink *sink, Error *error) {
    const JsonReader *reader = as_json_reader(options->first_input);
    return !options->replaces_input || !reader || !reader->had_byte_order_mark ||
           sink_write(sink, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK), error);
}
