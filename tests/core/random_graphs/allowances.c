/* A stable algorithm gives the exact result for slightly different operands. So the graph is run on
 * the reference backend with noise on every operand of every node, and a result may be off by a few
 * times as much as that has moved it. This follows cancellation, kinks and steep functions through
 * the graph, yet allows nothing for a value that the result does not depend on. Each draw is made
 * with both signs, so that one of the two crosses a kink nearby. */
#include "allowances.h"

#include "generator.h"

#include <math.h>
#include <stdlib.h>

/* So many that they are never all near zero by chance. */
enum { DRAWS = 4, MARGIN = 8 };

#define NOISE 0x1p-15F

/* A result that noise takes to or from an infinity or a NaN may be anything. */
static void widen(float *allowances, const float *exact, const float *moved, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const bool same = exact[i] == moved[i] || (isnan(exact[i]) && isnan(moved[i]));
        const float distance = same ? 0 : fabsf(exact[i] - moved[i]);
        allowances[i] = fmaxf(allowances[i], isnan(distance) ? INFINITY : MARGIN * distance);
    }
}

float **find_allowances(nnc_runtime *runtime, trial *t) {
    const size_t count = nnc_graph_output_count(t->graph);
    nnc_context *exact = trial_run_reference(t);
    float **allowances = calloc(count + 1, sizeof *allowances);
    REQUIRE(exact && allowances);
    for (int sign = -1; sign <= 1; sign += 2) {
        trial twin = trial_begin(runtime, t->seed);
        twin.adjust = t->adjust;
        generate_graph(&twin, (float)sign * NOISE);
        nnc_context *noisy = trial_run_reference(&twin);
        REQUIRE(noisy && nnc_graph_output_count(twin.graph) == count);
        for (int draw = 0; draw < DRAWS; draw++) {
            REQUIRE_OK(draw > 0 ? nnc_context_run(noisy) : NNC_OK);
            for (size_t i = 0; i < count; i++) {
                const nnc_tensor *tensor = NULL;
                const float *values = nnc_context_output(exact, i, &tensor);
                const int64_t size = nnc_shape_count(&tensor->shape);
                if (!allowances[i])
                    allowances[i] = calloc((size_t)size + 1, sizeof **allowances);
                REQUIRE(allowances[i]);
                widen(allowances[i], values, nnc_context_output(noisy, i, NULL), size);
            }
        }
        trial_end(&twin);
    }
    return allowances;
}

void free_allowances(float **allowances) {
    for (size_t i = 0; allowances && allowances[i]; i++)
        free(allowances[i]);
    free(allowances);
}
