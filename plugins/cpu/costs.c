/* The table of costs. `nncore-kernels --costs` measures a row, but for its last two figures, which
 * only whole networks show. Time some networks before adding one: the kernels are measured alone,
 * with warmer caches than they meet there. */
#include "cpu/costs.h"

#include "cpu/processor.h"

/* What the Cortex-A53 and the A55 share. */
#define IN_ORDER_COSTS                                                                             \
    .gemm_call = 100, .gemm_sum = 4, .cold_float = 2, .unhidden_share = 0.6, .dots_tap = 4,        \
    .dots_result = 4, .cheap_function = 1.8, .costly_function = 4.8, .winograd_point = 6,          \
    .winograd_input = 7.2, .winograd_output = 6.2, .winograd_live_weight = 5.5,                    \
    .winograd_stored_weight = 0.5, .near_weight_byte = 1.0 / 32, .distant_weight_byte = 1.0 / 3,   \
    .distant_byte = 1.0 / 3, .shared_byte = 0.2, .chain_tile = 300, .barrier = 2500

static const cpu_costs table[] = {
    /* Fitted to the times of whole networks, on one and two cores of an EPYC. With the measured row
     * instead, they take 1 to 2% longer in the mean. */
    {"Zen 3",
     .core = 0x41019,
     .lanes = 8,
     .fma = 0.53,
     .gemm_call = 25,
     .gemm_sum = 3.18,
     .cold_float = 0.7,
     .unhidden_share = 0.3,
     .dots_tap = 2,
     .dots_result = 3,
     .cheap_function = 0.3,
     .costly_function = 0.9,
     .winograd_point = 3,
     .winograd_input = 3.2,
     .winograd_output = 2.8,
     .winograd_live_weight = 2.4,
     .winograd_stored_weight = 0.3,
     .near_weight_byte = 1.0 / 256,
     .distant_weight_byte = 1.0 / 24,
     .distant_byte = 1.0 / 24,
     .shared_byte = 0.08,
     .chain_tile = 150,
     .barrier = 2500},
    /* Measured, with the costs of memory raised for the colder caches of whole networks. */
    {"Zen 5",
     .core = 0x4101a,
     .lanes = 16,
     .fma = 0.52,
     .gemm_call = 40,
     .gemm_sum = 2.5,
     .cold_float = 0.3,
     .unhidden_share = 0.3,
     .dots_tap = 1.3,
     .dots_result = 4.7,
     .cheap_function = 0.1,
     .costly_function = 0.37,
     .winograd_point = 2.4,
     .winograd_input = 3.05,
     .winograd_output = 2.2,
     .winograd_live_weight = 2.4,
     .winograd_stored_weight = 0.2,
     .near_weight_byte = 1.0 / 400,
     .distant_weight_byte = 1.0 / 60,
     .distant_byte = 1.0 / 60,
     .shared_byte = 0.04,
     .chain_tile = 150,
     .barrier = 2500},
    /* These three are not measured. Arithmetic follows the cycles that `bench/run arm` models, and
     * memory is an estimate for a board: 4 bytes a cycle for a big core, and 2 for a little one. */
    {"Cortex-A76",
     .core = 0x41d0b,
     .lanes = 4,
     .fma = 0.53,
     .gemm_call = 60,
     .gemm_sum = 2.5,
     .cold_float = 1,
     .unhidden_share = 0.3,
     .dots_tap = 4,
     .dots_result = 4,
     .cheap_function = 0.7,
     .costly_function = 2.8,
     .winograd_point = 3,
     .winograd_input = 3.2,
     .winograd_output = 2.7,
     .winograd_live_weight = 2.4,
     .winograd_stored_weight = 0.3,
     .near_weight_byte = 1.0 / 128,
     .distant_weight_byte = 1.0 / 8,
     .distant_byte = 1.0 / 8,
     .shared_byte = 0.1,
     .chain_tile = 180,
     .barrier = 2500},
    {"Cortex-A55", .core = 0x41d05, .lanes = 4, .fma = 1.05, IN_ORDER_COSTS},
    {"Cortex-A53", .core = 0x41d03, .lanes = 4, .fma = 1.28, IN_ORDER_COSTS},
};

const cpu_costs *cpu_costs_for(uint32_t core, const cpu_kernels *kernels) {
    static const uint32_t arm_cores[SCHEDULE_COUNT] = {0x41d0b, 0x41d03, 0x41d05};
    if (kernels->lanes == 4)
        core = arm_cores[cpu_schedule_of(core)];
    for (size_t i = 0; i < NNC_COUNT(table); i++)
        if (table[i].core == core && table[i].lanes == kernels->lanes)
            return &table[i];
    return table;
}
