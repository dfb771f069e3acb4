/* nncore-run: finds the command, runs it, and turns its outcome into the exit status. */
#include "cli/session.h"
#include "commands/commands.h"
#include "support/clock.h"

#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

enum {
    SETTINGS_OPTIONS = OPTIONS_COMMON | OPTIONS_MODEL,
    MODEL_OPTIONS = SETTINGS_OPTIONS | OPTIONS_SHAPE,
};

typedef struct command {
    const char *name;
    const char *operands; /* NULL for none; with "..." for several */
    uint32_t option_groups;
    nnc_status (*run)(const options *given, nnc_runtime *runtime);
    const char *summary;
    const char *details;
    bool without_runtime;
} command;

/* The first is the one that needs no name. */
static const command commands[] = {
    {"run", "MODEL", MODEL_OPTIONS | OPTIONS_INPUT | OPTIONS_RUN, command_run,
     "Run a model once, and print a summary of each output",
     "Pictures are resized to the input. Give every input; --input NAME=zeros fills one with "
     "zeros.\n"
     "With no --input at all, every input holds zeros."},
    {"check", "DIR...", SETTINGS_OPTIONS | OPTIONS_CHECK | OPTIONS_TOLERANCE, command_check,
     "Run test-data folders, and compare with their expected outputs",
     "A folder holds model.onnx or model.tflite, and test_data_set_N/input_K and output_K\n"
     "as .pb or .npy. rtol and atol come from data.json, else are 1e-3 and 1e-5.\n"
     "The sets run in order, on one context, so that state carries over.\n"
     "A model that is refused as unsupported counts as skipped."},
    {"compare", "MODEL", MODEL_OPTIONS | OPTIONS_INPUT | OPTIONS_TOLERANCE | OPTIONS_COMPARE,
     command_compare, "Run a model in two ways, and name the first tensor that differs",
     "One run has the options as given, and the other has those of --against over them.\n"
     "An error is the largest difference, as a share of the other run's largest value.\n"
     "Up to 0.001 is allowed by default. An input that is not given holds seeded random values."},
    {"bench", "MODEL", MODEL_OPTIONS | OPTIONS_INPUT | OPTIONS_BENCH, command_bench, "Time a model",
     "An input that is not given holds seeded random values."},
    {"generate", "FOLDER", SETTINGS_OPTIONS | OPTIONS_GENERATE, command_generate,
     "Generate tokens with an exported language or speech model, and time that",
     "Each token is the likeliest, unless --temperature, --top-k or --top-p is given."},
    {"plan", "MODEL|FILE.csv", MODEL_OPTIONS | OPTIONS_PLAN | OPTIONS_TIME_LIMIT, command_plan,
     "Plan memory without running, and tell what a model will cost",
     "A CSV file has the columns id,lower,upper,size, with upper exclusive."},
    {"inspect", "MODEL", MODEL_OPTIONS, command_inspect,
     "List inputs, outputs and operators, and where each node runs and why",
     "Nodes are listed for the shapes of --shape; any other open dimension is 1."},
    {"compile", "MODEL", MODEL_OPTIONS, command_compile, "Fill cache.directory ahead of time",
     "Give the settings and shapes that later runs will have. The folder may then be read-only."},
    {"plugins", NULL, SETTINGS_OPTIONS, command_plugins,
     "List the plugins, devices and strategies that loaded, and why any did not", NULL},
    {"settings", NULL, SETTINGS_OPTIONS, command_settings,
     "List the settings in force, and where each came from", NULL},
    {"verify-plugin", "FILE.so", OPTIONS_COMMON | OPTIONS_TIME_LIMIT | OPTIONS_VERIFY,
     command_verify_plugin, "Run the conformance suite on a plugin",
     "Checks the ABI, planners on random problems, and backends against the reference for each\n"
     "operator that they list. One that runs in no sample fails.\n"
     "The plugin is loaded in other processes, so it may crash or hang.",
     .without_runtime = true},
};

