#include "host/dataset/catalog/delta/log_names.h"

#include <inttypes.h>
#include <stdlib.h>

#include "host/query/names.h"
#include "host/table/uuid.h"
#include "host/table/value_parse.h"

enum { VERSION_DIGITS = 20, PART_DIGITS = 10 };

static bool take_word(const char **rest, const char *word) {
    TRY(string_starts_with(*rest, word));
    *rest += strlen(word);
    return true;
}

// The digits, and the dot after them.
static bool take_number(const char **rest, size_t digits, uint64_t *number) {
    Int128 value = 0;
    TRY(strspn(*rest, "0123456789") == digits && (*rest)[digits] == '.' &&
        parse_integer((Text){*rest, digits}, &value) && value <= INT64_MAX);
    *number = (uint64_t)value;
    *rest += digits + 1;
    return true;
}

static bool parse_name(const char *name, LogEntry *entry) {
    TRY(take_number(&name, VERSION_DIGITS, &entry->version));
    if (!(entry->is_checkpoint = take_word(&name, "checkpoint.")))
        return strcmp(name, "json") == 0;
    char uuid[UUID_BYTES];
    if (strcspn(name, ".") == UUID_TEXT_BYTES && uuid_parse((Text){name, UUID_TEXT_BYTES}, uuid))
        return strcmp(name + UUID_TEXT_BYTES, ".json") == 0 ||
               strcmp(name + UUID_TEXT_BYTES, ".parquet") == 0;
    TRY(!take_number(&name, PART_DIGITS, &entry->part) ||
        take_number(&name, PART_DIGITS, &entry->parts));
    return strcmp(name, "parquet") == 0 && entry->part && entry->part <= entry->parts;
}

// The parts of a checkpoint come together, and those in fewer parts later.
static int compare_entries(const void *a, const void *b) {
    const LogEntry *left = a, *right = b;
    if (left->version != right->version)
        return left->version < right->version ? -1 : 1;
    if (left->is_checkpoint != right->is_checkpoint)
        return left->is_checkpoint - right->is_checkpoint;
    if (left->parts != right->parts)
        return left->parts > right->parts ? -1 : 1;
    return strcmp(left->path, right->path);
}

bool log_listing_make(Names paths, const uint64_t *version, Arena *arena, LogListing *listing,
                      Error *error) {
    *listing = (LogListing){.entries = ARENA_ARRAY(arena, LogEntry, paths.count, error)};
    LogEntry *entries = listing->entries;
    TRY(entries);
    for (size_t i = 0; i < paths.count; i++) {
        const char *slash = strrchr(paths.items[i], '/');
        entries[listing->count] = (LogEntry){.part = 1, .parts = 1};
        if (slash && parse_name(slash + 1, &entries[listing->count]))
            TRY(entries[listing->count++].path = arena_copy(arena, text_of(paths.items[i]), error));
    }
    if (!listing->count)
        return FAIL(error,
                    "its " DELTA_LOG " has no commit, so the Delta table was never finished");
    qsort(entries, listing->count, sizeof *entries, compare_entries);
    uint64_t latest = entries[listing->count - 1].version;
    listing->version = version ? *version : latest;
    if (listing->version > latest)
        return FAIL(error, "the table has no version %" PRIu64 "; its latest is %" PRIu64,
                    listing->version, latest);
    while (listing->count && entries[listing->count - 1].version > listing->version)
        listing->count--;
    listing->untried = listing->count;
    listing->first_commit = listing->version + 1;
    for (size_t i = listing->count; i--;)
        listing->first_commit -=
            !entries[i].is_checkpoint && entries[i].version + 1 == listing->first_commit;
    return true;
}

// Whether the entry is the last part of a checkpoint that has all the others.
static bool completes_checkpoint(const LogListing *listing, size_t last) {
    const LogEntry *end = &listing->entries[last];
    TRY(end->is_checkpoint && end->part == end->parts && end->parts <= last + 1);
    const LogEntry *first = end + 1 - end->parts;
    return first->is_checkpoint && first->version == end->version && first->parts == end->parts &&
           first->part == 1;
}

static bool add_commits(const LogListing *listing, size_t first, Arena *arena, Names *commits,
                        Error *error) {
    for (size_t i = first; i < listing->count; i++)
        TRY(listing->entries[i].is_checkpoint ||
            names_add(commits, listing->entries[i].path, arena, error));
    return true;
}

bool log_next_segment(LogListing *listing, Arena *arena, LogSegment *segment, bool *found,
                      Error *error) {
    *segment = (LogSegment){0};
    while (listing->untried) {
        size_t last = --listing->untried;
        const LogEntry *end = &listing->entries[last];
        if (end->version + 1 < listing->first_commit || !completes_checkpoint(listing, last))
            continue;
        for (const LogEntry *part = end + 1 - end->parts; part <= end; part++)
            TRY(names_add(&segment->checkpoint, part->path, arena, error));
        *found = true;
        return add_commits(listing, last, arena, &segment->commits, error);
    }
    *found = !listing->first_commit && !listing->has_tried_start;
    listing->has_tried_start = true;
    return !*found || add_commits(listing, 0, arena, &segment->commits, error);
}

bool log_fail_on_gap(const LogListing *listing, Error *error) {
    return FAIL(error,
                "version %" PRIu64 " cannot be read: the log lacks commit %" PRIu64
                ", and no complete checkpoint makes up for it; it was cleaned up, or not all "
                "copied",
                listing->version, listing->first_commit - 1);
}
