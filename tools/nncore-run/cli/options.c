/* The table of options, and how each value is read. */
#include "cli/options.h"

#include "support/allocate.h"
#include "support/text.h"

#include <nncore/text.h>

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* Stores an option's value in its field. A failure's message says what was expected. */
typedef nnc_status (*value_reader)(const char *text, void *field);

static nnc_status read_word(const char *text, void *field) {
    *(const char **)field = text;
    return *text ? NNC_OK : fail_usage("expected a value");
}

static nnc_status read_output_path(const char *text, void *field) {
    if (strcmp(text, "-") == 0)
        return fail_usage("expected a path; standard output is for the result");
    return read_word(text, field);
}

static nnc_status append_word(const char *text, void *field) {
    word_list *list = field;
    list->words = reallocate(list->words, list->count + 2, sizeof *list->words);
    list->words[list->count++] = text;
    list->words[list->count] = NULL;
    return NNC_OK;
}

static nnc_status read_count(const char *text, void *field) {
    enum { MOST = 100 * 1000 * 1000 };
    char *end = NULL;
    const long long count = strtoll(text, &end, 10);
    if (*end || count < 1 || count > MOST)
        return fail_usage("expected a whole number from 1 to %d", MOST);
    *(uint64_t *)field = (uint64_t)count;
    return NNC_OK;
}

static nnc_status read_seed(const char *text, void *field) {
    char *end = NULL;
    errno = 0;
    *(uint64_t *)field = strtoull(text, &end, 10);
    if (*end || errno || *text < '0' || *text > '9')
        return fail_usage("expected a whole number of zero or more, below 2^64");
    return NNC_OK;
}

static nnc_status read_share(const char *text, void *field) {
    char *end = NULL;
    const float share = strtof(text, &end);
    *(double *)field = share;
    return !*end && share > 0 && share <= 1 ? NNC_OK : fail_usage("expected a number in (0, 1]");
}

static nnc_status read_seconds(const char *text, void *field) {
    char *end = NULL;
    const double seconds = strtod(text, &end);
    if ((*end && strcmp(end, "s") != 0) || !isfinite(seconds) || seconds <= 0)
        return fail_usage("expected a number of seconds above zero");
    *(double *)field = seconds;
    return NNC_OK;
}

static nnc_status read_bytes(const char *text, void *field) {
    uint64_t *bytes = field;
    if (!nnc_parse_size(text, bytes) || *bytes < 1 || *bytes > INT64_MAX)
        return fail_usage("expected a size above zero, such as 1048576 or 4MiB");
    return NNC_OK;
}

static nnc_status read_channels(const char *text, void *field) {
    channel_values *channels = field;
    for (channels->count = 0; channels->count < MOST_CHANNELS;) {
        char *end = NULL;
        const double value = strtod(text, &end);
        if (end == text || !isfinite(value))
            break;
        channels->values[channels->count++] = value;
        if (!*end)
            return NNC_OK;
        if (*end != ',' && *end != ' ')
            break;
        text = end + 1;
    }
    return fail_usage("expected one number, or one for each channel, such as 123.7,116.3,103.5");
}

static nnc_status read_divisors(const char *text, void *field) {
    const channel_values *channels = field;
    NNC_TRY(read_channels(text, field));
    for (size_t i = 0; i < channels->count; i++)
        if (channels->values[i] == 0)
            return fail_usage("pixels cannot be divided by zero");
    return NNC_OK;
}

static nnc_status read_level(const char *text, void *field) {
    char *end = NULL;
    const double level = *(double *)field = strtod(text, &end);
    return end > text && !*end && level >= 0 && level <= 255
               ? NNC_OK
               : fail_usage("expected a number from 0 to 255");
}

/* Numbers that follow `separators`, one each, up to the end of the text. Returns how many. */
static size_t read_numbers(const char *text, const char *separators, int32_t *const *numbers) {
    for (size_t count = 0; isdigit((unsigned char)*text); text++) {
        char *end = NULL;
        const long long number = strtoll(text, &end, 10);
        if (number > INT32_MAX)
            break;
        *numbers[count] = (int32_t)number;
        text = end;
        if (!*text)
            return count + 1;
        if (tolower((unsigned char)*text) != separators[count++])
            break;
    }
    return 0;
}

