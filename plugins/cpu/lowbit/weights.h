/* Matrices in blocks (common/blocks.h), packed for the kernels. */
#ifndef CPU_LOWBIT_WEIGHTS_H
#define CPU_LOWBIT_WEIGHTS_H

#include "cpu/compile/compiler.h"

/* All that decides the packed bytes. */
typedef struct lowbit_format {
    lowbit_layout layout;
    int64_t columns;
    int64_t depth_first; /* the model's matrix is [depth][column], not [column][depth] */
    int64_t run, pitch;  /* of each `pitch` stored codes, the first `run` are the matrix's */
    int64_t sign;        /* the bit that makes a signed code unsigned, or zero */
} lowbit_format;

typedef struct lowbit_weights {
    lowbit_format format;
    const nnc_tensor *codes, *scales, *zero_points;
    bool byte_inputs; /* the model lets a product round its other factor to bytes */
} lowbit_weights;

/* False unless the constant is such a matrix, with its blocks along this axis. */
bool find_lowbit_weights(compiler *c, const nnc_tensor *matrix, int64_t axis,
                         lowbit_weights *found);
/* A product and a Gather of one matrix share the panels. */
view add_lowbit_panels(compiler *c, const lowbit_weights *w);
/* One column's weights, as floats. */
void read_lowbit_column(const lowbit_layout *l, const uint8_t *panels, int64_t column, float *to);

#endif
