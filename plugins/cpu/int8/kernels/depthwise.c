/* Depthwise convolution of channels-last bytes. Besides what product.h lists,
 * PRODUCT_HEADER has:
 *
 *   DEPTHWISE_VECTORS, DEPTHWISE_STRIP   the sums of one pixel; the pixels that fit in registers
 *   DEPTHWISE_ROWS, DEPTHWISE_OFFSETS, depthwise_weight   as in depthwise_kernels
 *   LOOPS_BY_SIGN                        whether int8 and uint8 are worth code of their own
 *   taps                                 a block of channels from each of that many rows
 *   load_taps()                          of the image, with each channel's bytes side by side
 *   add_taps()                           adds their products with packed weights to a pixel's sums
 *
 * Instructions that sum several products want those side by side, so the bytes must be shuffled.
 * It is the rows of a window that are put together, since such a column of taps then serves every
 * output whose window has it. A strip of outputs stays in registers while its columns pass. */
#include "cpu/int8/kernels/product.h"

enum { BLOCK = DEPTHWISE_VECTORS * LANES };

typedef struct block_header {
    ivec starts[DEPTHWISE_VECTORS];
    fvec factors[DEPTHWISE_VECTORS];
} block_header;

/* A width of one stands for any other window, whose columns are then taken one after the other. */
typedef struct form {
    int width, stride;
    bool is_unsigned;
} form;

/* A strip's outputs are a dilation apart if they share columns, and otherwise neighbours. */
typedef struct strip {
    int64_t x, count, spacing;
    int64_t channel, channels;
} strip;

typedef ivec strip_sums[DEPTHWISE_STRIP][DEPTHWISE_VECTORS];

INLINE void add_columns(strip_sums sums, const depthwise_job *j, const form is, const strip *s,
                        const uint8_t *const *group, int64_t x, const taps *packed, taps padding) {
    const int64_t step = is.width > 1 ? j->dilation : j->stride;
    const uint8_t *rows[DEPTHWISE_ROWS];
    taps weights[5];
    UNROLLED_FOR (int r = 0; r < DEPTHWISE_ROWS; r++)
        rows[r] = group[r];
    UNROLLED_FOR (int kx = 0; kx < is.width; kx++)
        weights[kx] = packed[kx];
    size_t at = (size_t)x;
    ptrdiff_t offset = (ptrdiff_t)(x * j->in_stride + s->channel);
    UNROLLED_FOR (int i = 0; i < (DEPTHWISE_STRIP - 1) * is.stride + is.width; i++) {
        taps column = padding;
        if (__builtin_expect(at < (size_t)j->in_width, true))
            column = load_taps(rows, offset, s->channels, is.is_unsigned);
        else if (i >= (s->count - 1) * is.stride + is.width)
            return;
        UNROLLED_FOR (int kx = i % is.stride; kx < is.width; kx += is.stride)
            if (i >= kx && (i - kx) / is.stride < DEPTHWISE_STRIP)
                add_taps(sums[(i - kx) / is.stride], column, weights[kx]);
        at += (size_t)step;
        offset += (ptrdiff_t)(step * j->in_stride);
        OPAQUE(at);
        OPAQUE(offset);
    }
}

INLINE void store_strip(strip_sums sums, const depthwise_job *j, const strip *s,
                        const block_header *header, const narrowing *how) {
    enum { TOGETHER = 4 / DEPTHWISE_VECTORS };
    byte_vector bytes[DEPTHWISE_STRIP / TOGETHER];
    UNROLLED_FOR (int k = 0; k < DEPTHWISE_STRIP / TOGETHER; k++) {
        fvec steps[4];
        UNROLLED_FOR (int i = 0; i < 4; i++) {
            const int v = i % DEPTHWISE_VECTORS;
            steps[i] =
                to_floats(sums[k * TOGETHER + i / DEPTHWISE_VECTORS][v]) * header->factors[v];
        }
        bytes[k] = narrow_floats(steps, how, true);
    }
    confine_all(bytes, DEPTHWISE_STRIP / TOGETHER, j->range, how);
    uint8_t *out = j->out + s->x * j->out_stride + s->channel;
    UNROLLED_FOR (int i = 0; i < DEPTHWISE_STRIP; i++, out += s->spacing * j->out_stride) {
        OPAQUE(out);
        store_quarters(out, bytes[i / TOGETHER], i % TOGETHER * DEPTHWISE_VECTORS,
                       DEPTHWISE_VECTORS, s->channels);
        if (i + 1 == s->count)
            return;
    }
}

