/* Rotary embeddings, ONNX's and com.microsoft's. */
#include "ops_onnx/attention.h"
#include "ops_onnx/whole.h"

const nnc_tensor *spell_rotary(emitter *e, const nnc_tensor *const *inputs, bool interleaved) {
    const nnc_tensor *x = inputs[0];
    const int64_t axis = interleaved ? 4 : 3, half = dim(inputs[1], 2);
    const nnc_tensor *factors[2], *halves[2], *turned[2];
    nnc_shape pairs = NNC_SHAPE(dim(x, 0), dim(x, 1), dim(x, 2), half, half);
    nnc_shape angles = NNC_SHAPE(dim(x, 0), 1, dim(x, 2), half, half);
    pairs.dims[axis] = 2;
    angles.dims[axis] = 1;
    const nnc_tensor *front = reshape(e, slice(e, x, 3, 0, 2 * half), pairs);
    for (int i = 0; i < 2; i++) {
        factors[i] = reshape(e, inputs[1 + i], angles);
        halves[i] = slice(e, front, axis, i, i + 1);
    }
    for (int i = 0; i < 2; i++) {
        const nnc_tensor *own = binary(e, "Mul", halves[i], factors[0]);
        turned[i] = binary(e, i ? "Add" : "Sub", own, binary(e, "Mul", halves[!i], factors[1]));
    }
    const nnc_tensor *y = concat(e, turned[0], turned[1], axis);
    y = reshape(e, y, NNC_SHAPE(dim(x, 0), dim(x, 1), dim(x, 2), 2 * half));
    return concat(e, y, slice(e, x, 3, 2 * half, INT64_MAX), 3);
}

/* `tables` are the cosines and the sines; with `positions`, a row for each position. */
static nnc_status rotate(emitter *e, const nnc_tensor *x, const nnc_tensor *const *tables,
                         const nnc_tensor *positions) {
    const bool interleaved = int_attr(e, "interleaved");
    NNC_TRY(e->status);
    const int64_t asked = int_attr(e, "rotary_embedding_dim"), width = asked ? asked : dim(x, 3);
    EXPECT(e, width > 0 && width <= dim(x, 3) && width % 2 == 0,
           "cannot rotate %" PRId64 " of a head's %" PRId64 " elements", width, dim(x, 3));
    const nnc_shape angles = NNC_SHAPE(dim(x, 0), dim(x, 2), width / 2);
    const nnc_tensor *inputs[3] = {x};
    for (int i = 0; i < 2; i++) {
        const nnc_tensor *table = positions ? binary(e, "Gather", tables[i], positions) : tables[i];
        NNC_TRY(expect_rank(e, table, "a cache, with its positions,", 3, 3));
        EXPECT(e, dim(table, 2) >= width / 2, "a cache is too narrow");
        table = slice(e, table, 2, 0, width / 2);
        NNC_TRY(expect_fits(e, table, "a cache", &angles));
        inputs[1 + i] = expand(e, table, angles);
    }
    const nnc_tensor *y = append_whole(
        e, "RotaryEmbedding", 3, inputs,
        NNC_ATTRS(NNC_INTS("interleaved", interleaved), NNC_INTS("rotary_embedding_dim", width)));
    return give(e, 0, input(e, 0)->shape.rank == 3 ? join_heads(e, y) : y);
}

static nnc_status rotary_embedding(emitter *e) {
    return rotate(e, split_heads(e, input(e, 0), int_attr(e, "num_heads")), e->inputs + 1,
                  input(e, 3));
}

/* Here the caches may give the size of a head, and one position that of the first token. */
static nnc_status microsoft_rotary_embedding(emitter *e) {
    const nnc_tensor *x = input(e, 0), *positions = cast(e, input(e, 1), NNC_INT64);
    int64_t heads = int_attr(e, "num_heads");
    if (int_attr(e, "is_packed_batching") || real_attr(e, "scale") != 1)
        return UNSUPPORTED(e, "RotaryEmbedding with packed batches or a scale is not supported");
    NNC_TRY(expect_rank(e, x, "the input", 3, 4));
    NNC_TRY(expect_rank(e, input(e, 2), "cos_cache", 2, 2));
    if (heads == 0 && dim(input(e, 2), 1) > 0)
        heads = dim(x, -1) / (2 * dim(input(e, 2), 1));
    if (positions->shape.rank < 2) {
        NNC_TRY(expect_scalar(e, positions, "position_ids"));
        positions = reshape(e, positions, NNC_SHAPE(1, 1));
        positions = binary(e, "Add", positions, iota(e, dim(x, -2), 0));
    }
    return rotate(e, split_heads(e, x, heads), e->inputs + 2, positions);
}

#define ROTARY INT("interleaved", 0), INT("num_heads", 0), INT("rotary_embedding_dim", 0)

static const op_rule rules[] = {
    {"RotaryEmbedding", "TTT|i", FLOATS, rotary_embedding, ATTRS(ROTARY)},
};

static const op_rule microsoft_rules[] = {
    {"RotaryEmbedding", "TiTT", FLOATS, microsoft_rotary_embedding,
     ATTRS(ROTARY, INT("is_packed_batching", 0), REAL("scale", 1)), OP_LOWERED},
};

OP_FAMILY(rotary_lowerings, "Rotary embeddings", "", rules);
OP_FAMILY(runtime_rotary_lowerings, "Rotary embeddings", "com.microsoft", microsoft_rules);
