/* Cases for the products with codes in blocks. The sizes are rows, columns, depth and the depth of
 * a block. The scratch holds the panels, then the rows, then the job's room. */
#include "cases.h"

#include "common/narrow.h"

enum { QUARTER = ARRAY_FLOATS / 4 };

/* The depth chooses the format, so that the cases cover each. */
static lowbit_layout layout_for(const int64_t *sizes) {
    static const lowbit_layout formats[] = {
        {4, .zero_point = 8, .scale_type = NNC_BFLOAT16},
        {2, .scale_type = NNC_FLOAT16, .zero_type = NNC_BFLOAT16},
        {8, .zero_point = 128, .scale_type = NNC_FLOAT32},
        {4, .scale_type = NNC_FLOAT32, .zero_type = NNC_FLOAT32}};
    lowbit_layout l = formats[sizes[2] % 4];
    l.depth = sizes[2];
    l.block_depth = sizes[3];
    return lowbit_complete(l);
}

/* Exact in every type. */
static float scale_for(int64_t column, int64_t block) {
    return (float)((column + 3 * block) % 15 - 7) / 256;
}

static float zero_for(const lowbit_layout *l, int64_t column, int64_t block) {
    return l->zero_type ? (float)((column + block) % 4) : 0;
}

static void store(uint8_t *row, nnc_type type, int64_t lane, float value) {
    if (type == NNC_FLOAT32)
        ((float *)row)[lane] = value;
    else if (type)
        ((uint16_t *)row)[lane] = narrowed(value, type);
}

static lowbit_job job_for(const workbench *w, const int64_t *sizes, const lowbit_layout *l) {
    return (lowbit_job){l,
                        sizes[0],
                        sizes[1],
                        w->scratch + QUARTER,
                        sizes[2],
                        (const uint8_t *)w->scratch,
                        .bias = w->a,
                        .addend = w->positive,
                        .addend_stride = sizes[1],
                        .c = w->out,
                        .c_stride = sizes[1],
                        .min = -6,
                        .max = 6,
                        .room = w->scratch + 2 * QUARTER};
}

/* The rows lose nothing as bytes: each block starts with the largest. */
static void prepare(const workbench *w, const int64_t *sizes) {
    const lowbit_layout l = layout_for(sizes);
    uint8_t *panels = memcpy(w->scratch, w->bytes, QUARTER * sizeof(float));
    for (int64_t n = 0; n < round_up(sizes[1], LOWBIT_COLUMNS); n++)
        for (int64_t block = 0; block < l.blocks; block++) {
            uint8_t *header = panels + n / LOWBIT_COLUMNS * l.panel_bytes + block * l.header_bytes;
            store(header, l.scale_type, n % LOWBIT_COLUMNS, scale_for(n, block));
            store(header + l.zeros_at, l.zero_type, n % LOWBIT_COLUMNS, zero_for(&l, n, block));
        }
    for (int64_t i = 0; i < sizes[0] * sizes[2]; i++)
        w->scratch[QUARTER + i] = (i % sizes[2] % sizes[3] ? rintf(w->a[i] * 127) : 127) / 128;
    const lowbit_job job = job_for(w, sizes, &l);
    w->kernels->int8.product.lowbit.quantize(&job);
}

static double run_kernel(const workbench *w, const int64_t *sizes,
                         void (*kernel)(const lowbit_job *job)) {
    const lowbit_layout l = layout_for(sizes);
    const lowbit_job job = job_for(w, sizes, &l);
    kernel(&job);
    return 2.0 * (double)(sizes[0] * sizes[1] * sizes[2]);
}

static double run_floats(const workbench *w, const int64_t *sizes) {
    return run_kernel(w, sizes, w->kernels->lowbit_gemm);
}

static double run_bytes(const workbench *w, const int64_t *sizes) {
    return run_kernel(w, sizes, w->kernels->int8.product.lowbit.multiply);
}

/* What the rows become is the instruction set's own, so only a product can check it. */
static double run_both(const workbench *w, const int64_t *sizes) {
    run_kernel(w, sizes, w->kernels->int8.product.lowbit.quantize);
    return run_bytes(w, sizes);
}

static double expect(const workbench *w, const int64_t *sizes, int64_t index) {
    const lowbit_layout l = layout_for(sizes);
    const int64_t row = index / sizes[1], n = index % sizes[1], per_word = 32 / l.bits;
    if (row >= sizes[0])
        return NAN;
    double sum = (double)w->a[n] + w->positive[index];
    for (int64_t k = 0; k < l.depth; k++) {
        const int64_t block = k / l.block_depth, own = k % l.block_depth;
        const uint8_t *word = w->bytes + n / LOWBIT_COLUMNS * l.panel_bytes + l.codes_at +
                              block * l.block_bytes + own / per_word * LOWBIT_LINE_BYTES +
                              n % LOWBIT_COLUMNS * (int64_t)sizeof(uint32_t);
        const double code = packed_field(word, own % per_word, l.bits);
        sum += (code - (double)l.zero_point - zero_for(&l, n, block)) * scale_for(n, block) *
               w->scratch[QUARTER + row * l.depth + k];
    }
    return fmin(fmax(sum, -6), 6);
}

#define ONE(text, run, member, ...)                                                                \
    { "lowbit " text, run, expect, SLOT(member), {__VA_ARGS__}, 0, prepare, 2e-4 }
#define EACH(text, ...)                                                                            \
    ONE("floats " text, run_floats, lowbit_gemm, __VA_ARGS__),                                     \
        ONE("bytes " text, run_bytes, int8.product.lowbit.multiply, __VA_ARGS__)

const kernel_case lowbit_cases[] = {
    EACH("1x256, depth 512", 1, 256, 512, 32),
    EACH("64x256, depth 512", 64, 256, 512, 32),
    EACH("15x37, 2 bits", 15, 37, 101, 16),
    EACH("3x70, 8 bits", 3, 70, 302, 128),
    EACH("13x70, 8 bits", 13, 70, 302, 24),
    EACH("7x19, long blocks", 7, 19, 703, 512),
    ONE("rounding 64x16, depth 512", run_both, int8.product.lowbit.quantize, 64, 16, 512, 32),
    {0},
};
