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

static size_t append_all(char **settings, size_t count, const char *const *more) {
    for (; more && *more; more++)
        settings[count++] = format_text("%s", *more);
    return count;
}

static size_t length_of(const char *const *list) {
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

static nnc_status open_between(const options *given, const char *const *defaults,
                               const char *const *overrides, const nnc_allocator *allocator,
                               nnc_runtime **runtime) {
    const char *const flags[][2] = {{"graph.target", given->target},
                                    {"memory.planner", given->planner},
                                    {"run.threads", given->threads},
                                    {"log.level", given->verbose ? "info" : NULL}};
    char **settings = allocate(length_of(defaults) + given->settings.count + NNC_COUNT(flags) +
                                   length_of(overrides) + 1,
                               sizeof *settings);
    size_t count = append_all(settings, append_all(settings, 0, defaults), given->settings.words);
    for (size_t i = 0; i < NNC_COUNT(flags); i++)
        if (flags[i][1])
            settings[count++] = format_text("%s=%s", flags[i][0], flags[i][1]);
    count = append_all(settings, count, overrides);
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

nnc_status open_runtime(const options *given, nnc_runtime **runtime) {
    return open_runtime_under(given, NULL, runtime);
}

nnc_status open_runtime_under(const options *given, const char *const *overrides,
                              nnc_runtime **runtime) {
    return open_between(given, NULL, overrides, &(nnc_allocator){0}, runtime);
}

nnc_status open_runtime_with(const options *given, const char *const *defaults,
                             const nnc_allocator *allocator, nnc_runtime **runtime) {
    return open_between(given, defaults, NULL, allocator, runtime);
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

nnc_status choose_outputs(nnc_graph *graph, const char *const *names, size_t count) {
    while (nnc_graph_output_count(graph) > 0)
        NNC_TRY(nnc_graph_remove_output(graph, nnc_graph_output_count(graph) - 1));
    for (size_t i = 0; i < count; i++) {
        const nnc_tensor *tensor = nnc_graph_find_tensor(graph, names[i]);
        if (!tensor)
            return fail("the model computes no tensor '%s'; `nncore-run compare` lists those that "
                        "it does",
                        printable(names[i]).text);
        NNC_TRY(nnc_graph_add_output(graph, tensor, NULL));
    }
    return NNC_OK;
}

static nnc_status apply_frame_option(const options *given, nnc_graph *graph) {
    nnc_frame_mapping to_frame;
    NNC_TRY(explain(take_frames(graph, 0, &given->pixels, &to_frame), "--frame"));
    if (given->verbose)
        print_message("the input's point (x, y) is the frame's (%g x %+g, %g y %+g)",
                      to_frame.scale_x, to_frame.offset_x, to_frame.scale_y, to_frame.offset_y);
    return NNC_OK;
}

nnc_status load_model(const options *given, nnc_runtime *runtime, nnc_graph **graph) {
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
    if (given->outputs.count)
        NNC_TRY(choose_outputs(*graph, given->outputs.words, given->outputs.count));
    return given->pixels.frame.width ? apply_frame_option(given, *graph) : NNC_OK;
}

nnc_status open_model(const options *given, nnc_runtime *runtime, nnc_graph **graph) {
    NNC_TRY(load_model(given, runtime, graph));
    if (!given->inputs.count && !given->shapes.count && !given->ranges.count)
        warn_of_open_shapes(*graph);
    return NNC_OK;
}
