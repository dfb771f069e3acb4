/* What an operator's rule is written with.
 *
 * A row of a family's table gives an operator's schema, which is checked before its rule is
 * called. The rule checks the rest, then does one of two things: it edits the node into its
 * canonical form and calls emit(), or it lowers the node to other operators, with apply() for the
 * steps and lower() or give() for the results.
 *
 * The first failure sticks. Calls that return a tensor then return a harmless stand-in, so a
 * lowering needs no check between its steps. */
#ifndef RULEKIT_RULE_H
#define RULEKIT_RULE_H

#include "rulekit/forms.h"

#include <nncore/plugin.h>
#include <nncore/util.h>

#include <inttypes.h>

enum { NEWEST_OPSET = 29 };

/* Rules refuse tensors with more elements, and kernels, strides, pads and counts above
 * MAX_EXTENT. Sums of the first and products of two of the second therefore cannot overflow. */
#define MAX_ELEMENTS (INT64_C(1) << 48)
#define MAX_EXTENT INT64_C(0x7fffffff)

/* ---- Schemas ---- */

enum {
    FLOATS = 1 << NNC_FLOAT32 | 1 << NNC_FLOAT64 | 1 << NNC_FLOAT16 | 1 << NNC_BFLOAT16,
    INDICES = 1 << NNC_INT32 | 1 << NNC_INT64,
    BYTES = 1 << NNC_INT8 | 1 << NNC_UINT8,
    INTEGERS =
        INDICES | BYTES | 1 << NNC_INT16 | 1 << NNC_UINT16 | 1 << NNC_UINT32 | 1 << NNC_UINT64,
    BOOLS = 1 << NNC_BOOL,
    NUMBERS = FLOATS | INTEGERS,
    ANY_TYPE = NUMBERS | BOOLS,
};

typedef struct op_attr {
    const char *name;
    int32_t kind;
    enum { ATTR_OPTIONAL, ATTR_REQUIRED, ATTR_DEFAULTED, ATTR_LIST } use;
    int64_t integer; /* the defaults */
    float real;
    const char *const *choices; /* the default first, NULL last */
} op_attr;

// clang-format off
#define ATTRS(...) ((const op_attr[]){__VA_ARGS__, {0}})
#define INT(name, fallback) {name, NNC_ATTR_INTS, ATTR_DEFAULTED, .integer = (fallback)}
#define REAL(name, fallback) {name, NNC_ATTR_FLOATS, ATTR_DEFAULTED, .real = (fallback)}
#define CHOICE(name, ...) \
    {name, NNC_ATTR_STRINGS, ATTR_DEFAULTED, .choices = NNC_LIST(const char *, __VA_ARGS__, NULL)}
#define OPTIONAL(kind, name) {name, NNC_ATTR_##kind, ATTR_OPTIONAL}
#define REQUIRED(kind, name) {name, NNC_ATTR_##kind, ATTR_REQUIRED}
#define LIST_OF(kind, name) {name, NNC_ATTR_##kind, ATTR_LIST}
// clang-format on

enum {
    OP_KEEPS_HALF = 1 << 0,  /* takes 16-bit floats as they are */
    OP_LOOKS_UP = 1 << 1,    /* so does its first input, if that is a constant */
    OP_WIDE_EXTRAS = 1 << 2, /* outputs after the first stay float32 for 16-bit inputs */
    OP_LOWERED = 1 << 3,     /* never reaches a backend */
};

typedef struct emitter emitter;

typedef struct op_rule {
    const char *op;
    /* A letter an input: T is one type out of `types`; f is any float, n any number, i int32 or
     * int64, b bool, and * anything. Those after | are optional, and + repeats the last. */
    const char *inputs;
    uint32_t types;
    nnc_status (*emit)(emitter *e);
    const op_attr *attrs;
    uint32_t flags;
    uint32_t outputs; /* how many it may have, if more than one */
    int32_t since;    /* the first opset, where an older one meant something else */
    int32_t until;    /* of a rule for such older ones: the first opset that it leaves to another */
} op_rule;

typedef struct op_family {
    const char *title;
    const char *domain;
    const op_rule *rules;
    size_t count;
} op_family;

#define OP_FAMILY(name, title, domain, rules)                                                      \
    const op_family name = {title, domain, rules, NNC_COUNT(rules)}

