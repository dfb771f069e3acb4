/* A shape value is a small constant that is stored in a working graph: what Shape gives, and what
 * is computed from that. */
#ifndef CORE_IR_SHAPE_VALUES_H
#define CORE_IR_SHAPE_VALUES_H

#include "ir/graph.h"

/* Its most elements: two for each axis, as pads have. */
enum { SHAPE_VALUE_COUNT = 2 * NNC_MAX_RANK };

/* Both take NULL. The first asks only whether it is a plain constant of that size. */
bool could_be_shape_value(const nnc_tensor *tensor);
bool is_shape_value(const nnc_tensor *tensor);
/* Stores a copy of the elements in a new tensor that has its type and shape. */
nnc_status make_shape_value(tensor_state *tensor, const void *elements);

#endif
