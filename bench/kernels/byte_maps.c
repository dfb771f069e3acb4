/* Cases for the 8-bit kernels that work on elements or rows. */
#include "cases.h"

#define SCALE 0.007F
#define SOFTMAX_SCALE 0x1p-12F

/* The first input is unsigned, and the second signed. */
static map_encoding encoding_for(byte_map op) {
    return (map_encoding){{SIGN_BIT, 0}, {-9, 14},  {20000, -12345}, op == MAP_ADD ? 4e-5F : SCALE,
                          0.8F,          TEST_RANGE};
}

/* sizes: rows, columns, the map, and whether the second input repeats its rows' first elements. */
static double run_int8_map(const workbench *w, const int64_t *sizes) {
    const byte_map op = (byte_map)sizes[2];
    const map_encoding e = encoding_for(op);
    const int64_t n = sizes[1];
    w->kernels->int8.map[op](
        &(byte_map_job){sizes[0],
                        n,
                        (uint8_t *)w->out,
                        op == MAP_DEQUANTIZE ? 4 * n
                        : op == MAP_ZIP      ? 2 * n
                                             : n,
                        {op == MAP_QUANTIZE ? (const uint8_t *)w->a : w->bytes, w->key},
                        {op == MAP_QUANTIZE ? 4 * n : n, op == MAP_LOOKUP ? 0 : n},
                        {false, sizes[3]},
                        &e});
    return (double)(sizes[0] * n);
}

static double expect_int8_map(const workbench *w, const int64_t *sizes, int64_t index) {
    const map_encoding e = encoding_for((byte_map)sizes[2]);
    const int64_t pair = index / 2;
    if (sizes[2] == MAP_ZIP)
        return pair < sizes[0] * sizes[1] ? (index % 2 ? w->key : w->bytes)[pair] : (double)NAN;
    const int64_t second = sizes[3] ? index - index % sizes[1] : index;
    const int64_t a = w->bytes[index] - SIGN_BIT - e.zero_points[0];
    const int64_t b = byte_value(NNC_INT8, w->key[second]) - e.zero_points[1];
    const double values[MAP_COUNT] = {
        [MAP_ADD] = rounded_byte(a * e.weights[0] + b * e.weights[1], e.factor),
        [MAP_MUL] = rounded_byte(a * b, e.factor),
        [MAP_PRELU] = a < 0 ? rounded_byte(a * b, e.factor) : rounded_byte(a, e.positive_factor),
        [MAP_LOOKUP] = w->key[w->bytes[index]],
        [MAP_QUANTIZE] = rounded_byte(lrintf(w->a[index] / e.factor), 1),
        [MAP_DEQUANTIZE] = (float)a * e.factor,
    };
    return index < sizes[0] * sizes[1] ? values[sizes[2]] : NAN;
}

/* sizes: elements. */
static double run_find_bounds(const workbench *w, const int64_t *sizes) {
    w->out[0] = w->out[1] = 0;
    w->kernels->int8.find_bounds(w->a, sizes[0], w->out);
    return (double)sizes[0];
}

static double expect_find_bounds(const workbench *w, const int64_t *sizes, int64_t index) {
    float bound = 0;
    for (int64_t i = 0; i < sizes[0]; i++)
        bound = (index ? fmaxf : fminf)(bound, w->a[i]);
    return index < 2 ? bound : NAN;
}

static void list_weights(const workbench *w, const int64_t *sizes) {
    (void)sizes;
    softmax_weights(0.02F, (int32_t *)w->scratch);
    softmax_planes(0.02F, (uint8_t *)(w->scratch + SOFTMAX_WEIGHTS));
}

static double run_int8_softmax(const workbench *w, const int64_t *sizes) {
    const uint8_t *planes = (const uint8_t *)(w->scratch + SOFTMAX_WEIGHTS);
    const map_encoding e = {{SIGN_BIT}, .factor = SOFTMAX_SCALE, .range = TEST_RANGE};
    w->kernels->int8.softmax(
        &(byte_map_job){1, sizes[0], (uint8_t *)w->out, .in = {w->bytes, planes}, .encoding = &e},
        (int32_t *)w->scratch + 2 * SOFTMAX_WEIGHTS);
    return (double)sizes[0];
}

static double expect_int8_softmax(const workbench *w, const int64_t *sizes, int64_t index) {
    const int32_t *weights = (const int32_t *)w->scratch;
    int64_t largest = 0, total = 0;
    if (index >= sizes[0])
        return NAN;
    for (int64_t i = 0; i < sizes[0]; i++)
        largest = greater(largest, w->bytes[i]);
    for (int64_t i = 0; i < sizes[0]; i++)
        total += weights[largest - w->bytes[i]];
    return rounded_byte(weights[largest - w->bytes[index]], softmax_factor(total, SOFTMAX_SCALE));
}

#define MAP(text, op, repeats)                                                                     \
    CASE(int8_map, text ", 12x171", int8.map[op], {12, 171, op, repeats},                          \
         .gives_bytes = (op) != MAP_DEQUANTIZE)

const kernel_case byte_map_cases[] = {
    MAP("add", MAP_ADD, false),
    MAP("mul", MAP_MUL, false),
    MAP("mul, repeating", MAP_MUL, true),
    MAP("prelu", MAP_PRELU, false),
    MAP("lookup", MAP_LOOKUP, false),
    MAP("quantize", MAP_QUANTIZE, false),
    MAP("dequantize", MAP_DEQUANTIZE, false),
    MAP("zip", MAP_ZIP, false),
    CASE(find_bounds, "2051", int8.find_bounds, {2051}),
    CASE(int8_softmax, "203", int8.softmax, {203}, 0, list_weights, .gives_bytes = true),
    CASE(int8_softmax, "2100", int8.softmax, {2100}, 0, list_weights, .gives_bytes = true),
    {0},
};
