/* The tuner, which gives each dispatch the launch that is known or measured to be fastest. */
#ifndef OPENCL_TUNER_TUNER_H
#define OPENCL_TUNER_TUNER_H

#include "driver/dispatch.h"

/* Reads the tuning file. One that is damaged is reported, and neither used nor written. */
nnc_status tuner_open(backend *b);
/* Replaces d->launch with the one that the table holds, or else, if asked to tune, the fastest. */
nnc_status tuner_improve(dispatch *d);

#endif
