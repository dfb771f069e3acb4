/* What the commands share: a runtime and a model, as the options ask for them. */
#ifndef NNCORE_RUN_CLI_SESSION_H
#define NNCORE_RUN_CLI_SESSION_H

#include "cli/options.h"

/* With --config, --set, --target, --planner and --threads applied, logging to standard error. */
nnc_status open_runtime(const options *given, nnc_runtime **runtime);
/* The same under `overrides`, which are settings that end with NULL. */
nnc_status open_runtime_under(const options *given, const char *const *overrides,
                              nnc_runtime **runtime);
/* The same over such `defaults`, and with this allocator. */
nnc_status open_runtime_with(const options *given, const char *const *defaults,
                             const nnc_allocator *allocator, nnc_runtime **runtime);

/* Loads the model that the first operand names and applies --state, --shape, --output and --frame.
 * Destroy the graph whatever the outcome. */
nnc_status load_model(const options *given, nnc_runtime *runtime, nnc_graph **graph);
/* The same, with a warning if nothing is going to fix its open dimensions. */
nnc_status open_model(const options *given, nnc_runtime *runtime, nnc_graph **graph);
/* Makes the tensors of these names the graph's only outputs. */
nnc_status choose_outputs(nnc_graph *graph, const char *const *names, size_t count);

/* The shape that --shape gives an input, else the model's own. */
nnc_status wanted_shape(const options *given, const nnc_graph *graph, size_t index,
                        nnc_shape *shape);

/* Splits "NAME=VALUE" where NAME is one of the model's inputs. False if it names none. */
bool split_input_name(const nnc_graph *graph, const char *argument, size_t *index,
                      const char **value);
/* Fails with `cause`, followed by a list of the model's inputs. */
nnc_status fail_listing_inputs(const nnc_graph *graph, const char *cause, const char *argument);

#endif
