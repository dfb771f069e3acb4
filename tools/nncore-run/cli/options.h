/* The options of the command line. */
#ifndef NNCORE_RUN_CLI_OPTIONS_H
#define NNCORE_RUN_CLI_OPTIONS_H

#include "data/image.h"

#include <stdio.h>

/* The groups of options that a command takes. */
enum {
    OPTIONS_COMMON = 1 << 0,
    OPTIONS_MODEL = 1 << 1,
    OPTIONS_SHAPE = 1 << 2,
    OPTIONS_INPUT = 1 << 3,
    OPTIONS_RUN = 1 << 4,
    OPTIONS_BENCH = 1 << 5,
    OPTIONS_PLAN = 1 << 6,
    OPTIONS_TIME_LIMIT = 1 << 7,
    OPTIONS_CHECK = 1 << 8,
    OPTIONS_GENERATE = 1 << 9,
    OPTIONS_TOLERANCE = 1 << 10,
    OPTIONS_COMPARE = 1 << 11,
    OPTIONS_VERIFY = 1 << 12,
};

/* Ends with NULL, unless it is empty. */
typedef struct word_list {
    const char **words;
    size_t count;
} word_list;

typedef struct generate_options {
    const char *prompt;
    const char *encoder_input;
    const char *variant;
    uint64_t max_tokens;
    bool ignore_end;
    const char *temperature; /* zero differs from none */
    uint64_t top_k;
    double top_p;
    uint64_t seed;
} generate_options;

/* What was not given is zero. */
typedef struct options {
    uint64_t used; /* a bit for each option */
    word_list operands;
    bool may_name_command; /* there is a first operand, and no "--" before it */
    bool help;
    bool version;
    bool json;
    bool verbose;
    const char *config;
    word_list settings;
    const char *target;
    const char *planner;
    const char *threads;
    word_list shapes;
    const char *state;
    word_list outputs;

    word_list inputs;
    pixel_format pixels;
    const char *labels;
    const char *output_dir;

    bool strict;
    double tolerance;
    word_list against;
    word_list models;

    uint64_t repeat;
    word_list ranges;
    bool profile;
    const char *trace;

    const char *csv;
    const char *svg;
    bool compare;
    uint64_t capacity;
    double time_limit;

    generate_options generate;

    uint64_t start_ns; /* when main() began */
} options;

/* Release the options whatever the outcome. */
nnc_status options_parse(int argc, char **argv, options *parsed);
/* Fails if an option that was given is in none of these groups. */
nnc_status options_check_groups(const options *parsed, uint32_t groups);
void options_release(options *parsed);
void options_print_help(uint32_t groups);

#endif
