/* How far rounding may move each result of a random graph. */
#ifndef TESTS_CORE_RANDOM_GRAPHS_ALLOWANCES_H
#define TESTS_CORE_RANDOM_GRAPHS_ALLOWANCES_H

#include "support/trial.h"

/* For the trial's `allowances`. The list ends with NULL. */
float **find_allowances(nnc_runtime *runtime, trial *t);
void free_allowances(float **allowances);

#endif
