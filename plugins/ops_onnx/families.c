/* The families of lowerings, in the order of the manual. */
#include "ops_onnx/families.h"

extern const op_family elementwise_lowerings, layout_lowerings, indexing_lowerings,
    generator_lowerings, window_lowerings, matrix_lowerings, reduction_lowerings,
    normalization_lowerings, sampling_lowerings, quantization_lowerings,
    runtime_quantization_lowerings, search_lowerings, recurrent_lowerings,
    runtime_recurrent_lowerings, signal_lowerings, attention_lowerings, packing_lowerings,
    fused_lowerings, fused_attention_lowerings, rotary_lowerings, runtime_rotary_lowerings, grouped_attention_lowerings;

const op_family *const onnx_families[] = {&elementwise_lowerings,
                                          &layout_lowerings,
                                          &indexing_lowerings,
                                          &generator_lowerings,
                                          &window_lowerings,
                                          &matrix_lowerings,
                                          &reduction_lowerings,
                                          &normalization_lowerings,
                                          &sampling_lowerings,
                                          &quantization_lowerings,
                                          &runtime_quantization_lowerings,
                                          &search_lowerings,
                                          &recurrent_lowerings,
                                          &runtime_recurrent_lowerings,
                                          &signal_lowerings,
                                          &attention_lowerings,
                                          &packing_lowerings,
                                          &fused_lowerings,
                                          &fused_attention_lowerings,
                                          &grouped_attention_lowerings,
                                          &rotary_lowerings,
                                          &runtime_rotary_lowerings,
                                          NULL};
