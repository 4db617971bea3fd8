// A file is known by its size and three samples of its bytes, since its path and times differ
// between hosts, and reading all of it would undo the sharding. The last sample has the checksums
// of .col and gzip, and the end of Parquet's footer.
#include "host/engine/fingerprint.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "host/base/checksum.h"
#include "host/base/threads.h"
#include "host/base/version.h"
#include "host/dataset/catalog/catalog.h"
#include "host/dataset/catalog/folder_listing.h"
#include "host/dataset/shard_label.h"
#include "host/io/marks.h"
#include "host/io/store.h"
#include "host/query/column_names.h"
#include "host/query/names.h"
#include "host/query/steps.h"

#define SAMPLE_BYTES (4 * KIB)
enum { SAMPLES = 3 };

typedef struct FileHashes {
    uint64_t contents;
    uint64_t copy;
} FileHashes;

typedef struct Sampling {
    Names paths;
    FileHashes *hashes;
} Sampling;

static bool hash_contents(const Source *source, uint64_t *hash, Error *error) {
    char samples[SAMPLES * SAMPLE_BYTES];
    uint64_t size = source_size(source);
    if (size <= sizeof samples)
        TRY(source_read_at(source, 0, samples, size, error));
    for (size_t i = 0; size > sizeof samples && i < SAMPLES; i++)
        TRY(source_read_at(source, (size - SAMPLE_BYTES) * i / (SAMPLES - 1),
                           samples + i * SAMPLE_BYTES, SAMPLE_BYTES, error));
    *hash = checksum(samples, MIN(size, sizeof samples), size);
    return true;
}

// An object's version stands for its bytes, and a listing has told it. But a web server's differs
// between its mirrors.
static bool hash_object(const char *url, FileHashes *hashes, Error *error) {
    Source *source = source_open_given(url, -1, false, NULL, error);
    TRY(source || FAIL_AT(error, "%s", url));
    const char *version = source_version(source);
    hashes->contents = checksum(version, strlen(version), source_size(source));
    bool is_read = scheme_of(url) == SCHEME_S3 || hash_contents(source, &hashes->contents, error);
    hashes->copy = checksum(url, strlen(url), 0);
    source_close(source);
    return is_read || FAIL_AT(error, "%s", url);
}

static bool hash_file(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const Sampling *sampling = context;
    const char *path = sampling->paths.items[index],
               *name = strcmp(path, "-") ? path : "/dev/stdin";
    FileHashes *hashes = &sampling->hashes[index];
    if (is_url(path))
        return hash_object(path, hashes, error);
    struct stat status;
    // The job has more to say about a file that is not there. A pipe can be read only once.
    if (stat(name, &status) != 0)
        return errno == ENOENT || FAIL_SYSTEM(error, "%s: cannot open", path);
    if (!S_ISREG(status.st_mode))
        return true;
    char resolved[PATH_MAX];
    name = realpath(name, resolved) ? resolved : name;
    hashes->copy =
        checksum(name, strlen(name), checksum(&status.st_mtim, sizeof status.st_mtim, 0));
    Source *source = source_open_given(path, -1, false, NULL, error);
    bool is_read = source && hash_contents(source, &hashes->contents, error);
    source_close(source);
    return is_read || FAIL_AT(error, "%s", path);
}

// Adds to `*hash`, if `path` is a table with a log.
static bool hash_snapshot(const char *path, const ReadOptions *read, uint64_t *hash, bool *has_log,
                          Error *error) {
    const Snapshot *snapshot = NULL;
    TRY(catalog_find(path, read, &snapshot, error));
    if ((*has_log = snapshot))
        *hash = checksum(&snapshot->checksum, sizeof snapshot->checksum, *hash);
    return true;
}

