/* What a runtime has loaded, and the settings in force.
 *
 * Everything returned belongs to the runtime and stays as it is until that is destroyed. Any
 * thread may ask. Lists give NULL past their end. */
#ifndef NNCORE_INVENTORY_H
#define NNCORE_INVENTORY_H

#include <nncore/nncore.h>

NNC_BEGIN_DECLS

/* A plugin that was found or asked for. */
typedef struct nnc_plugin_info {
    uint32_t struct_size;
    nnc_status status;   /* NNC_OK if it loaded */
    int32_t disabled;    /* by the settings, which is no fault */
    const char *name;    /* until it has loaded, its file's or its section's */
    const char *version; /* "" unless it loaded */
    const char *path;    /* "" if there is no such file */
    const char *reason;  /* why it did not load; "" if it did */
} nnc_plugin_info;

NNC_API const nnc_plugin_info *nnc_runtime_plugin(const nnc_runtime *runtime, size_t index);

/* One thing that a loaded plugin adds. */
typedef struct nnc_feature {
    uint32_t struct_size;
    const char *kind; /* "target", "planner", "format", "operator" or "pass" */
    const char *name;
    const nnc_plugin_info *plugin;
    const char *const *operators; /* that a target can run, ending with NULL; else NULL */
} nnc_feature;

NNC_API const nnc_feature *nnc_runtime_feature(const nnc_runtime *runtime, size_t index);

typedef struct nnc_target_info {
    uint32_t struct_size;
    const char *device_kind;  /* "cpu", "gpu" or "other" */
    const char *description;  /* of the device and instruction set */
    const char *family;       /* of a GPU, such as "mali-bifrost"; may be NULL */
    int64_t significand_bits; /* since ABI 1.1: as in nnc_backend_info, but never zero */
} nnc_target_info;

/* Opens the target of this exact name, which may start a driver. NNC_ERROR_UNSUPPORTED means that
 * it is not available on this machine, and the message says why. */
NNC_API nnc_status nnc_runtime_probe_target(nnc_runtime *runtime, const char *name,
                                            const nnc_target_info **info);

/* The most threads that a run uses, the caller's included. */
NNC_API uint32_t nnc_runtime_thread_count(const nnc_runtime *runtime);

typedef struct nnc_setting {
    uint32_t struct_size;
    const char *key;    /* "section.key" */
    const char *value;  /* "" if it is unset */
    const char *origin; /* "FILE:LINE", the options' settings_origin, or "default" */
} nnc_setting;

/* Every known key, then the hints and plugin options that are set. */
NNC_API const nnc_setting *nnc_runtime_setting(const nnc_runtime *runtime, size_t index);

NNC_END_DECLS
#endif
