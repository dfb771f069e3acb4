/* Operators that are matrix products. */
#include "rulekit/rule.h"

static nnc_status gemm(emitter *e) {
    const nnc_tensor *a = input(e, 0), *b = input(e, 1), *c = input(e, 2);
    const nnc_attr transposed = *find_attr(e, "transB");
    const float alpha = real_attr(e, "alpha"), beta = real_attr(e, "beta");
    NNC_TRY(expect_rank(e, a, "A", e->version < 29 ? 2 : 1, e->version < 29 ? 2 : NNC_MAX_RANK));
    NNC_TRY(expect_rank(e, b, "B", 2, 2));
    const int64_t rank = a->shape.rank, columns = dim(b, int_attr(e, "transB") ? 0 : 1);
    if (int_attr(e, "transA") && rank > 1)
        a = swap_axes(e, a, rank - 2, rank - 1);
    nnc_shape shape = a->shape;
    shape.dims[rank - 1] = columns;
    NNC_TRY(expect_fits(e, c, "C", &shape));
    c = c && beta != 0 ? scaled(e, c, beta) : NULL;
    const bool is_row = c && c->shape.rank > 0 && dim(c, -1) == columns && count_of(c) == columns;
    if (alpha == 1 && (!c || is_row))
        return lower(e, "MatMul", NNC_INPUTS(a, b, c ? reshape(e, c, NNC_SHAPE(columns)) : NULL),
                     NNC_ATTRS(transposed));
    const nnc_tensor *y =
        scaled(e, apply(e, "MatMul", NNC_INPUTS(a, b), NNC_ATTRS(transposed)), alpha);
    return c ? lower(e, "Add", NNC_INPUTS(y, c), NNC_NO_ATTRS) : give(e, 0, y);
}

/* Multiplies by every group and then picks, which takes less memory than gathering the weights. */
static nnc_status grouped_matmul(emitter *e) {
    const nnc_tensor *weights = input(e, 1), *bias = input(e, 3);
    NNC_TRY(expect_rank(e, input(e, 0), "the input", 2, 2));
    NNC_TRY(expect_rank(e, weights, "the weight", 3, 3));
    NNC_TRY(expect_rank(e, input(e, 2), "group_indices", 2, 2));
    const nnc_tensor *y =
        apply(e, "MatMul", NNC_INPUTS(input(e, 0), weights), 1, find_attr(e, "transB"));
    y = swap_axes(e, y, 0, 1);
    NNC_TRY(expect_shape(e, bias, "the bias", sub_shape(&y->shape, 1, 3)));
    y = bias ? binary(e, "Add", y, bias) : y;
    return lower(e, "GatherND", NNC_INPUTS(y, with_trailing(e, input(e, 2), 1)),
                 NNC_ATTRS(NNC_INTS("batch_dims", 1)));
}

/* ---- Einsum ----
 * Labels are numbered: the ellipsis' axes from the last, then the letters in ASCII order. */

enum { FIRST_LETTER = NNC_MAX_RANK, LABEL_COUNT = FIRST_LETTER + 52, MAX_TERMS = 16 };

typedef uint64_t label_set;

typedef struct term {
    const nnc_tensor *x;
    nnc_shape labels; /* one an axis */
} term;

static label_set set_of(const nnc_shape *labels) {
    label_set set = 0;
    for (int64_t i = 0; i < labels->rank; i++)
        set |= (label_set)1 << labels->dims[i];
    return set;
}

static int64_t position_of(const nnc_shape *labels, int64_t label) {
    int64_t at = 0;
    while (at < labels->rank && labels->dims[at] != label)
        at++;
    return at;
}

/* Reads up to a comma, an arrow or the end. The ellipsis fills the labels up to `rank` or, where
 * that is negative, stands for `ellipsis` axes. */
