/* Functions marked INLINE take compile-time constants as their `const` parameters, so that their
 * loops unroll and their arrays become registers. Sanitized and emulated builds define
 * ROLLED_KERNELS instead, since they would take minutes to compile. */
#ifndef CPU_KERNELS_UNROLL_H
#define CPU_KERNELS_UNROLL_H

#ifdef ROLLED_KERNELS
#define INLINE static inline
#define UNROLLED_FOR for
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR _Pragma("GCC unroll 64") for
#endif

/* Hides a pointer's or a number's value from the optimiser. It otherwise works out every address
 * and test of an unrolled loop beforehand, and keeps them all on the stack. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

/* For a loop whose count may be known only at run time. */
#define PARTLY_UNROLLED_FOR _Pragma("GCC unroll 4") for

#endif
