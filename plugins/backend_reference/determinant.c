/* Det, by elimination with partial pivoting. */
#include "kernel.h"

#include <math.h>

static size_t determinant_scratch(const nnc_node *node) {
    const nnc_shape *shape = &node->inputs[0]->shape;
    return (size_t)nnc_shape_span(shape, shape->rank - 2, shape->rank) * sizeof(double);
}

static double eliminate(const kernel_call *call, double *m, int64_t n) {
    double determinant = 1;
    for (int64_t k = 0; k < n && determinant != 0 && goes_on(call); k++) {
        int64_t pivot = k;
        for (int64_t i = k + 1; i < n; i++)
            if (fabs(m[i * n + k]) > fabs(m[pivot * n + k]))
                pivot = i;
        for (int64_t j = k; j < n; j++) {
            const double held = m[k * n + j];
            m[k * n + j] = m[pivot * n + j];
            m[pivot * n + j] = held;
        }
        determinant *= pivot == k ? m[k * n + k] : -m[k * n + k];
        for (int64_t i = k + 1; i < n; i++)
            for (int64_t j = k + 1; j < n; j++)
                m[i * n + j] -= m[i * n + k] / m[k * n + k] * m[k * n + j];
    }
    return determinant;
}

static nnc_status determinant(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    const int64_t n = dim(x, -1);
    double *matrix = call->scratch;
    for (int64_t batch = 0; batch < count_of(y) && goes_on(call); batch++) {
        for (int64_t i = 0; i < n * n; i++)
            matrix[i] = get_real(x, batch * n * n + i);
        set_real(y, batch, eliminate(call, matrix, n));
    }
    return NNC_OK;
}

const kernel determinant_kernels[] = {{"Det", determinant, determinant_scratch}, {NULL}};