// Adds to `total`. A folder counts as its files.
static bool hash_paths(const Query *query, const ReadOptions *read, Names paths, Arena *arena,
                       FileHashes *total, Error *error) {
    const char *outputs[ROLE_COUNT];
    Sampling sampling = {0};
    Names *files = &sampling.paths;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        bool has_log = false;
        TRY(hash_snapshot(path, read, &total->contents, &has_log, error));
        if (has_log)
            continue;
        TRY(is_folder(path)
                ? list_folder(path, query_output_paths(query, outputs), arena, files, error)
                : names_add(files, path, arena, error));
    }
    TRY((sampling.hashes = ARENA_ZEROED(arena, FileHashes, files->count, error)) &&
        parallel_for(files->count,
                     files->count ? store_waiting_threads(files->items[0], read->threads) : 1,
                     hash_file, &sampling, error));
    for (const FileHashes *file = sampling.hashes; file != sampling.hashes + files->count; file++)
        *total = (FileHashes){checksum(&file->contents, sizeof file->contents, total->contents),
                              checksum(&file->copy, sizeof file->copy, total->copy)};
    return true;
}

static bool spell_names(Names names, Buffer *out, Error *error) {
    TRY(buffer_append(out, &names.count, sizeof names.count, error));
    for (size_t i = 0; i < names.count; i++)
        TRY(buffer_append(out, names.items[i], strlen(names.items[i]) + 1, error));
    return true;
}

static bool spell_step(const Step *step, Buffer *out, Error *error) {
    const char *texts[] = {step_flag(step), step->name ? step->name : "",
                           step->text ? step->text : "", step->end_key ? step->end_key : ""};
    for (size_t i = 0; i < step->taken.count; i++) {
        NewName taken = step->taken.items[i];
        TRY(spell_names((Names){(const char *[]){taken.column, taken.name}, taken.name ? 2 : 1},
                        out, error));
    }
    return spell_names((Names){texts, COUNT_OF(texts)}, out, error) &&
           spell_names(step->columns, out, error) && spell_names(step->keys, out, error) &&
           spell_names(step->edges, out, error);
}

// What is read, selected and computed, without paths; and `more`.
static bool spell_work(const Query *query, OptionSet more, Buffer *out, Error *error) {
    OptionSet plain =
        options_of(SECTION_INPUTS) | options_of(SECTION_TEXT) | options_of(SECTION_SELECTING) |
        options_of(SECTION_COUNTERS) | OPTION_BIT(OPTION_ROW_NUMBER) | OPTION_BIT(OPTION_UNIQUE) |
        OPTION_BIT(OPTION_SAMPLE) | OPTION_BIT(OPTION_SEED) | OPTION_BIT(OPTION_NULLS_EQUAL);
    for (OptionId id = 0; id < OPTION_TOTAL; id++)
        if (id == OPTION_HAVING ||
            (option_table[id].argument && strstr(option_table[id].argument, "FILE")))
            plain &= ~OPTION_BIT(id);
    TRY(query_spell_settings(query, plain | more, out, error));
    for (size_t i = 0; i < query->step_count; i++)
        TRY(spell_step(&query->steps[i], out, error));
    return true;
}

// All that decides a summary, without what may differ between shards. Whether there are other
// outputs, and whether files are skipped, stays in: both change how the input is split.
static bool spell_options(const Query *query, const Context *context, Buffer *out, Error *error) {
    OptionSet more = OPTION_BIT(OPTION_NOW) | (query_sorts_rows(query) ? shaping_options() : 0);
    if (query_sorts_rows(query) && query_has_summary(query) && key_columns_given(query->unique))
        more |= OPTION_BIT(OPTION_SORT);
    bool facts[] = {context->skips, query->rest, query->passed, query->failed, query->bad_rows};
    TRY(buffer_append(out, BITFILTER_VERSION, sizeof BITFILTER_VERSION, error) &&
        buffer_append(out, facts, sizeof facts, error) && spell_work(query, more, out, error));
    for (const Definition *rule = query->rules; rule != query->rules + query->rule_count; rule++)
        TRY(spell_names((Names){(const char *[]){rule->name, rule->text}, 2}, out, error));
    return true;
}

static bool hash_options(const Query *query, const Context *context, uint64_t *hash, Error *error) {
    Buffer bytes = {0};
    bool is_spelled = spell_options(query, context, &bytes, error);
    if (is_spelled)
        *hash = checksum(bytes.data, bytes.size, 0);
    buffer_free(&bytes);
    return is_spelled;
}

