/* Help, wrong usage and settings. */
#include "invoke.h"

#include <stdlib.h>

static const char *const commands[] = {"run",      "check",        "bench",    "plan",
                                       "inspect",  "compile",      "generate", "plugins",
                                       "settings", "verify-plugin"};

static const char *without_escapes(char *page) {
    char *end = page;
    for (const char *at = page; *at; at++)
        if (*at != '\\')
            *end++ = *at;
    *end = '\0';
    return page;
}

TEST(help_and_both_manuals_cover_every_command_and_option) {
    const char *man_page =
        without_escapes(scratch_read(SOURCE_DIR "/packaging/nncore-run.1", NULL));
    const char *docs = scratch_read(SOURCE_DIR "/docs/command-line.md", NULL);
    const outcome overview = RUN("--help");
    for (size_t i = 0; i < NNC_COUNT(commands); i++) {
        const outcome help = RUN(commands[i], "-h");
        CU_ASSERT(prints(overview, scratch_format("\n  %s ", commands[i])));
        CU_ASSERT(prints(help, scratch_format("Usage: nncore-run %s ", commands[i])));
        CU_ASSERT(text_contains(man_page, scratch_format(" %s", commands[i])));
        for (const char *line = help.out; (line = strstr(line + 1, "\n  --"));) {
            const char *option = scratch_format("%.*s", (int)strcspn(line + 3, " "), line + 3);
            CU_ASSERT(strstr(man_page, option) && strstr(docs, option));
        }
    }
    CU_ASSERT(prints(RUN("--version"), "nncore-run " NNCORE_VERSION));
    CU_ASSERT(prints(RUN("bench", "--version"), "nncore-run " NNCORE_VERSION));
    CU_ASSERT(prints(RUN("help"), "Commands:") && prints(RUN("help", "plan"), "--capacity"));
}

TEST(wrong_usage_exits_with_two) {
    CU_ASSERT(refuses(invoke(tool_path(), NULL, (const char *[]){NULL}), 2, "expected MODEL"));
    CU_ASSERT(refuses(RUN("chek", "dir"), 2, "'chek' is neither a command nor a file"));
    CU_ASSERT(refuses(RUN("check"), 2, "expected DIR..."));
    CU_ASSERT(refuses(RUN("m.onnx", "x.npy"), 2, "inputs follow --input"));
    CU_ASSERT(refuses(RUN("m.onnx", "--inptu", "x"), 2, "unknown option '--inptu'"));
    CU_ASSERT(refuses(RUN("m.onnx", "--input", "--json"), 2, "--input needs a value"));
    CU_ASSERT(refuses(RUN("m.onnx", "--repeat=3"), 2, "does not apply"));
    CU_ASSERT(refuses(RUN("m.onnx", "--std", "1,0,1"), 2, "divided by zero"));
    CU_ASSERT(refuses(RUN("m.onnx", "--mean", "0.5.5"), 2, "expected one number"));
    CU_ASSERT(refuses(RUN("plan", "p.csv", "--csv", "-"), 2, "expected a path"));
    CU_ASSERT(refuses(RUN(DEMO "fashion.onnx", "--input", "picture="), 2, "gives no file"));
    CU_ASSERT(refuses(RUN("plan", "p.csv", "--shape", "1x2"), 2, "--shape applies to a model"));
    CU_ASSERT(refuses(RUN("bench", "m.onnx", "--repeat", "0"), 2, "--repeat '0': expected"));
    CU_ASSERT(refuses(RUN("plan", "p.csv", "--capacity", "lots"), 2, "expected a size"));
    CU_ASSERT(refuses(RUN("plugins", "--threads", "x"), 2, "run.threads = 'x'"));
    CU_ASSERT(
        refuses(RUN("plugins", "--set", "run.thread=1"), 2, "nearest known key is 'run.threads'"));
    CU_ASSERT(refuses(RUN(DEMO "fashion.onnx", "--shape", "1x"), 2, "expected NAME=1x3x224x224"));
    CU_ASSERT(refuses(RUN("compile", DEMO "fashion.onnx"), 2, "cache.directory"));
}

