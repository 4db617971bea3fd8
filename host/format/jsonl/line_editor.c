#include "host/format/jsonl/line_editor.h"

#include "host/format/jsonl/reader.h"
#include "host/format/metadata/json.h"

typedef struct LineEdit {
    const JsonEditor *editor;
    const Slice *slice;
    Text **cells;    // for each change that has new values, those of the selected rows
    bool *is_placed; // for each change: the line has had its member
    uint32_t row;
    uint32_t number; // of the row, among those that are selected
    Arena *arena;
    Buffer *out;
    Error *error;
} LineEdit;

static bool put(const LineEdit *edit, const char *start, const char *end) {
    return start == end || buffer_append(edit->out, start, (size_t)(end - start), edit->error);
}

static bool put_text(const LineEdit *edit, Text text) {
    return put(edit, text.data, text.data + text.size);
}

static bool has_new_value(const LineEdit *edit, size_t change) {
    return edit->cells[change] &&
           bitmap_get(edit->slice->changed_rows[edit->editor->changes[change].own], edit->row);
}

// An object's place: the start of some change's path, with its last dot. It is empty for the row.
static const char *rest_of_path(const MemberChange *change, Text place) {
    return change->is_inner >= (place.size > 0) &&
                   strncmp(change->path, place.data, place.size) == 0
               ? change->path + place.size
               : NULL;
}

// What is to happen to one member.
typedef struct MemberFate {
    size_t change; // or the editor's count
    Text place;    // of its value, if something within that changes
} MemberFate;

static bool find_fate(const LineEdit *edit, Text place, Json key, MemberFate *fate) {
    const JsonEditor *editor = edit->editor;
    Text name = {key.data + 1, key.size - 2};
    if (memchr(name.data, '\\', name.size)) {
        const char *content = json_content(key, edit->arena, edit->error);
        TRY(content);
        name = text_of(content);
    }
    *fate = (MemberFate){.change = editor->count};
    for (size_t i = 0; i < editor->count; i++) {
        const MemberChange *change = &editor->changes[i];
        const char *rest = rest_of_path(change, place);
        if (!rest || strncmp(rest, name.data, name.size) != 0)
            continue;
        if (!rest[name.size] && change->is_inner == (place.size > 0))
            fate->change = i;
        else if (rest[name.size] == '.' && change->is_inner)
            fate->place = (Text){change->path, place.size + name.size + 1};
    }
    return true;
}

// Those that get a value, but that the object lacks.
static bool put_new_members(const LineEdit *edit, Text place, bool has_members) {
    const JsonEditor *editor = edit->editor;
    for (size_t i = 0; i < editor->count; i++) {
        const MemberChange *change = &editor->changes[i];
        const char *rest = rest_of_path(change, place);
        if (edit->is_placed[i] || !has_new_value(edit, i) || !rest ||
            (change->is_inner && (!place.size || strchr(rest, '.'))))
            continue;
        TRY((!has_members || put_text(edit, text_of(","))) && put_text(edit, change->key) &&
            put_text(edit, text_of(":")) && put_text(edit, edit->cells[i][edit->number]));
        has_members = true;
    }
    return true;
}

static bool put_object(const LineEdit *edit, Json object, Text place);

static bool put_member(const LineEdit *edit, const JsonItems *member, MemberFate fate) {
    const JsonEditor *editor = edit->editor;
    const MemberChange *change = fate.change < editor->count ? &editor->changes[fate.change] : NULL;
    bool is_renamed = change && editor->output->schema->fields[change->column].former_name;
    TRY(put_text(edit, is_renamed ? change->key : member->key) &&
        put(edit, member->key.data + member->key.size, member->value.data));
    if (change && has_new_value(edit, fate.change)) {
        edit->is_placed[fate.change] = true;
        return put_text(edit, edit->cells[fate.change][edit->number]);
    }
    return fate.place.size && json_is_object(member->value)
               ? put_object(edit, member->value, fate.place)
               : put_text(edit, member->value);
}

