/* MatMul whose second operand is computed, or is a batch. Each thread packs as much of that as
 * stays in its cache, and passes the rows of the first over it. */
#include "cpu/ops/matrix.h"

#include "common/cancel.h"

#include <math.h>

enum { OUT, A, B, BIAS };

matrix matrix_at(const step *s, const frame *f, int operand, int64_t index) {
    const view *v = &s->operands[operand];
    const int64_t last = v->shape.rank - 1;
    int64_t offset = 0;
    for (int64_t axis = last - 2; axis >= 0 && index > 0; index /= v->shape.dims[axis--])
        offset += index % v->shape.dims[axis] * v->strides[axis];
    return (matrix){f->data[operand] + offset * (int64_t)nnc_type_size(v->type),
                    v->shape.dims[last - 1], v->shape.dims[last], v->strides[last - 1],
                    v->strides[last]};
}

void pack_matrix(const cpu_kernels *kernels, matrix b, float *panels) {
    const int64_t size = sizeof *panels;
    for (int64_t n = 0, width = 0; n < b.columns; n += width, panels += b.rows * width) {
        width = gemm_panel_width(kernels, b.columns - n);
        const int64_t count = lesser(width, b.columns - n);
        const char *from = b.data + n * b.column_stride * size;
        if (count < width)
            memset(panels, 0, (size_t)(b.rows * width * size));
        if (b.column_stride == 1)
            for (int64_t k = 0; k < b.rows; k++)
                memcpy(panels + k * width, from + k * b.row_stride * size, (size_t)(count * size));
        else if (b.row_stride == 1)
            kernels->transpose(from, b.column_stride, count, b.rows, panels, width);
        else
            for (int64_t k = 0; k < b.rows; k++)
                for (int64_t i = 0; i < count; i++)
                    panels[k * width + i] =
                        packing_float(from, k * b.row_stride + i * b.column_stride);
    }
}

gemm_job gemm_job_for(const matrix *a, const float *panels, const matrix *c, row_range rows) {
    return (gemm_job){.rows = rows.end - rows.begin,
                      .columns = c->columns,
                      .taps = 1,
                      .depth = a->columns,
                      .a = matrix_row(a, rows.begin),
                      .a_stride = a->row_stride,
                      .b = panels,
                      .c = matrix_row(c, rows.begin),
                      .c_stride = c->row_stride,
                      .min = -INFINITY,
                      .max = INFINITY};
}

view broadcast_matrices(view v, const nnc_shape *result) {
    nnc_shape shape = *result;
    shape.dims[shape.rank - 2] = v.shape.dims[v.shape.rank - 2];
    shape.dims[shape.rank - 1] = v.shape.dims[v.shape.rank - 1];
    return view_broadcast(&v, &shape);
}

view second_operand(compiler *c, const nnc_node *matmul, const nnc_tensor *tensor) {
    const view v = input_view(c, tensor);
    const int64_t last = v.shape.rank - 1;
    layout swapped = layout_dense(v.shape.rank);
    swapped.order[last] = last - 1;
    swapped.order[last - 1] = last;
    return nnc_attr_int(matmul, "transB", 0) ? view_permute(&v, swapped.order) : v;
}

view output_matrices(compiler *c, const nnc_tensor *tensor) {
    const int64_t last = tensor->shape.rank - 1;
    const nnc_node *reader = sole_reader(c, tensor);
    const int64_t *perm = nnc_node_is(reader, "Transpose") ? nnc_attr_ints(reader, "perm") : NULL;
    layout order = layout_rows(last + 1);
    if (perm && perm[last] == last)
        memcpy(order.order, perm, (size_t)last * sizeof *perm);
    return output_in(c, tensor, order);
}

typedef struct batched_gemm {
    int64_t block_rows, block_columns;
    int64_t row_blocks, column_blocks;
    int64_t batch;
    activation then;
} batched_gemm;

