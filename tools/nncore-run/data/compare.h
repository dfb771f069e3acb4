/* Comparing a result with what was expected. */
#ifndef NNCORE_RUN_DATA_COMPARE_H
#define NNCORE_RUN_DATA_COMPARE_H

#include "data/array.h"

/* An element passes if |actual - expected| <= absolute + relative * |expected|. NaN matches NaN,
 * and an infinity itself. */
typedef struct tolerance {
    double relative;
    double absolute;
    double of_largest; /* `absolute` is at least this share of the largest finite expected value */
} tolerance;

double largest_magnitude(const array *values);

/* Fails, naming the worst element, unless the shapes are equal and every element passes. */
nnc_status compare_elements(const nnc_tensor *tensor, const void *data, const array *expected,
                            tolerance allowed);

#endif
