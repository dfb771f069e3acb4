/* What the CPU backends know of the processor. */
#ifndef CPU_PROCESSOR_H
#define CPU_PROCESSOR_H

#include <stdint.h>
#include <stdio.h>

/* The orders of instructions that kernels come in. */
typedef enum core_schedule {
    SCHEDULE_OUT_OF_ORDER,
    SCHEDULE_A53,
    SCHEDULE_A55,
    SCHEDULE_COUNT
} core_schedule;

enum { MOST_CORES = 64 }; /* any others are taken to be like the last */

/* A kind is the maker and the design: on Arm the MIDR's implementer and part, on x86 the vendor's
 * first letter and the family. Zero if it is not known. */
typedef struct core_list {
    uint32_t kinds[MOST_CORES];
    int big;       /* the number of one of the fastest cores */
    int big_count; /* of the cores that are out of order, if any are; else of all */
    int count;
} core_list;

void cpu_list_cores(core_list *cores);
/* From the text of an Arm machine's /proc/cpuinfo. */
void cpu_read_cores(FILE *cpuinfo, core_list *cores);
core_schedule cpu_schedule_of(uint32_t kind);

/* A core's data cache at that level, or the fallback if the system does not tell. */
int64_t cpu_cache_bytes(int cpu, int level, int64_t fallback);

#endif