static nnc_status read_frame(const char *text, void *field) {
    static const char *const formats[] = {
        "rgb:", "bgr:", "rgba:", "bgra:", "grey:", "nv12:", "nv21:", "i420:", "yuyv:", "uyvy:"};
    nnc_frame_spec *frame = field;
    int32_t *const numbers[] = {&frame->width, &frame->height, &frame->stride};
    for (frame->format = 0; frame->format < (int32_t)NNC_COUNT(formats); frame->format++) {
        const size_t length = strlen(formats[frame->format]);
        if (strncasecmp(text, formats[frame->format], length) == 0 &&
            read_numbers(text + length, "x:", numbers) >= 2 && frame->width > 0)
            return NNC_OK;
    }
    return fail_usage("expected rgb, bgr, rgba, bgra, grey, nv12, nv21, i420, yuyv or uyvy, a size "
                      "and perhaps a stride, as in nv12:1280x720:1344");
}

static nnc_status read_crop(const char *text, void *field) {
    nnc_frame_spec *frame = field;
    int32_t *const numbers[] = {&frame->crop_width, &frame->crop_height, &frame->crop_x,
                                &frame->crop_y};
    return read_numbers(text, "x++", numbers) == 4 && frame->crop_width && frame->crop_height
               ? NNC_OK
               : fail_usage("expected a size and a corner, as in 720x720+280+0");
}

typedef struct option_rule {
    const char *name;
    const char *value; /* NULL for a flag */
    uint32_t group;
    value_reader read;
    size_t field;
    const char *help;
} option_rule;

#define FIELD(name) offsetof(options, name)

