/* .npy files with any header, for tests of their readers. */
#ifndef TESTS_SUPPORT_NPY_WRITER_H
#define TESTS_SUPPORT_NPY_WRITER_H

#include "support/scratch.h"

/* Writes a scratch file and returns its path. `type` is such as "<f4", and `shape` as "2, 3". */
const char *scratch_npy(const char *name, const char *type, bool fortran_order, const char *shape,
                        const void *data, size_t size);

#endif