TEST(options_stand_anywhere_and_values_may_be_negative) {
    static const char model[] = DEMO "fashion.onnx";
    static const char picture[] = DEMO "sample.png";
    const outcome plain = RUN(model, "--input", picture, "--mean=-3", "--std=-2");
    CU_ASSERT(prints(plain, "float32 1x10") &&
              !strstr(RUN(model, "--input", picture).out, plain.out));
    setenv("POSIXLY_CORRECT", "1", 1);
    CU_ASSERT(
        prints(RUN("--mean", "-3", "run", model, "--std", "-2", "--input", picture), plain.out));
    unsetenv("POSIXLY_CORRECT");
    CU_ASSERT(prints(RUN("inspect", "--", scratch_copy("--json", model) + strlen(scratch_path(""))),
                     "Inputs:"));
    CU_ASSERT(refuses(RUN("--", "plugins"), 2, "'plugins' is neither a command nor a file"));
    CU_ASSERT(refuses(RUN("plugins", "--json=1"), 2, "--json takes no value"));
    CU_ASSERT(refuses(RUN("plugins", "--config"), 2, "--config needs a value"));
    CU_ASSERT(refuses(RUN("plugins", "-json"), 2, "unknown option '-json'"));
}

static const char *threads_in(outcome result) {
    const cJSON *entry = json_at(json_of(result), "run.threads");
    return scratch_format("%s from %s", json_at(entry, "value")->valuestring,
                          json_at(entry, "origin")->valuestring);
}

TEST(flags_outrank_set_which_outranks_the_files) {
    const char *ambient = scratch_text("ambient.ini", "[run]\nthreads = 2");
    scratch_text("given.ini", "[run]\nthreads = 3");
    CU_ASSERT(text_contains(threads_in(RUN("settings", "--json")), "0 from default"));
    CU_ASSERT(text_contains(threads_in(invoke(tool_path(), ambient, WORDS("settings", "--json"))),
                            "ambient.ini:2"));
    CU_ASSERT(
        text_contains(threads_in(invoke(tool_path(), ambient,
                                        WORDS("--config", "given.ini", "settings", "--json"))),
                      "3 from given.ini:2"));
    CU_ASSERT(text_contains(
        threads_in(RUN("settings", "--json", "--set", "run.threads=4", "--config=given.ini")),
        "4 from command line"));
    CU_ASSERT(text_contains(
        threads_in(RUN("settings", "--json", "--threads", "5", "--set", "run.threads=4")),
        "5 from"));
    CU_ASSERT(prints(RUN("plugins", "--config", "given.ini", "--set", "plugin.opencl.enabled=off"),
                     "format onnx"));
}

TEST(bad_settings_and_plugins_get_one_message) {
    scratch_text("typo.ini", "[memory]\n\nplaner = naive\n");
    CU_ASSERT(refuses(
        RUN("plugins", "--config", "typo.ini"), 1,
        "typo.ini:3: unknown key 'memory.planer'; the nearest known key is 'memory.planner'"));
    CU_ASSERT(refuses(RUN("plugins", "--config", "none.ini"), 1, "none.ini: cannot open"));
    scratch_text("gone.ini", "[plugin.gone]\nfile = gone.so\n[plugin.opencl]\nenabled = off");
    const outcome run =
        RUN(DEMO "fashion.onnx", "--input", DEMO "sample.png", "--config", "gone.ini");
    const char *reason = tool_is_standalone()
                             ? "a standalone build has only the plugins that are linked in"
                             : "cannot open it: No such file";
    CU_ASSERT(prints(run, " at 9,") &&
              refuses(run, 0, scratch_format("gone.so did not load: %s", reason)));
    const cJSON *listed =
        json_at(json_of(RUN("plugins", "--json", "--config", "gone.ini")), "plugins/0");
    CU_ASSERT(cJSON_IsFalse(json_at(listed, "loaded")));
    CU_ASSERT(text_contains(json_at(listed, "reason")->valuestring, reason));
}
