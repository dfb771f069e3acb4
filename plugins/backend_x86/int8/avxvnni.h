/* Products with AVX-VNNI. */
#define ISA(name) name##_avxvnni
#define ISA_NAME "avxvnni"
#define VECTOR_BITS 256
#define VNNI_DOT _mm256_dpbusd_avx_epi32
#define TILE_VECTORS 2
#define RATE 56

#include "backend_x86/int8/vnni.h"
