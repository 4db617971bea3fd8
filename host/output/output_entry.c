#include "host/output/output_entry.h"

#include "host/dataset/lookahead.h"

void pending_append(PendingList *list, Entry *entry) {
    entry->next = NULL;
    *(list->last ? &list->last->next : &list->first) = entry;
    list->last = entry;
}

Entry *entry_new(Memory *memory, EntryState state, Error *error) {
    Entry *entry = memory_allocate(memory, sizeof *entry, error);
    TRY(entry);
    *entry = (Entry){.arena = {.memory = memory},
                     .state = state,
                     .piece = {.bytes = {.memory = memory}, .details = {.memory = memory}}};
    return entry;
}

void entry_free(Entry *entry) {
    pending_discard(&entry->members);
    buffer_free(&entry->piece.bytes);
    buffer_free(&entry->piece.details);
    if (entry->part)
        table_part_close(entry->part);
    arena_free(&entry->arena);
    memory_free(entry->arena.memory, entry, sizeof *entry);
}

void pending_discard(PendingList *list) {
    while (list->first) {
        Entry *entry = list->first;
        list->first = entry->next;
        entry_free(entry);
    }
    list->last = NULL;
}

static bool keep_part(Entry *entry, const Slice *slice, Error *error) {
    size_t count = slice->chunk.count;
    TRY(entry->stored_columns = ARENA_ARRAY(&entry->arena, size_t, count, error));
    memcpy(entry->stored_columns, slice->stored_columns, count * sizeof(size_t));
    return (entry->part = table_part_keep((const TablePart *)slice->part, &entry->arena, error));
}

static bool has_vector(const Entry *entry, size_t column) {
    return !entry->part || entry->stored_columns[column] == NO_COLUMN;
}

bool entry_keep_slice(Entry *entry, const Slice *slice, Error *error) {
    const Chunk *chunk = &slice->chunk;
    entry->chunk.count = chunk->count;
    TRY(!slice->stored || keep_part(entry, slice, error));
    TRY(entry->chunk.vectors = ARENA_ZEROED(&entry->arena, Vector, chunk->count, error));
    for (size_t column = 0; column < chunk->count; column++) {
        if (!has_vector(entry, column))
            continue;
        Vector *copy = &entry->chunk.vectors[column];
        TRY(vector_concatenate(&chunk->vectors[column], 1, &entry->arena, copy, error));
        // Copies are padded to a whole tile, which counts when they are tiny.
        entry->bytes += round_up(copy->rows, TILE_ROWS) * type_width(copy->type);
        if (type_domain(copy->type) == DOMAIN_TEXT)
            entry->bytes += ((const uint64_t *)copy->data)[copy->rows];
    }
    return true;
}

static bool join_members(const Entry *first, Arena *scratch, Chunk *chunk, Error *error) {
    size_t count = 0;
    for (const Entry *member = first; member; member = member->next)
        count++;
    Vector *parts = ARENA_ARRAY(scratch, Vector, count, error);
    TRY(parts && (chunk->vectors = ARENA_ZEROED(scratch, Vector, chunk->count, error)));
    for (size_t column = 0; column < chunk->count; column++) {
        Vector *part = parts;
        for (const Entry *member = first; member; member = member->next)
            *part++ = member->chunk.vectors[column];
        TRY(!has_vector(first, column) ||
            vector_concatenate(parts, count, scratch, &chunk->vectors[column], error));
    }
    return true;
}

bool entry_to_slice(Entry *entry, Arena *scratch, Slice *slice, Error *error) {
    const Entry *first = entry->members.first ? entry->members.first : entry;
    *slice = (Slice){.chunk = {entry->chunk.rows, first->chunk.count, first->chunk.vectors},
                     .part = first->part ? &first->part->part : NULL,
                     .stored_columns = first->stored_columns,
                     .stored = first->part};
    TRY(first == entry || join_members(first, scratch, &slice->chunk, error));
    // The first member's part stands for the group, and keeps what was fetched for it.
    Entry *kept = slice->stored ? entry->members.first : NULL;
    for (const Entry *other = kept ? kept->next : NULL; other; other = other->next)
        TRY(!other->part || lookahead_keep(other->part->foreseen, &kept->arena, error));
    pending_discard(&(PendingList){.first = kept ? kept->next : entry->members.first});
    entry->members = (PendingList){0};
    if (kept)
        pending_append(&entry->members, kept);
    return true;
}
