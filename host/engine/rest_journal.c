// After a stopped job, --rest has the only copy of the rows that some files have lost, and also the
// rows that the other files have yet to lose. A second run must neither replace it nor add to it.
// So a journal, `.NAME.pending`, gets its name just before --rest does. It lists a fingerprint of
// each file's removal, mixed with the identity of --rest. A second run whose removals are all
// listed keeps --rest as it is. The journal goes when the job is complete. A file's identity is its
// inode and size, and an object's its checksum and size.
#include "host/engine/rest_journal.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/base/checksum.h"
#include "host/io/path.h"
#include "host/io/remote/object_change.h"
#include "host/io/store.h"

static bool journal_path(const char *rest, Path *path) {
    Path resolved;
    TRY(is_url(rest) ? path_format(&resolved, "%s", rest) : path_resolve(rest, &resolved));
    Path folder = path_parent(resolved.text);
    return path_format(path, "%s/.%s.pending", folder.text, strrchr(resolved.text, '/') + 1);
}

static struct stat identity_of(ObjectDigest digest) {
    return (struct stat){.st_ino = digest.crc, .st_size = (off_t)digest.size};
}

static uint64_t journal_entry(const FileRemoval *file, const struct stat *rest) {
    uint64_t identity[] = {rest->st_ino, (uint64_t)rest->st_size};
    return checksum(identity, sizeof identity, file_removal_fingerprint(file));
}

static bool removes_rows(const Removals *removals) {
    for (size_t i = 0; i < removals->count; i++)
        if (removals->files[i].removed)
            return true;
    return false;
}

// Both are in input order.
static bool lists_all(Text journal, const Removals *removals, const struct stat *rest) {
    size_t at = 0;
    for (size_t i = 0; i < removals->count; i++) {
        if (!removals->files[i].removed)
            continue;
        uint64_t entry = journal_entry(&removals->files[i], rest);
        while (at + sizeof entry <= journal.size &&
               memcmp(journal.data + at, &entry, sizeof entry) != 0)
            at += sizeof entry;
        TRY(at + sizeof entry <= journal.size);
    }
    return true;
}

static bool check_old_rest(const Renaming *rest, struct stat old, const char *path,
                           const Removals *removals, Memory *memory, Error *error) {
    bool holds_them = !removes_rows(removals), has_journal = false;
    TRY(holds_them || store_has_file(path, &has_journal, error));
    if (has_journal && is_url(path)) {
        ObjectDigest digest;
        TRY(object_digest(rest->name, &digest, error) || FAIL_AT(error, "%s", rest->name));
        old = identity_of(digest);
    }
    if (has_journal) {
        Source *source = source_open_given(path, -1, false, memory, error);
        Text journal;
        bool was_read = source && source_peek(source, source_size(source), &journal, error);
        holds_them = was_read && lists_all(journal, removals, &old);
        source_close(source);
        TRY(was_read || FAIL_AT(error, "%s", path));
    }
    return holds_them || FAIL(error,
                              "--rest: %s exists, and may hold the only copy of rows that were "
                              "removed before; name a new file",
                              rest->name);
}

static bool write_journal(Sink *journal, const Renaming *rest, const ObjectChange *object,
                          const Removals *removals, Error *error) {
    struct stat status;
    if (object)
        status = identity_of(object->digest);
    else if (lstat(rest->from, &status) != 0)
        return FAIL_SYSTEM(error, "cannot write %s", rest->name);
    for (size_t i = 0; i < removals->count; i++) {
        uint64_t entry = journal_entry(&removals->files[i], &status);
        TRY(sink_write(journal, &entry, sizeof entry, error));
    }
    sink_demand_sync(journal);
    return sink_finish(journal, error);
}

bool rest_publish(Sink *rest, const Removals *removals, const Context *context, Error *error) {
    Renaming renamings[2], *rows = &renamings[1];
    Path path;
    TRY(sink_get_ready(rest, rows, error));
    const ObjectChange *object = sink_object_change(rest);
    const struct stat *old = sink_old_file(rest);
    if (object && !object->expected)
        return FAIL(error,
                    "--rest: access to %s is refused, so it may exist and hold the only "
                    "copy of some rows",
                    rows->name);
    if (!journal_path(object ? object->url : rows->to, &path))
        return FAIL_SYSTEM(error, "cannot write %s", rows->name);
    if (old && old->st_size) {
        TRY(check_old_rest(rows, *old, path.text, removals, context->memory, error));
        note(&context->notes, "%s stays as an earlier run wrote it, since %s", rows->name,
             removes_rows(removals) ? "it holds these rows already" : "there is no row to remove");
        return true;
    }
    Sink *journal = sink_open(path.text, (Compression){.codec = CODEC_NONE}, context->temporaries,
                              context->memory, error);
    bool published = journal && write_journal(journal, rows, object, removals, error) &&
                     sink_get_ready(journal, &renamings[0], error);
    renamings[0].barrier = rows->barrier = BARRIER_FOLDER;
    published = published && rename_together(renamings, 2, context->temporaries, error);
    sink_close(journal);
    return published;
}

void rest_forget_journal(const char *rest) {
    Path path;
    if (!journal_path(rest, &path))
        return;
    if (is_url(rest))
        (void)!object_delete(path.text, NULL, &(Error){0});
    else
        (void)unlink(path.text);
}
