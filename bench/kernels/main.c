/* Checks every microkernel against plain C, at each instruction level that this processor has, and
 * times the same calls with their data in cache.
 *
 * Usage: nncore-kernels [TEXT]    only the cases that contain TEXT
 *        nncore-kernels --check   no timing
 *        nncore-kernels --costs   this core's row for the table of costs */
#include "timing.h"

#include "cpu/backend.h"

#include <stdio.h>
#include <stdlib.h>

enum { UNTOUCHED = 0x5A, GUARDS = 64, TIMING_ROUNDS = 15, MOST_CALLS = 256, EXIT_SKIPPED = 77 };

static const kernel_case *const lists[] = {product_cases,  window_cases,       map_cases,
                                           line_cases,     byte_product_cases, byte_window_cases,
                                           byte_map_cases, lowbit_cases};

/* A case, for one of its kernels. */
typedef struct call {
    const kernel_case *of;
    int op;
    size_t slot;
    double rate;
} call;

/* Zero if there are too many. */
static size_t list_calls(call *calls) {
    size_t count = 0;
    for (size_t i = 0; i < NNC_COUNT(lists); i++)
        for (const kernel_case *k = lists[i]; k->name; k++)
            for (int op = 0; op < greater(k->ops, 1); op++) {
                if (count == MOST_CALLS)
                    return 0;
                calls[count++] = (call){k, op, k->slot + (size_t)op * sizeof(void (*)(void))};
            }
    return count;
}

static uintptr_t slot_of(const cpu_kernels *kernels, size_t offset) {
    uintptr_t address = 0;
    memcpy(&address, (const char *)kernels + offset, sizeof address);
    return address;
}

/* Clears all that is tested or is no kernel. Whatever is left has been added without a case. */
static bool covers_table(const cpu_kernels *kernels, const call *calls, size_t count) {
    cpu_kernels rest = *kernels;
    memset(&rest, 0, offsetof(cpu_kernels, int8.product.stage));
    rest.int8.product.depthwise = (depthwise_kernels){.run = rest.int8.product.depthwise.run};
    /* That is the plainest level's own. */
    memset(&rest.int8.any_depthwise, 0, SLOT(int8.sum_boxes) - SLOT(int8.any_depthwise));
    memset(&rest.lanes, 0, SLOT(gemm) - SLOT(lanes));
    rest.winograd_count = 0;
    for (size_t i = 0; i < count; i++)
        memset((char *)&rest + calls[i].slot, 0, sizeof(uintptr_t));
    for (size_t offset = 0; offset < sizeof rest; offset += sizeof(uintptr_t))
        if (slot_of(&rest, offset)) {
            printf("no case tests the kernel at byte %zu of cpu_kernels\n", offset);
            return false;
        }
    return true;
}

static void prepare(workbench *w, const call *c) {
    w->op = c->op;
    if (c->of->prepare)
        c->of->prepare(w, c->of->sizes);
}

static bool check(workbench *w, const call *c) {
    const kernel_case *k = c->of;
    float untouched = 0;
    memset(&untouched, UNTOUCHED, sizeof untouched);
    memset(w->out, UNTOUCHED, ARRAY_FLOATS * sizeof(float));
    prepare(w, c);
    k->run(w, k->sizes);
    for (int64_t i = 0, guards = 0; guards < GUARDS; i++) {
        const double got = k->gives_bytes ? (double)((const uint8_t *)w->out)[i] : w->out[i];
        const double expected = guards ? NAN : k->expect(w, k->sizes, i);
        guards += isnan(expected) != 0;
        if (guards ? i == 0 || got != (k->gives_bytes ? UNTOUCHED : untouched)
                   : !(fabs(got - expected) <= k->tolerance)) {
            printf("element %lld is %g, not %g:\n", (long long)i, got, expected);
            return false;
        }
    }
    return true;
}

/* Operations a second, in the best of some short bursts. */
static double best_rate(workbench *w, const call *c) {
    double best = 0;
    prepare(w, c);
    for (const double end = seconds() + 0.002; best == 0 || seconds() < end;) {
        const double start = seconds();
        double done = 0;
        for (int i = 0; i < 8; i++)
            done += c->of->run(w, c->of->sizes);
        best = fmax(best, done / (seconds() - start));
    }
    return best;
}

