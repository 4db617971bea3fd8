#include "host/dataset/catalog/logged_tables.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/threads.h"
#include "host/dataset/catalog/delta/log_names.h"
#include "host/io/path.h"
#include "host/io/store.h"

typedef struct LoggedTable {
    const char *kind;
    const char *log;    // an entry of the table's folder
    const char *ending; // of some name in the log, if that is needed to tell
    const char *extra_rows;
} LoggedTable;

// The first is read if it is named itself.
static const LoggedTable logged_tables[] = {
    {"a Delta table", DELTA_LOG, NULL, "deleted and replaced"},
    {"an Iceberg table", "metadata", ".metadata.json", "deleted and replaced"},
    {"a Hudi table", ".hoodie", NULL, "deleted and replaced"},
    {"part of a Hudi table", ".hoodie_partition_metadata", NULL, "deleted and replaced"},
    {"part of a Hudi table", ".hoodie_partition_metadata.parquet", NULL, "deleted and replaced"},
    {"a Spark streaming sink", "_spark_metadata", NULL, "uncommitted"},
};

static bool holds_name_ending(const char *folder, const char *ending) {
    DIR *entries = opendir(folder);
    TRY(entries);
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(entries));) {
        const char *match = strstr(entry->d_name, ending);
        found = match && strcmp(match, ending) == 0;
    }
    closedir(entries);
    return found;
}

static const LoggedTable *find_log(const char *folder, const char *entry) {
    for (size_t i = 0; i < COUNT_OF(logged_tables); i++) {
        const LoggedTable *table = &logged_tables[i];
        Path log;
        if ((!entry || strcmp(entry, table->log) == 0) &&
            path_format(&log, "%s/%s", folder, table->log) &&
            (table->ending ? holds_name_ending(log.text, table->ending)
                           : access(log.text, F_OK) == 0))
            return table;
    }
    return NULL;
}

static bool refuse(Text folder, const LoggedTable *table, Error *error) {
    return FAIL(error, "%.*s is %s, whose files also hold %s rows; %s", (int)folder.size,
                folder.data, table->kind, table->extra_rows,
                table == logged_tables
                    ? "name that folder itself, and choose its partitions with -p"
                    : "export it with a tool that reads its log, or name the files to read");
}

bool refuse_logged_table(const char *folder, const char *entry, Error *error) {
    const LoggedTable *table = find_log(folder, entry);
    return !table || refuse(text_of(folder), table, error);
}

bool refuse_logged_key(const char *url, size_t start, Error *error) {
    Text name = {url + start, strcspn(url + start, "/")};
    for (const LoggedTable *table = logged_tables; table < logged_tables + COUNT_OF(logged_tables);
         table++) {
        if (text_compare(name, text_of(table->log)) != 0)
            continue;
        const char *match = table->ending ? strstr(name.data, table->ending) : NULL;
        if (!table->ending || (match && strcmp(match, table->ending) == 0))
            return refuse((Text){url, start - 1}, table, error);
    }
    return true;
}

// Iceberg has `data`. With column mapping, Delta draws two characters in place of a partition.
bool may_be_folder_of_table(Text name) {
    return memchr(name.data, '=', name.size) || text_compare(name, text_of("data")) == 0 ||
           (name.size == 2 && isalnum((uint8_t)name.data[0]) && isalnum((uint8_t)name.data[1]));
}

// Shortens a resolved path by one folder, if that may lie within a table.
static bool climb_within_table(Path *path) {
    char *slash = strrchr(path->text, '/');
    TRY(slash && may_be_folder_of_table(text_of(slash + 1)));
    *slash = '\0';
    return true;
}

bool refuse_part_of_logged_table(const char *folder, Error *error) {
    Path path;
    if (!realpath(folder, path.text))
        return FAIL_SYSTEM(error, "%s: cannot open", folder);
    while (climb_within_table(&path))
        TRY(refuse_logged_table(path.text, NULL, error));
    return true;
}

bool fail_on_changing_delta_table(const char *folder, Error *error) {
    return FAIL(error, "%s is a Delta table, which only a tool that writes its log can change",
                folder);
}

// The longest start of the path that exists, with its links followed.
static bool resolve_existing(const char *path, Path *resolved) {
    Path start;
    if (!path_resolve(path, &start))
        TRY(path_format(&start, "%s%s", *path == '/' ? "" : "./", path));
    for (char *slash; !realpath(start.text, resolved->text); *slash = '\0')
        TRY((slash = strrchr(start.text, '/')));
    return true;
}

// Number 0 is the bucket, and the last is the whole URL. Keys are often allowed to list only their
// own prefix.
static bool refuse_delta_prefix(void *url, size_t number, unsigned thread, Error *error) {
    (void)thread;
    const char *end = url_split(url).path.data;
    while (number--)
        end += 1 + strcspn(end + 1, "/");
    Arena arena = {0};
    StoreEntries found = {0};
    const char *prefix = arena_copy(&arena, (Text){url, (size_t)(end - (char *)url)}, error);
    ListOptions options = {.start = DELTA_LOG "/",
                           .descends = true,
                           .enough = 1,
                           .is_remembered = true,
                           .may_be_refused = true};
    bool is_plain = prefix && store_list(prefix, options, &arena, &found, error) &&
                    (!found.count || fail_on_changing_delta_table(prefix, error));
    arena_free(&arena);
    return is_plain;
}

