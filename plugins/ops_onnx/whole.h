/* Canonical operators that are spelled out only for a target that refuses them. */
#ifndef OPS_ONNX_WHOLE_H
#define OPS_ONNX_WHOLE_H

#include "rulekit/rule.h"

/* From the canonical node's three inputs. */
const nnc_tensor *spell_rotary(emitter *e, const nnc_tensor *const *inputs, bool interleaved);
/* The reciprocal of the root mean square, over the axes from `axis` on. */
const nnc_tensor *spell_rms_factor(emitter *e, const nnc_tensor *x, int64_t axis, float epsilon);

#endif
