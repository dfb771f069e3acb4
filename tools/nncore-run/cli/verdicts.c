/* Verdicts, written as they come. */
#include "cli/verdicts.h"

#include "support/allocate.h"
#include "support/text.h"

#include <stdlib.h>

static const char *const result_names[VERDICT_COUNT] = {"passed", "failed", "skipped"};

verdict_list verdicts_begin(bool as_json) {
    verdict_list list = {.out = {as_json ? stdout : NULL}};
    if (as_json) {
        json_begin_object(&list.out, NULL);
        json_begin_array(&list.out, "checks");
    }
    return list;
}

/* On one line, even if the detail is a compiler's log. */
static void print_verdict(verdict result, const char *name, const char *detail) {
    static const char *const words[VERDICT_COUNT] = {"PASS", "FAIL", "SKIP"};
    char *line = format_text("%s %s%s%s", words[result], name, *detail ? ": " : "", detail);
    for (char *blank = line; (blank = strpbrk(blank, "\t\r\n"));)
        *blank = ' ';
    puts(make_printable(line, ""));
    fflush(stdout);
    free(line);
}

void verdicts_add(verdict_list *list, verdict result, const char *name, const char *detail) {
    list->counts[result]++;
    if (!list->out.stream) {
        print_verdict(result, name, detail);
        return;
    }
    json_begin_object(&list->out, NULL);
    json_string(&list->out, "name", name);
    json_string(&list->out, "result", result_names[result]);
    json_string(&list->out, "detail", detail);
    json_end_object(&list->out);
}

void verdicts_end(verdict_list *list) {
    if (!list->out.stream) {
        printf("%zu passed, %zu failed, %zu skipped\n", list->counts[PASSED], list->counts[FAILED],
               list->counts[SKIPPED]);
        return;
    }
    json_end_array(&list->out);
    for (verdict result = PASSED; result < VERDICT_COUNT; result++)
        json_unsigned(&list->out, result_names[result], list->counts[result]);
    json_end_object(&list->out);
}
