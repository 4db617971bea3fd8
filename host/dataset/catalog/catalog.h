// The tables whose logs a job has read. Each is read once, so that all the job's passes, samples
// and labels see one version while other programs commit.
#pragma once

#include <pthread.h>

#include "host/dataset/catalog/snapshot.h"

typedef struct CatalogEntry CatalogEntry;

// It must not move.
typedef struct Catalog {
    pthread_mutex_t lock;
    CatalogEntry *entries;
    Arena arena;
} Catalog;

void catalog_init(Catalog *catalog, Memory *memory);

// Also for one that is all zeros.
void catalog_free(Catalog *catalog);

// Sets `*snapshot` to the table at `path` in the version that `options` ask for, or to NULL if no
// table with a log is there. It lasts as long as the catalog of `options`. On any thread.
MUST_USE bool catalog_find(const char *path, const ReadOptions *options, const Snapshot **snapshot,
                           Error *error);

// Among given files, a table is a folder of this name, whose members are its snapshot's
// `log_files`.
MUST_USE const char *catalog_given_name(const char *path, const ReadOptions *options, Arena *arena,
                                        Error *error);
