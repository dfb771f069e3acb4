/* Reading [plugin.opencl]. */
#include "common/ascii.h"
#include "driver/backend.h"

#include <stdio.h>

const char *const option_keys[] = {"platform",    "device",    "device_type", "family",
                                   "storage",     "precision", "tune",        "tune_mode",
                                   "tuning_file", "verify",    NULL};

#define CHOICES(...) NNC_LIST(const char *, __VA_ARGS__, NULL)

static const char *text_option(const nnc_host *host, const char *key) {
    const char *value = host->option(host, key);
    return value && *value ? value : NULL;
}

/* Leaves *index alone if the key is not set. */
static nnc_status choice_option(const nnc_host *host, const char *key, const char *const *choices,
                                int *index) {
    const char *value = text_option(host, key);
    char list[NAME_SIZE] = "";
    for (int i = 0; value && choices[i]; i++) {
        if (ascii_equal(value, choices[i])) {
            *index = i;
            return NNC_OK;
        }
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "",
                 choices[i]);
    }
    return value ? host->fail(NNC_ERROR_CONFIG, "plugin.opencl.%s is '%s', but must be one of: %s",
                              key, value, list)
                 : NNC_OK;
}

nnc_status options_read(const nnc_host *host, options *chosen) {
    static const cl_device_type types[] = {CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU,
                                           CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_ACCELERATOR};
    /* The words for off and on alternate. */
    static const char *const switches[] = {"off", "on", "false", "true", "no",
                                           "yes", "0",  "1",     NULL};
    const char *families[1 + FAMILY_COUNT + 1] = {"auto"};
    for (int i = 0; i < FAMILY_COUNT; i++)
        families[1 + i] = gpu_families[i].name;
    int type = 0, family = 0, storage = STORAGE_AUTO, half = 0, tune = 0, verify = 1,
        mode = TUNE_NORMAL;
    NNC_TRY(choice_option(host, "device_type", CHOICES("any", "gpu", "cpu", "accelerator"), &type));
    NNC_TRY(choice_option(host, "family", families, &family));
    NNC_TRY(choice_option(host, "storage", CHOICES("auto", "buffer", "image"), &storage));
    NNC_TRY(choice_option(host, "precision", CHOICES("fp32", "fp16"), &half));
    NNC_TRY(choice_option(host, "tune", switches, &tune));
    NNC_TRY(choice_option(host, "verify", switches, &verify));
    NNC_TRY(choice_option(host, "tune_mode", CHOICES("rapid", "normal", "exhaustive"), &mode));
    *chosen = (options){.platform = text_option(host, "platform"),
                        .device = text_option(host, "device"),
                        .device_type = types[type],
                        .family = family ? &gpu_families[family - 1] : NULL,
                        .storage = (storage_choice)storage,
                        .half = half,
                        .verify = verify % 2 == 1,
                        .tune = tune % 2 == 1,
                        .tune_mode = (tune_mode)mode,
                        .tuning_file = text_option(host, "tuning_file")};
    if (chosen->tuning_file && strcmp(chosen->tuning_file, "none") == 0)
        chosen->tuning_file = NULL;
    return NNC_OK;
}
