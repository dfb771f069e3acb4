/* Settings files. */
#ifndef CORE_CONFIG_INI_H
#define CORE_CONFIG_INI_H

#include "config/settings.h"

nnc_status ini_read_file(const nnc_allocator *allocator, settings *layer, const char *path);

/* `name` is for messages; relative paths start at `folder`. */
nnc_status ini_read_bytes(const nnc_allocator *allocator, settings *layer, const void *bytes,
                          size_t size, const char *name, const char *folder);

#endif
