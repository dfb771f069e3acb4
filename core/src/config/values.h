/* Reading the values of settings. Failures say what was expected. */
#ifndef CORE_CONFIG_VALUES_H
#define CORE_CONFIG_VALUES_H

#include "config/keys.h"

#include <sched.h>

/* What a count, size, switch or choice stands for; zero for other kinds. */
nnc_status value_number(const key_rule *rule, const char *text, uint64_t *number);

/* Checks `text` and spells it the one way: switches as on or off, names in lower case and paths in
 * full. Relative paths start at `folder`, which is NULL for a value that is not from a file. */
nnc_status value_normalize(nnc_pool *pool, const key_rule *rule, const char *text,
                           const char *folder, const char **normal);

/* Reads a list such as "0-3,6". */
nnc_status value_cpus(const char *text, cpu_set_t *cpus);

/* Separates the folders of a normalized list. */
#define FOLDER_SEPARATOR "\n"

#endif
