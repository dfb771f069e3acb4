/* Follows /proc/self/cgroup into /sys/fs/cgroup. */
#include "base/cgroup.h"

#include "base/files.h"
#include "base/numbers.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Reads one group's own limit from its folder. */
typedef uint64_t limit_reader(const char *folder);

/* Zero if there is no such file, or it says "max" or -1. */
static uint64_t read_number(const char *folder, const char *file, size_t position) {
    char path[PATH_MAX + 32];
    uint64_t numbers[2];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    file_read_numbers(path, numbers, 2);
    return numbers[position] > INT64_MAX ? 0 : numbers[position];
}

/* A group has the files of one version only, so the other's read as zero. */
static uint64_t read_cpu_limit(const char *folder) {
    const uint64_t quota =
        read_number(folder, "cpu.max", 0) + read_number(folder, "cpu.cfs_quota_us", 0);
    const uint64_t period =
        quota ? read_number(folder, "cpu.max", 1) + read_number(folder, "cpu.cfs_period_us", 0) : 0;
    return period ? (quota + period - 1) / period : UINT64_MAX;
}

static uint64_t read_memory_limit(const char *folder) {
    const uint64_t bytes =
        read_number(folder, "memory.max", 0) + read_number(folder, "memory.limit_in_bytes", 0);
    return bytes ? bytes : UINT64_MAX;
}

/* A container may be told its path on the host, and see only the end of it mounted. */
static uint64_t least_along(const char *root, const char *mount, const char *group,
                            limit_reader *read) {
    char folder[PATH_MAX];
    const int top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s", root, mount);
    if (top >= (int)sizeof folder)
        return UINT64_MAX;
    for (;; group = strchrnul(group + 1, '/')) {
        snprintf(folder + top, sizeof folder - (size_t)top, "%s", group);
        if (!*group || access(folder, F_OK) == 0)
            break;
    }
    uint64_t least = read(folder);
    for (char *slash; (slash = strrchr(folder + top, '/'));) {
        *slash = '\0';
        least = smaller_of(least, read(folder));
    }
    return least;
}

static bool lists(char *controllers, const char *wanted) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

/* Each line is "ID:CONTROLLERS:PATH". That of v2 lists no controllers. */
static uint64_t find_limit(const char *root, const char *v1_mount, limit_reader *read) {
    char line[PATH_MAX];
    uint64_t least = UINT64_MAX;
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (!groups)
        return least;
    while (fgets(line, sizeof line, groups)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        const bool is_v2 = group && !*controllers;
        if (is_v2 || (group && lists(controllers, v1_mount + 1)))
            least = smaller_of(least, least_along(root, is_v2 ? "" : v1_mount, group, read));
    }
    fclose(groups);
    return least;
}

uint64_t cgroup_cpu_limit(const char *root) {
    return find_limit(root, "/cpu", read_cpu_limit);
}

uint64_t cgroup_memory_limit(const char *root) {
    return find_limit(root, "/memory", read_memory_limit);
}
