/* Memory to free(). Unlike the library, the tool says so and exits when there is none. */
#ifndef NNCORE_RUN_SUPPORT_ALLOCATE_H
#define NNCORE_RUN_SUPPORT_ALLOCATE_H

#include <nncore/base.h>

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) NNC_PRINTF(1) __attribute__((returns_nonnull));

#endif