/* The rule for an operator at an opset, zero being the newest; else NULL. The list of families
 * ends with NULL. */
const op_rule *find_rule(const op_family *const *families, const char *domain, const char *op,
                         int32_t version);

/* Checks a node against the rule's schema, and adds to the working graph what the rule makes of it.
 * `outputs` start as NULL. */
nnc_status run_rule(const nnc_host *host, nnc_graph *graph, const op_rule *rule,
                    const nnc_node_spec *spec, const nnc_tensor **outputs);

/* ---- The node at hand ---- */

enum { MAX_ATTRS = 16, MAX_LISTED = 2 * NNC_MAX_RANK, FEW_INPUTS = 12 };

/* Code that only takes steps, such as a pass, sets the first two fields and the node's name. */
struct emitter {
    const nnc_host *host;
    nnc_graph *graph;
    const op_rule *rule;
    nnc_status status;
    int32_t version; /* never zero */
    nnc_type type;   /* what T stands for */
    /* With defaults filled in and 16-bit floats widened. It has no outputs yet. */
    nnc_node node;
    const nnc_tensor **inputs; /* the node's, for editing */
    const nnc_tensor_spec *const *wanted;
    const nnc_tensor **outputs;

    const nnc_tensor *few_inputs[FEW_INPUTS];
    nnc_attr attrs[MAX_ATTRS];
    union {
        int64_t ints[MAX_LISTED];
        float floats[MAX_LISTED];
        const char *strings[MAX_LISTED];
    } values[MAX_ATTRS];
};

/* Checks a node against the rule's schema, and fills in the emitter's copy of it. */
nnc_status schema_apply(emitter *e, const nnc_node_spec *spec);

/* Zeroed memory that lives as long as the graph. After a failure, which sticks, it is NULL. */
void *rule_allocate(emitter *e, size_t count, size_t size);
#define RULE_NEW(e, type, count) ((type *)rule_allocate(e, count, sizeof(type)))

/* Records a failure unless one has stuck already, and returns the one that has. */
void fail_with(emitter *e, nnc_status status, const char *format, ...) NNC_PRINTF(3);
#define FAIL(e, code, ...) (fail_with(e, code, __VA_ARGS__), failure_of(e))
#define UNSUPPORTED(e, ...) FAIL(e, NNC_ERROR_UNSUPPORTED, __VA_ARGS__)

static inline nnc_status failure_of(const emitter *e) {
    return e->status != NNC_OK ? e->status : NNC_ERROR_MODEL;
}

/* Ends the rule unless the model meets the condition. */
#define EXPECT(e, condition, ...)                                                                  \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return FAIL(e, NNC_ERROR_MODEL, __VA_ARGS__);                                          \
    } while (0)

/* These three name the tensor by its `role` if they fail. */
nnc_status expect_rank(emitter *e, const nnc_tensor *x, const char *role, int64_t low,
                       int64_t high);
nnc_status expect_shape(emitter *e, const nnc_tensor *x, const char *role, nnc_shape shape);
nnc_status expect_scalar(emitter *e, const nnc_tensor *x, const char *role);

