/* Pack and Unpack. Both go from one kind of digit to another by way of single bits: a group of
 * codes is a number in their radix, and a stream of such numbers' bits is cut into words. */
#include "rulekit/rule.h"

typedef struct packing {
    int64_t radix;
    int64_t group_size;
    int64_t group_bits;
    int64_t axis;
} packing;

static nnc_status read_packing(emitter *e, packing *p) {
    const bool by_bits = find_attr(e, "bits");
    EXPECT(e,
           by_bits ? !find_attr(e, "radix") && !find_attr(e, "group_size")
                   : !!find_attr(e, "radix"),
           "must have either bits, or radix and group_size");
    if (by_bits)
        NNC_TRY(expect_range(e, "bits", int_attr(e, "bits"), 1, 8));
    *p = (packing){by_bits ? 1 << int_attr(e, "bits") : int_attr(e, "radix"),
                   by_bits ? 1 : int_attr(e, "group_size")};
    NNC_TRY(expect_range(e, "radix", p->radix, 2, 256));
    NNC_TRY(expect_range(e, "group_size", p->group_size, 1, 62));
    int64_t numbers = 1;
    for (int64_t i = 0; i < p->group_size; i++)
        EXPECT(e, !__builtin_mul_overflow(numbers, p->radix, &numbers), "a group is too large");
    p->group_bits = 64 - __builtin_clzll((uint64_t)numbers - 1);
    return read_axis(e, "axis", input(e, 0)->shape.rank, &p->axis);
}

static int64_t parts_in(int64_t total, int64_t size) {
    return size > 0 ? (total + size - 1) / size : 0;
}

static int64_t words_for(const packing *p, int64_t codes, nnc_type word) {
    return parts_in(parts_in(codes, p->group_size) * p->group_bits,
                    8 * (int64_t)nnc_type_size(word));
}

static const nnc_tensor *place_values(emitter *e, int64_t radix, int64_t digits) {
    const nnc_tensor *places = iota(e, digits, 1);
    return binary(e, "Pow", scalar(e, NNC_INT64, (double)radix), places);
}

/* These work along the middle axis of three. Each makes it `length` long, with zeros if need be. */
static const nnc_tensor *with_length(emitter *e, const nnc_tensor *x, int64_t length) {
    return apply(e, "Pad", NNC_INPUTS(x),
                 NNC_ATTRS(NNC_INTS("pads", 0, 0, 0, 0, length - dim(x, 1), 0)));
}

static const nnc_tensor *join_digits(emitter *e, const nnc_tensor *x, int64_t radix, int64_t digits,
                                     int64_t length) {
    const nnc_tensor *y = with_length(e, x, length * digits);
    y = reshape(e, y, NNC_SHAPE(dim(x, 0), length, digits, dim(x, 2)));
    y = reduce(e, "ReduceSum", binary(e, "Mul", y, place_values(e, radix, digits)), 2, 3);
    return reshape(e, y, NNC_SHAPE(dim(x, 0), length, dim(x, 2)));
}

static const nnc_tensor *split_digits(emitter *e, const nnc_tensor *x, int64_t radix,
                                      int64_t digits) {
    const nnc_tensor *y = reshape(e, x, NNC_SHAPE(dim(x, 0), dim(x, 1), 1, dim(x, 2)));
    y = with_number(e, "Mod", binary(e, "Div", y, place_values(e, radix, digits)), (double)radix);
    return reshape(e, y, NNC_SHAPE(dim(x, 0), dim(x, 1) * digits, dim(x, 2)));
}

static const nnc_tensor *around_axis(emitter *e, int64_t axis) {
    const nnc_shape *shape = &input(e, 0)->shape;
    return reshape(e, cast(e, input(e, 0), NNC_INT64),
                   NNC_SHAPE(nnc_shape_span(shape, 0, axis), shape->dims[axis],
                             nnc_shape_span(shape, axis + 1, shape->rank)));
}

static nnc_status give_along(emitter *e, int64_t axis, const nnc_tensor *y, nnc_type type) {
    nnc_shape shape = input(e, 0)->shape;
    shape.dims[axis] = dim(y, 1);
    return give(e, 0, reshape(e, cast(e, y, type), shape));
}

enum { WORDS = 1 << NNC_UINT8 | 1 << NNC_UINT32 };

static nnc_status pack(emitter *e) {
    nnc_type word = NNC_UINT8;
    packing p;
    NNC_TRY(read_packing(e, &p));
    NNC_TRY(read_type(e, "output_type", &word));
    EXPECT(e, type_in(word, WORDS), "cannot pack into %s", nnc_type_name(word));
    const int64_t codes = dim(input(e, 0), p.axis);
    const nnc_tensor *y = join_digits(e, around_axis(e, p.axis), p.radix, p.group_size,
                                      parts_in(codes, p.group_size));
    y = join_digits(e, split_digits(e, y, 2, p.group_bits), 2, 8 * (int64_t)nnc_type_size(word),
                    words_for(&p, codes, word));
    return give_along(e, p.axis, y, word);
}

static nnc_status unpack(emitter *e) {
    int64_t codes = 0;
    packing p;
    NNC_TRY(read_packing(e, &p));
    NNC_TRY(read_int(e, "count", 1, &codes));
    NNC_TRY(expect_range(e, "count", codes, 0, MAX_ELEMENTS));
    EXPECT(e, dim(input(e, 0), p.axis) == words_for(&p, codes, e->type),
           "%" PRId64 " codes take %" PRId64 " words", codes, words_for(&p, codes, e->type));
    const nnc_tensor *y =
        split_digits(e, around_axis(e, p.axis), 2, 8 * (int64_t)nnc_type_size(e->type));
    y = join_digits(e, y, 2, p.group_bits, parts_in(codes, p.group_size));
    y = with_length(e, split_digits(e, y, p.radix, p.group_size), codes);
    return give_along(e, p.axis, y, NNC_UINT8);
}

#define PACKING                                                                                    \
    INT("axis", -1), OPTIONAL(INTS, "bits"), OPTIONAL(INTS, "radix"), OPTIONAL(INTS, "group_size")

static const op_rule rules[] = {
    {"Pack", "T", 1 << NNC_UINT8, pack, ATTRS(PACKING, OPTIONAL(INTS, "output_type")), OP_LOWERED},
    {"Unpack", "Ti", WORDS, unpack, ATTRS(PACKING), OP_LOWERED},
};

OP_FAMILY(packing_lowerings, "Bit packing", "", rules);
