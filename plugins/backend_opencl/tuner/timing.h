/* Choosing among a dispatch's launches by running them. */
#ifndef OPENCL_TUNER_TIMING_H
#define OPENCL_TUNER_TIMING_H

#include "driver/dispatch.h"

/* Replaces d->launch with the fastest, unless the driver would run none. */
nnc_status time_launches(dispatch *d, bool *found);

#endif
