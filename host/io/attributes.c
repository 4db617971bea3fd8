#include "host/io/attributes.h"

#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "host/io/marks.h"

#define ACCESS_ACL "system.posix_acl_access"

typedef struct Attributes {
    char names[XATTR_LIST_MAX];
    char value[XATTR_SIZE_MAX];
} Attributes;

static bool has_prefix(const char *name, const char *prefix) {
    return string_starts_with(name, prefix);
}

// These vouch for the old bytes, and a write into the file would end them too.
static bool is_about_contents(const char *name) {
    return strcmp(name, MARKS_ATTRIBUTE) == 0 || strcmp(name, "security.capability") == 0 ||
           strcmp(name, "security.ima") == 0 || strcmp(name, "security.evm") == 0;
}

static bool copy_extended_attributes(int descriptor, const char *path, Attributes *room) {
    ssize_t size = listxattr(path, room->names, sizeof room->names);
    if (size < 0)
        return errno == ENOTSUP;
    for (const char *name = room->names; name < room->names + size; name += strlen(name) + 1) {
        if (strcmp(name, ACCESS_ACL) == 0 || is_about_contents(name))
            continue;
        ssize_t length = getxattr(path, name, room->value, sizeof room->value);
        if (length >= 0 && fsetxattr(descriptor, name, room->value, (size_t)length, 0) == 0)
            continue;
        // A security module may insist on giving new files their labels itself.
        TRY(errno == ENODATA || (has_prefix(name, "security.") &&
                                 (errno == EPERM || errno == EACCES || errno == ENOTSUP)));
    }
    return true;
}

static void revoke_owning_group(char *acl, size_t size) {
    struct posix_acl_xattr_entry *entry = (void *)(acl + sizeof(struct posix_acl_xattr_header));
    for (; (char *)(entry + 1) <= acl + size; entry++)
        if (entry->e_tag == ACL_GROUP_OBJ)
            entry->e_perm = 0;
}

// If the file has changed its group, that group's rights must not pass on.
static bool copy_permissions(int descriptor, const char *path, mode_t mode, bool is_same_group,
                             Attributes *room) {
    ssize_t size = getxattr(path, ACCESS_ACL, room->value, sizeof room->value);
    if (size >= 0) {
        if (!is_same_group)
            revoke_owning_group(room->value, (size_t)size);
        // An ACL sets the mode too.
        return fsetxattr(descriptor, ACCESS_ACL, room->value, (size_t)size, 0) == 0;
    }
    // The new file may have inherited an ACL from its folder.
    TRY(errno == ENOTSUP ||
        (errno == ENODATA && (fremovexattr(descriptor, ACCESS_ACL) == 0 || errno == ENODATA)));
    mode &= is_same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO;
    // A file system without permissions refuses, and has none to keep.
    return fchmod(descriptor, mode) == 0 || errno == EPERM || errno == ENOTSUP;
}

bool copy_attributes(int descriptor, const char *path, const struct stat *old) {
    // Only root may give a file away.
    bool is_same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                         fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    Attributes *room = malloc(sizeof *room);
    bool copied = room && copy_extended_attributes(descriptor, path, room) &&
                  copy_permissions(descriptor, path, old->st_mode, is_same_group, room);
    free(room);
    return copied;
}
