/* Draws a plan. */
#include "plan/picture.h"

#include "support/text.h"

#include <nncore/sort.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* In pixels: the picture, and the edges of the chart within it. */
enum { WIDTH = 1000, HEIGHT = 520, LEFT = 84, RIGHT = 976, TOP = 92, BOTTOM = 470 };
enum { TITLE_Y = 32, FACTS_Y = 53, TASK_NUMBERS_Y = BOTTOM + 18, TASK_CAPTION_Y = BOTTOM + 38 };
enum {
    LETTER_WIDTH = 6,
    LINE_HEIGHT = 13,
    BASELINE = 4 /* below a line's middle */,
    NAME_MARGIN = 4
};
enum { TICK = 4, MOST_ADDRESS_TICKS = 8, MOST_TASK_TICKS = 10 };

static const char style[] = "text{font:12px Helvetica,Arial,sans-serif;fill:#57606a}"
                            ".title{font-size:18px;font-weight:bold;fill:#1f2328}"
                            ".name{font-size:10px;fill:#1f2328;pointer-events:none}"
                            ".end{text-anchor:end}.middle{text-anchor:middle}"
                            ".grid{stroke:#e6e9ed}.axis{stroke:#8c959f}"
                            ".buffers rect:hover{fill:#ffd866}"
                            ".bound{stroke:#cf222e;stroke-width:1.5;stroke-dasharray:7 4}"
                            ".peak{stroke:#1f2328;stroke-dasharray:2 3}";

static const char *const output_colours[] = {"#6ea8dc", "#86c5c0", "#9db4e8",
                                             "#5bb0c9", "#a9d3ee", "#8f9fd8"};
#define WORKSPACE_COLOUR "#f4b26b"

typedef struct chart {
    FILE *stream;
    const nnc_plan_problem *problem;
    const nnc_plan *plan;
    const uint64_t *times;
    uint64_t *bases;   /* of each arena, with the memory types one above the other */
    nnc_keyed *events; /* room for two for each buffer, and for sorting them */
    uint64_t top;
    uint32_t first;
    uint32_t end;
} chart;

static double x_of(const chart *view, double task) {
    return LEFT + (RIGHT - LEFT) * (task - view->first) / (view->end - view->first);
}

static double y_of(const chart *view, uint64_t address) {
    return BOTTOM - (BOTTOM - TOP) * (double)address / (double)view->top;
}

static uint64_t time_of(const chart *view, uint32_t task) {
    return view->times ? view->times[task] : task;
}

static bool is_drawn(const chart *view, uint32_t index) {
    const uint32_t arena = view->plan->placements[index].arena;
    return arena != NNC_NO_ARENA && !(view->plan->arenas[arena].flags & NNC_PLAN_BOUND);
}

static void write_text(FILE *stream, const char *text) {
    const short_text shown = printable(text ? text : "");
    for (const char *at = shown.text; *at; at++)
        fprintf(stream, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
}

static void measure(chart *view) {
    const nnc_plan *plan = view->plan;
    for (uint32_t i = 0; i < plan->arena_count; i++) {
        view->bases[i] = view->top;
        view->top += plan->arenas[i].flags & NNC_PLAN_BOUND ? 0 : plan->arenas[i].size;
    }
    view->top += view->top == 0;
    view->first = view->problem->buffer_count ? UINT32_MAX : 0;
    view->end = 1;
    for (uint32_t i = 0; i < view->problem->buffer_count; i++) {
        const nnc_plan_buffer *buffer = buffer_of(view->problem, i);
        view->first = buffer->first < view->first ? buffer->first : view->first;
        view->end = buffer->last >= view->end ? buffer->last + 1 : view->end;
    }
}

/* The task at which the buffers, aliases aside, are largest together. */
static uint32_t peak_task(const chart *view) {
    enum { STARTS, ENDS }; /* a key's lowest bit, so that a task's starts come before its ends */
    nnc_keyed *events = view->events;
    size_t count = 0;
    for (uint32_t i = 0; i < view->problem->buffer_count; i++) {
        const nnc_plan_buffer *buffer = buffer_of(view->problem, i);
        if (is_drawn(view, i) && !buffer->alias) {
            events[count++] = (nnc_keyed){(uint64_t)buffer->first << 1 | STARTS, i};
            events[count++] = (nnc_keyed){(uint64_t)buffer->last << 1 | ENDS, i};
        }
    }
    nnc_sort(events, events + count, count);
    uint32_t task = view->first;
    uint64_t live = 0;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        const nnc_plan_buffer *buffer = buffer_of(view->problem, events[i].index);
        const uint64_t bytes = buffer_bytes(view->problem, buffer);
        live = (events[i].key & 1) == ENDS ? live - bytes : live + bytes;
        if (live > most) {
            most = live;
            task = buffer->first;
        }
    }
    return task;
}

