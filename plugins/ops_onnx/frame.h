/* The operator that turns a camera's frame into a network's input. */
#ifndef OPS_ONNX_FRAME_H
#define OPS_ONNX_FRAME_H

#include <nncore/backend.h>

extern const nnc_operator frame_operator;

#endif
