/* Memory to free(). Unlike the library, the tool says so and exits when there is none. */
#ifndef NNCORE_RUN_SUPPORT_ALLOCATE_H
#define NNCORE_RUN_SUPPORT_ALLOCATE_H

#include <nncore/base.h>

_Noreturn void exit_out_of_memory(void);
/* Passes on what another library has allocated, unless that is NULL. */
void *or_exit(void *memory) __attribute__((returns_nonnull));

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) NNC_PRINTF(1) __attribute__((returns_nonnull));

#endif
