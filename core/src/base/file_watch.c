/* Goes by a file's size and times. A copy can keep the size and the time of modification, but
 * nothing keeps the time of the last status change. */
#include "base/file_watch.h"

#include <stdint.h>
#include <time.h>

enum { MILLISECOND = 1000000, LONGEST_TICK = 20 * MILLISECOND };

static int64_t nanoseconds_until(const struct timespec *then) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    const int64_t seconds = then->tv_sec - now.tv_sec;
    return seconds < 0 || seconds > 1 ? -1 : seconds * 1000000000 + then->tv_nsec - now.tv_nsec;
}

/* A write within the same tick of the kernel's clock would leave the times as they are. */
void file_watch_begin(const file_watch *watch) {
    for (int64_t left;
         (left = nanoseconds_until(&watch->facts.st_ctim)) >= 0 && left < LONGEST_TICK;)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND / 2}, NULL);
}

static bool times_equal(const struct timespec *a, const struct timespec *b) {
    return a->tv_sec == b->tv_sec && a->tv_nsec == b->tv_nsec;
}

static bool is_at_its_path(const file_watch *watch, struct stat *now) {
    return stat(watch->path, now) == 0 && now->st_dev == watch->facts.st_dev &&
           now->st_ino == watch->facts.st_ino;
}

bool file_watch_sees_change(file_watch *watch) {
    const struct stat *then = &watch->facts;
    struct stat now;
    if (watch->descriptor < 0 ? !is_at_its_path(watch, &now) : fstat(watch->descriptor, &now) != 0)
        return watch->descriptor >= 0;
    if (now.st_size != then->st_size || !times_equal(&now.st_mtim, &then->st_mtim))
        return true;
    if (times_equal(&now.st_ctim, &then->st_ctim))
        return false;
    const bool moved = !is_at_its_path(watch, &(struct stat){0});
    if (now.st_nlink == then->st_nlink && moved == watch->moved)
        return true;
    watch->facts = now;
    watch->moved = moved;
    return false;
}
