/* Asks the kernel for the limits, and for what is in use. */
#include "base/process_memory.h"

#include "base/cgroup.h"
#include "base/files.h"
#include "base/numbers.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* The fields of /proc/self/statm, in pages. */
enum { MAPPED, RESIDENT, RESIDENT_IN_FILES, TEXT, LIBRARIES, DATA, FIELD_COUNT };

/* This part of the capacity goes to page tables and the kernel's other books. */
enum { KERNEL_SHARE = 128 };

uint64_t process_memory_capacity(void) {
    struct sysinfo machine;
    const uint64_t installed =
        sysinfo(&machine) == 0 ? ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit
                               : UINT64_MAX;
    const uint64_t capacity = smaller_of(smaller_of(installed, SIZE_MAX), cgroup_memory_limit(""));
    return capacity - capacity / KERNEL_SHARE;
}

static uint64_t left_of(uint64_t limit, uint64_t used_pages) {
    const uint64_t used = used_pages * (uint64_t)sysconf(_SC_PAGESIZE);
    return limit > used ? limit - used : 0;
}

static uint64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur
                                                                               : UINT64_MAX;
}

uint64_t process_memory_headroom(uint64_t capacity) {
    uint64_t used[FIELD_COUNT];
    file_read_numbers("/proc/self/statm", used, FIELD_COUNT);
    return smaller_of(left_of(capacity, used[RESIDENT] - used[RESIDENT_IN_FILES]),
                      smaller_of(left_of(resource_limit(RLIMIT_AS), used[MAPPED]),
                                 left_of(resource_limit(RLIMIT_DATA), used[DATA])));
}
