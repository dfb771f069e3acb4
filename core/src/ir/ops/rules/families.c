/* The families of rules, in the order of the manual. */
#include "ir/ops/rule.h"

extern const op_family elementwise_family, layout_family, indexing_family, generator_family,
    window_family, matrix_family, reduction_family, normalization_family, quantization_family,
    runtime_quantization_family, sampling_family, search_family, recurrent_family,
    runtime_recurrent_family, signal_family, attention_family, packing_family, fused_family,
    fused_attention_family;

const op_family *const op_families[] = {&elementwise_family,
                                        &layout_family,
                                        &indexing_family,
                                        &generator_family,
                                        &window_family,
                                        &matrix_family,
                                        &reduction_family,
                                        &normalization_family,
                                        &sampling_family,
                                        &quantization_family,
                                        &runtime_quantization_family,
                                        &search_family,
                                        &recurrent_family,
                                        &runtime_recurrent_family,
                                        &signal_family,
                                        &attention_family,
                                        &packing_family,
                                        &fused_family,
                                        &fused_attention_family,
                                        NULL};
