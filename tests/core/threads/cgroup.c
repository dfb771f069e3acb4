/* The limits of control groups, in made-up trees of /proc and /sys. */
#include "base/cgroup.h"
#include "support/scratch.h"

static void put(const char *root, const char *file, const char *text) {
    scratch_text(scratch_format("%s/sys/fs/cgroup/%s", root, file), text);
}

static const char *joining(const char *root, const char *groups) {
    scratch_text(scratch_format("%s/proc/self/cgroup", root), groups);
    return scratch_path(root);
}

TEST(the_least_limit_along_the_path_counts_in_v2) {
    put("v2", "a/cpu.max", "250000 100000\n");
    put("v2", "a/b/cpu.max", "800000 100000\n");
    put("v2", "a/b/c/cpu.max", "max 100000\n");
    put("v2", "other/cpu.max", "100000 100000\n");
    put("v2", "a/memory.max", "max\n");
    put("v2", "a/b/memory.max", "4096\n");
    CU_ASSERT_EQUAL(cgroup_cpu_limit(joining("v2", "0::/a/b/c\n")), 3);
    CU_ASSERT_EQUAL(cgroup_memory_limit(joining("v2", "0::/a/b/c\n")), 4096);
    CU_ASSERT_EQUAL(cgroup_memory_limit(joining("v2", "0::/a\n")), UINT64_MAX);
    CU_ASSERT_EQUAL(cgroup_cpu_limit(joining("v2", "0::/\n")), UINT64_MAX);
    CU_ASSERT_EQUAL(cgroup_cpu_limit(scratch_path("nowhere")), UINT64_MAX);
}

TEST(v1_is_found_even_where_a_container_sees_only_its_own_group) {
    put("v1", "cpu/cpu.cfs_quota_us", "400000\n");
    put("v1", "cpu/cpu.cfs_period_us", "100000\n");
    put("v1", "cpu/job/cpu.cfs_quota_us", "100000\n");
    put("v1", "cpu/job/cpu.cfs_period_us", "50000\n");
    put("v1", "cpu/free/cpu.cfs_quota_us", "-1\n");
    put("v1", "cpu/free/cpu.cfs_period_us", "100000\n");
    put("v1", "memory/memory.limit_in_bytes", "8192\n");
    CU_ASSERT_EQUAL(cgroup_cpu_limit(joining("v1", "5:cpuset:/job\n4:cpu,cpuacct:/free\n")), 4);
    CU_ASSERT_EQUAL(cgroup_cpu_limit(joining("v1", "4:cpuacct,cpu:/docker/abc/job\n0::/\n")), 2);
    CU_ASSERT_EQUAL(cgroup_cpu_limit(joining("v1", "4:cpu:/docker/abc\n")), 4);
    CU_ASSERT_EQUAL(cgroup_memory_limit(joining("v1", "3:memory:/docker/abc\n")), 8192);
}
