/* The cache's folder, which is kept within cache.max_size. */
#ifndef CORE_COMPILE_CACHE_FOLDER_H
#define CORE_COMPILE_CACHE_FOLDER_H

#include "host/runtime.h"

/* The endings of entries' names. Before one come 16 hexadecimal digits, or twice that and a dash.
 */
#define CACHE_WEIGHTS ".weights"
#define CACHE_PLAN ".plan"
#define CACHE_PLUGIN_ENTRY ".entry"

/* Marks an entry as just used, where the folder allows it. */
void cache_note_use(const char *path);

/* Deletes entries, the longest unused first, until they fit the cache.max_size of `layer`. Spares
 * those used in the last minute, which a start that is under way may need, and all other files. */
nnc_status cache_trim(const nnc_runtime *runtime, const settings *layer, const char *folder);

#endif
