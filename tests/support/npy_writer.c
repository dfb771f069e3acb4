#include "support/npy_writer.h"

const char *scratch_npy(const char *name, const char *type, bool fortran_order, const char *shape,
                        const void *data, size_t size) {
    const char *header = scratch_format("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n",
                                        type, fortran_order ? "True" : "False", shape);
    const size_t length = strlen(header);
    char *file = (char *)scratch_format("\x93NUMPY\x01%c%c%c%s%*s", 0, (int)length, 0, header,
                                        (int)size, "");
    memcpy(file + 10 + length, data, size);
    return scratch_write(name, file, 10 + length + size);
}
