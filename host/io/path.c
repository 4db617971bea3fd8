#include "host/io/path.h"

#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/io/url.h"

enum { MOST_LINKS = 40 };

bool path_format(Path *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);
    if ((size_t)length < sizeof path->text)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

bool path_resolve(const char *path, Path *resolved) {
    Path current;
    TRY(path_format(&current, "%s", path));
    for (int links = 0; links < MOST_LINKS; links++) {
        Path copy = current, folder, target;
        TRY(realpath(dirname(copy.text), folder.text));
        const char *prefix = folder.text[1] ? folder.text : "";
        TRY(path_format(resolved, "%s/%s", prefix, basename(current.text)));
        ssize_t length = readlink(resolved->text, target.text, sizeof target.text - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT;
        if (string_starts_with(resolved->text, "/proc/"))
            return true;
        target.text[length] = '\0';
        TRY(target.text[0] == '/' ? path_format(&current, "%s", target.text)
                                  : path_format(&current, "%s/%s", prefix, target.text));
    }
    errno = ELOOP;
    return false;
}

Path path_parent(const char *path) {
    Path parent = {{0}};
    size_t length = (size_t)(strrchr(path, '/') - path);
    memcpy(parent.text, path, MAX(length, 1));
    return parent;
}

static bool find_output(const char *path, struct stat *status) {
    return (strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, status) : stat(path, status)) == 0;
}

bool paths_are_same_output(const char *a, const char *b) {
    if (is_url(a) || is_url(b))
        return strcmp(a, b) == 0;
    struct stat status_a, status_b;
    if (find_output(a, &status_a) && find_output(b, &status_b))
        return status_a.st_dev == status_b.st_dev && status_a.st_ino == status_b.st_ino;
    Path resolved_a, resolved_b;
    return path_resolve(a, &resolved_a) && path_resolve(b, &resolved_b) &&
           strcmp(resolved_a.text, resolved_b.text) == 0;
}
