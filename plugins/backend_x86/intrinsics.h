/* The compiler's intrinsics. Tests define EMULATE_AVX512 to get SIMDe's instead, and so run the
 * AVX-512 and VNNI kernels on any processor with AVX2. */
#ifndef BACKEND_X86_INTRINSICS_H
#define BACKEND_X86_INTRINSICS_H

#ifdef EMULATE_AVX512
#include "avx512_emulation.h"
#else
#include <immintrin.h>
#endif

#endif
