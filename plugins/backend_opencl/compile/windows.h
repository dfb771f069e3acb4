/* The windows of a convolution or pool over one or two spatial axes. One axis runs across. */
#ifndef OPENCL_COMPILE_WINDOWS_H
#define OPENCL_COMPILE_WINDOWS_H

#include "compile/compiler.h"

window window_down(const nnc_node *node);
window window_across(const nnc_node *node);

#endif
