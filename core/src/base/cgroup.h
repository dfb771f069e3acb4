/* What the process's control groups allow it, in cgroup v1 and v2. */
#ifndef CORE_BASE_CGROUP_H
#define CORE_BASE_CGROUP_H

#include <stdint.h>

/* Each gives the least along the path from the process's group to the root, or UINT64_MAX for no
 * limit. `root` is the folder that holds proc/ and sys/: "" but in tests. */
uint64_t cgroup_cpu_limit(const char *root); /* in cores, rounded up */
uint64_t cgroup_memory_limit(const char *root);

#endif
