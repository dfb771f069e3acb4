/* Starts the tool, and reads what it printed. */
#include "invoke.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 32 };

const char *tool_path(void) {
    const char *standalone = getenv("NNCORE_STANDALONE_TOOL");
    return standalone ? standalone : TOOL;
}

bool tool_is_standalone(void) {
    return strcmp(tool_path(), TOOL) != 0;
}

outcome invoke(const char *program, const char *ambient_config, const char *const *arguments) {
    const char *words[MOST_WORDS] = {0};
    size_t count = 0;
    for (char *rest = (char *)scratch_format("%s", EMULATOR), *word;
         (word = strtok_r(rest, " ", &rest));)
        words[count++] = word;
    words[count++] = program;
    while (*arguments && count < MOST_WORDS - 1)
        words[count++] = *arguments++;
    const char *folder = scratch_path("");
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        ambient_config ? setenv("NNCORE_CONFIG", ambient_config, 1) : unsetenv("NNCORE_CONFIG");
        if (chdir(folder) == 0 && freopen("out.txt", "w", stdout) &&
            freopen("errors.txt", "w", stderr))
            execvp(words[0], (char *const *)words);
        _exit(127);
    }
    int how = 0;
    REQUIRE(child > 0 && waitpid(child, &how, 0) == child);
    return (outcome){WIFEXITED(how) ? WEXITSTATUS(how) : -WTERMSIG(how),
                     scratch_read(scratch_path("out.txt"), NULL),
                     scratch_read(scratch_path("errors.txt"), NULL)};
}

static bool exited_with(outcome result, int status) {
    if (result.status != status)
        printf("\n    wanted exit status %d, got %d\n%s%s", status, result.status, result.out,
               result.errors);
    return result.status == status;
}

bool prints(outcome result, const char *text) {
    return exited_with(result, 0) && text_contains(result.out, text);
}

bool refuses(outcome result, int status, const char *text) {
    const char *message = strstr(result.errors, "nncore-run: ");
    if (message && strstr(message, "\nnncore-run: "))
        printf("\n    more than one message:\n%s", result.errors);
    return exited_with(result, status) && text_contains(message, text) && message &&
           !strstr(message, "\nnncore-run: ");
}

const cJSON *json_of(outcome result) {
    static cJSON *latest;
    REQUIRE(exited_with(result, 0));
    cJSON_Delete(latest);
    latest = cJSON_ParseWithOpts(result.out, NULL, true);
    REQUIRE(latest);
    return latest;
}

const cJSON *json_at(const cJSON *root, const char *path) {
    for (char *rest = (char *)scratch_format("%s", path), *step;
         root && (step = strsep(&rest, "/"));)
        root = cJSON_IsArray(root) ? cJSON_GetArrayItem(root, (int)strtol(step, NULL, 10))
                                   : cJSON_GetObjectItemCaseSensitive(root, step);
    if (!root)
        printf("\n    the JSON has no %s\n", path);
    REQUIRE(root);
    return root;
}
