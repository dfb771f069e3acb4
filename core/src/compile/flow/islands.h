/* An island is a connected set of nodes on one device that borders on nodes elsewhere. */
#ifndef CORE_COMPILE_FLOW_ISLANDS_H
#define CORE_COMPILE_FLOW_ISLANDS_H

#include "compile/flow/flow.h"

/* Gives each position in the flow a number: zero, or that of its island, counted from one and no
 * higher than the flow's count, if the island does too little to repay its transfers. */
nnc_status find_small_islands(const flow *nodes, uint32_t **islands);

#endif