static bool refuse_delta_prefixes(const char *url, Error *error) {
    size_t count = 1;
    for (const char *at = url_split(url).path.data; *at; at++)
        count += *at == '/' && at[1];
    return parallel_for(count, store_waiting_threads(url, 1), refuse_delta_prefix, (char *)url,
                        error) ||
           FAIL_AT(error, "cannot write %s", url);
}

bool refuse_output_in_delta_table(const char *path, Error *error) {
    if (is_url(path))
        return scheme_of(path) != SCHEME_S3 || refuse_delta_prefixes(path, error);
    Path folder, log;
    // Whatever else is wrong with the path shows when it is opened.
    if (strcmp(path, "-") == 0 || !resolve_existing(path, &folder))
        return true;
    for (char *slash; (slash = strrchr(folder.text, '/')); *slash = '\0')
        if (path_format(&log, "%s/" DELTA_LOG "/", folder.text) && access(log.text, F_OK) == 0)
            return fail_on_changing_delta_table(folder.text, error) ||
                   FAIL_AT(error, "cannot write %s", path);
    return true;
}

bool refuse_special_file(const char *path, Error *error) {
    struct stat status;
    return is_url(path) || stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           FAIL(error, "it is not a regular file");
}

static bool fail_on_log(const char *folder, const LoggedTable *table, Error *error) {
    return FAIL(error, "%s is %s, which only a tool that writes its log can change", folder,
                table->kind);
}

static bool fail_on_summary(const char *path, Error *error) {
    return FAIL(error,
                "%s describes the files as they are, and would mislead its readers afterwards; "
                "remove it first",
                path);
}

// Index 0 looks for the summary, and each other for a kind of log.
static bool refuse_listing_object(const char *folder, size_t index, Error *error) {
    const LoggedTable *table = index ? &logged_tables[index - 1] : NULL;
    ListOptions options = {.start = table ? table->log : "_metadata",
                           .descends = true,
                           .enough = STORE_PAGE_ENTRIES,
                           .is_remembered = true,
                           .may_be_refused = true};
    Arena arena = {0};
    StoreEntries found = {0};
    bool is_plain = store_list(folder, options, &arena, &found, error);
    for (const StoreEntry *key = found.items; is_plain && key != found.items + found.count; key++)
        is_plain = table
                       ? refuse_logged_key(key->path, (size_t)(key->name - key->path), error) ||
                             fail_on_log(folder, table, error)
                       : strcmp(key->name, options.start) != 0 || fail_on_summary(key->path, error);
    arena_free(&arena);
    return is_plain;
}

typedef struct ListingSearch {
    Path innermost;
    unsigned kinds; // to look for at each level
} ListingSearch;

static bool refuse_at_level(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const ListingSearch *search = context;
    Path path = search->innermost;
    for (size_t level = index / search->kinds; level; level--)
        (void)climb_within_table(&path);
    return refuse_listing_object(path.text, index % search->kinds, error);
}

static bool climb_within_bucket(Path *path) {
    return is_url(path->text) && *url_key(path->text) && climb_within_table(path);
}

static bool is_level_of(const Path *level, const char *url) {
    Path path;
    bool has_more = path_format(&path, "%s", url);
    while (has_more && strcmp(path.text, level->text) != 0)
        has_more = climb_within_bucket(&path);
    return has_more;
}

bool refuse_to_change_listed_objects(const char *url, bool was_listed, const char *checked,
                                     Error *error) {
    ListingSearch search = {.kinds = was_listed ? 1 : 1 + COUNT_OF(logged_tables)};
    TRY(path_format(&search.innermost, "%.*s", (int)strlen(url) - (url[strlen(url) - 1] == '/'),
                    url) ||
        FAIL_SYSTEM(error, "%.200s", url));
    size_t levels = 0;
    Path path = search.innermost;
    for (bool has_more = true; has_more && !is_level_of(&path, checked); levels++)
        has_more = climb_within_bucket(&path);
    return parallel_for(levels * search.kinds, store_waiting_threads(url, 1), refuse_at_level,
                        &search, error) &&
           (was_listed || !levels || refuse_delta_prefixes(url, error));
}

bool refuse_to_change_listed_files(const char *folder, Error *error) {
    if (is_url(folder))
        return refuse_to_change_listed_objects(folder, false, "", error);
    Path path, summary;
    if (!realpath(folder, path.text))
        return FAIL_SYSTEM(error, "%s: cannot open", folder);
    do {
        const LoggedTable *table = find_log(path.text, NULL);
        if (table)
            return fail_on_log(path.text, table, error);
        if (path_format(&summary, "%s/_metadata", path.text) && access(summary.text, F_OK) == 0)
            return fail_on_summary(summary.text, error);
    } while (climb_within_table(&path));
    return refuse_output_in_delta_table(folder, error);
}
