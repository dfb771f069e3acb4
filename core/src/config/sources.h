/* Where a runtime's settings come from. */
#ifndef CORE_CONFIG_SOURCES_H
#define CORE_CONFIG_SOURCES_H

#include "config/settings.h"

/* The folder that this library was loaded from; empty if that cannot be told. */
const char *library_folder(void);

/* Reads the installed nncore.ini, then the user's file, then the application's settings. */
nnc_status settings_read_sources(settings *layer, nnc_pool *pool,
                                 const nnc_runtime_options *options);

#endif