/* Tries the kernels that the level `below` does not share, and returns how many fail. Without
 * `text` none is timed. */
static int try_level(workbench *w, const char *name, const cpu_kernels *below, const char *text) {
    call calls[MOST_CALLS];
    const size_t listed = list_calls(calls);
    int failures = !covers_table(w->kernels, calls, listed);
    size_t count = 0;
    for (size_t i = 0; i < listed; i++) {
        const uintptr_t kernel = slot_of(w->kernels, calls[i].slot);
        if (!kernel) {
            printf("%s has no kernel for %s #%d\n", name, calls[i].of->name, calls[i].op);
            failures++;
        } else if (kernel != slot_of(below, calls[i].slot) &&
                   (!text || strstr(calls[i].of->name, text))) {
            calls[count++] = calls[i];
        }
    }
    /* Cases take turns, so that a disturbance does not fall on one of them. */
    for (int round = 0; text && round < TIMING_ROUNDS; round++)
        for (call *c = calls; c < calls + count; c++)
            c->rate = fmax(c->rate, best_rate(w, c));
    for (const call *c = calls; c < calls + count; c++) {
        const bool right = check(w, c);
        char label[64];
        snprintf(label, sizeof label, c->of->ops ? "%s #%d" : "%s", c->of->name, c->op);
        failures += !right;
        printf("%-10s %-44s %s", name, label, right ? "right" : "WRONG");
        if (text)
            printf("%8.1f G/s", c->rate * 1e-9);
        printf("\n");
    }
    return failures;
}

static int try_schedules(workbench w, const cpu_level *level, const char *text) {
    static const char *const cores[] = {[SCHEDULE_A53] = "a53", [SCHEDULE_A55] = "a55"};
    const cpu_kernels *plain = w.kernels;
    int failures = 0;
    for (int schedule = SCHEDULE_A53; schedule < SCHEDULE_COUNT; schedule++) {
        cpu_kernels kernels = *plain;
        level->reschedule((core_schedule)schedule, &kernels);
        w.kernels = &kernels;
        failures += try_level(&w, cores[schedule], plain, text);
    }
    return failures;
}

static int run(workbench w, const char *argument) {
    const bool costs = strcmp(argument, "--costs") == 0;
    const char *text = strcmp(argument, "--check") == 0 ? NULL : argument;
    cpu_level levels[CPU_MOST_LEVELS];
    const size_t count = cpu_list_levels(levels);
    cpu_kernels kernels = {0};
    w.kernels = &kernels;
    int failures = 0;
    for (const cpu_level *level = levels; level < levels + count; level++) {
        if (!level->available) {
            printf("skipped: this processor lacks %s\n", level->name);
            continue;
        }
        const cpu_kernels below = kernels;
        memset(&kernels, 0, sizeof kernels);
        cpu_fill_kernels(level, levels, &kernels);
        failures += costs ? 0 : try_level(&w, level->name, &below, text);
        failures += costs || !level->reschedule ? 0 : try_schedules(w, level, text);
    }
    if (!kernels.name)
        return EXIT_SKIPPED;
    return costs ? !print_costs(&w) : failures > 0;
}

int main(int argc, char **argv) {
    enum { A, B, POSITIVE, BYTES, KEY, OUT, SCRATCH, ARRAYS };
    float(*arrays)[ARRAY_FLOATS] = aligned_alloc(CACHE_LINE_BYTES, ARRAYS * sizeof *arrays);
    if (!arrays)
        return 1;
    uint64_t state = 1;
    for (int k = A; k < ARRAYS; k++)
        for (int64_t i = 0; i < ARRAY_FLOATS; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            const uint32_t bits = (uint32_t)(state >> 32);
            const float fraction = (float)(bits >> 8) * 0x1p-24F;
            arrays[k][i] = k == POSITIVE ? fraction + 0.5F : 2 * fraction - 1;
            if (k == BYTES || k == KEY)
                memcpy(&arrays[k][i], &bits, sizeof bits);
        }
    const int status = run((workbench){NULL, 0, arrays[A], arrays[B], arrays[POSITIVE],
                                       (const uint8_t *)arrays[BYTES], (const uint8_t *)arrays[KEY],
                                       arrays[OUT], arrays[SCRATCH]},
                           argc > 1 ? argv[1] : "");
    free(arrays);
    return status;
}
