/* What the system tells of the processor. Where it has two kinds of core, this is of the bigger. */
#ifndef CPU_PROCESSOR_H
#define CPU_PROCESSOR_H

#include <stdint.h>

/* One core's data cache at a level, or `fallback` if that is not known. */
int64_t cpu_cache_bytes(int level, int64_t fallback);

/* The design of the core, or zero. On x86 it is the vendor's first letter and the family, as in
 * 0x41019 for AMD's family 0x19; on Arm, the implementer and the part, as in 0x41d05. */
uint32_t cpu_core_kind(void);

#endif
