/* nncore-run verify-plugin FILE.so: the parent, which never loads the plugin. */
#include "commands/commands.h"
#include "verify/suite.h"

#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 30 };

typedef struct supervisor {
    suite plan;
    double seconds;
    verdict_list verdicts;
    bool finished;
} supervisor;

static void report(supervisor *s, const event *outcome) {
    verdicts_add(&s->verdicts, outcome->result, outcome->title, outcome->detail);
    s->plan.first_check = outcome->check + 1;
    s->finished = outcome->essential && outcome->result == FAILED;
}

static _Noreturn void be_child(suite *plan, const int ends[2]) {
    close(ends[0]);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(STDERR_FILENO, STDOUT_FILENO); /* whatever a plugin prints is no part of the result */
    plan->pipe = ends[1];
    suite_run(plan);
    _exit(EXIT_SUCCESS);
}

/* Reports outcomes until the child is done or gone. Returns whether it ran out of time instead. */
static bool listen_to(supervisor *s, int pipe, event *under_way) {
    const int patience_ms = (int)fmin(ceil(s->seconds * 1e3), INT_MAX);
    while (!s->finished) {
        event next;
        if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, patience_ms) == 0)
            return true;
        if (read(pipe, &next, sizeof next) != (ssize_t)sizeof next ||
            (unsigned)next.result >= VERDICT_COUNT)
            break;
        next.title[sizeof next.title - 1] = next.detail[sizeof next.detail - 1] = '\0';
        if (next.kind == EVENT_DONE) {
            s->finished = true;
        } else if (next.kind == EVENT_BEGUN) {
            *under_way = next;
        } else {
            report(s, &next);
            *under_way = (event){.essential = true, .title = "between checks"};
        }
    }
    return false;
}

static nnc_status run_child(supervisor *s) {
    int ends[2];
    if (pipe(ends) != 0)
        return fail_on_file("verify-plugin", "make a pipe");
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0)
        be_child(&s->plan, ends);
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return fail_on_file("verify-plugin", "start a process");
    }
    event last = {.essential = true, .title = "loading again"};
    const bool hung = listen_to(s, ends[0], &last);
    int how = 0;
    close(ends[0]);
    kill(child, SIGKILL);
    waitpid(child, &how, 0);
    if (s->finished)
        return NNC_OK;
    last.result = FAILED;
    if (hung)
        snprintf(last.detail, sizeof last.detail, "it hung: no answer in %g s (see --time-limit)",
                 s->seconds);
    else if (WIFSIGNALED(how))
        snprintf(last.detail, sizeof last.detail, "it crashed: %s", strsignal(WTERMSIG(how)));
    else
        snprintf(last.detail, sizeof last.detail, "it crashed: the process exited with status %d",
                 WEXITSTATUS(how));
    report(s, &last);
    return NNC_OK;
}

nnc_status command_verify_plugin(const options *given, nnc_runtime *runtime) {
    (void)runtime;
    char path[PATH_MAX];
    if (!realpath(given->operands.words[0], path))
        return fail_on_file(given->operands.words[0], "open");
    supervisor s = {.plan = {.path = path, .given = given},
                    .seconds = given->time_limit > 0 ? given->time_limit : DEFAULT_SECONDS,
                    .verdicts = verdicts_begin(given->json)};
    nnc_status status = NNC_OK;
    while (status == NNC_OK && !s.finished)
        status = run_child(&s);
    verdicts_end(&s.verdicts);
    return status == NNC_OK && s.verdicts.counts[FAILED] ? TOOL_REPORTED : status;
}
