#include "host/format/arrow/entry_set.h"

#include "host/base/checksum.h"

enum { FIRST_SLOTS = 256, ROOM_BYTES = 8192 };

static uint32_t *find_slot(const EntrySet *set, Text entry) {
    for (size_t at = checksum(entry.data, entry.size, 0);; at++) {
        uint32_t *slot = &set->slots[at & (set->slot_count - 1)];
        if (!*slot || text_compare(set->entries[*slot - 1], entry) == 0)
            return slot;
    }
}

static bool grow_slots(EntrySet *set, Error *error) {
    size_t count = MAX(2 * set->slot_count, FIRST_SLOTS);
    TRY(set->slots = ARENA_ZEROED(&set->arena, uint32_t, count, error));
    set->slot_count = count;
    for (size_t i = 0; i < set->count; i++)
        *find_slot(set, set->entries[i]) = (uint32_t)i + 1;
    return true;
}

static bool append(EntrySet *set, Text entry, Error *error) {
    if (!set->room || entry.size > set->room_size) {
        set->room_size = MAX(entry.size, ROOM_BYTES);
        TRY(set->room = arena_allocate(&set->arena, set->room_size, 1, error));
    }
    TRY(ARENA_GROW(&set->arena, set->entries, set->count, error));
    set->entries[set->count++] = (Text){memcpy(set->room, entry.data, entry.size), entry.size};
    set->room += entry.size;
    set->room_size -= entry.size;
    return true;
}

bool entry_set_add(EntrySet *set, Text entry, uint32_t *number, Error *error) {
    TRY(2 * set->count < set->slot_count || grow_slots(set, error));
    uint32_t *slot = find_slot(set, entry);
    if (!*slot) {
        TRY(append(set, entry, error));
        *slot = (uint32_t)set->count;
    }
    *number = *slot - 1;
    return true;
}

void entry_set_free(EntrySet *set) {
    arena_free(&set->arena);
    *set = (EntrySet){.arena.memory = set->arena.memory};
}
