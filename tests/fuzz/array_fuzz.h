/* What the targets for the tool's tensor files share. */
#ifndef TESTS_FUZZ_ARRAY_FUZZ_H
#define TESTS_FUZZ_ARRAY_FUZZ_H

#include "data/array.h"
#include "fuzz/fuzz.h"

#include <stdlib.h>

/* Whatever parses is also converted, as it would be for an input of another type. */
static inline int fuzz_array(nnc_status (*parse)(const void *, size_t, array *),
                             const uint8_t *data, size_t size) {
    array values = {0};
    const nnc_status status = parse(data, size, &values);
    if (status != NNC_OK && !*failure_message(status))
        abort();
    const nnc_tensor input = {
        .name = "x", .type = size % 2 ? NNC_FLOAT16 : NNC_INT64, .shape = values.shape};
    array converted = {input.type, input.shape};
    if (status == NNC_OK && array_allocate(&converted) == NNC_OK)
        array_convert(&values, &input, converted.data);
    array_release(&converted);
    array_release(&values);
    return 0;
}

#endif
