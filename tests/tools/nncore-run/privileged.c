/* The tool as a setgid program. */
#include "invoke.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* One that this user may give a file, other than the current one; else the current one. */
static gid_t another_group(void) {
    enum { NO_GROUP = 65534 };
    gid_t groups[256];
    for (int i = getgroups(NNC_COUNT(groups), groups); i-- > 0;)
        if (groups[i] != getgid())
            return groups[i];
    return geteuid() == 0 ? NO_GROUP : getgid();
}

/* The kernel marks a setgid program just as it does a setuid one. */
TEST(a_privileged_program_ignores_the_environment) {
    const char *ambient = scratch_text("ambient.ini", "[run]\nstreams = 7\n");
    const char *copy = scratch_copy("nncore-run", TOOL);
    REQUIRE(chmod(copy, 0700) == 0);
    CU_ASSERT(prints(invoke(copy, ambient, WORDS("settings")), "ambient.ini:2"));

    struct statvfs disk;
    if (another_group() == getgid() || statvfs(copy, &disk) != 0 || disk.f_flag & ST_NOSUID ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 || chown(copy, getuid(), another_group()) != 0)
        test_skip("a setgid program cannot be made or started here");
    REQUIRE(chmod(copy, S_ISGID | 0710) == 0);
    const outcome result = invoke(copy, ambient, WORDS("settings"));
    CU_ASSERT(prints(result, "run.streams") && !strstr(result.out, "ambient.ini"));
}
