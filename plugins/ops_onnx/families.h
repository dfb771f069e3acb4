/* The rules of the operators that this plugin lowers. */
#ifndef OPS_ONNX_FAMILIES_H
#define OPS_ONNX_FAMILIES_H

#include "rulekit/rule.h"

/* Ends with NULL. */
extern const op_family *const onnx_families[];

#endif
