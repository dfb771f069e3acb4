/* A tensor's name, type, shape and quantization, as every command shows them. */
#ifndef NNCORE_RUN_CLI_DESCRIBE_H
#define NNCORE_RUN_CLI_DESCRIBE_H

#include "support/json.h"

#include <nncore/graph.h>

/* Without ending the line. */
void print_tensor(const nnc_tensor *tensor);
/* As members of the object that is open. */
void json_tensor(json *out, const nnc_tensor *tensor);

#endif
