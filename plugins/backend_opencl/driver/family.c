/* The families' defaults, and telling a device's family from its names. */
#include "driver/family.h"

#include "common/ascii.h"

#include <nncore/util.h>

#include <stdlib.h>

const gpu_family gpu_families[FAMILY_COUNT] = {
    [FAMILY_MIDGARD] = {"mali-midgard", 32, 128, 16},
    [FAMILY_BIFROST] = {"mali-bifrost", 32, 192, 32},
    [FAMILY_VALHALL] = {"mali-valhall", 64, 256, 32},
    [FAMILY_ADRENO] = {"adreno", 128, 512, 32, .likes_images = true},
    [FAMILY_INTEL] = {"intel", 64, 56, 32, .stages = true, .wraps = true},
    [FAMILY_NVIDIA] = {"nvidia", 128, 256, 64, .stages = true},
    [FAMILY_AMD] = {"amd", 128, 256, 64, .stages = true, .wraps = true},
    [FAMILY_GENERIC] = {"generic", 64, 128, 32},
    [FAMILY_CPU] = {"cpu", 64, 1, 96, .wraps = true, .is_cpu = true},
};

/* The first whose text is in the device's name or vendor decides. */
static const struct {
    const char *text;
    int family;
} marks[] = {
    {"Mali-T", FAMILY_MIDGARD}, {"Mali", FAMILY_VALHALL},       {"Immortalis", FAMILY_VALHALL},
    {"Adreno", FAMILY_ADRENO},  {"Qualcomm", FAMILY_ADRENO},    {"NVIDIA", FAMILY_NVIDIA},
    {"Intel", FAMILY_INTEL},    {"Advanced Micro", FAMILY_AMD}, {"AMD", FAMILY_AMD},
    {"Radeon", FAMILY_AMD},
};

/* Every later G model is Valhall, or a successor that the same defaults suit. */
static bool is_bifrost(const char *device_name) {
    static const long models[] = {31, 51, 52, 71, 72, 76};
    const char *mark = strstr(device_name, "Mali-G");
    const long model = mark ? strtol(mark + strlen("Mali-G"), NULL, 10) : 0;
    for (size_t i = 0; i < NNC_COUNT(models); i++)
        if (models[i] == model)
            return true;
    return false;
}

const gpu_family *family_of(const char *vendor, const char *device_name, bool is_cpu) {
    if (is_cpu)
        return &gpu_families[FAMILY_CPU];
    if (is_bifrost(device_name))
        return &gpu_families[FAMILY_BIFROST];
    for (size_t i = 0; i < NNC_COUNT(marks); i++)
        if (ascii_contains(device_name, marks[i].text) || ascii_contains(vendor, marks[i].text))
            return &gpu_families[marks[i].family];
    return &gpu_families[FAMILY_GENERIC];
}
