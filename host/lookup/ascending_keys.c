#include "host/lookup/ascending_keys.h"

#include "host/base/threads.h"
#include "host/lookup/key_bitmap.h"

void ascending_keys_open(AscendingKeys *keys, const Lookup *lookup) {
    const Dataset *file = lookup->dataset;
    Type type = file->schema.fields[lookup->key_columns[0]].type;
    *keys = (AscendingKeys){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .arena = {.memory = lookup->arena.memory}};
    if (lookup->table.hashed || lookup->table.match == MATCH_MEMBER || lookup->has_ends ||
        !file->has_total_rows || file->total_rows > INT32_MAX ||
        !type_equal(type, lookup->needles[0]) || type_domain(type) != DOMAIN_INTEGER ||
        type_width(type) < sizeof(uint32_t))
        return;
    keys->lookup = lookup;
    keys->sign_bit = number_code((Operand[]){operand_of(&(Vector){.type = type})}, (Value){0});
}

void ascending_keys_close(AscendingKeys *keys) {
    arena_free(&keys->arena);
}

static bool allocate_codes(AscendingKeys *keys, Error *error) {
    pthread_mutex_lock(&keys->lock);
    // A part's vector can be read to the end of its last tile.
    if (!keys->codes)
        keys->codes = ARENA_ARRAY(&keys->arena, uint64_t,
                                  keys->lookup->dataset->total_rows + TILE_ROWS, error);
    bool allocated = keys->codes;
    pthread_mutex_unlock(&keys->lock);
    return allocated;
}

// A kept part is a vector with no width, whose `data` is its KeyPiece, until its codes are listed.
static const KeyPiece *piece_in(const Vector *part) {
    return part->encoding == ENCODING_OFFSET && part->width == 0 ? part->data : NULL;
}

static void point_at_codes(const AscendingKeys *keys, uint64_t first_row, Vector *part) {
    part->width = 64;
    part->data = keys->codes + first_row;
}

ALWAYS_INLINE bool count_up(const void *codes, unsigned width, uint32_t count) {
    uint32_t differences = 0;
    for (uint32_t i = 0; i < count; i++)
        differences |= (uint32_t)array_code(codes, width, i) ^ i;
    return !differences;
}

// Writers give unique values a dictionary too, which is then the values themselves.
static bool is_own_dictionary(const Vector *vector) {
    TRY(vector->dictionary && vector->dictionary->rows == vector->rows && !vector->packed);
    return vector->width == 32 ? count_up(vector->data, 32, vector->rows)
                               : vector->width == 16 && count_up(vector->data, 16, vector->rows);
}

static bool keep_as_piece(KeyItems items, KeyPiece piece, Arena *arena, Vector *part, bool *ascends,
                          Error *error) {
    ArenaMark mark = arena_mark(arena);
    KeyPiece *kept = ARENA_ARRAY(arena, KeyPiece, 1, error);
    TRY(kept && (piece.bits = ARENA_ARRAY(arena, uint32_t,
                                          ranked_words(piece.least, piece.greatest), error)));
    *kept = piece;
    part->data = kept;
    *ascends = key_piece_mark(kept, items);
    if (!*ascends)
        arena_rewind(arena, mark);
    return true;
}

// The order is checked first, so that the memory is not touched for a file in another.
ALWAYS_INLINE bool keep_as_codes(AscendingKeys *keys, KeyItems items, unsigned width,
                                 uint64_t first_row, Vector *part, bool *ascends, Error *error) {
    items.width = width;
    for (uint32_t i = 1; i < items.count; i++)
        if (key_item_code(items, i - 1) >= key_item_code(items, i))
            return true;
    TRY(allocate_codes(keys, error));
    uint64_t *restrict codes = keys->codes + first_row;
    for (uint32_t i = 0; i < items.count; i++)
        codes[i] = key_item_code(items, i);
    point_at_codes(keys, first_row, part);
    return *ascends = true;
}

