#include "plan/picture.h"

#include "text.h"

#include <nncore/sort.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { WIDTH = 1000, HEIGHT = 520, LEFT = 84, RIGHT = 976, TOP = 92, BOTTOM = 470 };
enum { LETTER_WIDTH = 6, LINE_HEIGHT = 13 };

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
    uint64_t *bases; /* of each arena, with the memory types one above the other */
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
    for (const char *at = shown.text; *at; at++) {
        if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0)
            at += 2; /* not characters, to XML */
        else
            fprintf(stream, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
    }
}

static void measure(chart *view) {
    const nnc_plan *plan = view->plan;
    view->bases = allocate(plan->arena_count, sizeof *view->bases);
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
    nnc_keyed *events = allocate(4 * (size_t)view->problem->buffer_count, sizeof *events);
    size_t count = 0;
    for (uint32_t i = 0; i < view->problem->buffer_count; i++) {
        const nnc_plan_buffer *buffer = buffer_of(view->problem, i);
        if (is_drawn(view, i) && !buffer->alias) {
            events[count++] = (nnc_keyed){(uint64_t)buffer->first << 1, i};
            events[count++] = (nnc_keyed){(uint64_t)buffer->last << 1 | 1, i};
        }
    }
    nnc_sort(events, events + count, count);
    uint32_t task = view->first;
    for (uint64_t i = 0, live = 0, most = 0; i < count; i++) {
        const nnc_plan_buffer *buffer = buffer_of(view->problem, events[i].index);
        live += (events[i].key & 1 ? UINT64_MAX : 1) * buffer_bytes(view->problem, buffer);
        task = live > most ? buffer->first : task;
        most = live > most ? live : most;
    }
    free(events);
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

static void draw_axes(const chart *view) {
    uint64_t bytes = 1;
    while (view->top / bytes > 8)
        bytes *= 2;
    for (uint64_t address = 0; address <= view->top; address += bytes) {
        draw_line(view, address ? "grid" : "axis", LEFT - 4, y_of(view, address), RIGHT,
                  y_of(view, address));
        begin_text(view, "end", LEFT - 8, y_of(view, address) + 4);
        char *unit = NULL;
        const short_text amount = size_text(address);
        const double number = strtod(amount.text, &unit);
        fprintf(view->stream, "%g%s</text>\n", number, unit);
    }
    uint64_t tasks = 1;
    for (int i = 0; (view->end - view->first) / tasks > 10; i++)
        tasks = i % 3 == 1 ? tasks / 2 * 5 : tasks * 2;
    for (uint64_t task = (view->first + tasks - 1) / tasks * tasks; task < view->end;
         task += tasks) {
        const double x = x_of(view, (double)task + 0.5);
        draw_line(view, "axis", x, BOTTOM, x, BOTTOM + 4);
        begin_text(view, "middle", x, BOTTOM + 18);
        fprintf(view->stream, "%" PRIu64 "</text>\n", time_of(view, (uint32_t)task));
    }
    begin_text(view, "middle", (LEFT + RIGHT) / 2.0, BOTTOM + 38);
    fputs("task</text>\n", view->stream);
}

/* A box that has room shows its name, or else its size. */
static void draw_name(const chart *view, const char *name, uint64_t size, double x, double y,
                      double width) {
    const short_text amount = size_text(size);
    const char *shown = name && strlen(name) * LETTER_WIDTH + 4 <= width ? name : amount.text;
    if (strlen(shown) * LETTER_WIDTH + 4 > width)
        return;
    begin_text(view, "name middle", x + width / 2, y + 4);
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
    begin_text(view, "title", LEFT, 32);
    write_text(view->stream, title);
    fputs("</text>\n", view->stream);
    begin_text(view, "facts", LEFT, 53);
    fprintf(view->stream, "%" PRIu32 " buffers of %s in all, planned into %s by ",
            view->problem->buffer_count, size_text(plan->naive_bytes).text,
            size_text(plan->arena_bytes).text);
    write_text(view->stream, plan->planner);
    fprintf(view->stream, "%s</text>\n", plan->optimal ? ": optimal" : "");
    const char *const keys[][2] = {{"tensor", output_colours[0]}, {"workspace", WORKSPACE_COLOUR}};
    for (int i = 0; i < 2; i++)
        fprintf(view->stream,
                "<rect x=\"%d\" y=\"43\" width=\"11\" height=\"11\" fill=\"%s\"/>"
                "<text x=\"%d\" y=\"53\">%s</text>\n",
                RIGHT - 146 + 68 * i, keys[i][1], RIGHT - 130 + 68 * i, keys[i][0]);
}

/* The two captions share a line above the chart, at its opposite ends. */
static void draw_marks(const chart *view) {
    const uint32_t peak = peak_task(view);
    const double x = x_of(view, peak + 0.5);
    const double y = y_of(view, view->plan->lower_bound_bytes);
    const bool early = x < (LEFT + RIGHT) / 2.0;
    draw_line(view, "bound", LEFT, y, RIGHT, y);
    draw_line(view, "bound", early ? RIGHT - 25 : LEFT, TOP - 13, early ? RIGHT : LEFT + 25,
              TOP - 13);
    begin_text(view, early ? "end" : "start", early ? RIGHT - 31 : LEFT + 31, TOP - 9);
    fprintf(view->stream, "lower bound: %s</text>\n",
            size_text(view->plan->lower_bound_bytes).text);
    draw_line(view, "peak", x, TOP - 8, x, BOTTOM);
    fprintf(view->stream, "<path d=\"M%.1f %dl-5 -9h10z\" fill=\"#1f2328\"/>\n", x, TOP - 8);
    begin_text(view, early ? "start" : "end", x + (early ? 10 : -10), TOP - 9);
    fprintf(view->stream, "peak at task %" PRIu64 "</text>\n", time_of(view, peak));
}

void draw_plan(FILE *stream, const char *title, const nnc_plan_problem *problem,
               const nnc_plan *plan, const uint64_t *times) {
    chart view = {stream, problem, plan, times};
    measure(&view);
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" width=\"%d\" "
            "height=\"%d\">\n<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" "
            "fill=\"#fff\"/>\n",
            WIDTH, HEIGHT, WIDTH, HEIGHT, style);
    draw_heading(&view, title);
    draw_axes(&view);
    fputs("<g class=\"buffers\" stroke-width=\"0.6\">\n", stream);
    for (uint32_t i = 0; i < problem->buffer_count; i++)
        if (is_drawn(&view, i))
            draw_buffer(&view, i);
    fputs("</g>\n", stream);
    draw_marks(&view);
    fputs("</svg>\n", stream);
    free(view.bases);
}
