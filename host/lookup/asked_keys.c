#include "host/lookup/asked_keys.h"

#include "host/lookup/key_bitmap.h"
#include "host/lookup/key_table.h"

bool asked_keys_build(AskedKeys *asked, AskedNeedles needles, Arena *arena, Error *error) {
    Backend *cpu = asked->cpu;
    KeyTable *table = &asked->table;
    *table = (KeyTable){.match = MATCH_MEMBER, .key_count = needles.key_count};
    key_table_start(table, needles.types);
    if (needles.nulls_are_equal)
        table->hashed = table->matches_nulls = true;
    FileKeys columns = {.needles = needles.types, .keys = needles.values};
    TRY(key_table_order(table, &columns, cpu, NULL, arena, error));
    // The repeats are gone. Unlike a set, a table keeps its codes in order, for exact bounds.
    table->match = MATCH_EQUAL;
    if (!table->hashed)
        table->rows = NULL;
    return (!key_bitmap_pays(table) || key_bitmap_add(table, cpu->threads, arena, error)) &&
           key_bounds_find(&asked->bounds, table, needles.types, cpu->threads, arena, error) &&
           (asked->index = cpu->ops->open_index(cpu, table, error));
}

void asked_keys_close(AskedKeys *asked) {
    if (asked->index)
        asked->cpu->ops->close_index(asked->index);
    asked->index = NULL;
}