static inline nnc_status expect_range(emitter *e, const char *name, int64_t value, int64_t low,
                                      int64_t high) {
    EXPECT(e, value >= low && value <= high,
           "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, name, value, low, high);
    return NNC_OK;
}

/* NULL if it is left out. */
static inline const nnc_tensor *input(const emitter *e, uint32_t index) {
    return nnc_node_input(&e->node, index);
}

static inline bool type_in(nnc_type type, uint32_t types) {
    return (uint32_t)type < 32 && (types >> type & 1);
}

static inline int64_t clamp(int64_t value, int64_t low, int64_t high) {
    if (value > high)
        return high;
    return value < low ? low : value;
}

/* A negative axis counts from the end. */
static inline int64_t dim(const nnc_tensor *x, int64_t axis) {
    return x->shape.dims[axis < 0 ? x->shape.rank + axis : axis];
}

static inline int64_t count_of(const nnc_tensor *x) {
    return nnc_shape_count(&x->shape);
}

static inline int64_t int_attr(const emitter *e, const char *name) {
    return nnc_attr_int(&e->node, name, 0);
}

static inline float real_attr(const emitter *e, const char *name) {
    return nnc_attr_float(&e->node, name, 0);
}

static inline bool attr_is(const emitter *e, const char *name, const char *choice) {
    return node_attr_is(&e->node, name, choice);
}

static inline bool op_is(const emitter *e, const char *op) {
    return strcmp(e->node.op, op) == 0;
}

const nnc_attr *find_attr(const emitter *e, const char *name);
/* These copy up to MAX_LISTED numbers. */
void set_int(emitter *e, const char *name, int64_t value);
void set_ints(emitter *e, const char *name, int64_t count, const int64_t *values);
void set_reals(emitter *e, const char *name, int64_t count, const float *values);
void set_strings(emitter *e, const char *name, int64_t count, const char *const *values);
void set_string(emitter *e, const char *name, const char *value);
void drop_attr(emitter *e, const char *name);
/* Copies the attributes that have not been dropped, and returns their number. */
uint32_t list_attrs(const emitter *e, nnc_attr attrs[MAX_ATTRS]);
/* Drops every input after the first `count`. */
void keep_inputs(emitter *e, uint32_t count);

/* ---- Values that decide shapes ---- */

typedef struct value_list {
    bool given;
    int64_t count;
    const int64_t *ints;
    const float *reals;
} value_list;

enum { NO_INPUT = UINT16_MAX };

/* The attribute `name` if the node has it, else an input's elements. May be NNC_DEFERRED. */
nnc_status read_ints(emitter *e, const char *name, uint32_t index, value_list *list);
nnc_status read_reals(emitter *e, const char *name, uint32_t index, value_list *list);
/* The same for one number. Leaves `value` as it is if neither is there. */
nnc_status read_int(emitter *e, const char *name, uint32_t index, int64_t *value);
/* The same for a list of dimensions, which must be there. */
nnc_status read_shape(emitter *e, const char *name, uint32_t index, nnc_shape *shape);
/* A tensor's elements, converted to `type`. */
nnc_status read_value(emitter *e, const nnc_tensor *x, nnc_type type, const void **data);

/* The largest magnitude in a float32 constant, or with `of_reciprocals` among their reciprocals.
 * It is infinite if one is NaN, and for any other tensor. */
double largest_magnitude(emitter *e, const nnc_tensor *x, bool of_reciprocals);

/* Constants are multiplied out ahead of a run only if that makes them no more than this many times
 * larger. An infinity that the model itself never meets would turn sums into NaN. */
#define LARGEST_GAIN 4096.0

/* Checks an axis, and counts it from the front. */
nnc_status resolve_axis(emitter *e, int64_t rank, int64_t *axis);
/* Does so for an attribute, and stores it back. */
nnc_status read_axis(emitter *e, const char *name, int64_t rank, int64_t *axis);
/* The same for "axis". A node without it works on its first input flattened. */
nnc_status read_axis_or_flatten(emitter *e, int64_t *axis);
/* The same for a list without repeats, in its own order. If it is not given: every axis. */
nnc_status read_axes(emitter *e, const char *name, uint32_t index, int64_t rank, nnc_shape *axes);
nnc_status read_type(emitter *e, const char *name, nnc_type *type);

/* ---- Shapes ---- */

/* A product of sizes, which stops growing once it is too large for a tensor. */
int64_t times(int64_t a, int64_t b);
/* Fails, and changes nothing, past the highest rank. */
void add_dim(emitter *e, nnc_shape *shape, int64_t size);
/* Appends dims[first..end). */
void add_dims(emitter *e, nnc_shape *shape, const nnc_shape *from, int64_t first, int64_t end);
nnc_shape sub_shape(const nnc_shape *shape, int64_t first, int64_t end);
/* Grows `shape` to what it and `other` broadcast to. */
nnc_status broadcast(emitter *e, nnc_shape *shape, const nnc_shape *other);
/* That `x` broadcasts to `shape` without growing it. */
nnc_status expect_fits(emitter *e, const nnc_tensor *x, const char *role, const nnc_shape *shape);
nnc_status expect_size(emitter *e, const nnc_shape *shape);

/* For a size or an attribute that a rewrite computes with: see NNC_PASS_ANY_SIZE. Returns it. */
static inline int64_t pinned(const emitter *e, int64_t number) {
    e->host->builder->pin(e->graph, number);
    return number;
}

/* ---- Results ---- */

typedef struct result {
    nnc_type type;
    nnc_shape shape;
} result;

enum { MAX_RESULTS = 8 };

/* Appends the node, as it now stands, to the graph. */
nnc_status emit(emitter *e, nnc_type type, nnc_shape shape);
/* The same with several outputs, of which the model may want only the first few. */
nnc_status emit_all(emitter *e, uint32_t count, const result *results);
/* The same, but the outputs are not the operator's: they are stored for further steps. */
nnc_status emit_step(emitter *e, uint32_t count, const result *results, const nnc_tensor **made);

/* Makes `x` an output. Does nothing for an output that the node does not have. */
nnc_status give(emitter *e, uint32_t index, const nnc_tensor *x);

/* One step of a lowering: an ONNX operator of the newest opset, or a canonical form. */
const nnc_tensor *apply(emitter *e, const char *op, uint32_t input_count,
                        const nnc_tensor *const *inputs, uint32_t attr_count,
                        const nnc_attr *attrs);
/* The same with `count` outputs. */
void apply_all(emitter *e, const char *op, uint32_t input_count, const nnc_tensor *const *inputs,
               uint32_t attr_count, const nnc_attr *attrs, uint32_t count, const nnc_tensor **made);
/* The step that gives the first output. */
nnc_status lower(emitter *e, const char *op, uint32_t input_count, const nnc_tensor *const *inputs,
                 uint32_t attr_count, const nnc_attr *attrs);
/* Ends the rule with the node, as it now stands, as another operator of the newest opset. */
nnc_status lower_as(emitter *e, const char *op);
/* Appends a canonical node, unchecked, whose output has the type and shape of its first input. */
const nnc_tensor *append_whole(emitter *e, const char *op, uint32_t input_count,
                               const nnc_tensor *const *inputs, uint32_t attr_count,
                               const nnc_attr *attrs);

/* ---- Common steps ---- */

const nnc_tensor *constant(emitter *e, nnc_type type, nnc_shape shape, const void *data);
const nnc_tensor *scalar(emitter *e, nnc_type type, double value);
const nnc_tensor *filled(emitter *e, nnc_type type, nnc_shape shape, double value);
/* 0, 1 ... count - 1 as int64, followed by `trailing` axes of size one. */
const nnc_tensor *iota(emitter *e, int64_t count, int64_t trailing);
const nnc_tensor *unary(emitter *e, const char *op, const nnc_tensor *x);
const nnc_tensor *binary(emitter *e, const char *op, const nnc_tensor *a, const nnc_tensor *b);
/* With a number of x's type as the second operand. */
const nnc_tensor *with_number(emitter *e, const char *op, const nnc_tensor *x, double number);
/* x times a number, or x itself for 1. */
const nnc_tensor *scaled(emitter *e, const nnc_tensor *x, double factor);
const nnc_tensor *where(emitter *e, const nnc_tensor *condition, const nnc_tensor *a,
                        const nnc_tensor *b);
const nnc_tensor *cast(emitter *e, const nnc_tensor *x, nnc_type type);
const nnc_tensor *reshape(emitter *e, const nnc_tensor *x, nnc_shape shape);
/* Appends axes of size one, so that a vector broadcasts along an inner axis. */
const nnc_tensor *with_trailing(emitter *e, const nnc_tensor *x, int64_t count);
/* Puts axes of size one before those that x has, up to this rank. */
const nnc_tensor *with_rank(emitter *e, const nnc_tensor *x, int64_t rank);
const nnc_tensor *expand(emitter *e, const nnc_tensor *x, nnc_shape shape);
const nnc_tensor *transpose(emitter *e, const nnc_tensor *x, nnc_shape order);
const nnc_tensor *swap_axes(emitter *e, const nnc_tensor *x, int64_t a, int64_t b);
const nnc_tensor *slice(emitter *e, const nnc_tensor *x, int64_t axis, int64_t start, int64_t end);
const nnc_tensor *concat(emitter *e, const nnc_tensor *a, const nnc_tensor *b, int64_t axis);
/* Over axes [first, end), which are kept. */
const nnc_tensor *reduce(emitter *e, const char *op, const nnc_tensor *x, int64_t first,
                         int64_t end);

#endif
