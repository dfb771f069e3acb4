/* Steps that walk views of one shape together, a plane of the two fastest axes at a time: copies
 * and elementwise operators. */
#ifndef CPU_OPS_WALK_H
#define CPU_OPS_WALK_H

#include "cpu/compile/compiler.h"

typedef struct plane {
    int64_t rows, columns;
    char *data[MAX_OPERANDS];
    int64_t row_strides[MAX_OPERANDS], column_strides[MAX_OPERANDS];
    void *scratch; /* the step's */
} plane;

/* Of an operand's element, from its first. */
static inline int64_t plane_offset(const plane *p, int operand, int64_t row, int64_t column) {
    return row * p->row_strides[operand] + column * p->column_strides[operand];
}

/* The first member of a walking step's parameters. */
typedef struct walk {
    void (*visit)(const step *s, const plane *p);
    bool transposes;     /* make operand 1's fastest axis the plane's rows */
    uint32_t whole_axes; /* bit i: the walk stays at the start of axis i, which visit() covers */
    /* Filled in by add_walk(). */
    loop_nest nest;
    int64_t shared_axis;
} walk;

/* Completes and adds a step that has its operands, kernel and parameters, which start with `w`. */
void add_walk(compiler *c, step *s, walk *w, double cycles_per_element);

/* For an elementwise step: its result's layout, each input as its kernel needs it, and the operand
 * that the result can best replace. All in elementwise.c. */
layout elementwise_layout(compiler *c, const nnc_tensor *result, const nnc_tensor *const *inputs,
                          int count);
view elementwise_operand(compiler *c, const nnc_tensor *tensor, const nnc_shape *shape,
                         const layout *order, bool may_repeat);
int elementwise_in_place(const nnc_tensor *result, const nnc_tensor *const *inputs, int count);

/* Shows `visit` a plane of any strides as contiguous runs of at most RUN_ELEMENTS, in whole
 * multiples of RUN_BLOCK, by way of copies where need be. */
enum { RUN_ELEMENTS = 256, RUN_BLOCK = 16 };
void visit_as_runs(const step *s, const plane *p,
                   void (*visit)(const step *s, char *const *data, int64_t count));

/* Copies operand 1 to operand 0, in elements of `size` bytes: copy.c. */
void copy_plane(const cpu_kernels *kernels, int64_t size, const plane *p);

#endif
