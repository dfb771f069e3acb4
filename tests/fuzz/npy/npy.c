#include "fuzz/array_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_array(npy_parse, data, size);
}
