#include "host/dataset/catalog/logged_tables.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/io/path.h"

typedef struct LoggedTable {
    const char *kind;
    const char *log;    // an entry of the table's folder
    const char *ending; // of some name in the log, if that is needed to tell
    const char *extra_rows;
} LoggedTable;

static const LoggedTable logged_tables[] = {
    {"a Delta table", "_delta_log", NULL, "deleted and replaced"},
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
    return FAIL(error,
                "%.*s is %s, whose files also hold %s rows; export it with a tool that reads its "
                "log, or name the files to read",
                (int)folder.size, folder.data, table->kind, table->extra_rows);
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

// Shortens a resolved path by one folder, if that may lie within a table.
static bool climb_within_table(Path *path) {
    char *slash = strrchr(path->text, '/');
    TRY(slash && (strchr(slash, '=') || strcmp(slash, "/data") == 0));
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

bool refuse_to_change_listed_files(const char *folder, Error *error) {
    Path path, summary;
    if (!realpath(folder, path.text))
        return FAIL_SYSTEM(error, "%s: cannot open", folder);
    do {
        const LoggedTable *table = find_log(path.text, NULL);
        if (table)
            return FAIL(error, "%s is %s, which only a tool that writes its log can change",
                        path.text, table->kind);
        if (path_format(&summary, "%s/_metadata", path.text) && access(summary.text, F_OK) == 0)
            return FAIL(error,
                        "%s describes the files as they are, and would mislead its readers "
                        "afterwards; remove it first",
                        summary.text);
    } while (climb_within_table(&path));
    return true;
}