// `*is_known` becomes false for a pipe.
static bool add_key_files(const Query *query, const char *path, const ReadOptions *read,
                          Arena *arena, uint64_t *hash, bool *is_known, Error *error) {
    bool has_log = false;
    TRY(hash_snapshot(path, read, hash, &has_log, error));
    if (has_log)
        return true;
    const char *outputs[ROLE_COUNT];
    Names files = {0};
    TRY(is_folder(path)
            ? list_folder(path, query_output_paths(query, outputs), arena, &files, error)
            : names_add(&files, path, arena, error));
    for (size_t i = 0; i < files.count; i++) {
        struct stat status = {.st_mode = is_url(files.items[i]) ? S_IFREG : 0};
        uint64_t contents = 0;
        // The job has more to say about a file that is not there.
        TRY(status.st_mode || strcmp(files.items[i], "-") == 0 ||
            stat(files.items[i], &status) == 0 || errno == ENOENT ||
            FAIL_SYSTEM(error, "%s: cannot open", files.items[i]));
        *is_known &= S_ISREG(status.st_mode);
        TRY(!*is_known || file_checksum(files.items[i], read->memory, &contents, error) ||
            FAIL_AT(error, "%s", files.items[i]));
        *hash = checksum(&contents, sizeof contents, *hash);
    }
    return true;
}

bool hash_upkeep(const Query *query, const ReadOptions *read, Arena *arena, uint64_t *hash,
                 Error *error) {
    Buffer bytes = {0};
    OptionSet own = OPTION_BIT(OPTION_DROP) | OPTION_BIT(OPTION_RENAME) | OPTION_BIT(OPTION_RUN_ID);
    bool is_spelled = spell_work(query, own, &bytes, error), is_known = true;
    *hash = is_spelled ? checksum(bytes.data, bytes.size, 0) : 0;
    buffer_free(&bytes);
    TRY(is_spelled);
    for (size_t i = 0; i < query->step_count; i++)
        TRY(!query->steps[i].path ||
            add_key_files(query, query->steps[i].path, read, arena, hash, &is_known, error));
    if (!is_known)
        *hash = checksum(&(double){clock_seconds()}, sizeof(double), *hash);
    return true;
}

uint64_t hash_row_order(const Query *query) {
    uint64_t hash = query_sorted_rows_needed(query).value;
    for (const SortKey *key = query->sort.items; key < query->sort.items + query->sort.count; key++)
        hash = checksum(key->text, strlen(key->text), checksum(&key->descends, 1, hash));
    return hash | 1;
}

static bool write_label(Shard shard, Fingerprint fingerprint, Arena *arena, Pair *label,
                        Error *error) {
    const char *text = shard_label_write(shard, fingerprint, arena, error);
    TRY(text);
    *label = (Pair){.key = text_of(SHARD_LABEL_KEY), .value = text_of(text)};
    return true;
}

bool label_shard(const Query *query, const Context *context, const ReadOptions *read, Arena *arena,
                 Pair *label, Pair *rows_label, Error *error) {
    if (!query_has_summary(query) && !query_sorts_rows(query))
        return true;
    FileHashes inputs = {0}, rest = {0};
    ReadOptions latest = *read;
    latest.version = NULL;
    TRY(hash_options(query, context, &rest.contents, error) &&
        hash_paths(query, read, query->inputs, arena, &inputs, error) &&
        hash_paths(query, &latest, query->masks, arena, &rest, error));
    for (size_t i = 0; i < query->step_count; i++)
        TRY(!query->steps[i].path ||
            hash_paths(query, &latest, (Names){&query->steps[i].path, 1}, arena, &rest, error));
    Fingerprint fingerprint = {rest.contents, inputs.contents, inputs.copy, 0};
    TRY(write_label(query->shard, fingerprint, arena, label, error));
    fingerprint.order = hash_row_order(query);
    return write_label(query->shard, fingerprint, arena, rows_label, error);
}
