/* The families of canonical operators, in the order of the manual. */
#include "ir/ops/rules/families.h"

extern const op_family layout_family, indexing_family, generator_family, window_family,
    matrix_family, reduction_family, normalization_family, sampling_family, search_family,
    recurrent_family, signal_family;

const op_family *const canonical_families[] = {&elementwise_family,
                                               &layout_family,
                                               &indexing_family,
                                               &generator_family,
                                               &window_family,
                                               &matrix_family,
                                               &reduction_family,
                                               &normalization_family,
                                               &sampling_family,
                                               &search_family,
                                               &recurrent_family,
                                               &signal_family,
                                               NULL};
