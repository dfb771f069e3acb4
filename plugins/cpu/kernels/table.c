/* Gathers one instruction set's float kernels into its table. */
#include "cpu/kernels/simd.h"

void ISA(fill_kernels)(cpu_kernels *kernels) {
    kernels->name = ISA_NAME;
    kernels->lanes = LANES;
    kernels->element_size = sizeof(element);
    ISA(fill_gemm)(kernels);
    ISA(fill_narrow_gemm)(kernels);
    ISA(fill_lowbit_gemm)(kernels);
    ISA(fill_dots)(kernels);
    ISA(fill_window)(kernels);
    ISA(fill_elementwise)(kernels);
    ISA(fill_transpose)(kernels);
    ISA(fill_reduce)(kernels);
    ISA(fill_weigh)(kernels);
    ISA(fill_resample)(kernels);
    ISA(fill_boxes)(kernels);
    ISA(fill_cells)(kernels);
    ISA(fill_winograd)(kernels);
}