bool ascending_keys_keep(void *context, const Vector *loaded, uint64_t first_row, Arena *scratch,
                         Arena *arena, Vector *kept, Error *error) {
    AscendingKeys *keys = context;
    Vector plain;
    if (loaded->validity && bitmap_count(loaded->validity, loaded->rows) < loaded->rows)
        return true;
    TRY(vector_flatten(is_own_dictionary(loaded) ? loaded->dictionary : loaded, scratch, &plain,
                       error));
    unsigned width = 8 * type_width(plain.type);
    uint64_t flips = keys->sign_bit >> (64 - width);
    KeyItems items = {plain.data, width, plain.rows, flips, keys->sign_bit - flips};
    KeyPiece piece = key_piece_of(items, (uint32_t)first_row);
    if (piece.least > piece.greatest)
        return true;
    Vector part = {.type = plain.type,
                   .rows = plain.rows,
                   .encoding = ENCODING_OFFSET,
                   .base = -(Int128)keys->sign_bit};
    bool ascends = false;
    if (key_bitmap_suits(&keys->lookup->table) &&
        codes_are_dense(piece.least, piece.greatest, piece.count))
        TRY(keep_as_piece(items, piece, arena, &part, &ascends, error));
    else
        TRY(width == 32 ? keep_as_codes(keys, items, 32, first_row, &part, &ascends, error)
                        : keep_as_codes(keys, items, 64, first_row, &part, &ascends, error));
    if (ascends) {
        *kept = part;
        __atomic_add_fetch(&keys->rows, plain.rows, __ATOMIC_RELAXED);
    }
    return true;
}

typedef struct KeptParts {
    AscendingKeys *keys;
    const WholeTable *file;
    size_t place;
} KeptParts;

static Vector *part_of(const KeptParts *parts, size_t number) {
    return &parts->file->chunks[number].vectors[parts->place];
}

static uint64_t least_code(const Vector *part) {
    return piece_in(part) ? piece_in(part)->least : *(const uint64_t *)part->data;
}

static uint64_t greatest_code(const Vector *part) {
    return piece_in(part) ? piece_in(part)->greatest
                          : ((const uint64_t *)part->data)[part->rows - 1];
}

static bool all_ascend(const KeptParts *parts) {
    TRY(parts->keys->rows == parts->file->rows);
    for (size_t i = 1; i < parts->file->count; i++)
        TRY(greatest_code(part_of(parts, i - 1)) < least_code(part_of(parts, i)));
    return true;
}

static void list_piece(void *context, size_t number) {
    const KeptParts *parts = context;
    const KeyPiece *piece = piece_in(part_of(parts, number));
    if (!piece)
        return;
    key_piece_list(piece, parts->keys->codes + piece->first_row);
    point_at_codes(parts->keys, piece->first_row, part_of(parts, number));
}

static bool join_pieces(const KeptParts *parts, KeyTable *table, Arena *arena, Error *error) {
    size_t count = parts->file->count;
    KeyPiece *pieces = ARENA_ARRAY(&parts->keys->arena, KeyPiece, count, error);
    TRY(pieces);
    for (size_t i = 0; i < count; i++)
        pieces[i] = *piece_in(part_of(parts, i));
    return key_bitmap_join(table, pieces, count, parts->keys->lookup->threads, arena, error);
}

static bool hand_over_codes(AscendingKeys *keys, KeyTable *table, Arena *arena, Error *error) {
    Arena *owner = arena_children(arena, 1, error);
    TRY(owner);
    *owner = keys->arena;
    keys->arena = (Arena){0};
    table->codes = keys->codes;
    return true;
}

bool ascending_keys_finish(AscendingKeys *keys, const WholeTable *file, size_t place,
                           KeyTable *table, Arena *arena, Error *error) {
    if (!keys->rows)
        return true;
    KeptParts parts = {keys, file, place};
    bool ascend = all_ascend(&parts);
    if (ascend) {
        table->code_count = table->row_count = (uint32_t)keys->rows;
        table->least_code = least_code(part_of(&parts, 0));
        table->greatest_code = greatest_code(part_of(&parts, file->count - 1));
        if (!keys->codes && codes_are_dense(table->least_code, table->greatest_code, keys->rows))
            return join_pieces(&parts, table, arena, error);
    }
    TRY(allocate_codes(keys, error));
    parallel_each(file->count, keys->lookup->threads, list_piece, &parts);
    return !ascend || hand_over_codes(keys, table, arena, error);
}
