#include "tests/fuzz/delta_logs.h"

#include <libdeflate.h>

#include "host/dataset/catalog/catalog.h"
#include "host/query/names.h"
#include "tests/fuzz/sample_files.h"

#define LOG "t/_delta_log/"
#define FIRST_COMMIT LOG "00000000000000000000.json"

#define SOUND_COMMIT                                                                               \
    "{\"protocol\":{\"minReaderVersion\":1}}\n{\"metaData\":{\"schemaString\":\"{\\\"fields\\\":"  \
    "[{\\\"name\\\":\\\"line\\\",\\\"type\\\":\\\"string\\\"}]}\"}}\n"
// It takes the size of the deletion vector.
#define DELETING_ADD                                                                               \
    "{\"add\":{\"path\":\"zstd.parquet\",\"deletionVector\":{\"storageType\":\"p\","               \
    "\"pathOrInlineDv\":\"/v.bin\",\"offset\":1,\"cardinality\":3,\"sizeInBytes\":%zu}}}"

static void give(Trial *trial, GivenFiles *files, GivenFile file) {
    require(ARENA_GROW(&trial->arena, files->items, files->count, &(Error){0}), "out of memory");
    files->items[files->count++] = file;
}

// Every file of the log has the same `contents`.
static void try_jobs(Trial *trial, Names log, Text contents, Text deletions) {
    static const char *const predicates[] = {"n > 5", "line >= 'line 3' OR d < 2",
                                             "t < '2024-03-01' AND f > 0", "n IS NULL"};
    const char *table = "t", *predicate = predicates[trial->variation % COUNT_OF(predicates)];
    GivenFiles files = {0};
    give(trial, &files, (GivenFile){.path = "t/zstd.parquet"});
    attach_samples(&files);
    int descriptor = trial_file(trial, contents);
    for (size_t i = 0; i < log.count; i++)
        give(trial, &files, (GivenFile){log.items[i], .descriptor = descriptor});
    give(trial, &files, (GivenFile){"/v.bin", .descriptor = trial_file(trial, deletions)});
    const char *name = catalog_given_name(table, &(ReadOptions){0}, &trial->arena, &(Error){0});
    give(trial, &files,
         (GivenFile){needed((char *)name), -1, .members = log.items, .member_count = log.count});
    given_files_sort(&files);

    Query query = {.inputs = {&table, 1}, .read.given = &files, .to = trial_writer(trial)};
    trial_run(trial, query);
    query.predicates = (Names){&predicate, 1};
    query.count = trial->variation % 3 == 0;
    query.invert = trial->variation % 5 == 0;
    trial_run(trial, query);
}

static Names names_in_log(Trial *trial) {
    Names names = {0};
    char *rest = needed(arena_copy(&trial->arena, trial->bytes, &(Error){0}));
    for (const char *name; (name = strsep(&rest, "\n"));)
        require(names_add(&names, TRIAL_FORMAT(trial, LOG "%s", name), &trial->arena, &(Error){0}),
                "out of memory");
    return names;
}

void try_delta_log(Trial *trial) {
    Text bytes = trial->bytes;
    const char *path = bytes.size && *bytes.data == 'P' ? LOG
                           "00000000000000000000.checkpoint.parquet"
                                                        : FIRST_COMMIT;
    if (bytes.size && *bytes.data == '0')
        try_jobs(trial, names_in_log(trial), text_of(SOUND_COMMIT), text_of(""));
    else
        try_jobs(trial, (Names){&path, 1}, bytes, text_of(""));
}

static Text file_of_vector(Trial *trial) {
    Text vector = trial->bytes;
    uint32_t size = __builtin_bswap32((uint32_t)vector.size);
    uint32_t check = __builtin_bswap32(libdeflate_crc32(0, vector.data, vector.size));
    char *start = needed(arena_allocate(&trial->arena, vector.size + 9, 1, &(Error){0}));
    char *end = mempcpy(mempcpy(start, "\1", 1), &size, sizeof size);
    end = mempcpy(vector.size ? mempcpy(end, vector.data, vector.size) : end, &check, sizeof check);
    return (Text){start, (size_t)(end - start)};
}

void try_deletion_vector(Trial *trial) {
    Text file = trial->variation % 3 ? file_of_vector(trial) : trial->bytes;
    const char *commit = TRIAL_FORMAT(trial, SOUND_COMMIT DELETING_ADD, MAX(file.size, 9U) - 9);
    try_jobs(trial, (Names){&(const char *){FIRST_COMMIT}, 1}, text_of(commit), file);
}
