/* The samples for each operator form. */
#include "verify/samples.h"

static const sample samples[] = {
    {"Conv", "f1x3x17x15 w10x3x3x3 w10", "strides=2,2 pads=1,1,1,1"},
    {"Conv", "f2x16x9x11 w24x16x1x1"},
    {"Conv", "f1x32x14x14 w32x32x3x3 w32", "pads=1,1,1,1"},
    {"Conv", "f1x20x9x9 w20x1x5x5 w20", "group=20 pads=2,1,0,2"},
    {"Conv", "f1x6x12x7 w9x2x3x2", "group=3 dilations=2,1"},
    {"Conv", "f1x5x33 w7x5x3 w7"},
    {"Conv", "q1x8x9x9 k12x8x3x3", "pads=1,1,1,1", .quantized_output = true},
    {"ConvTranspose", "f1x8x5x6 w8x6x2x2 w6", "strides=2,2"},
    {"ConvTranspose", "f2x4x5x5 w4x3x3x3", "group=2 pads=1,1,1,1 strides=2,1"},
    {"MatMul", "f13x37 w37x21"},
    {"MatMul", "f2x3x5x9 f3x9x7"},
    {"MatMul", "f1x70 w19x70 w19", "transB=1", "Gemm"},
    {"MatMul", "q5x24 k24x10", .quantized_output = true},
    {"MaxPool", "f1x10x11x9", "kernel_shape=3,3 strides=2,2 pads=1,1,1,1"},
    {"MaxPool", "f2x3x7x7", "kernel_shape=2,2 strides=2,2 ceil_mode=1"},
    {"AveragePool", "f1x10x11x9", "kernel_shape=3,3 pads=1,1,1,1"},
    {"AveragePool", "f2x3x8x8", "kernel_shape=3,2 strides=2,2 pads=1,0,1,0 count_include_pad=1"},
    {"LpPool", "f1x3x8x8", "kernel_shape=2,2"},
    {"LRN", "f1x8x5x5", "size=3"},
    {"Reshape", "f2x3x4 [4,6]"},
    {"Transpose", "f2x3x5x7", "perm=0,2,3,1"},
    {"Transpose", "f19x23"},
    {"Slice", "f2x9x7 [1,0] [8,5] [1,2] [2,1]"},
    {"Slice", "f1x9x4 [2,] [7,] [1,]"},
    {"Expand", "f3x1x5 [2,3,4,5]"},
    {"Concat", "f1x3x5x5 f1x10x5x5", "axis=1"},
    {"Concat", "f2x3x4 f2x3x1 f2x3x9", "axis=2"},
    {"Pad", "f1x3x5x6 [0,0,1,2,0,1,2,0] {0.5}"},
    {"Pad", "f1x3x5x6 [0,0,1,2,0,0,2,1]", "mode=reflect"},
    {"Gather", "f5x7x3 l2x4", "axis=1"},
    {"Gather", "w9x16 l1x5"},
    {"GatherElements", "f3x5 l3x4", "axis=1"},
    {"GatherND", "f3x4x5 l6x2"},
    {"ScatterElements", "f3x5 l1x5 f1x5"},
    {"ScatterND", "f3x5 l1x1 f1x5"},
    {"Resize", "f1x5x6x7 - {1,1,2,2}"},
    {"Resize", "f1x5x6x7 - - [1,5,9,4]", "mode=linear"},
    {"GridSample", "f1x3x5x6 f1x4x4x2"},
    {"RoiAlign", "f2x3x8x8 p2x4 l2", "output_height=2 output_width=2"},
    {"Pow", "p3x37 {2.5}"},
    {"Pow", "p3x37 f37"},
    {"Clip", "f3x37 {-0.25} {0.5}"},
    {"Where", "b3x37 f3x37 f37"},
    {"Cast", "p3x37", "to=6"},
    {"Cast", "i3x37", "to=1"},
    {"Cast", "f3x37", "to=10"},
    {"Mod", "i3x37 i37"},
    {"Mod", "f3x37 p37", "fmod=1"},
    {"BitShift", "u3x37 u37", "direction=LEFT"},
    {"ReduceSum", "f3x5x37 [1,]"},
    {"ReduceSum", "f3x5x37"},
    {"ReduceSum", "q1x10x7x7 [2,3]", .quantized_output = true},
    {"ReduceMean", "f2x10x7x7 [2,3]"},
    {"ReduceMean", "f3x5x37 [2,]"},
    {"ReduceMax", "f3x5x37 [2,]"},
    {"ReduceMin", "f3x5x37 [0,2]"},
    {"ReduceProd", "p3x5x7 [1,]"},
    {"CumSum", "f3x5x7 [1]"},
    {"CumProd", "p3x5x7 [1]"},
    {"BitCast", "f3x37", "to=6"},
    {"DeformConv", "f1x2x5x5 w3x2x2x2 f1x8x4x4"},
    {"MaxRoiPool", "f4x3x8x8 p2x5", "pooled_shape=2,2"},
    {"Range", "{0.5} {9} {1.5}"},
    {"TopK", "f3x37 [4,]", .output_count = 2},
    {"Softmax", "f3x5x37"},
    {"Softmax", "f2x10x3x3", "axis=1"},
    {"LayerNormalization", "f3x5x37 w37 w37"},
    {"LSTM", "f4x2x5 w1x24x5 w1x24x6 w1x48", "hidden_size=6", .output_count = 3},
    {"GRU", "f4x2x5 w2x18x5 w2x18x6 w2x36", "hidden_size=6 direction=bidirectional",
     .output_count = 2},
    {"RNN", "f4x2x5 w1x6x5 w1x6x6", "hidden_size=6", .output_count = 2},
    {"LinearAttention", "f1x3x8 f1x3x8 f1x3x6", "q_num_heads=2 kv_num_heads=2 update_rule=linear",
     .output_count = 2},
    {"Det", "f2x3x3"},
    {"DFT", "f2x8x1", "axis=1"},
    {"NonMaxSuppression", "p1x12x4 f1x2x12 [3,] {0.3,}"},
    {"ConvInteger", "u1x8x9x9 j12x8x3x3", "pads=1,1,1,1"},
    {"MatMulInteger", "u5x24 j24x10"},
    {"Quantize", "f3x37", .op = "Identity", .quantized_output = true},
    {"Dequantize", "q3x37", .op = "Identity"},
    {"Lookup", "q3x37", .op = "Sigmoid", .quantized_output = true},
};

static const sample guesses[] = {
    {.inputs = "f2x3x5x8"},          {.inputs = "p37"},       {.inputs = "p2x19x5x3 f2x19x5x3"},
    {.inputs = "f2x19x5x3 w19x1x1"}, {.inputs = "f4x37 p37"}, {.inputs = "b3x37"},
    {.inputs = "b3x37 b37"},         {.inputs = "i3x37"},     {.inputs = "i3x37 i37"},
};

const sample *sample_for(const char *form, size_t index) {
    size_t own_count = 0;
    for (size_t i = 0; i < NNC_COUNT(samples); i++)
        if (strcmp(samples[i].form, form) == 0 && own_count++ == index)
            return &samples[i];
    return own_count == 0 && index < NNC_COUNT(guesses) ? &guesses[index] : NULL;
}

bool sample_is_a_guess(const sample *chosen) {
    return !chosen->form;
}
