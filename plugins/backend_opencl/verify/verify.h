/* Drivers' compilers have faults, so no kernel is trusted before it has given known results. */
#ifndef OPENCL_VERIFY_VERIFY_H
#define OPENCL_VERIFY_VERIFY_H

#include "driver/dispatch.h"

/* NNC_ERROR_UNSUPPORTED, with the cause, if the launch gives wrong results or does not run. Each
 * program is checked once for each size of group, on the first dispatch that uses it so, and the
 * verdict is kept with its binary. The caller holds the backend's lock. */
nnc_status verify_launch(const dispatch *d, const launch *l);

#endif
