/* A tensor's name, type, shape and quantization, as every command shows them. */
#ifndef NNCORE_RUN_CLI_DESCRIBE_H
#define NNCORE_RUN_CLI_DESCRIBE_H

#include "support/json.h"

#include <nncore/graph.h>

/* Without ending the line. */
void print_tensor(const nnc_tensor *tensor);
/* Adds an object to the array, and returns it. */
json_object *json_add_tensor(json_object *list, const nnc_tensor *tensor);

#endif
