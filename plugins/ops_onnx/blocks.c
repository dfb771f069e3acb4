/* Weights of a few bits, with a scale for each block. Whatever the model's spelling, they become a
 * float constant that UnpackBits and DequantizeBlocks make, under an ordinary MatMul or Gather. A
 * backend can look past those two and keep the weights packed; for any other they are folded. */
#include "ops_onnx/blocks.h"

#include "common/integers.h"

static nnc_status unpack_bits(emitter *e) {
    const int64_t bits = int_attr(e, "bits");
    EXPECT(e, bits == 2 || bits == 4, "bits must be 2 or 4");
    NNC_TRY(expect_rank(e, input(e, 0), "the input", 1, NNC_MAX_RANK));
    nnc_shape shape = input(e, 0)->shape;
    shape.dims[shape.rank - 1] = times(shape.dims[shape.rank - 1], 8 / bits);
    return emit(e, NNC_INT8, shape);
}

static nnc_status dequantize_form(emitter *e) {
    const nnc_tensor *codes = input(e, 0);
    const int64_t block = int_attr(e, "block_size");
    int64_t axis = 0;
    NNC_TRY(read_axis(e, "axis", codes->shape.rank, &axis));
    NNC_TRY(expect_range(e, "block_size", block, 1, MAX_EXTENT));
    NNC_TRY(expect_range(e, "zero_point", int_attr(e, "zero_point"), INT8_MIN, UINT8_MAX));
    nnc_shape blocks = codes->shape;
    blocks.dims[axis] = divide_up(blocks.dims[axis], block);
    for (uint32_t i = 1; i <= 2 && input(e, i); i++) {
        NNC_TRY(expect_shape(e, input(e, i), i == 1 ? "the scales" : "the zero points", blocks));
        e->inputs[i] = cast(e, input(e, i), NNC_FLOAT32);
    }
    return emit(e, NNC_FLOAT32, codes->shape);
}

const nnc_tensor *dequantize_blocks(emitter *e, const block_weights *w) {
    const nnc_tensor *zero_points = w->zero_points ? cast(e, w->zero_points, NNC_FLOAT32) : NULL;
    return apply(e, "DequantizeBlocks", NNC_INPUTS(w->codes, w->scales, zero_points),
                 NNC_ATTRS(NNC_INTS("axis", w->axis), NNC_INTS("block_size", w->block_size),
                           NNC_INTS("zero_point", zero_points ? 0 : w->zero_point),
                           NNC_INTS("byte_inputs", w->byte_inputs)));
}

/* ---- ONNX Runtime's operators ---- */

/* The first `count` codes of each row of bytes. */
static const nnc_tensor *codes_in(emitter *e, const nnc_tensor *bytes, int64_t count) {
    const int64_t bits = int_attr(e, "bits");
    if (bytes->type != NNC_UINT8)
        fail_with(e, NNC_ERROR_MODEL, "packed codes cannot be %s", nnc_type_name(bytes->type));
    if (bits < 8)
        bytes = apply(e, "UnpackBits", NNC_INPUTS(bytes), NNC_ATTRS(NNC_INTS("bits", bits)));
    return slice(e, bytes, -1, 0, count);
}

static nnc_status expect_bits(emitter *e) {
    const int64_t bits = int_attr(e, "bits");
    return bits == 2 || bits == 4 || bits == 8
               ? NNC_OK
               : UNSUPPORTED(e, "weights of %" PRId64 " bits are not supported", bits);
}

/* Exporters differ in the shape that they give each of these matrices. */
static const nnc_tensor *as_matrix(emitter *e, uint32_t index, int64_t rows, int64_t columns) {
    if (count_of(input(e, index)) != times(rows, columns))
        fail_with(e, NNC_ERROR_MODEL,
                  "input %u is %s, but N, K and block_size make it %" PRId64 " x %" PRId64, index,
                  nnc_format_shape(&input(e, index)->shape).text, rows, columns);
    return reshape(e, input(e, index), NNC_SHAPE(rows, columns));
}

