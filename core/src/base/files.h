/* Reading small files, and writing files so that a reader never sees half of one. */
#ifndef CORE_BASE_FILES_H
#define CORE_BASE_FILES_H

#include "base/allocate.h"

#include <limits.h>

/* Sets the message "PATH: cannot ACTION: cause" from errno and returns NNC_ERROR_IO. */
nnc_status file_error(const char *path, const char *action);

/* The same without a path, and NNC_ERROR_NO_MEMORY if that is the cause. */
nnc_status system_error(const char *action);

/* Reads up to `limit` bytes, followed by a zero byte, into memory to heap_release(). */
nnc_status file_read(const nnc_allocator *allocator, const char *path, size_t limit, char **data,
                     size_t *size);

/* The first numbers of one of the kernel's files; zeros where it has none. */
void file_read_numbers(const char *path, uint64_t *numbers, size_t count);

/* Makes a folder and its missing parents. */
nnc_status file_make_folders(const char *path);

/* A file written under a temporary name. What was at `path` stays until the commit, whatever
 * happens to the process or the disk. */
typedef struct atomic_file {
    int descriptor; /* open for reading and writing */
    const char *path;
    char temporary[PATH_MAX];
} atomic_file;

/* Borrows `path`. After success, end with exactly one call of atomic_file_finish(). */
nnc_status atomic_file_open(atomic_file *file, const char *path);
nnc_status atomic_file_write(atomic_file *file, const void *data, size_t size);
/* Commits if `status` is NNC_OK; otherwise removes the temporary file and returns `status`. */
nnc_status atomic_file_finish(atomic_file *file, nnc_status status);

#endif
