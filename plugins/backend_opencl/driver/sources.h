/* The text of kernels/, embedded at build time. Each program is the prelude and one file, which
 * holds one kernel of its own name. */
#ifndef OPENCL_DRIVER_SOURCES_H
#define OPENCL_DRIVER_SOURCES_H

typedef struct kernel_source {
    const char *name;
    const char *text;
} kernel_source;

extern const char kernel_prelude[];
extern const kernel_source kernel_sources[]; /* ends with a NULL name */

#endif
