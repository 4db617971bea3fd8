#include "host/io/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

bool descriptor_write(int descriptor, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            (void)poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool descriptor_write_at(int descriptor, const void *data, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(descriptor, (const char *)data + done, size - done, (off_t)(offset + done));
        TRY(written >= 0 || errno == EINTR);
        done += (size_t)MAX(written, 0);
    }
    return true;
}

bool descriptor_lock(int descriptor, bool waits) {
    struct flock whole = {.l_type = F_WRLCK};
    while (fcntl(descriptor, waits ? F_OFD_SETLKW : F_OFD_SETLK, &whole) != 0)
        TRY(errno == EINTR);
    return true;
}

bool folder_sync_entries(const char *path, bool whole_file_system) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    TRY(folder >= 0);
    // EINVAL comes from a file system that has nothing to sync for a folder.
    bool synced = (whole_file_system ? syncfs(folder) : fsync(folder)) == 0 || errno == EINVAL;
    int cause = errno;
    close(folder);
    errno = cause;
    return synced;
}

void descriptor_enlarge_pipe(int descriptor) {
    (void)fcntl(descriptor, F_SETPIPE_SZ, (int)MIB); // the most that Linux allows by default
}

void descriptors_expect(unsigned count) {
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    int last = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)MIN(count, limit.rlim_cur) - 1);
    if (last >= 0)
        close(last);
}

unsigned descriptor_share(void) {
    enum { RESERVED = 12, PLENTY = 1 << 20 };
    struct rlimit limit = {PLENTY, PLENTY};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    return (MAX((unsigned)MIN(limit.rlim_cur, PLENTY), RESERVED + DESCRIPTOR_USES) - RESERVED) /
           DESCRIPTOR_USES;
}

unsigned descriptor_share_beside(size_t given) {
    unsigned share = descriptor_share();
    return MAX(share - (unsigned)MIN(divide_up(given, DESCRIPTOR_USES), share), 1);
}

// The kernel takes an io_uring apart on a thread of its own, with the files that it holds.
void descriptors_release_devices_later(void) {
    int devices[256];
    unsigned count = 0;
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; count < COUNT_OF(devices) && (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        struct stat status;
        if (descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 &&
            S_ISCHR(status.st_mode) && !isatty(descriptor))
            devices[count++] = descriptor;
    }
    closedir(listing);
    long ring = count ? syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0}) : -1;
    if (ring >= 0)
        (void)syscall(SYS_io_uring_register, ring, IORING_REGISTER_FILES, devices, count);
}

bool folder_is_in_memory(const char *path) {
    struct statfs system;
    return statfs(path, &system) == 0 &&
           (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

// Where a file system has no nameless files, this one has a name for a moment.
static int open_and_unlink(const char *folder) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/bitfilter-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

bool descriptor_open_scratch(int *descriptor, Error *error) {
    const char *folder = environment()->scratch_folder;
    *descriptor = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (*descriptor < 0 && (errno == EOPNOTSUPP || errno == EISDIR))
        *descriptor = open_and_unlink(folder);
    return *descriptor >= 0 ||
           FAIL_SYSTEM(error, "cannot make a temporary file in %s (TMPDIR chooses where)", folder);
}

bool file_is_unchanged(const struct stat *old, const struct stat *now) {
    return old->st_dev == now->st_dev && old->st_ino == now->st_ino &&
           old->st_size == now->st_size && old->st_mtim.tv_sec == now->st_mtim.tv_sec &&
           old->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}
