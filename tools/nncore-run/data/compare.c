/* The comparison of elements within a tolerance. */
#include "data/compare.h"

#include "support/text.h"

#include <math.h>

/* How far past the tolerance; zero or less if within it. Never NaN, which would pass: the
 * differences and products of doubles do not overflow a long double. */
static long double excess(long double actual, long double expected, tolerance allowed) {
    if (actual == expected || (isnan(actual) && isnan(expected)))
        return 0;
    if (!isfinite(actual) || !isfinite(expected))
        return INFINITY;
    return fabsl(actual - expected) - (allowed.absolute + allowed.relative * fabsl(expected));
}

nnc_status compare_elements(const nnc_tensor *tensor, const void *data, const array *expected,
                            tolerance allowed) {
    if (!nnc_shape_equal(&tensor->shape, &expected->shape))
        return fail("its shape is %s, but %s was expected", shape_text(&tensor->shape).text,
                    shape_text(&expected->shape).text);
    if (tensor->type == NNC_BOOL)
        allowed = (tolerance){0, 0};
    const size_t count = (size_t)nnc_shape_count(&tensor->shape);
    size_t wrong_count = 0;
    size_t worst_at = 0;
    long double worst = 0;
    for (size_t i = 0; i < count; i++) {
        const long double over = excess(element_get(tensor->type, data, i),
                                        element_get(expected->type, expected->data, i), allowed);
        wrong_count += over > 0;
        if (over > worst) {
            worst = over;
            worst_at = i;
        }
    }
    if (wrong_count == 0)
        return NNC_OK;
    return fail("%zu of %zu elements differ; the worst, at %zu, is %.9Lg, but %.9Lg was expected "
                "(rtol %g, atol %g)",
                wrong_count, count, worst_at, element_get(tensor->type, data, worst_at),
                element_get(expected->type, expected->data, worst_at), allowed.relative,
                allowed.absolute);
}
