/* Verdicts: as text when they come, or as JSON at the end. */
#include "cli/verdicts.h"

#include "support/allocate.h"
#include "support/text.h"

#include <stdlib.h>

static const char *const result_names[VERDICT_COUNT] = {"passed", "failed", "skipped"};

verdict_list verdicts_begin(bool as_json) {
    verdict_list list = {0};
    if (as_json) {
        list.document = json_create();
        list.checks = json_add_array(list.document, "checks");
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
    if (!list->document) {
        print_verdict(result, name, detail);
        return;
    }
    json_object *check = json_add_object(list->checks, NULL);
    json_add_string(check, "name", name);
    json_add_string(check, "result", result_names[result]);
    json_add_string(check, "detail", detail);
}

void verdicts_end(verdict_list *list) {
    if (!list->document) {
        printf("%zu passed, %zu failed, %zu skipped\n", list->counts[PASSED], list->counts[FAILED],
               list->counts[SKIPPED]);
        return;
    }
    for (verdict result = PASSED; result < VERDICT_COUNT; result++)
        json_add_unsigned(list->document, result_names[result], list->counts[result]);
    json_print(list->document);
}
