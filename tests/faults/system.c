// System calls that fail, by kind. With FAULT_NO_TMPFILE set, no file system has nameless files,
// and with FAULT_NO_XATTR none takes extended attributes.
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "tests/faults/trigger.h"

WRAP(int, open, const char *path, int flags, ...) {
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list rest;
    va_start(rest, flags);
    mode_t mode = is_nameless || (flags & O_CREAT) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (is_nameless && getenv("FAULT_NO_TMPFILE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return FAILS("open", ENFILE) ? -1 : real_open(path, flags, mode);
}

WRAP(DIR *, opendir, const char *path) {
    return FAILS("open", ENFILE) ? NULL : real_opendir(path);
}

WRAP(int, mkostemp, char *path, int flags) {
    return FAILS("open", ENFILE) ? -1 : real_mkostemp(path, flags);
}

WRAP(int, eventfd, unsigned count, int flags) {
    return FAILS("open", ENFILE) ? -1 : real_eventfd(count, flags);
}

// `partial` calls move half of their bytes, and `interrupted` ones none. Neither is an error.
static size_t part_of(size_t size, const char *function) {
    return fault_strikes("partial", function) ? (size + 1) / 2 : size;
}

WRAP(ssize_t, read, int descriptor, void *out, size_t size) {
    if (FAILS("read", EIO) || FAILS("interrupted", EINTR))
        return -1;
    return real_read(descriptor, out, part_of(size, "read"));
}

WRAP(ssize_t, pread, int descriptor, void *out, size_t size, off_t offset) {
    if (FAILS("read", EIO) || FAILS("interrupted", EINTR))
        return -1;
    return real_pread(descriptor, out, part_of(size, "pread"), offset);
}

WRAP(struct dirent *, readdir, DIR *folder) {
    return FAILS("read", EIO) ? NULL : real_readdir(folder);
}

WRAP(int, poll, struct pollfd *awaited, nfds_t count, int milliseconds) {
    return FAILS("interrupted", EINTR) ? -1 : real_poll(awaited, count, milliseconds);
}

WRAP(ssize_t, write, int descriptor, const void *data, size_t size) {
    if (FAILS("write", ENOSPC) || FAILS("interrupted", EINTR))
        return -1;
    return real_write(descriptor, data, part_of(size, "write"));
}

WRAP(int, mkdir, const char *path, mode_t mode) {
    return FAILS("write", ENOSPC) ? -1 : real_mkdir(path, mode);
}

WRAP(int, ftruncate, int descriptor, off_t size) {
    return FAILS("write", ENOSPC) ? -1 : real_ftruncate(descriptor, size);
}

WRAP(int, fsync, int descriptor) {
    return FAILS("sync", ENOSPC) ? -1 : real_fsync(descriptor);
}

WRAP(int, syncfs, int descriptor) {
    return FAILS("sync", ENOSPC) ? -1 : real_syncfs(descriptor);
}

// As on NFS, where a failed write may come out only here. The descriptor is gone either way.
WRAP(int, close, int descriptor) {
    int result = real_close(descriptor);
    return FAILS("close", EIO) ? -1 : result;
}

WRAP(int, fstat, int descriptor, struct stat *status) {
    return FAILS("status", EIO) ? -1 : real_fstat(descriptor, status);
}

WRAP(int, lstat, const char *path, struct stat *status) {
    return FAILS("status", EIO) ? -1 : real_lstat(path, status);
}

WRAP(int, fchmod, int descriptor, mode_t mode) {
    return FAILS("status", EIO) ? -1 : real_fchmod(descriptor, mode);
}

WRAP(ssize_t, listxattr, const char *path, char *names, size_t size) {
    return FAILS("status", EIO) ? -1 : real_listxattr(path, names, size);
}

WRAP(ssize_t, getxattr, const char *path, const char *name, void *value, size_t size) {
    return FAILS("status", EIO) ? -1 : real_getxattr(path, name, value, size);
}

WRAP(int, fsetxattr, int descriptor, const char *name, const void *value, size_t size, int flags) {
    if (getenv("FAULT_NO_XATTR")) {
        errno = ENOTSUP;
        return -1;
    }
    return FAILS("status", EIO) ? -1 : real_fsetxattr(descriptor, name, value, size, flags);
}

WRAP(int, linkat, int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return FAILS("link", ENOSPC) ? -1 : real_linkat(from_folder, from, to_folder, to, flags);
}

WRAP(int, rename, const char *from, const char *to) {
    return FAILS("rename", EIO) ? -1 : real_rename(from, to);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *context) {
    return FAILS("thread", EAGAIN) ? EAGAIN : real_pthread_create(thread, attributes, run, context);
}
