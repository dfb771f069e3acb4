/* The table of costs. `nncore-kernels --costs` measures a row, but for its last two figures, which
 * only whole networks show. Time some networks before adding one: the kernels are measured alone,
 * with warmer caches than they meet there. */
#include "cpu/costs.h"

/* The first row also serves the cores that have none. */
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
};

const cpu_costs *cpu_costs_for(uint32_t core, const cpu_kernels *kernels) {
    for (size_t i = 0; i < NNC_COUNT(table); i++)
        if (table[i].core == core && table[i].lanes == kernels->lanes)
            return &table[i];
    return table;
}