static void draw_line(const chart *view, const char *kind, double x1, double y1, double x2,
                      double y2) {
    fprintf(view->stream, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>\n", kind, x1, y1, x2,
            y2);
}

static void begin_text(const chart *view, const char *kind, double x, double y) {
    fprintf(view->stream, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", kind, x, y);
}

static void draw_address_axis(const chart *view) {
    uint64_t step = 1;
    while (view->top / step > MOST_ADDRESS_TICKS)
        step *= 2;
    for (uint64_t address = 0; address <= view->top; address += step) {
        const double y = y_of(view, address);
        draw_line(view, address ? "grid" : "axis", LEFT - TICK, y, RIGHT, y);
        begin_text(view, "end", LEFT - 2 * TICK, y + BASELINE);
        char *unit = NULL;
        const short_text amount = size_text(address);
        const double number = strtod(amount.text, &unit); /* to drop the zeros of "2.00 MiB" */
        fprintf(view->stream, "%g%s</text>\n", number, unit);
    }
}

static void draw_task_axis(const chart *view) {
    uint64_t step = 1; /* 1, 2, 5, 10, 20, 50, ... */
    for (int i = 0; (view->end - view->first) / step > MOST_TASK_TICKS; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    for (uint64_t task = (view->first + step - 1) / step * step; task < view->end; task += step) {
        const double x = x_of(view, (double)task + 0.5);
        draw_line(view, "axis", x, BOTTOM, x, BOTTOM + TICK);
        begin_text(view, "middle", x, TASK_NUMBERS_Y);
        fprintf(view->stream, "%" PRIu64 "</text>\n", time_of(view, (uint32_t)task));
    }
    begin_text(view, "middle", (LEFT + RIGHT) / 2.0, TASK_CAPTION_Y);
    fputs("task</text>\n", view->stream);
}

static bool fits(const char *text, double width) {
    return (double)(strlen(text) * LETTER_WIDTH + NAME_MARGIN) <= width;
}

/* A box that has room shows its name, or else its size. */
static void draw_name(const chart *view, const char *name, uint64_t size, double x, double y,
                      double width) {
    const short_text amount = size_text(size);
    const char *shown = name && fits(name, width) ? name : amount.text;
    if (!fits(shown, width))
        return;
    begin_text(view, "name middle", x + width / 2, y + BASELINE);
    write_text(view->stream, shown);
    fputs("</text>\n", view->stream);
}

static void draw_buffer(const chart *view, uint32_t index) {
    const nnc_plan_buffer *buffer = buffer_of(view->problem, index);
    const nnc_placement place = view->plan->placements[index];
    const uint64_t size = buffer_bytes(view->problem, buffer);
    const double x = x_of(view, buffer->first);
    const double y = y_of(view, view->bases[place.arena] + place.offset + size);
    const double width = x_of(view, buffer->last + 1.0) - x;
    const double height = BOTTOM - y_of(view, size);
    fprintf(view->stream,
            "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\"%s><title>", x,
            y, fmax(width, 0.1), fmax(height, 0.1),
            buffer->flags & NNC_PLAN_WORKSPACE ? WORKSPACE_COLOUR
                                               : output_colours[index % NNC_COUNT(output_colours)],
            fmin(width, height) >= 3 ? " stroke=\"#fff\"" : "");
    write_text(view->stream, buffer->name);
    fprintf(view->stream,
            ": %s at %" PRIu64 " of arena %" PRIu32 ", tasks %" PRIu64 " to %" PRIu64
            "</title></rect>\n",
            size_text(size).text, place.offset, place.arena, time_of(view, buffer->first),
            time_of(view, buffer->last));
    if (height >= LINE_HEIGHT)
        draw_name(view, buffer->name, size, x, y + height / 2, width);
}

static void draw_heading(const chart *view, const char *title) {
    const nnc_plan *plan = view->plan;
    begin_text(view, "title", LEFT, TITLE_Y);
    write_text(view->stream, title);
    fputs("</text>\n", view->stream);
    begin_text(view, "facts", LEFT, FACTS_Y);
    fprintf(view->stream, "%" PRIu32 " buffers of %s in all, planned into %s by ",
            view->problem->buffer_count, size_text(plan->naive_bytes).text,
            size_text(plan->arena_bytes).text);
    write_text(view->stream, plan->planner);
    fprintf(view->stream, "%s</text>\n", plan->optimal ? ": optimal" : "");
}

static void draw_legend(const chart *view) {
    enum { START = RIGHT - 146, PITCH = 68, SWATCH = 11, GAP = 5 };
    const char *const captions[] = {"tensor", "workspace"};
    const char *const colours[] = {output_colours[0], WORKSPACE_COLOUR};
    for (size_t i = 0; i < NNC_COUNT(captions); i++) {
        const int x = START + PITCH * (int)i;
        fprintf(view->stream, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>", x,
                FACTS_Y + 1 - SWATCH, SWATCH, SWATCH, colours[i]);
        fprintf(view->stream, "<text x=\"%d\" y=\"%d\">%s</text>\n", x + SWATCH + GAP, FACTS_Y,
                captions[i]);
    }
}

/* The two captions share a line above the chart, at its opposite ends. */
static void draw_marks(const chart *view) {
    enum { MIDDLE_Y = TOP - 13, CAPTION_Y = MIDDLE_Y + BASELINE, ARROW_TIP_Y = TOP - 8 };
    enum { KEY_LENGTH = 25, KEY_INDENT = KEY_LENGTH + 6, ARROW_INDENT = 10 };
    const uint32_t peak = peak_task(view);
    const double x = x_of(view, peak + 0.5);
    const double y = y_of(view, view->plan->lower_bound_bytes);
    const bool early = x < (LEFT + RIGHT) / 2.0;
    draw_line(view, "bound", LEFT, y, RIGHT, y);
    draw_line(view, "bound", early ? RIGHT - KEY_LENGTH : LEFT, MIDDLE_Y,
              early ? RIGHT : LEFT + KEY_LENGTH, MIDDLE_Y);
    begin_text(view, early ? "end" : "start", early ? RIGHT - KEY_INDENT : LEFT + KEY_INDENT,
               CAPTION_Y);
    fprintf(view->stream, "lower bound: %s</text>\n",
            size_text(view->plan->lower_bound_bytes).text);
    draw_line(view, "peak", x, ARROW_TIP_Y, x, BOTTOM);
    fprintf(view->stream, "<path d=\"M%.1f %dl-5 -9h10z\" fill=\"#1f2328\"/>\n", x, ARROW_TIP_Y);
    begin_text(view, early ? "start" : "end", x + (early ? ARROW_INDENT : -ARROW_INDENT),
               CAPTION_Y);
    fprintf(view->stream, "peak at task %" PRIu64 "</text>\n", time_of(view, peak));
}

static void draw(chart *view, const char *title) {
    FILE *stream = view->stream;
    measure(view);
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" width=\"%d\" "
            "height=\"%d\">\n<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" "
            "fill=\"#fff\"/>\n",
            WIDTH, HEIGHT, WIDTH, HEIGHT, style);
    draw_heading(view, title);
    draw_legend(view);
    draw_address_axis(view);
    draw_task_axis(view);
    fputs("<g class=\"buffers\" stroke-width=\"0.6\">\n", stream);
    for (uint32_t i = 0; i < view->problem->buffer_count; i++)
        if (is_drawn(view, i))
            draw_buffer(view, i);
    fputs("</g>\n", stream);
    draw_marks(view);
    fputs("</svg>\n", stream);
}

bool draw_plan(FILE *stream, const char *title, const nnc_plan_problem *problem,
               const nnc_plan *plan, const uint64_t *times) {
    chart view = {stream,
                  problem,
                  plan,
                  times,
                  calloc((size_t)plan->arena_count + 1, sizeof *view.bases),
                  calloc((size_t)problem->buffer_count + 1, 4 * sizeof *view.events)};
    const bool has_memory = view.bases && view.events;
    if (has_memory)
        draw(&view, title);
    free(view.bases);
    free(view.events);
    return has_memory;
}
