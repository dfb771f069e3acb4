/* Operators that combine the elements along some axes. */
#include "functions.h"
#include "kernel.h"

#include <math.h>

/* The function that a reduction or a running total combines with, and its result for no elements.
 */
typedef struct combination {
    domain in;
    row_function row;
    number identity;
} combination;

static combination combination_of(const kernel_call *call) {
    static const struct {
        const char *op;
        const char *function;
        double identity;
    } table[] = {{"ReduceMax", "Max", -INFINITY},
                 {"ReduceMin", "Min", INFINITY},
                 {"ReduceProd", "Mul", 1},
                 {"CumProd", "Mul", 1},
                 {"LogCumSumExp", "LogAddExp", -INFINITY},
                 {NULL, "Add", 0}};
    size_t i = 0;
    while (table[i].op && !nnc_node_is(call->node, table[i].op))
        i++;
    const view cell = {input(call, 0).type, NULL, &(number){0}};
    const domain in = domain_of(cell.type);
    set_nearest(cell, 0, table[i].identity);
    number identity = get(cell, 0);
    /* The largest 64-bit integers are no doubles. */
    if (table[i].identity == INFINITY && in != REAL && nnc_type_size(cell.type) == sizeof(int64_t))
        identity.natural = in == SIGNED ? INT64_MAX : UINT64_MAX;
    return (combination){in, find_function(table[i].function)->rows[in], identity};
}

static number combine_line(const kernel_call *call, const combination *c, number total, line at) {
    const view x = input(call, 0);
    for (int64_t done = 0; done < at.count && goes_on(call); done += CHUNK) {
        number values[CHUNK];
        int64_t count = lesser(CHUNK, at.count - done);
        load(x, (line){at.start + done * at.stride, at.stride, count}, values);
        for (; count > 1; count -= count / 2)
            c->row(values, values + count - count / 2, count / 2, NULL);
        total = combine(c->row, total, values[0]);
    }
    return total;
}

static nnc_status reduce(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    const combination c = combination_of(call);
    const row_function divide =
        nnc_node_is(call->node, "ReduceMean") ? find_function("Div")->rows[c.in] : NULL;
    loop_nest kept = {.shape = *y.shape, .operand_count = 1};
    dense_strides(x.shape, kept.strides[0]);
    loop_nest reduced = kept;
    for (int64_t axis = 0; axis < x.shape->rank; axis++)
        reduced.shape.dims[axis] = dim(x, axis) == dim(y, axis) ? 1 : dim(x, axis);
    loop_nest_simplify(&reduced);
    const int64_t last = reduced.shape.rank - 1, count = nnc_shape_count(&reduced.shape);
    const int64_t lines = nnc_shape_span(&reduced.shape, 0, last), results = count_of(y);
    const number divisor = c.in == REAL ? (number){(double)count} : (number){.integer = count};
    for (int64_t i = 0; i < results && goes_on(call); i++) {
        number total = c.identity;
        int64_t origin = 0, offset = 0;
        loop_nest_offsets(&kept, kept.shape.rank, i, &origin);
        for (int64_t j = 0; count > 0 && j < lines && goes_on_at(call, j); j++) {
            loop_nest_offsets(&reduced, last, j, &offset);
            total = combine_line(
                call, &c, total,
                (line){origin + offset, reduced.strides[0][last], reduced.shape.dims[last]});
        }
        if (divide)
            total = combine(divide, total, divisor);
        store(y, (line){i, 1, 1}, c.in, &total);
    }
    return NNC_OK;
}

static nnc_status cumulate(const kernel_call *call) {
    const view x = input(call, 0);
    const combination c = combination_of(call);
    const int64_t axis = int_attr(call, "axis"), lines = line_count(x, axis);
    const bool reverse = int_attr(call, "reverse"), exclusive = int_attr(call, "exclusive");
    for (int64_t i = 0; i < lines && goes_on(call); i++) {
        const line at = line_along(x, axis, i);
        number total = c.identity;
        for (int64_t j = 0; j < at.count && goes_on_at(call, j); j++) {
            const int64_t index = at.start + (reverse ? at.count - 1 - j : j) * at.stride;
            const number before = total;
            total = combine(c.row, total, get(x, index));
            store(output(call, 0), (line){index, 1, 1}, c.in, exclusive ? &before : &total);
        }
    }
    return NNC_OK;
}

