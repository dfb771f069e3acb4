/* The progress line of a plan's search. */
#include "support/scratch.h"
#include "tools/nncore-run/invoke.h"

#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(shows_progress_only_on_a_terminal) {
    if (*EMULATOR)
        test_skip("the tool is started without its emulator");
    test_random random = {3};
    FILE *file = fopen(scratch_path("hard.csv"), "w");
    REQUIRE(file);
    fputs("id,lower,upper,size\n", file);
    for (int i = 0; i < 5000; i++)
        fprintf(file, "%d,%d,%d,%d\n", i, i, i + (int)random_int(&random, 1, 300),
                (int)random_int(&random, 1000, 2000));
    fclose(file);
    const char *path = scratch_path("hard.csv");
    CU_ASSERT_STRING_EQUAL(RUN("plan", path, "--time-limit", "0.3").errors, "");
    int terminal = -1;
    const pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    if (child == 0)
        _exit(execl(TOOL, TOOL, "plan", path, "--time-limit", "60", NULL));
    char shown[64] = "";
    REQUIRE(child > 0 && read(terminal, shown, sizeof shown - 1) > 0);
    CU_ASSERT(text_contains(shown, "\rsearching: "));
    kill(child, SIGTERM);
    waitpid(child, NULL, 0);
    close(terminal);
}
