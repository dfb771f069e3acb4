/* DFT, by fast transforms of several signals at once, one in each lane of a vector.
 *
 * Stockham's algorithm makes a pass for each factor of the length, between two buffers, and needs
 * no reordering. A length with a large prime factor becomes a convolution with a chirp instead
 * (Bluestein's algorithm), which takes two transforms whose length is a power of two. An inverse
 * transform is a forward one between two conjugations. */
#include "cpu/ops/walk.h"

#include <math.h>

enum { OUT, IN, TABLES };
enum { SIGNALS = 8, LARGEST_RADIX = 31, LONGEST = 1 << 22 };

typedef float lanes __attribute__((vector_size(SIGNALS * sizeof(float))));

typedef struct samples {
    lanes real, imaginary;
} samples;

typedef struct phasor {
    float real, imaginary;
} phasor;

/* The tables are the roots of unity for `padded`. If that is not the length, the chirp follows, and
 * then the spectrum of its conjugate. */
typedef struct lengths {
    int64_t length, padded;
} lengths;

typedef struct fourier {
    walk walk;
    lengths of;
    int64_t axis;
    bool inverse;
} fourier;

static inline samples times(samples x, phasor w) {
    return (samples){x.real * w.real - x.imaginary * w.imaginary,
                     x.real * w.imaginary + x.imaginary * w.real};
}

static inline samples plus(samples a, samples b) {
    return (samples){a.real + b.real, a.imaginary + b.imaginary};
}

static inline samples minus(samples a, samples b) {
    return (samples){a.real - b.real, a.imaginary - b.imaginary};
}

/* Above LARGEST_RADIX if there is none. Odd factors come first: the middle frequency then takes
 * only sums and differences, and is exactly real for a real signal. */
static int64_t next_radix(int64_t length) {
    if ((length & (length - 1)) == 0)
        return length % 4 == 0 ? 4 : 2;
    int64_t radix = 3;
    while (radix <= LARGEST_RADIX && length % radix != 0)
        radix += 2;
    return radix;
}

/* A transform of `radix` samples, `spacing` apart. Result k, turned by root k * turn, goes to
 * y[k * stride]. */
static inline void butterfly(const samples *x, int64_t spacing, int64_t radix, const phasor *roots,
                             int64_t turn, samples *y, int64_t stride) {
    if (radix == 4) {
        const samples even = plus(x[0], x[2 * spacing]), odd = plus(x[spacing], x[3 * spacing]);
        const samples near = minus(x[0], x[2 * spacing]), far = minus(x[spacing], x[3 * spacing]);
        const samples quarter = {far.imaginary, -far.real};
        y[0] = plus(even, odd);
        y[stride] = times(plus(near, quarter), roots[turn]);
        y[2 * stride] = times(minus(even, odd), roots[2 * turn]);
        y[3 * stride] = times(minus(near, quarter), roots[3 * turn]);
        return;
    }
    for (int64_t k = 0; k < radix; k++) {
        samples sum = x[0];
        for (int64_t i = 1, root = 0; i < radix; i++) {
            root += root + k < radix ? k : k - radix;
            sum = plus(sum, times(x[i * spacing], roots[root * spacing]));
        }
        y[k * stride] = times(sum, roots[k * turn]);
    }
}

/* Returns the one of the two buffers that holds the result. */
static samples *transform(samples *x, samples *spare, int64_t length, const phasor *roots) {
    for (int64_t stride = 1, radix = 0; stride < length; stride *= radix) {
        radix = next_radix(length / stride);
        const int64_t spacing = length / radix;
        for (int64_t first = 0; first < spacing; first += stride)
            for (int64_t i = 0; i < stride; i++)
                butterfly(x + first + i, spacing, radix, roots, first, spare + first * radix + i,
                          stride);
        samples *const done = spare;
        spare = x;
        x = done;
    }
    return x;
}

static samples conjugate(samples x) {
    return (samples){x.real, -x.imaginary};
}

static samples *transform_by_chirp(samples *x, samples *spare, lengths of, const phasor *roots) {
    const phasor *chirp = roots + of.padded, *spectrum = chirp + of.length;
    for (int64_t i = 0; i < of.padded; i++)
        x[i] = i < of.length ? times(x[i], chirp[i]) : (samples){0};
    samples *y = transform(x, spare, of.padded, roots);
    for (int64_t i = 0; i < of.padded; i++)
        x[i] = conjugate(times(y[i], spectrum[i]));
    y = transform(x, spare, of.padded, roots);
    for (int64_t i = 0; i < of.length; i++)
        y[i] = times(conjugate(y[i]), chirp[i]);
    return y;
}

static phasor turned(int64_t part, int64_t whole) {
    const double angle = -2 * M_PI * (double)part / (double)whole;
    return 4 * part % whole == 0 ? (phasor){(float)rint(cos(angle)), (float)rint(sin(angle))}
                                 : (phasor){(float)cos(angle), (float)sin(angle)};
}

