/* Telling whether a file still holds what it did when it was opened. */
#ifndef CORE_BASE_FILE_WATCH_H
#define CORE_BASE_FILE_WATCH_H

#include <stdbool.h>
#include <sys/stat.h>

typedef struct file_watch {
    const char *path; /* absolute */
    int descriptor;   /* or -1, to go by the path */
    struct stat facts;
    bool moved; /* the path has come to name another file, or none */
} file_watch;

/* Call it once `facts` are filled in, and before the file is first read. Waits a few milliseconds
 * for a file that was written just now. */
void file_watch_begin(const file_watch *watch);

/* Renaming, linking and deleting the file are no change. */
bool file_watch_sees_change(file_watch *watch);

#endif
