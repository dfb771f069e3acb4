/* What work costs on one kind of core, in cycles. The compiler chooses between methods and cuts
 * chains by these, so they decide speed and memory, and the last bits of a float. */
#ifndef CPU_COSTS_H
#define CPU_COSTS_H

#include "cpu/kernels.h"

// clang-format off
#define EACH_CPU_COST(X)                                                                           \
    X(fma)                    /* a vector multiply-add in a GEMM */                                \
    X(gemm_call)                                                                                   \
    X(gemm_sum)               /* starting and storing a vector of sums */                          \
    X(cold_float)             /* a weight from main memory */                                      \
    X(unhidden_share)         /* of the shorter of multiplying and fetching, beside the longer */  \
    X(dots_tap)               /* for one pixel, besides the multiply-adds */                       \
    X(dots_result)                                                                                 \
    X(cheap_function)         /* an element of a piecewise activation */                           \
    X(costly_function)        /* and of any other */                                               \
    X(winograd_point)         /* for each point of each tile */                                    \
    X(winograd_input)         /* this and the next three, for one vector at one point */           \
    X(winograd_output)                                                                             \
    X(winograd_live_weight)                                                                        \
    X(winograd_stored_weight)                                                                      \
    X(near_weight_byte)       /* read again with each tile of a chain, from L2 */                  \
    X(distant_weight_byte)    /* and from beyond it */                                             \
    X(distant_byte)           /* of a tensor that does not stay in L2 */                           \
    X(shared_byte)            /* that another core may have held */                                \
    X(chain_tile)             /* calling a step for a few rows */                                  \
    X(barrier)                /* threads meeting after a task, with the wait for the slowest */
// clang-format on

typedef struct cpu_costs {
    const char *name;
    uint32_t core; /* its kind, as in core_list */
    int64_t lanes; /* of the kernels */
#define DECLARE_COST(name) double name;
    EACH_CPU_COST(DECLARE_COST)
#undef DECLARE_COST
} cpu_costs;

/* The row for these kernels on a kind of core, or else the first. An Arm core takes that of its
 * schedule. */
const cpu_costs *cpu_costs_for(uint32_t core, const cpu_kernels *kernels);

/* What an activation's function costs for each element. */
static inline double activation_cycles(const cpu_costs *costs, const activation *then) {
    if (then->op == UNARY_NONE)
        return 0;
    return then->op <= UNARY_HARD_SWISH ? costs->cheap_function : costs->costly_function;
}

#endif
