/* The functions that elementwise operators apply, and that reductions and scatters combine with. */
#ifndef REFERENCE_FUNCTIONS_H
#define REFERENCE_FUNCTIONS_H

#include "elements.h"

/* Replaces each of `count` values by the function of it, of its counterpart in `others` if it has
 * two operands, and of the operator's two parameters. */
typedef void (*row_function)(number *values, const number *others, int64_t count,
                             const double *parameters);

typedef struct function {
    const char *name;     /* the operator's, or for a variant one of its own */
    row_function rows[3]; /* by domain */
    const char *parameters[2];
} function;

/* NULL if there is none. */
const function *find_function(const char *name);

/* One value, from a function without parameters. */
static inline number combine(row_function row, number a, number b) {
    row(&a, &b, 1, NULL);
    return a;
}

#endif
