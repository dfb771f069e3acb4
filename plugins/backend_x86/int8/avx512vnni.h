/* Products with AVX-512 VNNI. */
#define ISA(name) name##_avx512vnni
#define ISA_NAME "avx512vnni"
#define VECTOR_BITS 512
#define VNNI_DOT _mm512_dpbusd_epi32
#define TILE_VECTORS 4
#define RATE 100

#include "backend_x86/int8/vnni.h"
