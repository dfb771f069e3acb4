/* The comparison of elements within a tolerance. */
#include "data/compare.h"

#include "support/text.h"

#include <float.h>
#include <math.h>

/* Half of how far past the tolerance, so that nothing overflows; zero or less if within it. Never
 * NaN, which would pass. */
static double excess(const array *result, const array *wanted, size_t i, tolerance allowed) {
    const double actual = element_get(result->type, result->data, i);
    const double expected = element_get(wanted->type, wanted->data, i);
    if (!isfinite(actual) || !isfinite(expected))
        return actual == expected || (isnan(actual) && isnan(expected)) ? 0 : INFINITY;
    const double gap = fabs(element_difference(result, i, wanted, i));
    const double room = allowed.absolute / 2 + allowed.relative * (fabs(expected) / 2);
    if (isinf(gap))
        return fabs(actual / 2 - expected / 2) - room;
    return gap > 2 * room ? fmax(gap / 2 - room, DBL_TRUE_MIN) : 0;
}

double largest_magnitude(const array *values) {
    double largest = 0;
    for (size_t i = 0; i < (size_t)nnc_shape_count(&values->shape); i++) {
        const double value = element_get(values->type, values->data, i);
        largest = isfinite(value) ? fmax(largest, fabs(value)) : largest;
    }
    return largest;
}

nnc_status compare_elements(const nnc_tensor *tensor, const void *data, const array *expected,
                            tolerance allowed) {
    if (!nnc_shape_equal(&tensor->shape, &expected->shape))
        return fail("its shape is %s, but %s was expected", shape_text(&tensor->shape).text,
                    shape_text(&expected->shape).text);
    if (allowed.of_largest > 0 && nnc_type_is_float(tensor->type))
        allowed.absolute = fmax(allowed.absolute, allowed.of_largest * largest_magnitude(expected));
    if (tensor->type == NNC_BOOL)
        allowed = (tolerance){0, 0};
    const size_t count = (size_t)nnc_shape_count(&tensor->shape);
    const array result = {tensor->type, .data = (void *)data};
    size_t wrong_count = 0;
    size_t worst_at = 0;
    double worst = 0;
    for (size_t i = 0; i < count; i++) {
        const double over = excess(&result, expected, i, allowed);
        wrong_count += over > 0;
        if (over > worst) {
            worst = over;
            worst_at = i;
        }
    }
    if (wrong_count == 0)
        return NNC_OK;
    return fail("%zu of %zu elements differ; the worst, at %zu, is %.9g, but %.9g was expected "
                "(rtol %g, atol %g)",
                wrong_count, count, worst_at, element_get(tensor->type, data, worst_at),
                element_get(expected->type, expected->data, worst_at), allowed.relative,
                allowed.absolute);
}
