#include "driver/family.h"

#include <nncore/util.h>

#include <stdlib.h>

static const gpu_family families[] = {
    {"mali-midgard", 32, 128, 16},         {"mali-bifrost", 32, 192, 32},
    {"mali-valhall", 64, 256, 32},         {"adreno", 128, 512, 32, .likes_images = true},
    {"intel", 64, 56, 32, .stages = true}, {"nvidia", 128, 256, 64, .stages = true},
    {"amd", 128, 256, 64, .stages = true}, {"generic", 64, 128, 32},
    {"cpu", 64, 1, 96, .is_cpu = true},
};

/* The first whose text is in the device's name or vendor decides. */
static const struct {
    const char *text, *family;
} marks[] = {
    {"Mali-T", "mali-midgard"}, {"Mali", "mali-valhall"},  {"Immortalis", "mali-valhall"},
    {"Adreno", "adreno"},       {"QUALCOMM", "adreno"},    {"NVIDIA", "nvidia"},
    {"Intel", "intel"},         {"Advanced Micro", "amd"}, {"AMD", "amd"},
    {"Radeon", "amd"},
};

const gpu_family *family_named(const char *name) {
    for (size_t i = 0; i < NNC_COUNT(families); i++)
        if (strcmp(families[i].name, name) == 0)
            return &families[i];
    return NULL;
}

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
        return family_named("cpu");
    if (is_bifrost(device_name))
        return family_named("mali-bifrost");
    for (size_t i = 0; i < NNC_COUNT(marks); i++)
        if (strstr(device_name, marks[i].text) || strstr(vendor, marks[i].text))
            return family_named(marks[i].family);
    return family_named("generic");
}
