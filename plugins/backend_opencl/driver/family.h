/* Families of GPU, and the defaults that suit each until the tuner knows better. */
#ifndef OPENCL_DRIVER_FAMILY_H
#define OPENCL_DRIVER_FAMILY_H

#include <stdbool.h>

typedef struct gpu_family {
    const char *name;
    int group_size;     /* work items in a group */
    int items_per_unit; /* that keep one compute unit busy */
    int largest_tile;   /* sums that a work item can keep in registers */
    bool stages;        /* local memory is faster than the cache */
    bool likes_images;  /* the texture cache is faster than the other */
    bool wraps;         /* a built-in one works in any host memory, not just the driver's own */
    bool is_cpu;        /* a group is a loop on one core */
} gpu_family;

enum {
    FAMILY_MIDGARD,
    FAMILY_BIFROST,
    FAMILY_VALHALL,
    FAMILY_ADRENO,
    FAMILY_INTEL,
    FAMILY_NVIDIA,
    FAMILY_AMD,
    FAMILY_GENERIC,
    FAMILY_CPU,
    FAMILY_COUNT
};

extern const gpu_family gpu_families[FAMILY_COUNT];

const gpu_family *family_of(const char *vendor, const char *device_name, bool is_cpu);

#endif