// Each member that stays keeps what stood before it, but the first takes the place of the old
// first.
static bool put_object(const LineEdit *edit, Json object, Text place) {
    const JsonEditor *editor = edit->editor;
    const char *end = object.data + 1; // of the last member, or of the brace
    bool has_members = false;
    TRY(put(edit, object.data, end));
    for (JsonItems members = json_items(object); json_next(&members);) {
        MemberFate fate;
        TRY(find_fate(edit, place, members.key, &fate));
        bool is_dropped =
            fate.change < editor->count && editor->changes[fate.change].column == NO_COLUMN;
        bool is_first = end == object.data + 1;
        TRY(!(is_first || (has_members && !is_dropped)) || put(edit, end, members.key.data));
        TRY(is_dropped || put_member(edit, &members, fate));
        has_members |= !is_dropped;
        end = members.value.data + members.value.size;
    }
    // A member that was passed over might keep what it is to lose.
    TRY(!memchr(end, '"', (size_t)(object.data + object.size - end)) ||
        FAIL(edit->error, "internal error: an object's members cannot be told apart"));
    return put_new_members(edit, place, has_members) && put(edit, end, object.data + object.size);
}

// The reader has checked that it is one object.
static bool put_line(const LineEdit *edit, Text line) {
    const char *start = memchr(line.data, '{', line.size);
    const char *end = (const char *)memrchr(line.data, '}', line.size) + 1;
    memset(edit->is_placed, false, edit->editor->count);
    return put(edit, line.data, start) &&
           put_object(edit, (Json){start, (size_t)(end - start)}, text_of("")) &&
           put(edit, end, line.data + line.size);
}

static bool print_new_values(const LineEdit *edit) {
    const JsonEditor *editor = edit->editor;
    const Slice *slice = edit->slice;
    for (size_t i = 0; i < editor->count; i++) {
        const MemberChange *change = &editor->changes[i];
        CellPrinter printer;
        if (change->column != NO_COLUMN && slice->changed_rows && slice->changed_rows[change->own])
            TRY((edit->cells[i] = ARENA_ARRAY(edit->arena, Text, slice->chunk.rows, edit->error)) &&
                cell_printer_open(&printer, &slice->chunk.vectors[change->column],
                                  editor->output->style, edit->arena, edit->error) &&
                cell_printer_fill(&printer, 0, slice->chunk.rows, edit->cells[i], edit->arena,
                                  edit->error));
    }
    return true;
}

bool json_editor_put_slice(const JsonEditor *editor, const Slice *slice, Arena *scratch,
                           Buffer *out, Error *error) {
    const JsonRows *rows = json_part_rows(slice->part);
    LineEdit edit = {editor,
                     slice,
                     ARENA_ZEROED(scratch, Text *, editor->count, error),
                     ARENA_ARRAY(scratch, bool, editor->count, error),
                     .arena = scratch,
                     .out = out,
                     .error = error};
    TRY(edit.cells && edit.is_placed && print_new_values(&edit));
    for (; edit.row < rows->count; edit.row++) {
        if (slice->selection && !bitmap_get(slice->selection, edit.row))
            continue;
        TRY(put_line(
            &edit, json_rows_text(rows, rows->places[edit.row].start, rows->places[edit.row].end)));
        edit.number++;
    }
    return true;
}

static bool spell_key(const JsonOutput *output, const Field *field, bool is_inner, Arena *arena,
                      Text *key, Error *error) {
    const char *name =
        is_inner && !field->former_name ? strrchr(field->name, '.') + 1 : field->name;
    const Text *spelled = cells_of_names(&(Schema){.fields = &(Field){.name = name}, .count = 1},
                                         output->style, arena, error);
    TRY(spelled);
    *key = *spelled;
    return true;
}

bool json_editor_open(JsonEditor *editor, const JsonOutput *output, const Reader *input,
                      Arena *arena, Error *error) {
    *editor = (JsonEditor){.output = output};
    const Schema *schema = output->schema;
    for (size_t own = 0, next = 0; own < input->schema.count; own++) {
        const Field *old = &input->schema.fields[own];
        const Field *field = next < schema->count ? &schema->fields[next] : NULL;
        bool stays = field && strcmp(field_source_name(field), old->name) == 0;
        MemberChange change = {old->name, old->hidden, own, .column = stays ? next++ : NO_COLUMN};
        if (stays && !field->former_name && !field->has_new_values)
            continue;
        TRY((!stays || spell_key(output, field, old->hidden, arena, &change.key, error)) &&
            ARENA_GROW(arena, editor->changes, editor->count, error));
        editor->changes[editor->count++] = change;
    }
    return true;
}