/* Blocks go by batch, then by columns, then by rows, so that neighbours share their panels. */
static void run(const step *s, const frame *f, int64_t part) {
    const batched_gemm *p = s->params;
    const row_range share =
        share_of(p->batch * p->column_blocks * p->row_blocks, 1, part, s->parts);
    matrix packed = {0};
    for (int64_t block = share.begin; block < share.end && !is_cancelled(f->host); block++) {
        const int64_t index = block / p->row_blocks / p->column_blocks;
        const int64_t column = block / p->row_blocks % p->column_blocks * p->block_columns;
        const int64_t row = block % p->row_blocks * p->block_rows;
        const matrix a = matrix_at(s, f, A, index);
        matrix b = matrix_at(s, f, B, index);
        matrix out = matrix_at(s, f, OUT, index);
        out.columns = b.columns = lesser(p->block_columns, b.columns - column);
        out.data += column * (int64_t)sizeof(float);
        b.data += column * b.column_stride * (int64_t)sizeof(float);
        if (block == share.begin || b.data != packed.data || b.columns != packed.columns)
            pack_matrix(s->kernels, b, f->scratch);
        packed = b;
        gemm_job job = gemm_job_for(&a, f->scratch, &out,
                                    (row_range){row, lesser(row + p->block_rows, a.rows)});
        job.addend = f->data[BIAS] ? (const float *)f->data[BIAS] + column : NULL;
        job.min = p->then.min;
        job.max = p->then.max;
        s->kernels->gemm(&job);
        activate_rows(s->kernels, &p->then, job.c, job.c_stride, job.rows, job.columns);
    }
}

/* The size of even blocks of at most about `most`, in whole units. */
static int64_t block_size(int64_t count, int64_t most, int64_t unit) {
    return round_up(divide_up(count, divide_up(count, greater(most, unit))), unit);
}

static void lower_batched_matmul(compiler *c, const nnc_node *node) {
    static const step_kind kind = {run};
    const epilogue e = absorb_epilogue(c, node->outputs[0], false);
    const nnc_shape *shape = &e.result->shape;
    const view a = input_in(c, node->inputs[0], layout_rows(node->inputs[0]->shape.rank));
    const view b = second_operand(c, node, node->inputs[1]);
    const view bias = input_in(c, nnc_node_input(node, 2), layout_rows(1));
    const int64_t rows = shape->dims[shape->rank - 2];
    const int64_t columns = shape->dims[shape->rank - 1];
    const int64_t depth = a.shape.dims[a.shape.rank - 1];
    const int64_t fitting = c->cpu->l2_bytes / 4 / (depth * (int64_t)sizeof(float));
    batched_gemm p = {.batch = nnc_shape_span(shape, 0, shape->rank - 2), .then = e.then};
    p.block_rows = block_size(rows, 48, c->kernels->gemm_rows);
    p.row_blocks = divide_up(rows, p.block_rows);
    const int64_t shared = divide_up(columns, divide_up(c->threads, p.batch * p.row_blocks));
    p.block_columns = block_size(columns, lesser(fitting, shared), c->kernels->panel_width);
    p.column_blocks = divide_up(columns, p.block_columns);

    const double packed = (double)p.batch * (double)packed_floats(c->kernels, depth, columns);
    const double cycles = packed * (0.4 + (double)rows * c->costs->fma / (double)c->kernels->lanes);
    add_step(c, &(step){&kind, "batched_gemm", PARAMS(p),
                        OPERANDS(output_matrices(c, e.result), broadcast_matrices(a, shape),
                                 broadcast_matrices(b, shape), bias),
                        .parts = parts_for(c, cycles, p.batch * p.row_blocks * p.column_blocks),
                        .scratch_bytes = packed_floats(c->kernels, depth, p.block_columns) *
                                         (int64_t)sizeof(float),
                        .cycles = cycles,
                        .flops = 2 * (uint64_t)nnc_shape_count(shape) * (uint64_t)depth});
}

const cpu_rule batched_matmul_rule = {unless_float, lower_batched_matmul};
