/* Writes the tables of docs/operators.md from what the core and the plugins report. With
 * NNCORE_UPDATE_DOCS set, it replaces them instead of comparing. */
#include "sample.h"

#include "ir/ops/rules/families.h"
#include "ops_onnx/families.h"

#include <nncore/inventory.h>

#include <stdio.h>
#include <stdlib.h>

#define PAGE SOURCE_DIR "/docs/operators.md"
#define MARKER "<!-- The rest is generated: see \"Adding an operator\". -->\n"

/* The core's, then the plugin's; NULL past the last. */
static const op_family *family_at(size_t index) {
    size_t own = 0;
    while (canonical_families[own])
        own++;
    return index < own ? canonical_families[index] : onnx_families[index - own];
}

static const char *const *operators_of(nnc_runtime *runtime, const char *name) {
    const nnc_feature *feature = NULL;
    for (size_t i = 0; (feature = nnc_runtime_feature(runtime, i)); i++)
        if (feature->operators && strcmp(feature->name, name) == 0)
            return feature->operators;
    return NULL;
}

static bool lists(const char *const *operators, const char *op) {
    while (*operators && strcmp(*operators, op) != 0)
        operators++;
    return *operators;
}

static void write_types(FILE *page, uint32_t types) {
    static const struct {
        uint32_t types;
        const char *name;
    } sets[] = {
        {ANY_TYPE, "any"}, {NUMBERS, "numbers"}, {FLOATS, "floats"}, {INTEGERS, "integers"}};
    const char *separator = "";
    for (size_t i = 0; i < NNC_COUNT(sets) + NNC_BFLOAT16; i++) {
        const nnc_type type = (nnc_type)(i - NNC_COUNT(sets));
        const uint32_t part = i < NNC_COUNT(sets) ? sets[i].types : 1U << type;
        if ((types & part) != part)
            continue;
        fprintf(page, "%s%s", separator, i < NNC_COUNT(sets) ? sets[i].name : nnc_type_name(type));
        separator = ", ";
        types &= ~part;
    }
}

static void write_family(FILE *page, const op_family *family, const char *const *const *targets) {
    fprintf(page, "\n### %s%s%s\n\n", family->title, *family->domain ? ", in " : "",
            family->domain);
    fprintf(page, "| Operator | Types | reference | cpu | opencl |\n|---|---|---|---|---|\n");
    for (const op_rule *rule = family->rules; rule < family->rules + family->count; rule++) {
        if (rule->flags & OP_LOWERED)
            continue;
        fprintf(page, "| `%s` | ", rule->op);
        write_types(page, rule->types);
        for (int i = 0; i < 3; i++)
            fprintf(page, " | %s", lists(targets[i], rule->op) ? "yes" : "");
        fprintf(page, " |\n");
    }
}

static void write_lowered(FILE *page, const op_family *family) {
    bool first = true;
    for (const op_rule *rule = family->rules; rule < family->rules + family->count; rule++) {
        if (!(rule->flags & OP_LOWERED))
            continue;
        if (first)
            fprintf(page, "| %s%s%s | ", family->title, *family->domain ? ", in " : "",
                    family->domain);
        fprintf(page, "%s`%s`", first ? "" : ", ", rule->op);
        if (rule->until)
            fprintf(page, " before opset %d", rule->until);
        first = false;
    }
    fputs(first ? "" : " |\n", page);
}

static bool has_kernels(const op_family *family) {
    for (size_t i = 0; i < family->count; i++)
        if (!(family->rules[i].flags & OP_LOWERED))
            return true;
    return false;
}

static void write_tables(FILE *page, const char *const *const *targets) {
    fprintf(page,
            "\n## Operators that are lowered to others\n\n| Family | Operators |\n|---|---|\n");
    for (size_t f = 0; family_at(f); f++)
        write_lowered(page, family_at(f));
    fprintf(page, "\n## Operators that backends compute\n");
    for (size_t f = 0; family_at(f); f++)
        if (has_kernels(family_at(f)))
            write_family(page, family_at(f), targets);
}

TEST(the_list_of_operators_is_current) {
    static char written[1 << 16];
    nnc_runtime *runtime = test_runtime(NULL);
    const char *const *x86 = operators_of(runtime, "x86");
    const char *const *const targets[] = {operators_of(runtime, "reference"),
                                          x86 ? x86 : operators_of(runtime, "neon"),
                                          operators_of(runtime, "opencl")};
    if (!targets[0] || !targets[1] || !targets[2]) {
        nnc_runtime_destroy(runtime);
        test_skip("the page covers backends that this build lacks");
    }
    FILE *file = fopen(PAGE, "r");
    REQUIRE(file && fread(written, 1, sizeof written - 1, file) > 0);
    fclose(file);
    const char *marker = strstr(written, MARKER);
    char *current = NULL;
    size_t size = 0;
    FILE *page = open_memstream(&current, &size);
    REQUIRE(marker && page);
    fprintf(page, "%.*s" MARKER, (int)(marker - written), written);
    write_tables(page, targets);
    fclose(page);
    if (getenv("NNCORE_UPDATE_DOCS")) {
        file = fopen(PAGE, "w");
        REQUIRE(file && fputs(current, file) >= 0 && fclose(file) == 0);
    } else if (strcmp(current, written) != 0) {
        CU_FAIL("docs/operators.md is stale: run this test with NNCORE_UPDATE_DOCS=1");
    }
    free(current);
    nnc_runtime_destroy(runtime);
}

static bool has_sample(const char *domain, const char *op) {
    for (size_t i = 0; i < sample_count(); i++) {
        const sample s = sample_draw(i, &(test_random){0});
        if (strcmp(s.domain, domain) == 0 && strcmp(s.op, op) == 0)
            return true;
    }
    return false;
}

TEST(each_rule_has_a_sample_and_each_form_a_reference_kernel) {
    nnc_runtime *runtime = test_runtime(NULL);
    const char *const *kernels = operators_of(runtime, "reference");
    REQUIRE(kernels);
    for (size_t f = 0; family_at(f); f++) {
        for (size_t i = 0; i < family_at(f)->count; i++) {
            const op_rule *rule = &family_at(f)->rules[i];
            const bool sampled = has_sample(family_at(f)->domain, rule->op);
            const bool computed = rule->flags & OP_LOWERED || lists(kernels, rule->op);
            size_t attr_count = 0;
            while (rule->attrs && rule->attrs[attr_count].name)
                attr_count++;
            if (!sampled || !computed)
                printf("\n    %s has no %s", rule->op, sampled ? "kernel" : "sample");
            CU_ASSERT(sampled && computed && attr_count < MAX_ATTRS);
        }
    }
    nnc_runtime_destroy(runtime);
}
