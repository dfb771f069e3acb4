/* Each command gets checked options and the runtime that they ask for. main() prints the message
 * of a failure. */
#ifndef NNCORE_RUN_COMMANDS_H
#define NNCORE_RUN_COMMANDS_H

#include "cli/options.h"

nnc_status command_run(const options *given, nnc_runtime *runtime);
nnc_status command_check(const options *given, nnc_runtime *runtime);
nnc_status command_compare(const options *given, nnc_runtime *runtime);
nnc_status command_bench(const options *given, nnc_runtime *runtime);
nnc_status command_generate(const options *given, nnc_runtime *runtime);
nnc_status command_plan(const options *given, nnc_runtime *runtime);
nnc_status command_inspect(const options *given, nnc_runtime *runtime);
nnc_status command_compile(const options *given, nnc_runtime *runtime);
nnc_status command_plugins(const options *given, nnc_runtime *runtime);
nnc_status command_settings(const options *given, nnc_runtime *runtime);
/* Gets no runtime, since the plugin must be loaded in other processes only. */
nnc_status command_verify_plugin(const options *given, nnc_runtime *runtime);

#endif
