/* Takes the denormals out of folded weights. */
#include "ir/denormals.h"

#include <nncore/util.h>

#include <float.h>
#include <math.h>

static uint32_t is_denormal(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (bits & 0x7fffffff) - 1 < 0x7fffff;
}

/* In blocks of a fixed length, which compilers vectorize. */
static bool has_denormals(const float *values, size_t count) {
    enum { BLOCK = 256 };
    uint32_t found = 0;
    for (; count >= BLOCK && !found; values += BLOCK, count -= BLOCK)
        for (size_t i = 0; i < BLOCK; i++)
            found |= is_denormal(values[i]);
    for (size_t i = 0; i < count && !found; i++)
        found = is_denormal(values[i]);
    return found;
}

void flush_denormals(const nnc_node *node, void *result) {
    float *values = result;
    const size_t count = (size_t)nnc_shape_count(&node->outputs[0]->shape);
    if (!nnc_attr_int(node, "flush_denormals", 0) || node->outputs[0]->type != NNC_FLOAT32 ||
        !has_denormals(values, count))
        return;
    bool negligible = false;
    for (size_t i = 0; i < count && !negligible; i++)
        negligible = fabsf(values[i]) > FLT_MIN / FLT_EPSILON;
    for (size_t i = 0; negligible && i < count; i++)
        values[i] = is_denormal(values[i]) ? 0 : values[i];
}
