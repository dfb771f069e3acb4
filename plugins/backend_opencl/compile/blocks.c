/* The dispatches that read matrices in blocks. */
#include "compile/blocks.h"

bool find_blocks(const nnc_tensor *matrix, block_matrix *found) {
    return find_block_matrix(matrix, 1, found) &&
           (found->block_depth % 4 == 0 || found->block_depth == found->depth) &&
           (found->run == found->pitch || found->run == found->depth) &&
           nnc_shape_count(&found->codes->shape) * 8 / found->bits <= INT32_MAX;
}

static blocks_params params_for(const block_matrix *m, const view *y, int64_t row_length) {
    return (blocks_params){.rows = (int)(nnc_shape_count(&y->shape) / row_length),
                           .columns = (int)m->columns,
                           .depth = (int)m->depth,
                           .block_depth = (int)m->block_depth,
                           .pitch = (int)(m->run == m->pitch ? m->depth : m->pitch),
                           .bits = (int)m->bits,
                           .codes_shift = m->bits == 2 ? 2 : m->bits == 4,
                           .sign = (int)m->sign,
                           .zero_point = (int)m->zero_point,
                           .has_zeros = m->zero_points != NULL,
                           .y_type = y->type};
}

/* The first four arguments of both kernels, but for the second. */
static dispatch reading(compiler *c, const block_matrix *m, const char *kernel) {
    return (dispatch){
        .kernel = kernel,
        .arguments = {reads(NULL, border_view(c, m->codes).region),
                      [2] = reads(NULL, border_view(c, m->scales).region),
                      reads(NULL,
                            border_view(c, m->zero_points ? m->zero_points : m->scales).region)},
        .params_size = sizeof(blocks_params)};
}

void emit_block_columns(compiler *c, const block_matrix *m, const view *picks, index_list check,
                        const view *y) {
    blocks_params p = params_for(m, y, m->depth);
    dispatch d = reading(c, m, "block_columns");
    p.x_type = picks ? picks->type : 0;
    d.arguments[1] = reads_positions(picks ? picks->region : d.arguments[2].region);
    d.arguments[4] = writes(NULL, y->region);
    d.params = &p;
    d.grid = GRID_LINE;
    d.work[0] = dense_vec4_count(&NNC_SHAPE(p.rows, p.depth));
    d.indices = check;
    emit(c, d.kernel, 0, d);
}

void emit_block_gemv(compiler *c, const block_matrix *m) {
    const nnc_tensor *bias = nnc_node_input(c->node, 2);
    const view x = contiguous(c, view_of(c, c->node->inputs[0]));
    const view terms = bias ? contiguous(c, view_of(c, bias)) : (view){x.region};
    const view y = result_view(c);
    blocks_params p = params_for(m, &y, m->columns);
    dispatch d = reading(c, m, "block_gemv");
    p.x_type = x.type;
    p.bias_type = terms.type;
    d.arguments[1] = reads(NULL, x.region);
    d.arguments[4] = reads(NULL, terms.region);
    d.arguments[5] = writes(NULL, y.region);
    d.params = &p;
    d.grid = GRID_TEAMS;
    d.work[0] = (uint64_t)divide_up(m->depth, 4);
    d.work[1] = (uint64_t)m->columns;
    d.work[2] = (uint64_t)p.rows;
    emit(c, d.kernel, 2 * (uint64_t)(p.rows * m->columns * m->depth), d);
}
