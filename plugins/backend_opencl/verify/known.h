/* Known results: for each kernel, one element of its output in plain C, from the same arguments. */
#ifndef OPENCL_VERIFY_KNOWN_H
#define OPENCL_VERIFY_KNOWN_H

#include "kernels/params.h"
#include "tuner/scratch.h"

#include <math.h>

#include "kernels/rules.h"

/* The element that is being worked out. */
typedef struct probe {
    const scratch *scratch;
    const void *params;
    uint32_t random;
    /* Its value is then(sum), where the sum may be off by `slack`. */
    double sum, slack;
    const activation *then; /* may be NULL */
    double squares;         /* of the sum's terms */
    /* Where it lies: in elements of this type, from the output's first. */
    int type;
    int64_t at;
} probe;

typedef struct known_kernel {
    const char *name;
    /* Draws an element, and fills in its place and value. */
    void (*work_out)(probe *p);
    /* Optional. Gives sensible values to the inputs that are not floats. */
    void (*arrange)(probe *p);
} known_kernel;

/* Each list ends with a NULL name. */
extern const known_kernel known_images[], known_dense[];

/* From 0 to count - 1, and often one of the two ends. */
int draw(probe *p, int count);

/* An argument's element, counted from its first. */
double dense_at(const probe *p, int which, int type, int64_t at);
void set_dense(const probe *p, int which, int type, int64_t at, double value);
/* Unless the type is a float's, fills the argument with whole numbers from `low` to `high`. */
void fill_integers(probe *p, int which, int type, int low, int high);
/* Says which element of a dense output is being worked out. */
void aim_at_dense(probe *p, int type, int64_t at);

typedef struct cell {
    int batch, channel, y, x;
} cell;

cell draw_cell(probe *p, nchw_shape shape);
/* Of an NC4HW4 argument, in elements from its first. */
int64_t place_of(const probe *p, int which, nc4hw4_layout layout, cell at);
/* AS_HALF or AS_FLOAT, for an argument that is not dense. */
int storage_of(const probe *p, int which);
double cell_at(const probe *p, int which, nc4hw4_layout layout, cell at);
void aim_at_cell(probe *p, nc4hw4_layout layout, cell at);

static inline void add_term(probe *p, double term) {
    p->sum += term;
    p->squares += term * term;
}

/* formulas.c */
double apply_activation(const activation *f, double x);
double apply_operator(int op, double a, double b, bool on_integers);
double neutral_for(int op);
/* Sets the sum to the formula before its activation, and `then` to that. */
void apply_formula(probe *p, const formula *f, const double operands[3], bool on_integers);

#endif