static nnc_status fill_tables(const packing *p, const char *const *data, void *destination) {
    (void)data;
    const lengths of = *(const lengths *)p->params;
    phasor *roots = destination, *chirp = roots + of.padded;
    for (int64_t i = 0; i < of.padded; i++)
        roots[i] = turned(i, of.padded);
    if (of.padded == of.length)
        return NNC_OK;
    char *room = p->host->allocate(p->host, 2 * (size_t)of.padded + 1, sizeof(samples));
    if (!room)
        return NNC_ERROR_NO_MEMORY;
    samples *x = (samples *)(room + -(uintptr_t)room % sizeof(samples));
    for (int64_t i = 0; i < of.length; i++) {
        chirp[i] = turned(i * i % (2 * of.length), 2 * of.length);
        x[i] = x[(of.padded - i) % of.padded] = (samples){{chirp[i].real}, {-chirp[i].imaginary}};
    }
    x = transform(x, x + of.padded, of.padded, roots);
    for (int64_t i = 0; i < of.padded; i++)
        chirp[of.length + i] =
            (phasor){x[i].real[0] / (float)of.padded, x[i].imaginary[0] / (float)of.padded};
    p->host->release(p->host, room);
    return NNC_OK;
}

/* A real result comes from the lower half of its spectrum. */
static void load_signal(const step *s, const float *in, samples *x, int lane) {
    const fourier *f = s->params;
    const view *v = &s->operands[IN];
    const int64_t last = v->shape.rank - 1, length = f->of.length, stride = v->strides[f->axis];
    const bool mirrored = s->operands[OUT].shape.dims[last] == 1;
    const int64_t count = lesser(v->shape.dims[f->axis], mirrored ? length / 2 + 1 : length);
    const float sign = f->inverse ? -1.0F : 1;
    for (int64_t i = 0; i < count; i++)
        x[i].real[lane] = in[i * stride];
    for (int64_t i = 0; v->shape.dims[last] == 2 && i < count; i++)
        x[i].imaginary[lane] = sign * in[i * stride + v->strides[last]];
    for (int64_t i = length / 2 + 1; mirrored && i < length; i++) {
        x[i].real[lane] = x[length - i].real[lane];
        x[i].imaginary[lane] = -x[length - i].imaginary[lane];
    }
}

static void store_spectrum(const step *s, const samples *y, int lane, float *out) {
    const fourier *f = s->params;
    const view *v = &s->operands[OUT];
    const int64_t last = v->shape.rank - 1, count = v->shape.dims[f->axis];
    const int64_t stride = v->strides[f->axis];
    const float scale = f->inverse ? 1 / (float)f->of.length : 1;
    for (int64_t i = 0; i < count; i++)
        out[i * stride] = y[i].real[lane] * scale;
    for (int64_t i = 0; v->shape.dims[last] == 2 && i < count; i++)
        out[i * stride + v->strides[last]] = y[i].imaginary[lane] * (f->inverse ? -scale : scale);
}

static float *signal_at(const plane *p, int operand, int64_t index) {
    return (float *)p->data[operand] +
           plane_offset(p, operand, index / p->columns, index % p->columns);
}

static void transform_signals(const step *s, const plane *p) {
    const lengths of = ((const fourier *)s->params)->of;
    const phasor *roots = (const phasor *)p->data[TABLES];
    samples *x = p->scratch;
    for (int64_t first = 0; first < p->rows * p->columns; first += SIGNALS) {
        const int count = (int)lesser(SIGNALS, p->rows * p->columns - first);
        memset(x, 0, (size_t)of.length * sizeof *x);
        for (int lane = 0; lane < count; lane++)
            load_signal(s, signal_at(p, IN, first + lane), x, lane);
        const samples *y = of.padded == of.length ? transform(x, x + of.padded, of.length, roots)
                                                  : transform_by_chirp(x, x + of.padded, of, roots);
        for (int lane = 0; lane < count; lane++)
            store_spectrum(s, y, lane, signal_at(p, OUT, first + lane));
    }
}

static lengths lengths_for(int64_t length) {
    int64_t rest = length, padded = 1;
    while (rest > 1 && next_radix(rest) <= LARGEST_RADIX)
        rest /= next_radix(rest);
    while (padded < 2 * length)
        padded *= 2;
    return (lengths){length, rest > 1 ? padded : length};
}

static const char *fourier_refusal(const nnc_node *node) {
    const int64_t length = nnc_attr_int(node, "dft_length", 0);
    return length > LONGEST || lengths_for(length).padded > LONGEST ? "it is too long"
                                                                    : unless_float(node);
}

static void lower_fourier(compiler *c, const nnc_node *node) {
    fourier f = {{transform_signals},
                 lengths_for(nnc_attr_int(node, "dft_length", 0)),
                 nnc_attr_int(node, "axis", 0),
                 nnc_attr_int(node, "inverse", 0) != 0};
    const bool chirps = f.of.padded != f.of.length;
    const int64_t phasors = chirps ? 2 * f.of.padded + f.of.length : f.of.length;
    const view out = dense_output(c, node->outputs[0]);
    view tables = add_weights(c, &(packing){"fourier tables", fill_tables, PARAMS(f.of),
                                            .bytes = phasors * (int64_t)sizeof(phasor)});
    tables.shape = out.shape; /* every signal sees their start */
    f.walk.whole_axes = 1U << f.axis | 1U << (out.shape.rank - 1);
    step s = {.kernel = "fourier",
              PARAMS(f),
              OPERANDS(out, input_view(c, node->inputs[0]), tables),
              .scratch_bytes = 2 * f.of.padded * (int64_t)sizeof(samples)};
    add_walk(c, &s, &f.walk, (chirps ? 2 : 0.3) * log2((double)f.of.padded) + 3);
}

const cpu_rule fourier_rule = {fourier_refusal, lower_fourier};
