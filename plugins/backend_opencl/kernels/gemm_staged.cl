/* The GEMM of gemm.cl for GPUs with real local memory. A group of GROUP_X by GROUP_Y items
 * stages STAGE_SLICES of the depth at a time, and fetches the next stage into registers while it
 * multiplies this one. There is one convolution group. */

#define GROUP_SIZE (GROUP_X * GROUP_Y)
#define BLOCK_ROWS (GROUP_X * TILE_M)
#define BLOCK_VEC4S (GROUP_Y * TILE_VEC4S)
/* An item fetches from one row of x, and from one column of w. The host picks shapes that divide. */
#define X_FETCHES (STAGE_SLICES * BLOCK_ROWS / GROUP_SIZE)
#define W_FETCHES (STAGE_SLICES * 4 * BLOCK_VEC4S / GROUP_SIZE)

/* How far an item has fetched along the depth of its row. */
typedef struct cursor {
    int down, across, slice;
} cursor;

HELPER cursor advance(cursor at, conv_params p, int slices) {
    at.slice += slices;
    while (at.slice >= p.slices) {
        at.slice -= p.slices;
        if (++at.across == TAPS_ACROSS) {
            at.across = 0;
            at.down++;
        }
    }
    return at;
}

HELPER cursor fetch_x(ANY_INPUT(x), conv_params p, pixel own, cursor at, real4 *fours) {
    UNROLL
    for (int i = 0; i < X_FETCHES; i++) {
        fours[i] = (real4)(0);
        if (at.down < TAPS_DOWN) {
            const place from = locate_tap(PASS(x), p, own, at.down, at.across);
            fours[i] = load_tap(x, from, at.slice * p.x.slice);
        }
        at = advance(at, p, GROUP_SIZE / BLOCK_ROWS);
    }
    return at;
}

HELPER void fetch_w(ANY_INPUT(w), int column, int step, int first, int depth, real4 *fours) {
    UNROLL
    for (int i = 0; i < W_FETCHES; i++) {
        const int k = first + i * (GROUP_SIZE / BLOCK_VEC4S);
        fours[i] = k < depth ? load_weights(4, column + k * step) : (real4)(0);
    }
}

HELPER void multiply_stage(__local const real4 *x_stage, __local const real4 *w_stage,
                                floatN *sums) {
    UNROLL
    for (int slice = 0; slice < STAGE_SLICES; slice++) {
        realN rows[4];
        UNROLL
        for (int lane = 0; lane < 4; lane++)
            rows[lane] = ((__local const realN *)w_stage)[(slice * 4 + lane) * GROUP_Y];
        UNROLL
        for (int i = 0; i < TILE_M; i++) {
            const real4 four = x_stage[slice * BLOCK_ROWS + i * GROUP_X];
            MULTIPLY_VEC4(sums[i], four, rows);
        }
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void
gemm_staged(INPUT(x), INPUT(w), EPILOGUE_ARGUMENTS, const conv_params p) {
    __local real4 x_stage[STAGE_SLICES * BLOCK_ROWS];
    __local real4 w_stage[STAGE_SLICES * 4 * BLOCK_VEC4S] __attribute__((aligned(64)));
    const int item = get_local_id(1) * GROUP_X + get_local_id(0);
    const int block_row = get_group_id(0) * BLOCK_ROWS;
    const int depth = TAPS_DOWN * TAPS_ACROSS * p.slices * 4;

    const pixel fetched_pixel = row_pixel(p.out.shape, block_row + item % BLOCK_ROWS);
    const int fetched_vec4 = min((int)get_group_id(1) * BLOCK_VEC4S + item % BLOCK_VEC4S,
                                 vec4s_in(p.out.shape.channels) - 1);
    const int column = first_weight(p.weights, get_global_id(2), fetched_vec4 * 4);
    const cursor start = {0, 0, 0};
    real4 x_ahead[X_FETCHES], w_ahead[W_FETCHES];
    cursor at = fetch_x(PASS(x), p, fetched_pixel, advance(start, p, item / BLOCK_ROWS), x_ahead);
    fetch_w(PASS(w), column, p.weights.step, item / BLOCK_VEC4S, depth, w_ahead);

    floatN sums[TILE_M];
    UNROLL
    for (int i = 0; i < TILE_M; i++)
        sums[i] = (floatN)(0.0f);

    for (int k = 0; k < depth; k += STAGE_SLICES * 4) {
        UNROLL
        for (int i = 0; i < X_FETCHES; i++)
            x_stage[item + i * GROUP_SIZE] = x_ahead[i];
        UNROLL
        for (int i = 0; i < W_FETCHES; i++)
            w_stage[item + i * GROUP_SIZE] = w_ahead[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        at = fetch_x(PASS(x), p, fetched_pixel, at, x_ahead);
        fetch_w(PASS(w), column, p.weights.step, k + STAGE_SLICES * 4 + item / BLOCK_VEC4S, depth,
                w_ahead);
        multiply_stage(x_stage + get_local_id(0), w_stage + get_local_id(1) * TILE_VEC4S, sums);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLL
    for (int i = 0; i < TILE_M; i++) {
        const int own_row = block_row + get_local_id(0) + i * GROUP_X;
        if (own_row < pixel_count(p.out.shape))
            finish_row(OPERANDS, p, row_pixel(p.out.shape, own_row), get_global_id(1) * TILE_N,
                       sums[i]);
    }
}
