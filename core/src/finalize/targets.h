/* Targets by the names that settings use. */
#ifndef CORE_FINALIZE_TARGETS_H
#define CORE_FINALIZE_TARGETS_H

#include "plugins/runtime.h"

/* Opens a backend by its own name, or the best of a kind for "cpu" and "gpu".
 * NNC_ERROR_UNSUPPORTED means that there is none here, and the message says why. */
nnc_status target_open_by_name(nnc_runtime *runtime, const char *name, const target **opened);

#endif
