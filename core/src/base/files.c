/* Whole-file reads, and writes that replace a file atomically. */
#include "base/files.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

nnc_status file_error(const char *path, const char *action) {
    return error_set(NNC_ERROR_IO, "%s: cannot %s: %s", path, action, format_errno().text);
}

nnc_status system_error(const char *action) {
    const nnc_status status = errno == ENOMEM ? NNC_ERROR_NO_MEMORY : NNC_ERROR_IO;
    return error_set(status, "cannot %s: %s", action, format_errno().text);
}

static nnc_status read_until_end(int descriptor, const char *path, char *data, size_t capacity,
                                 size_t *size) {
    for (*size = 0; *size < capacity;) {
        const ssize_t got = read(descriptor, data + *size, capacity - *size);
        if (got == 0)
            break;
        if (got > 0)
            *size += (size_t)got;
        else if (errno != EINTR)
            return file_error(path, "read");
    }
    return NNC_OK;
}

static nnc_status read_open_file(const nnc_allocator *allocator, int descriptor, const char *path,
                                 size_t limit, char **data, size_t *size) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return file_error(path, "read");
    const size_t expected = /* a pipe does not tell its length */
        S_ISREG(facts.st_mode) && (uint64_t)facts.st_size < limit ? (size_t)facts.st_size : limit;
    char *bytes = heap_allocate_aligned(allocator, expected + 2, _Alignof(max_align_t));
    if (!bytes)
        return NNC_ERROR_NO_MEMORY;
    nnc_status status = read_until_end(descriptor, path, bytes, expected + 1, size);
    if (status == NNC_OK && *size > limit)
        status = error_set(NNC_ERROR_LIMIT, "%s: longer than %zu bytes", path, limit);
    if (status != NNC_OK) {
        heap_release(allocator, bytes);
        return status;
    }
    bytes[*size] = '\0';
    *data = bytes;
    return NNC_OK;
}

nnc_status file_read(const nnc_allocator *allocator, const char *path, size_t limit, char **data,
                     size_t *size) {
    *data = NULL;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file_error(path, "open");
    const nnc_status status = read_open_file(allocator, descriptor, path, limit, data, size);
    close(descriptor);
    return status;
}

void file_read_numbers(const char *path, uint64_t *numbers, size_t count) {
    char text[128] = "";
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        if (read(descriptor, text, sizeof text - 1) < 0)
            text[0] = '\0';
        close(descriptor);
    }
    char *rest = text;
    for (size_t i = 0; i < count; i++)
        numbers[i] = strtoull(rest, &rest, 10);
}

nnc_status file_make_folders(const char *path) {
    char partial[PATH_MAX];
    const size_t length = strlen(path);
    if (length >= sizeof partial) {
        errno = ENAMETOOLONG;
        return file_error(path, "make the folder");
    }
    memcpy(partial, path, length + 1);
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        partial[end] = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            return file_error(partial, "make the folder");
        partial[end] = path[end];
    }
    return NNC_OK;
}

enum { PROC_LINK_SIZE = 32 };

static void find_proc_link(int descriptor, char link[PROC_LINK_SIZE]) {
    snprintf(link, PROC_LINK_SIZE, "/proc/self/fd/%d", descriptor);
}

/* Links the open file to its temporary name, or if none is open creates one so named. */
static bool claim_temporary_name(atomic_file *file) {
    if (file->descriptor < 0) {
        file->descriptor = open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        return file->descriptor >= 0;
    }
    char link[PROC_LINK_SIZE];
    find_proc_link(file->descriptor, link);
    return linkat(AT_FDCWD, link, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) == 0;
}

/* Tries names until one is not taken. */
static nnc_status take_temporary_name(atomic_file *file) {
    static atomic_uint serial;
    do {
        const int length = snprintf(file->temporary, sizeof file->temporary, "%s.%ld-%u.part",
                                    file->path, (long)getpid(), atomic_fetch_add(&serial, 1));
        if (length < 0 || (size_t)length >= sizeof file->temporary)
            errno = ENAMETOOLONG;
        else if (claim_temporary_name(file))
            return NNC_OK;
    } while (errno == EEXIST);
    file->temporary[0] = '\0';
    return file_error(file->path, "write");
}

/* Where the system allows it the file has no name until it is whole, so that a writer that is
 * killed leaves nothing behind. */
nnc_status atomic_file_open(atomic_file *file, const char *path) {
    char link[PROC_LINK_SIZE];
    file->path = path;
    snprintf(file->temporary, sizeof file->temporary, "%s", path);
    file->descriptor = open(dirname(file->temporary), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
    file->temporary[0] = '\0';
    find_proc_link(file->descriptor, link);
    if (file->descriptor >= 0 && access(link, F_OK) == 0)
        return NNC_OK;
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
    return take_temporary_name(file);
}

nnc_status atomic_file_write(atomic_file *file, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(file->descriptor, (const char *)data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return file_error(file->path, "write");
    }
    return NNC_OK;
}

nnc_status atomic_file_finish(atomic_file *file, nnc_status status) {
    if (status == NNC_OK && fsync(file->descriptor) != 0)
        status = file_error(file->path, "write");
    if (status == NNC_OK && !file->temporary[0])
        status = take_temporary_name(file);
    if (close(file->descriptor) != 0 && status == NNC_OK)
        status = file_error(file->path, "write");
    if (status == NNC_OK && rename(file->temporary, file->path) != 0)
        status = file_error(file->path, "replace");
    if (status != NNC_OK && file->temporary[0])
        unlink(file->temporary);
    return status;
}