static nnc_status matmul_n_bits(emitter *e) {
    enum { ROWS, CODES, SCALES, ZERO_POINTS, GROUP_INDICES, BIAS };
    enum { LEVEL_INT8 = 4 };
    const int64_t columns = int_attr(e, "N"), depth = int_attr(e, "K"), bits = int_attr(e, "bits");
    block_weights w = {.axis = 1,
                       .block_size = int_attr(e, "block_size"),
                       .byte_inputs = int_attr(e, "accuracy_level") == LEVEL_INT8};
    NNC_TRY(expect_bits(e));
    NNC_TRY(expect_range(e, "N", columns, 1, MAX_EXTENT));
    NNC_TRY(expect_range(e, "K", depth, 1, MAX_EXTENT));
    NNC_TRY(expect_range(e, "block_size", w.block_size, 1, MAX_EXTENT));
    EXPECT(e, w.block_size * bits % 8 == 0, "a block must fill whole bytes");
    if (input(e, GROUP_INDICES) || int_attr(e, "weight_prepacked"))
        return UNSUPPORTED(e, "MatMulNBits with g_idx or prepacked weights is not supported");

    const int64_t blocks = divide_up(depth, w.block_size);
    w.codes = codes_in(e, as_matrix(e, CODES, columns, blocks * w.block_size * bits / 8), depth);
    w.scales = as_matrix(e, SCALES, columns, blocks);
    w.zero_point = 1 << (bits - 1);
    if (input(e, ZERO_POINTS))
        w.zero_points =
            nnc_type_is_float(input(e, ZERO_POINTS)->type)
                ? as_matrix(e, ZERO_POINTS, columns, blocks)
                : codes_in(e, as_matrix(e, ZERO_POINTS, columns, divide_up(blocks * bits, 8)),
                           blocks);
    return lower(e, "MatMul", NNC_INPUTS(input(e, ROWS), dequantize_blocks(e, &w), input(e, BIAS)),
                 NNC_ATTRS(NNC_INTS("transB", 1)));
}

/* Tables of type uint8 are packed along their last axis. Those of 4-bit types arrive as int8. */
static nnc_status gather_block_quantized(emitter *e) {
    enum { CODES, PLACES, SCALES, ZERO_POINTS };
    block_weights w = {e->inputs[CODES], e->inputs[SCALES], input(e, ZERO_POINTS),
                       int_attr(e, "quantize_axis"), int_attr(e, "block_size")};
    NNC_TRY(expect_bits(e));
    NNC_TRY(expect_rank(e, w.codes, "the table", 1, NNC_MAX_RANK));
    NNC_TRY(expect_rank(e, w.scales, "the scales", 1, NNC_MAX_RANK));
    if (w.codes->type == NNC_UINT8) {
        w.codes = codes_in(e, w.codes, INT64_MAX);
        w.zero_points = w.zero_points ? codes_in(e, w.zero_points, dim(w.scales, -1)) : NULL;
        w.zero_point = (1 << int_attr(e, "bits")) / 2;
    }
    return lower(e, "Gather", NNC_INPUTS(dequantize_blocks(e, &w), input(e, PLACES)),
                 NNC_ATTRS(NNC_INTS("axis", int_attr(e, "gather_axis"))));
}

static const op_rule rules[] = {
    {"DequantizeBlocks", "Tf|f", BYTES, dequantize_form,
     ATTRS(INT("axis", -1), REQUIRED(INTS, "block_size"), INT("zero_point", 0),
           INT("byte_inputs", 0)),
     OP_KEEPS_HALF},
    {"UnpackBits", "T", 1 << NNC_UINT8, unpack_bits,
     ATTRS(REQUIRED(INTS, "bits"), INT("signed", 0))},
};

static const op_rule runtime_rules[] = {
    {"GatherBlockQuantized", "Tif|T", BYTES, gather_block_quantized,
     ATTRS(INT("bits", 4), INT("block_size", 128), INT("gather_axis", 0), INT("quantize_axis", 1)),
     OP_LOWERED},
    {"MatMulNBits", "TnT|niT", FLOATS, matmul_n_bits,
     ATTRS(REQUIRED(INTS, "K"), REQUIRED(INTS, "N"), INT("bits", 4), REQUIRED(INTS, "block_size"),
           INT("accuracy_level", 0), INT("weight_prepacked", 0)),
     OP_LOWERED},
};

OP_FAMILY(block_lowerings, "Weights in blocks", "", rules);
OP_FAMILY(runtime_block_lowerings, "Weights in blocks", "com.microsoft", runtime_rules);
