/* Where a model may have other files: the rule that keeps it from reading anywhere else. */
#ifndef CORE_IR_SIBLINGS_H
#define CORE_IR_SIBLINGS_H

#include <nncore/base.h>

#include <limits.h>

/* Gives the absolute path, free of links, of a file that the model names. `model` is the model's
 * path as the application gave it, and `real_model` is that path resolved. */
nnc_status sibling_resolve(const char *model, const char *real_model, const char *relative_path,
                           char resolved[PATH_MAX]);

#endif
