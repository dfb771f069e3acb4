/* DFT, by a mixed-radix Cooley-Tukey transform. */
#include "kernel.h"

#include <complex.h>
#include <math.h>

typedef struct transform {
    const kernel_call *call;
    int64_t length;
    double complex *roots; /* of unity */
    double complex *signal;
    double complex *spectrum;
    double complex *spare;
} transform;

static size_t dft_scratch(const nnc_node *node) {
    return 4 * (size_t)nnc_attr_int(node, "dft_length", 0) * sizeof(double complex);
}

static int64_t smallest_factor(int64_t n) {
    for (int64_t factor = 2; factor * factor <= n; factor++)
        if (n % factor == 0)
            return factor;
    return n > 1 ? n : 1;
}

/* Transforms every `stride`-th sample from x on. */
static void transform_part(const transform *t, const double complex *x, int64_t stride,
                           double complex *y) {
    const int64_t count = t->length / stride, parts = smallest_factor(count), each = count / parts;
    for (int64_t part = 0; part < parts && goes_on(t->call); part++) {
        if (each == 1)
            y[part] = x[part * stride];
        else
            transform_part(t, x + part * stride, stride * parts, y + part * each);
    }
    for (int64_t k = 0; k < each && goes_on(t->call); k++) {
        for (int64_t part = 0; part < parts; part++)
            t->spare[part] = y[part * each + k];
        for (int64_t bin = k; bin < count && (parts < 16 || goes_on(t->call)); bin += each) {
            y[bin] = t->spare[0];
            for (int64_t part = 1; part < parts; part++)
                y[bin] += t->spare[part] * t->roots[part * bin % count * stride];
        }
    }
}

/* With `mirrored`, x is the lower half of a real signal's spectrum. */
static void load_signal(const transform *t, view x, line at, bool mirrored) {
    for (int64_t i = 0; i < t->length; i++) {
        const bool upper = mirrored && i > t->length / 2;
        const int64_t sample = upper ? t->length - i : i, index = at.start + sample * at.stride;
        t->signal[i] = sample < at.count ? get_real(x, index) : 0;
        if (sample < at.count && dim(x, -1) == 2)
            t->signal[i] += (upper ? -I : I) * get_real(x, index + 1);
    }
}

static nnc_status dft(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    const int64_t axis = int_attr(call, "axis"), n = int_attr(call, "dft_length");
    const int64_t signals = line_count(y, axis) / dim(y, -1);
    const bool inverse = int_attr(call, "inverse");
    double complex *room = call->scratch;
    const transform t = {call, n, room, room + n, room + 2 * n, room + 3 * n};
    for (int64_t i = 0; i < n && goes_on_at(call, i); i++) {
        const double angle = (inverse ? 2 : -2) * M_PI * (double)i / (double)n;
        t.roots[i] = cexp(I * angle);
    }
    for (int64_t i = 0; i < signals && goes_on(call); i++) {
        const line to = line_along(y, axis, i * dim(y, -1));
        load_signal(&t, x, line_along(x, axis, i * dim(x, -1)), dim(y, -1) == 1);
        transform_part(&t, t.signal, 1, t.spectrum);
        for (int64_t k = 0; k < to.count; k++) {
            const double complex value = t.spectrum[k] / (inverse ? (double)n : 1);
            const number parts[] = {{creal(value)}, {cimag(value)}};
            store(y, (line){to.start + k * to.stride, 1, dim(y, -1)}, REAL, parts);
        }
    }
    return NNC_OK;
}

const kernel fourier_kernels[] = {{"DFT", dft, dft_scratch}, {NULL}};
