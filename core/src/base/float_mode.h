/* A thread's floating-point mode: how it rounds, and whether it flushes denormals to zero. */
#ifndef CORE_BASE_FLOAT_MODE_H
#define CORE_BASE_FLOAT_MODE_H

#include <fenv.h>
#include <stdint.h>

/* <fenv.h> knows nothing of denormals, so the control register is used where it is known. */
static inline uint32_t float_mode(void) {
#if defined(__x86_64__)
    enum { EXCEPTION_FLAGS = 0x3f };
    return __builtin_ia32_stmxcsr() & ~(uint32_t)EXCEPTION_FLAGS;
#elif defined(__aarch64__)
    uint64_t mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return (uint32_t)mode;
#else
    return (uint32_t)fegetround();
#endif
}

static inline void set_float_mode(uint32_t mode) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode));
#else
    fesetround((int)mode);
#endif
}

#endif
