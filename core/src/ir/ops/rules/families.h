/* The shape rules of the canonical operators. */
#ifndef CORE_IR_OPS_RULES_FAMILIES_H
#define CORE_IR_OPS_RULES_FAMILIES_H

#include "rulekit/rule.h"

extern const op_family elementwise_family;

/* Ends with NULL. */
extern const op_family *const canonical_families[];

#endif
