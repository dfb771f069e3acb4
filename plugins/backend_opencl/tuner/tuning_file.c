/* Loading a tuning file, and saving it so that neither a crash nor another process loses a row. */
#include "tuner/tuning_file.h"

#include <nncore/util.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_FILE = 64 << 20 };

static nnc_status file_error(const nnc_host *host, const char *path, int error,
                             tuning_fault *fault) {
    snprintf(fault->message, sizeof fault->message, "%.380s: %s", path, strerror(error));
    return host->fail(NNC_ERROR_IO, "%s", fault->message);
}

static nnc_status read_rows(const nnc_host *host, const char *path, int file, tuning_table *table,
                            tuning_fault *fault) {
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return file_error(host, path, errno, fault);
    if (!S_ISREG(facts.st_mode))
        return file_error(host, path, S_ISDIR(facts.st_mode) ? EISDIR : EINVAL, fault);
    if (facts.st_size > LARGEST_FILE)
        return file_error(host, path, EFBIG, fault);
    char *text = host->allocate(host, (size_t)facts.st_size + 1, 1);
    if (!text)
        return NNC_ERROR_NO_MEMORY;
    const ssize_t size = read(file, text, (size_t)facts.st_size);
    const nnc_status status = size == facts.st_size
                                  ? tuning_parse(host, path, text, (size_t)size, table, fault)
                                  : file_error(host, path, size < 0 ? errno : EIO, fault);
    host->release(host, text);
    return status;
}

nnc_status tuning_load(const nnc_host *host, const char *path, tuning_table *table,
                       tuning_fault *fault) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno == ENOENT ? NNC_OK : file_error(host, path, errno, fault);
    const nnc_status status = read_rows(host, path, file, table, fault);
    close(file);
    return status;
}

/* Returns an errno value. The lock makes one name enough for the new file, so a process that was
 * killed while writing leaves nothing that piles up. */
static int replace_file(const char *path, const tuning_table *table) {
    char fresh[PATH_MAX + sizeof ".new"];
    snprintf(fresh, sizeof fresh, "%s.new", path);
    unlink(fresh);
    FILE *file = fopen(fresh, "wxe");
    if (!file)
        return errno;
    struct stat old;
    if (stat(path, &old) == 0)
        fchmod(fileno(file), old.st_mode & 0777);
    int error = tuning_write(file, table) && fsync(fileno(file)) == 0 ? 0 : errno;
    if (fclose(file) != 0 && !error)
        error = errno;
    if (!error && rename(fresh, path) != 0)
        error = errno;
    if (error)
        unlink(fresh);
    return error;
}

static nnc_status merge(const nnc_host *host, const char *path, const tuning_row *rows,
                        size_t count, tuning_table *table) {
    tuning_fault fault;
    NNC_TRY(tuning_load(host, path, table, &fault));
    for (size_t i = 0; i < count; i++)
        NNC_TRY(tuning_put(host, table, &rows[i]));
    const int error = replace_file(path, table);
    return error ? file_error(host, path, error, &fault) : NNC_OK;
}

nnc_status tuning_save(const nnc_host *host, const char *path, const tuning_row *rows,
                       size_t count) {
    /* A link stays a link. The lock is on the folder, which a rename does not replace. */
    char target[PATH_MAX], folder[PATH_MAX];
    tuning_fault fault;
    if (!realpath(path, target) && snprintf(target, sizeof target, "%s", path) >= PATH_MAX)
        return file_error(host, path, ENAMETOOLONG, &fault);
    memcpy(folder, target, strlen(target) + 1);
    const int lock = open(dirname(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return file_error(host, path, errno, &fault);
    tuning_table table = {0};
    int locked = flock(lock, LOCK_EX);
    while (locked != 0 && errno == EINTR)
        locked = flock(lock, LOCK_EX);
    const nnc_status status = locked == 0 ? merge(host, target, rows, count, &table)
                                          : file_error(host, path, errno, &fault);
    tuning_clear(host, &table);
    close(lock);
    return status;
}