static nnc_status parse_labels(emitter *e, const char **text, int64_t rank, int64_t ellipsis,
                               nnc_shape *labels) {
    const char *end = *text + strcspn(*text, ",-");
    bool dotted = false;
    *labels = (nnc_shape){0};
    if (rank >= 0)
        ellipsis = rank;
    for (const char *c = *text; rank >= 0 && c < end; c++)
        ellipsis -= *c != ' ' && *c != '.';
    for (const char *c = *text; c < end; c++) {
        if (*c >= 'A' && *c <= 'Z') {
            add_dim(e, labels, FIRST_LETTER + *c - 'A');
        } else if (*c >= 'a' && *c <= 'z') {
            add_dim(e, labels, FIRST_LETTER + 26 + *c - 'a');
        } else if (*c != ' ') {
            EXPECT(e, !dotted && strncmp(c, "...", 3) == 0, "the equation is wrong at \"%s\"", c);
            for (int64_t label = ellipsis - 1; label >= 0; label--)
                add_dim(e, labels, label);
            dotted = true;
            c += 2;
        }
    }
    EXPECT(e, rank < 0 || labels->rank == rank, "the equation does not fit the inputs' ranks");
    *text = end;
    return e->status;
}

/* Drops axes of size one, which is how they broadcast, and takes diagonals. */
static term simplify(emitter *e, term t) {
    nnc_shape shape = {0}, labels = {0};
    for (int64_t axis = 0; axis < t.labels.rank; axis++) {
        if (dim(t.x, axis) == 1)
            continue;
        add_dim(e, &shape, dim(t.x, axis));
        add_dim(e, &labels, t.labels.dims[axis]);
    }
    t = (term){reshape(e, t.x, shape), labels};
    for (int64_t axis = 0; axis < labels.rank; axis++) {
        const int64_t first = position_of(&labels, labels.dims[axis]), size = shape.dims[axis];
        if (first == axis)
            continue;
        const nnc_tensor *diagonal = with_trailing(e, iota(e, size, 0), labels.rank - 1 - first);
        shape.dims[axis] = 1;
        t.x = apply(e, "GatherElements", NNC_INPUTS(t.x, expand(e, diagonal, shape)),
                    NNC_ATTRS(NNC_INTS("axis", axis)));
        return e->status == NNC_OK ? simplify(e, t) : t;
    }
    return t;
}

/* Reorders a term into three axes, each of which joins a set's labels in ascending order, and sums
 * over the labels that are in none. */
static const nnc_tensor *gather_labels(emitter *e, term t, const label_set sets[3]) {
    const label_set rest = ~(sets[0] | sets[1] | sets[2]);
    nnc_shape order = {0};
    nnc_shape shape = NNC_SHAPE(1, 1, 1, 1);
    for (int group = 0; group < 4; group++) {
        for (int64_t label = 0; label < LABEL_COUNT; label++) {
            const int64_t axis = position_of(&t.labels, label);
            if (!((group < 3 ? sets[group] : rest) >> label & 1) || axis == t.labels.rank)
                continue;
            add_dim(e, &order, axis);
            shape.dims[group] *= dim(t.x, axis);
        }
    }
    const nnc_tensor *x = reshape(e, transpose(e, t.x, order), shape);
    return reshape(e, reduce(e, "ReduceSum", x, 3, 4), sub_shape(&shape, 0, 3));
}

static term scatter_labels(emitter *e, const nnc_tensor *x, const label_set sets[3],
                           const int64_t *sizes) {
    nnc_shape shape = {0}, labels = {0};
    for (int group = 0; group < 3; group++) {
        for (int64_t label = 0; label < LABEL_COUNT; label++) {
            if (!(sets[group] >> label & 1))
                continue;
            add_dim(e, &shape, sizes[label]);
            add_dim(e, &labels, label);
        }
    }
    return (term){reshape(e, x, shape), labels};
}

static term contract(emitter *e, term a, term b, label_set needed, const int64_t *sizes) {
    const label_set in_a = set_of(&a.labels), in_b = set_of(&b.labels);
    const label_set batch = in_a & in_b & needed, inner = in_a & in_b & ~needed;
    const label_set rows = in_a & ~in_b & needed, columns = in_b & ~in_a & needed;
    const nnc_tensor *left = gather_labels(e, a, NNC_LIST(label_set, batch, rows, inner));
    const nnc_tensor *right = gather_labels(e, b, NNC_LIST(label_set, batch, inner, columns));
    return scatter_labels(e, binary(e, "MatMul", left, right),
                          NNC_LIST(label_set, batch, rows, columns), sizes);
}