INLINE void convolve_strip(const depthwise_job *j, const form is, strip s, taps padding,
                           const narrowing *how) {
    const uint8_t *packed = j->weights;
    for (int64_t next = 0; next < j->channels; next += BLOCK) {
        const block_header *header = (const block_header *)packed;
        const taps *weights = (const taps *)(header + 1);
        strip_sums sums;
        s.channel = block_start(next, j->channels, BLOCK);
        UNROLLED_FOR (int i = 0; i < DEPTHWISE_STRIP * DEPTHWISE_VECTORS; i++)
            sums[i / DEPTHWISE_VECTORS][i % DEPTHWISE_VECTORS] =
                header->starts[i % DEPTHWISE_VECTORS];
        const uint8_t *const *group = j->rows;
        int64_t kx = 0;
        do {
            add_columns(sums, j, is, &s, group, s.x * j->stride - j->pad + kx * j->dilation,
                        weights, padding);
            weights += is.width;
            kx = is.width > 1 || kx + 1 == j->kernel_width ? 0 : kx + 1;
            group += kx ? 0 : DEPTHWISE_ROWS;
        } while (group < j->rows + j->row_count);
        store_strip(sums, j, &s, header, how);
        packed = (const uint8_t *)weights;
    }
}

INLINE void convolve_row(const depthwise_job *job, const form is) {
    const depthwise_job j = *job;
    const narrowing how = narrowing_for(j.range);
    const uint8_t *outside[DEPTHWISE_ROWS];
    UNROLLED_FOR (int r = 0; r < DEPTHWISE_ROWS; r++)
        outside[r] = j.padding;
    strip s = {.spacing = is.width > 1 ? j.dilation : 1, .channels = lesser(j.channels, BLOCK)};
    const taps padding = load_taps(outside, 0, s.channels, is.is_unsigned);
    for (int64_t phase = 0; phase < lesser(s.spacing, j.out_width); phase++) {
        s.x = phase;
        for (int64_t left = s.spacing > 1 ? divide_up(j.out_width - phase, s.spacing) : j.out_width;
             left > 0; left -= DEPTHWISE_STRIP, s.x += DEPTHWISE_STRIP * s.spacing) {
            s.count = lesser(left, DEPTHWISE_STRIP);
            convolve_strip(&j, is, s, padding, &how);
        }
    }
}

#define DEFINE_ROW(width, stride)                                                                  \
    static __attribute__((noinline)) void depthwise_##width##_##stride(const depthwise_job *job) { \
        if (!LOOPS_BY_SIGN)                                                                        \
            convolve_row(job, (form){width, stride, job->is_unsigned});                            \
        else if (job->is_unsigned)                                                                 \
            convolve_row(job, (form){width, stride, true});                                        \
        else                                                                                       \
            convolve_row(job, (form){width, stride, false});                                       \
    }

DEFINE_ROW(3, 1)
DEFINE_ROW(3, 2)
DEFINE_ROW(5, 1)
DEFINE_ROW(5, 2)
DEFINE_ROW(1, 1)

static void depthwise(const depthwise_job *job) {
    if (job->kernel_width == 3 && job->stride <= 2)
        (job->stride == 1 ? depthwise_3_1 : depthwise_3_2)(job);
    else if (job->kernel_width == 5 && job->stride <= 2)
        (job->stride == 1 ? depthwise_5_1 : depthwise_5_2)(job);
    else
        depthwise_1_1(job);
}

void ISA(fill_depthwise)(depthwise_kernels *kernels) {
    _Static_assert(sizeof(taps) == BLOCK * DEPTHWISE_ROWS * sizeof(depthwise_weight), "as packed");
    *kernels = (depthwise_kernels){BLOCK, DEPTHWISE_ROWS, sizeof(depthwise_weight),
                                   DEPTHWISE_OFFSETS, depthwise};
}