static void print_overview(void) {
    puts("Usage: nncore-run MODEL [--input [NAME=]FILE]... [OPTION]...\n"
         "       nncore-run COMMAND [OPERAND]... [OPTION]...\n\n"
         "Runs, checks, times and explains ONNX and TensorFlow Lite models.\n\nCommands:");
    for (const command *entry = commands; entry < commands + NNC_COUNT(commands); entry++)
        printf("  %-14s %s\n", entry->name, entry->summary);
    puts("");
    options_print_help(commands[0].option_groups);
    puts("\nExample:\n  nncore-run model.onnx --input cat.png --std 255 --labels labels.txt\n\n"
         "`nncore-run COMMAND --help` lists a command's own options.\n"
         "Exit status: 0 done, 1 failed, 2 wrong usage.");
}

static void print_help(const command *chosen) {
    printf("Usage: nncore-run %s %s%s[OPTION]...\n\n%s.\n", chosen->name,
           chosen->operands ? chosen->operands : "", chosen->operands ? " " : "", chosen->summary);
    printf("%s%s\n", chosen->details ? chosen->details : "", chosen->details ? "\n" : "");
    options_print_help(chosen->option_groups);
}

/* Removes the command's name from the operands. NULL if the first is not one. */
static const command *take_command(options *given) {
    const char **words = given->operands.words;
    for (size_t i = 0; given->may_name_command && i < NNC_COUNT(commands); i++)
        if (strcmp(commands[i].name, words[0]) == 0) {
            memmove(words, words + 1, given->operands.count-- * sizeof *words);
            return &commands[i];
        }
    return NULL;
}

static nnc_status check_operands(const command *chosen, bool named, const word_list *operands) {
    const char *first = operands->count ? operands->words[0] : NULL;
    if (!named && first && !strpbrk(first, "./") && access(first, F_OK) != 0)
        return fail_usage("'%s' is neither a command nor a file", first);
    if (!first && chosen->operands)
        return fail_usage("expected %s%s", chosen->operands, named ? "" : " or COMMAND");
    if (chosen->operands && strstr(chosen->operands, "..."))
        return NNC_OK;
    const size_t most = chosen->operands ? 1 : 0;
    if (operands->count > most)
        return fail_usage("unexpected argument '%s'%s", operands->words[most],
                          chosen->option_groups & OPTIONS_INPUT ? "; inputs follow --input" : "");
    return NNC_OK;
}

static nnc_status dispatch(const command *named, const options *given) {
    const command *chosen = named ? named : commands;
    NNC_TRY(options_check_groups(given, chosen->option_groups));
    if (given->version) {
        printf("nncore-run %s\n", nnc_version());
        return NNC_OK;
    }
    if (given->help) {
        named ? print_help(named) : print_overview();
        return NNC_OK;
    }
    NNC_TRY(check_operands(chosen, named != NULL, &given->operands));
    nnc_runtime *runtime = NULL;
    if (!chosen->without_runtime)
        NNC_TRY(open_runtime(given, &runtime));
    nnc_status status = chosen->run(given, runtime);
    if (status > NNC_OK) /* destroying the runtime may replace the library's message */
        status = fail("%s", nnc_last_error());
    nnc_runtime_destroy(runtime);
    return status;
}

int main(int argc, char **argv) {
    options given = {.start_ns = now_ns()};
    /* Numbers and letter case follow C's rules, even if a driver calls setlocale(). */
    uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    if (argc > 1 && strcmp(argv[1], "help") == 0)
        argv[1] = "--help";
    nnc_status status = options_parse(argc, argv, &given);
    const command *named = take_command(&given);
    if (status == NNC_OK)
        status = dispatch(named, &given);
    options_release(&given);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == NNC_OK)
        status = fail_on_file("standard output", "write");
    if (status == NNC_OK)
        return EXIT_SUCCESS;
    if (status != TOOL_REPORTED)
        print_message("%s", failure_message(status));
    if (status != TOOL_USAGE)
        return EXIT_FAILURE;
    fprintf(stderr, "Try 'nncore-run %s%s--help'.\n", named ? named->name : "", named ? " " : "");
    return EXIT_USAGE;
}