static nnc_status parse_equation(emitter *e, term *terms, int64_t *sizes, nnc_shape *output) {
    const char *text = nnc_attr_string(&e->node, "equation", "");
    int uses[LABEL_COUNT] = {0};
    for (uint32_t i = 0; i < e->node.input_count; i++) {
        term *t = &terms[i];
        EXPECT(e, i == 0 || *text++ == ',', "the equation has too few terms");
        t->x = input(e, i);
        NNC_TRY(parse_labels(e, &text, t->x->shape.rank, 0, &t->labels));
        for (int64_t axis = 0; axis < t->labels.rank; axis++) {
            const int64_t label = t->labels.dims[axis], size = dim(t->x, axis);
            if (uses[label]++ == 0 || sizes[label] == 1)
                sizes[label] = size;
            EXPECT(e, size == 1 || size == sizes[label], "a label stands for two sizes");
        }
    }
    int64_t ellipsis = 0;
    while (ellipsis < FIRST_LETTER && uses[ellipsis])
        ellipsis++;
    if (strncmp(text, "->", 2) == 0) {
        text += 2;
        NNC_TRY(parse_labels(e, &text, -1, ellipsis, output));
    } else {
        NNC_TRY(parse_labels(e, &(const char *){"..."}, -1, ellipsis, output));
        for (int64_t label = FIRST_LETTER; label < LABEL_COUNT; label++)
            if (uses[label] == 1)
                add_dim(e, output, label);
    }
    EXPECT(e, !*text, "the equation is wrong at \"%s\"", text);
    for (int64_t i = 0; i < output->rank; i++)
        EXPECT(e, uses[output->dims[i]] && position_of(output, output->dims[i]) == i,
               "each label of the result must stand there once, and in an input");
    return e->status;
}

static nnc_status einsum(emitter *e) {
    const uint32_t count = e->node.input_count;
    term terms[MAX_TERMS] = {0};
    int64_t sizes[LABEL_COUNT] = {0};
    nnc_shape output = {0};
    if (count > MAX_TERMS)
        return UNSUPPORTED(e, "Einsum may have up to %d inputs", MAX_TERMS);
    NNC_TRY(parse_equation(e, terms, sizes, &output));
    term total = simplify(e, terms[0]);
    for (uint32_t i = 1; i < count; i++) {
        label_set needed = set_of(&output);
        for (uint32_t later = i + 1; later < count; later++)
            needed |= set_of(&terms[later].labels);
        total = contract(e, total, simplify(e, terms[i]), needed, sizes);
    }
    const label_set kept[] = {set_of(&total.labels) & set_of(&output), 0, 0};
    if (count == 1)
        total = scatter_labels(e, gather_labels(e, total, kept), kept, sizes);
    nnc_shape order = {0}, shape = {0};
    for (int64_t i = 0; i < output.rank; i++) {
        const int64_t axis = position_of(&total.labels, output.dims[i]);
        if (axis < total.labels.rank)
            add_dim(e, &order, axis);
        add_dim(e, &shape, sizes[output.dims[i]]);
    }
    return give(e, 0, reshape(e, transpose(e, total.x, order), shape));
}

static const op_rule rules[] = {
    {"Einsum", "T+", NUMBERS, einsum, ATTRS(REQUIRED(STRINGS, "equation")), OP_LOWERED},
    {"Gemm", "TT|T", NUMBERS, gemm,
     ATTRS(REAL("alpha", 1), REAL("beta", 1), INT("transA", 0), INT("transB", 0),
           OPTIONAL(INTS, "broadcast")),
     OP_LOWERED},
    {"GroupedMatMul", "TTi|T", FLOATS, grouped_matmul, ATTRS(INT("transB", 0)), OP_LOWERED},
};

OP_FAMILY(matrix_lowerings, "Matrices", "", rules);