static const option_rule rules[] = {
    {"input", "[NAME=]FILE", OPTIONS_INPUT, append_word, FIELD(inputs),
     ".npy, .pb, PNG, JPEG, raw bytes or `zeros`; unnamed ones go in order"},
    {"mean", "M[,M,M]", OPTIONS_INPUT, read_channels, FIELD(pixels.mean),
     "subtract from pixels, which run from 0 to 255"},
    {"std", "S[,S,S]", OPTIONS_INPUT, read_divisors, FIELD(pixels.std),
     "then divide by; both go in the model's channel order"},
    {"bgr", NULL, OPTIONS_INPUT, NULL, FIELD(pixels.bgr), "feed pictures as blue, green, red"},
    {"frame", "nv12:WxH[:STRIDE]", OPTIONS_INPUT, read_frame, FIELD(pixels.frame),
     "the first input takes raw frames of this format and size"},
    {"crop", "WxH+X+Y", OPTIONS_INPUT, read_crop, FIELD(pixels.frame),
     "use this part of a picture or a frame"},
    {"letterbox", NULL, OPTIONS_INPUT, NULL, FIELD(pixels.letterbox),
     "keep its proportions, between borders"},
    {"border", "LEVEL", OPTIONS_INPUT, read_level, FIELD(pixels.border),
     "the grey of those, from 0 (the default) to 255"},
    {"antialias", NULL, OPTIONS_INPUT, NULL, FIELD(pixels.antialias),
     "shrink frames as pictures are, so that every pixel counts"},
    {"full-range", NULL, OPTIONS_INPUT, NULL, FIELD(pixels.full_range),
     "a frame's Y runs from 0 to 255, not from 16 to 235"},
    {"bt709", NULL, OPTIONS_INPUT, NULL, FIELD(pixels.bt709),
     "a frame has the colours of BT.709, not BT.601"},
    {"labels", "FILE", OPTIONS_RUN, read_word, FIELD(labels),
     "print the top five classes; one label a line"},
    {"output-dir", "DIR", OPTIONS_RUN, read_output_path, FIELD(output_dir),
     "write output_0.npy, output_1.npy, ..."},
    {"strict", NULL, OPTIONS_CHECK, NULL, FIELD(strict), "exit with 1 if any folder is skipped"},
    {"tolerance", "SHARE", OPTIONS_TOLERANCE, read_share, FIELD(tolerance),
     "allow errors up to this share of a tensor's largest value"},
    {"against", "TARGET|KEY=VALUE", OPTIONS_COMPARE, append_word, FIELD(against),
     "how the other run differs (default: reference)"},
    {"model", "FILE", OPTIONS_VERIFY, append_word, FIELD(models),
     "one more sample: a model of which the backend runs some nodes"},
    {"repeat", "N", OPTIONS_BENCH, read_count, FIELD(repeat),
     "time N runs after the first (default: 20)"},
    {"vary", "SYMBOL=8..128", OPTIONS_BENCH, append_word, FIELD(ranges),
     "give a dimension a random size at each run"},
    {"profile", NULL, OPTIONS_BENCH, NULL, FIELD(profile), "add a row for each task"},
    {"trace", "FILE", OPTIONS_BENCH, read_output_path, FIELD(trace), "write Chrome trace JSON"},
    {"prompt-tokens", "1,2,3", OPTIONS_GENERATE, read_word, FIELD(generate.prompt),
     "the prompt's token ids"},
    {"encoder-input", "FILE", OPTIONS_GENERATE, read_word, FIELD(generate.encoder_input),
     ".npy or .pb, such as Whisper's spectrogram"},
    {"variant", "NAME", OPTIONS_GENERATE, read_word, FIELD(generate.variant),
     "read model_NAME.onnx instead of model.onnx"},
    {"max-tokens", "N", OPTIONS_GENERATE, read_count, FIELD(generate.max_tokens),
     "stop after N tokens, if no end token comes first"},
    {"ignore-end", NULL, OPTIONS_GENERATE, NULL, FIELD(generate.ignore_end),
     "go on past the end token"},
    {"temperature", "T", OPTIONS_GENERATE, read_word, FIELD(generate.temperature),
     "divide the logits by T and sample; 0 is greedy"},
    {"top-k", "K", OPTIONS_GENERATE, read_count, FIELD(generate.top_k),
     "sample from the K likeliest tokens"},
    {"top-p", "P", OPTIONS_GENERATE, read_share, FIELD(generate.top_p),
     "sample from the fewest tokens whose share is P"},
    {"seed", "N", OPTIONS_GENERATE, read_seed, FIELD(generate.seed), "for sampling (default: 0)"},
    {"csv", "OUT", OPTIONS_PLAN, read_output_path, FIELD(csv),
     "write the buffers and their offsets"},
    {"svg", "OUT", OPTIONS_PLAN, read_output_path, FIELD(svg),
     "draw the plan, time against address"},
    {"compare", NULL, OPTIONS_PLAN, NULL, FIELD(compare), "try every strategy"},
    {"capacity", "BYTES", OPTIONS_PLAN, read_bytes, FIELD(capacity),
     "accept any plan within this size, and fail if there is none"},
    {"time-limit", "SECONDS", OPTIONS_TIME_LIMIT, read_seconds, FIELD(time_limit),
     "how long a search, or one check of a plugin, may take"},
    {"shape", "NAME=1x3x224x224", OPTIONS_SHAPE, append_word, FIELD(shapes),
     "fix an input's open dimensions"},
    {"state", "INPUT=OUTPUT,...", OPTIONS_SHAPE, read_word, FIELD(state),
     "feed inputs from outputs of the run before"},
    {"output", "NAME", OPTIONS_SHAPE, append_word, FIELD(outputs),
     "give this tensor instead of the model's outputs"},
    {"target", "NAME", OPTIONS_MODEL, read_word, FIELD(target),
     "cpu, gpu, or one that `nncore-run plugins` lists"},
    {"planner", "NAME", OPTIONS_MODEL, read_word, FIELD(planner),
     "auto, or one that `nncore-run plugins` lists"},
    {"threads", "N", OPTIONS_MODEL, read_word, FIELD(threads),
     "how many threads (default: one for each core)"},
    {"config", "FILE", OPTIONS_COMMON, read_word, FIELD(config),
     "settings to read over nncore.ini (default: $NNCORE_CONFIG)"},
    {"set", "SECTION.KEY=VALUE", OPTIONS_COMMON, append_word, FIELD(settings),
     "one setting, over both files"},
    {"json", NULL, OPTIONS_COMMON, NULL, FIELD(json), "print the result as JSON"},
    {"verbose", NULL, OPTIONS_COMMON, NULL, FIELD(verbose), "log what is chosen, and why"},
    {"help", NULL, OPTIONS_COMMON, NULL, FIELD(help), "print this help"},
    {"version", NULL, OPTIONS_COMMON, NULL, FIELD(version), "print the version"},
};

