// Replacing a file is a compare-and-swap. Each job locks the old files, checks that every name
// still leads to the version that it started from, and renames. Of two jobs that started from one
// version, the second to get the lock finds another file under the name, and fails. Locks are
// taken in order of inode, so that two jobs never wait for each other.
//
// Until the last step has succeeded, each old file keeps a second name, by which it is put back.
#include "host/io/renaming.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "host/io/descriptor.h"
#include "host/io/path.h"
#include "host/io/remote/upload_pool.h"

enum { UNLOCKED = -1, NOT_YET_LOCKED = -2 };

static bool fail_to_write(const Renaming *renaming, Error *error) {
    return FAIL_SYSTEM(error, "cannot write %s", renaming->name);
}

static bool fail_changed(const char *name, Error *error) {
    return FAIL(error, "%s changed while the job ran, so it was not replaced; run the job again",
                name);
}

bool check_same_version(const struct stat *old, const struct stat *now, const char *name,
                        Error *error) {
    return file_is_unchanged(old, now) || fail_changed(name, error);
}

// ---- Locks

static Renaming *next_to_lock(Renaming *renamings, size_t count) {
    Renaming *next = NULL;
    for (Renaming *other = renamings; other < renamings + count; other++)
        if (other->lock == NOT_YET_LOCKED && (!next || other->old->st_ino < next->old->st_ino))
            next = other;
    return next;
}

static bool lock_old_file(Renaming *renaming, Error *error) {
    // A lease on the file makes the open wait until its holder lets go.
    renaming->lock = open(renaming->to, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (renaming->lock < 0)
        return errno == ENOENT || fail_to_write(renaming, error);
    struct stat now;
    if (fstat(renaming->lock, &now) != 0)
        return fail_to_write(renaming, error);
    // A file system without locks leaves only the check before the rename.
    return check_same_version(renaming->old, &now, renaming->name, error) &&
           (descriptor_lock(renaming->lock, true) || errno == ENOLCK ||
            fail_to_write(renaming, error));
}

// ---- One step

static bool check_name_is_untouched(Renaming *renaming, Error *error) {
    struct stat now;
    renaming->replaces = lstat(renaming->to, &now) == 0;
    if (!renaming->replaces && errno != ENOENT)
        return fail_to_write(renaming, error);
    if (!renaming->replaces)
        return !renaming->old_was_read || fail_changed(renaming->name, error);
    return renaming->old ? check_same_version(renaming->old, &now, renaming->name, error)
                         : FAIL(error, "%s appeared while the job ran, so it was not replaced",
                                renaming->name);
}

static Path second_name(const Renaming *renaming) {
    Path name;
    (void)!path_format(&name, "%s", renaming->from);
    name.text[strlen(name.text) - 1] = '~';
    return name;
}

// Some file systems have no second names. There, a renaming cannot be taken back.
static bool keep_old(Renaming *renaming) {
    Path old = second_name(renaming);
    renaming->keeps_old = linkat(AT_FDCWD, renaming->to, AT_FDCWD, old.text, 0) == 0;
    return renaming->keeps_old || errno == EPERM || errno == ENOTSUP || errno == ENOSYS ||
           errno == EMLINK;
}

// Hadoop keeps a file's checksums in `.NAME.crc`, and refuses a file that they do not match. It
// reads one that has none.
static bool remove_hadoop_checksums(const char *path) {
    Path folder = path_parent(path), checksums;
    return !path_format(&checksums, "%s/.%s.crc", folder.text, strrchr(path, '/') + 1) ||
           unlink(checksums.text) == 0 || errno == ENOENT || errno == ENAMETOOLONG;
}

static bool rename_one(Renaming *renaming, bool may_be_taken_back, Error *error) {
    if (renaming->commit.make)
        return renaming->commit.make(renaming->commit.context, error);
    TRY(check_name_is_untouched(renaming, error));
    bool is_ready = !renaming->replaces || ((!may_be_taken_back || keep_old(renaming)) &&
                                            remove_hadoop_checksums(renaming->to));
    return (is_ready && rename(renaming->from, renaming->to) == 0) ||
           fail_to_write(renaming, error);
}

static bool pass_barrier(const Renaming *renaming) {
    if (renaming->barrier == BARRIER_NONE || renaming->commit.make)
        return true;
    Path folder = path_parent(renaming->to);
    return folder_sync_entries(folder.text, renaming->barrier == BARRIER_FILE_SYSTEM);
}

// ---- Taking steps back

static bool take_back(Renaming *renaming, Error *error) {
    if (renaming->commit.make)
        return renaming->commit.take_back(renaming->commit.context, error);
    Path old = second_name(renaming);
    if (!renaming->replaces)
        return rename(renaming->to, renaming->from) == 0;
    TRY(renaming->keeps_old && rename(old.text, renaming->to) == 0);
    renaming->keeps_old = false;
    return true;
}

// A later step may rely on the earlier ones, as an input that lost rows does on --rest. So if one
// cannot be taken back, those before it stay too.
static void take_all_back(Renaming *renamings, size_t done, Error *error) {
    while (done && take_back(&renamings[done - 1], error))
        (void)pass_barrier(&renamings[--done]);
    for (Renaming *kept = renamings + done; kept-- > renamings;) {
        error_append(error, "; %s already has the new result", kept->name);
        if (kept->keeps_old) {
            Path old = second_name(kept);
            error_append(error, ", and the old file is %s", old.text);
        }
        kept->keeps_old = false;
    }
}

static bool rename_all(Renaming *renamings, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++) {
        Renaming *renaming = &renamings[i];
        bool is_final = i + 1 == count && renaming->barrier == BARRIER_NONE;
        bool renamed = rename_one(renaming, !is_final, error);
        if (!renamed || !(pass_barrier(renaming) || fail_to_write(renaming, error))) {
            take_all_back(renamings, i + renamed, error);
            return false;
        }
    }
    return true;
}

bool rename_together(Renaming *renamings, size_t count, Temporaries *temporaries, Error *error) {
    Renaming *end = renamings + count;
    size_t commits = 0;
    for (Renaming *renaming = renamings; renaming < end; renaming++) {
        renaming->lock = renaming->old ? NOT_YET_LOCKED : UNLOCKED;
        commits += renaming->commit.make != NULL;
    }
    // Objects are replaced side by side, which the temporaries' lock would prevent.
    temporaries = commits && commits == count ? NULL : temporaries;
    bool renamed = true;
    for (Renaming *next; renamed && (next = next_to_lock(renamings, count));)
        renamed = lock_old_file(next, error);

    if (commits)
        uploads_guard();
    sigset_t signals = temporaries_lock(temporaries);
    renamed = renamed && rename_all(renamings, count, error);
    for (const Renaming *renaming = renamings; renaming < end; renaming++) {
        if (!renaming->keeps_old)
            continue;
        Path old = second_name(renaming);
        (void)unlink(old.text);
    }
    temporaries_unlock(temporaries, &signals);
    if (commits)
        uploads_unguard();
    for (const Renaming *renaming = renamings; renaming < end; renaming++)
        if (renaming->lock >= 0)
            close(renaming->lock);
    return renamed;
}
