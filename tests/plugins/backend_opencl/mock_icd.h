/* An OpenCL driver that computes nothing. It checks how it is called, counts its objects, plays any
 * device, and fails when told to. The ICD loader loads it, and a test links it to steer it. */
#ifndef TESTS_OPENCL_MOCK_ICD_H
#define TESTS_OPENCL_MOCK_ICD_H

#include <nncore/base.h>

#include <CL/cl.h>
#include <stdbool.h>

enum { MOCK_PLATFORMS = 2, MOCK_DEVICES = 3 };

/* Zeros give a small, ordinary GPU. */
typedef struct mock_device {
    const char *name; /* NULL: there is no such device */
    const char *vendor, *driver, *profile, *language, *extensions;
    cl_device_type type;
    cl_device_fp_config float_config, half_config;
    cl_ulong largest_allocation;
    size_t tallest_group;
    bool shares_host_memory, lacks_images;
} mock_device;

typedef struct mock_state {
    /* Platform 0 is "Mock", and platform 1 "clvk". */
    mock_device devices[MOCK_PLATFORMS][MOCK_DEVICES];
    long fail_at; /* the number, from one, of the call that fails */
    cl_int failure;
    const char *build_log;       /* makes every build from source fail */
    const char *rejected_option; /* makes those that have it fail */
    /* Sees each program that is built from source. May be NULL. */
    void (*on_build)(const char *source, const char *options);
    bool rejects_binaries;
    size_t largest_kernel_group;
    size_t fastest_group[2]; /* kernels take longer the further theirs is from it */
    bool fastest_is_wrong;   /* what is read after a launch in that group is not zeros */

    long calls;
    const char *failed_call;
    int source_builds, half_math_builds, exact_division_builds;
    int launches, fastest_launches, waits, copies, images, argument_sets;
    bool is_spoilt;
    int misuses; /* calls that a real driver would refuse */
} mock_state;

NNC_API extern mock_state mock;
NNC_API extern int mock_live_objects;

#endif