_Static_assert(NNC_COUNT(rules) <= 64, "options.used has a bit for each rule");

/* What getopt_long() returns for an operand, and for rules[0]. */
enum { OPERAND = 1, FIRST_RULE = 256 };

/* `argument` is the word that holds the option's name. */
static nnc_status take_option(int code, const char *argument, options *parsed) {
    const bool faulty = code == '?' || code == ':';
    if (faulty && optopt < FIRST_RULE)
        return fail_usage("unknown option '%s'", argument);
    const size_t index = (size_t)((faulty ? optopt : code) - FIRST_RULE);
    const option_rule *rule = &rules[index];
    void *field = (char *)parsed + rule->field;
    parsed->used |= UINT64_C(1) << index;
    if (!rule->value) {
        *(bool *)field = true;
        return faulty ? fail_usage("--%s takes no value", rule->name) : NNC_OK;
    }
    if (faulty || (!strchr(argument, '=') && starts_with(optarg, "--")))
        return fail_usage("--%s needs a value: --%s %s", rule->name, rule->name, rule->value);
    return explain(rule->read(optarg, field), "--%s '%s'", rule->name, optarg);
}

nnc_status options_parse(int argc, char **argv, options *parsed) {
    struct option known[NNC_COUNT(rules) + 1] = {0};
    for (size_t i = 0; i < NNC_COUNT(rules); i++)
        known[i] = (struct option){rules[i].name, rules[i].value ? required_argument : no_argument,
                                   NULL, FIRST_RULE + (int)i};
    /* '-' has operands handed over where they stand, and ':' leaves the messages to the caller. */
    for (int at = optind, code; (code = getopt_long(argc, argv, "-:h", known, NULL)) != -1;
         at = optind) {
        if (code == OPERAND)
            append_word(optarg, &parsed->operands);
        else if (code == 'h')
            parsed->help = true;
        else
            NNC_TRY(take_option(code, argv[at], parsed));
        parsed->may_name_command = parsed->operands.count > 0;
    }
    while (optind < argc)
        append_word(argv[optind++], &parsed->operands);
    return NNC_OK;
}

nnc_status options_check_groups(const options *parsed, uint32_t groups) {
    for (size_t i = 0; i < NNC_COUNT(rules); i++)
        if (parsed->used >> i & 1 && !(rules[i].group & groups))
            return fail_usage("--%s does not apply to this command", rules[i].name);
    return NNC_OK;
}

void options_release(options *parsed) {
    free(parsed->operands.words);
    for (size_t i = 0; i < NNC_COUNT(rules); i++)
        if (rules[i].read == append_word)
            free(((word_list *)((char *)parsed + rules[i].field))->words);
}

void options_print_help(uint32_t groups) {
    enum { NAME_AND_VALUE_WIDTH = 22 };
    puts("Options:");
    for (const option_rule *rule = rules; rule < rules + NNC_COUNT(rules); rule++)
        if (rule->group & groups)
            printf("  --%s %-*s %s\n", rule->name, NAME_AND_VALUE_WIDTH - (int)strlen(rule->name),
                   rule->value ? rule->value : "", rule->help);
}
