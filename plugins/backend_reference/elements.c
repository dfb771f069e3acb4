/* Loads, stores and compares elements of each type. */
#include "elements.h"

#include <math.h>

/* Rounds so that an inexact result is odd, after which rounding again is as good as once. */
static float to_odd_float(double value) {
    float rounded = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &rounded, sizeof bits);
    if (rounded == value || !isfinite(rounded) || bits & 1)
        return rounded;
    return nextafterf(rounded, value > rounded ? INFINITY : -INFINITY);
}

static uint16_t to_half(double value) {
    return nnc_float_to_half(to_odd_float(value));
}

static uint16_t to_bfloat(double value) {
    return nnc_float_to_bfloat(to_odd_float(value));
}

static uint64_t to_integer(double value) {
    if (value >= 0x1p63)
        return value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
    return (uint64_t)(value >= -0x1p63 ? (int64_t)value : isnan(value) ? 0 : INT64_MIN);
}

#define SAME(value) (value)
#define TRUTH(value) ((value) != 0)

/* Each type: its C type, its domain's field, and conversions from it, from reals and from
 * integers. */
#define TYPES(X)                                                                                   \
    X(NNC_FLOAT32, float, real, SAME, SAME, SAME)                                                  \
    X(NNC_FLOAT64, double, real, SAME, SAME, SAME)                                                 \
    X(NNC_FLOAT16, uint16_t, real, nnc_half_to_float, to_half, to_half)                            \
    X(NNC_BFLOAT16, uint16_t, real, nnc_bfloat_to_float, to_bfloat, to_bfloat)                     \
    X(NNC_BOOL, uint8_t, natural, TRUTH, TRUTH, TRUTH)                                             \
    X(NNC_INT8, int8_t, integer, (int64_t), to_integer, SAME)                                      \
    X(NNC_INT16, int16_t, integer, SAME, to_integer, SAME)                                         \
    X(NNC_INT32, int32_t, integer, SAME, to_integer, SAME)                                         \
    X(NNC_INT64, int64_t, integer, SAME, to_integer, SAME)                                         \
    X(NNC_UINT8, uint8_t, natural, SAME, to_integer, SAME)                                         \
    X(NNC_UINT16, uint16_t, natural, SAME, to_integer, SAME)                                       \
    X(NNC_UINT32, uint32_t, natural, SAME, to_integer, SAME)                                       \
    X(NNC_UINT64, uint64_t, natural, SAME, to_integer, SAME)

#define DEFINE_ACCESS(id, type, field, widen, from_real, from_integer)                             \
    static void load_##id(const void *data, line at, number *values) {                             \
        const type *x = (const type *)data + at.start;                                             \
        for (int64_t i = 0; i < at.count; i++)                                                     \
            values[i].field = widen(x[i * at.stride]);                                             \
    }                                                                                              \
    static void store_##id(void *data, line at, domain from, const number *values) {               \
        type *y = (type *)data + at.start;                                                         \
        for (int64_t i = 0; from == REAL && i < at.count; i++)                                     \
            y[i * at.stride] = (type)from_real(values[i].real);                                    \
        for (int64_t i = 0; from == SIGNED && i < at.count; i++)                                   \
            y[i * at.stride] = (type)from_integer(values[i].integer);                              \
        for (int64_t i = 0; from == UNSIGNED && i < at.count; i++)                                 \
            y[i * at.stride] = (type)from_integer(values[i].natural);                              \
    }
TYPES(DEFINE_ACCESS)

#define LIST_ACCESS(id, ...) [id] = {load_##id, store_##id},
static const struct {
    void (*load)(const void *data, line at, number *values);
    void (*store)(void *data, line at, domain from, const number *values);
} accesses[] = {TYPES(LIST_ACCESS)};

domain domain_of(nnc_type type) {
    if (nnc_type_is_float(type))
        return REAL;
    return type == NNC_INT8 || type == NNC_INT16 || type == NNC_INT32 || type == NNC_INT64
               ? SIGNED
               : UNSIGNED;
}

void load(view x, line at, number *values) {
    accesses[x.type].load(x.data, at, values);
}

void store(view y, line at, domain from, const number *values) {
    accesses[y.type].store(y.data, at, from, values);
}

double get_converted(view x, int64_t index) {
    const number value = get(x, index);
    const domain in = domain_of(x.type);
    return in == REAL ? value.real : in == SIGNED ? (double)value.integer : (double)value.natural;
}

void set_nearest(view y, int64_t index, double value) {
    const domain in = domain_of(y.type);
    if (in != REAL) {
        const double limit = ldexp(1, 8 * (int)nnc_type_size(y.type) - (in == SIGNED));
        value = fmax(in == SIGNED ? -limit : 0, fmin(nearbyint(value), nextafter(limit, 0)));
    }
    set_real(y, index, value);
}

int compare_numbers(domain in, number a, number b) {
    if (in == SIGNED)
        return (a.integer > b.integer) - (a.integer < b.integer);
    if (in == UNSIGNED)
        return (a.natural > b.natural) - (a.natural < b.natural);
    if (isnan(a.real) || isnan(b.real))
        return !isnan(b.real) - !isnan(a.real);
    return (a.real > b.real) - (a.real < b.real);
}

void copy_elements(view to, int64_t to_index, view from, int64_t from_index, int64_t count) {
    const size_t size = nnc_type_size(to.type);
    if (count > 0)
        memcpy((char *)to.data + to_index * size, (const char *)from.data + from_index * size,
               count * size);
}
