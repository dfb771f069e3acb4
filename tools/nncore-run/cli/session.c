/* Opening the runtime and the model, and the options that name inputs. */
#include "cli/session.h"

#include "support/allocate.h"
#include "support/text.h"

#include <errno.h>
#include <stdlib.h>

#define COMMAND_LINE "command line"

static void log_line(void *user, int32_t level, const char *message) {
    (void)user;
    print_message("%s%s", level == NNC_LOG_WARNING ? "warning: " : "", message);
}

nnc_status open_runtime(const options *given, nnc_runtime **runtime) {
    return open_runtime_with(given, (const char *[]){NULL}, &(nnc_allocator){0}, runtime);
}

nnc_status open_runtime_with(const options *given, const char *const *defaults,
                             const nnc_allocator *allocator, nnc_runtime **runtime) {
    const char *const flags[][2] = {{"graph.target", given->target},
                                    {"memory.planner", given->planner},
                                    {"run.threads", given->threads},
                                    {"log.level", given->verbose ? "info" : NULL}};
    size_t count = 0;
    while (defaults[count])
        count++;
    char **settings =
        allocate(count + given->settings.count + NNC_COUNT(flags) + 1, sizeof *settings);
    for (size_t i = 0; i < count; i++)
        settings[i] = format_text("%s", defaults[i]);
    for (size_t i = 0; i < given->settings.count; i++)
        settings[count++] = format_text("%s", given->settings.words[i]);
    for (size_t i = 0; i < NNC_COUNT(flags); i++)
        if (flags[i][1])
            settings[count++] = format_text("%s=%s", flags[i][0], flags[i][1]);
    const nnc_runtime_options chosen = {
        .struct_size = sizeof chosen,
        .config_file = given->config,
        .settings = (const char *const *)settings,
        .allocator = *allocator,
        .log = log_line,
        .settings_origin = COMMAND_LINE,
    };
    const nnc_status status = nnc_runtime_create(&chosen, runtime);
    while (count > 0)
        free(settings[--count]);
    free(settings);
    if (status == NNC_ERROR_CONFIG && starts_with(nnc_last_error(), COMMAND_LINE ":"))
        return fail_usage("%s", nnc_last_error());
    return status;
}

/* The longest name wins, since names may hold '=' themselves. */
bool split_input_name(const nnc_graph *graph, const char *argument, size_t *index,
                      const char **value) {
    *value = argument;
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++) {
        const char *name = nnc_graph_input(graph, i)->name;
        const size_t length = strlen(name);
        if (strncmp(argument, name, length) == 0 && argument[length] == '=' &&
            argument + length >= *value) {
            *index = i;
            *value = argument + length + 1;
        }
    }
    return *value != argument;
}

nnc_status fail_listing_inputs(const nnc_graph *graph, const char *cause, const char *argument) {
    const size_t count = nnc_graph_input_count(graph);
    fail("%s '%s'; the model's inputs are:%s", cause, argument, count ? "" : " none");
    for (size_t i = 0; i < count; i++) {
        const nnc_tensor *input = nnc_graph_input(graph, i);
        fail("%s%s %s (%s %s)", failure_message(TOOL_FAILED), i ? "," : "",
             printable(input->name).text, nnc_type_name(input->type),
             shape_text(&input->shape).text);
    }
    return TOOL_FAILED;
}

static bool parse_shape(const char *text, nnc_shape *shape) {
    *shape = (nnc_shape){0};
    if (strcmp(text, "scalar") == 0)
        return true;
    while (shape->rank < NNC_MAX_RANK && *text >= '0' && *text <= '9') {
        char *end = NULL;
        errno = 0;
        shape->dims[shape->rank++] = strtoll(text, &end, 10);
        if (errno == 0 && *end == '\0')
            return true;
        if (errno != 0 || !strchr("xX,", *end))
            return false;
        text = end + 1;
    }
    return false;
}

/* A model with one input needs no name. */
static nnc_status read_shape_option(const nnc_graph *graph, const char *argument, size_t *index,
                                    nnc_shape *shape) {
    const char *equals = strrchr(argument, '=');
    const char *dimensions = NULL;
    *index = 0;
    if (!parse_shape(equals ? equals + 1 : argument, shape))
        return fail_usage("--shape '%s': expected NAME=1x3x224x224, with at most %d dimensions",
                          argument, NNC_MAX_RANK);
    if (!split_input_name(graph, argument, index, &dimensions) &&
        (equals || nnc_graph_input_count(graph) != 1))
        return fail_listing_inputs(graph, "no input is named by --shape", argument);
    return NNC_OK;
}

nnc_status wanted_shape(const options *given, const nnc_graph *graph, size_t index,
                        nnc_shape *shape) {
    *shape = nnc_graph_input(graph, index)->shape;
    for (size_t i = 0; i < given->shapes.count; i++) {
        size_t named = 0;
        nnc_shape fixed;
        NNC_TRY(read_shape_option(graph, given->shapes.words[i], &named, &fixed));
        if (named == index)
            *shape = fixed;
    }
    return NNC_OK;
}

/* An open batch is no surprise as 1, but any other dimension is. */
static void warn_of_open_shapes(const nnc_graph *graph) {
    for (size_t i = 0; i < nnc_graph_input_count(graph); i++) {
        const nnc_shape shape = nnc_graph_input(graph, i)->shape;
        bool open = false;
        for (int64_t axis = 1; axis < shape.rank; axis++)
            open = open || shape.dims[axis] < 0;
        if (open)
            print_message("warning: input '%s' is %s; without --shape, an open dimension is 1",
                          printable(nnc_graph_input(graph, i)->name).text, shape_text(&shape).text);
    }
}

nnc_status open_model(const options *given, nnc_runtime *runtime, nnc_graph **graph) {
    NNC_TRY(nnc_graph_load(runtime, given->operands.words[0], graph));
    if (given->state)
        NNC_TRY(nnc_graph_set(*graph, "graph.state", given->state));
    for (size_t i = 0; i < given->shapes.count; i++) {
        const char *argument = given->shapes.words[i];
        size_t index = 0;
        nnc_shape shape;
        NNC_TRY(read_shape_option(*graph, argument, &index, &shape));
        NNC_TRY(explain(nnc_graph_set_input_shape(*graph, index, &shape), "--shape %s", argument));
    }
    if (!given->inputs.count && !given->shapes.count && !given->ranges.count)
        warn_of_open_shapes(*graph);
    return NNC_OK;
}