static nnc_status arg_extreme(const kernel_call *call) {
    const view x = input(call, 0);
    const domain in = domain_of(x.type);
    const int64_t axis = int_attr(call, "axis"), lines = line_count(x, axis);
    const int sign = nnc_node_is(call->node, "ArgMax") ? 1 : -1;
    const int margin = int_attr(call, "select_last_index") ? 0 : 1;
    int64_t *indices = call->outputs[0];
    for (int64_t i = 0; i < lines && goes_on(call); i++) {
        const line at = line_along(x, axis, i);
        number best = get(x, at.start);
        indices[i] = 0;
        for (int64_t j = 1; j < at.count && goes_on_at(call, j); j++) {
            const number value = get(x, at.start + j * at.stride);
            /* To both, a NaN is the extreme. */
            const bool has_nan = in == REAL && isunordered(value.real, best.real);
            if ((has_nan ? 1 : sign) * compare_numbers(in, value, best) >= margin) {
                best = value;
                indices[i] = j;
            }
        }
    }
    return NNC_OK;
}

static nnc_status softmax(const kernel_call *call) {
    const view x = input(call, 0), y = output(call, 0);
    const int64_t axis = int_attr(call, "axis"), lines = line_count(x, axis);
    const bool logarithm = nnc_node_is(call->node, "LogSoftmax");
    for (int64_t i = 0; i < lines && goes_on(call); i++) {
        const line at = line_along(x, axis, i);
        const int64_t end = at.start + at.count * at.stride;
        int64_t largest = at.start;
        for (int64_t j = at.start; j < end && goes_on(call); j += at.stride)
            largest = get_real(x, j) > get_real(x, largest) ? j : largest;
        /* The peak's own term is one, beside which tiny ones would be lost. */
        const double peak = get_real(x, largest);
        double others = isfinite(peak) ? 0 : NAN;
        for (int64_t j = at.start; j < end && goes_on(call); j += at.stride)
            others += j == largest ? 0 : exp(get_real(x, j) - peak);
        const double log_sum = log1p(others);
        for (int64_t j = at.start; j < end && goes_on(call); j += at.stride) {
            const double value = get_real(x, j) - peak - log_sum;
            set_real(y, j, logarithm ? value : exp(value));
        }
    }
    return NNC_OK;
}

/* Also RMSNormalization, which takes the mean to be zero. */
static nnc_status layer_normalization(const kernel_call *call) {
    const bool centres = nnc_node_is(call->node, "LayerNormalization");
    const view x = input(call, 0), scale = input(call, 1), bias = input(call, 2);
    const int64_t width = count_of(scale), count = count_of(x);
    const double epsilon = real_attr(call, "epsilon");
    for (int64_t start = 0; start < count && goes_on(call); start += width) {
        double sum = 0, squares = 0;
        for (int64_t j = 0; j < width; j++)
            sum += get_real(x, start + j);
        const double mean = centres ? sum / (double)width : 0;
        for (int64_t j = 0; j < width; j++)
            squares += pow(get_real(x, start + j) - mean, 2);
        const double factor = 1 / sqrt(squares / (double)width + epsilon);
        for (int64_t j = 0; j < width && goes_on_at(call, j); j++)
            set_real(output(call, 0), start + j,
                     (get_real(x, start + j) - mean) * factor * get_real(scale, j) +
                         (bias.shape ? get_real(bias, j) : 0));
    }
    return NNC_OK;
}

const kernel reduction_kernels[] = {
    {"ArgMax", arg_extreme},
    {"ArgMin", arg_extreme},
    {"CumProd", cumulate},
    {"CumSum", cumulate},
    {"LayerNormalization", layer_normalization},
    {"LogCumSumExp", cumulate},
    {"LogSoftmax", softmax},
    {"ReduceMax", reduce},
    {"ReduceMean", reduce},
    {"ReduceMin", reduce},
    {"ReduceProd", reduce},
    {"ReduceSum", reduce},
    {"RMSNormalization", layer_normalization},
    {"Softmax", softmax},
    {NULL},
};
