/* The state of reading one model, and what converters of operators work with.
 *
 * The first failure sticks, as in the builder: from then on calls add nothing and return NULL, so
 * a converter reads as a formula. Converters mostly ignore quantization: operand() gives them
 * values as the operator's `reading` asks, and set_result() quantizes as the file says. */
#ifndef FORMAT_TFLITE_READER_H
#define FORMAT_TFLITE_READER_H

#include "flatbuffer.h"
#include "schema.h"

#include <nncore/format.h>
#include <nncore/util.h>

/* A tensor of the graph being built. */
typedef const nnc_tensor *value;

/* ONNX wants images as NCHW and the file has NHWC. A tensor stays in the order that it was computed
 * in, and gains the other when first asked for it, so a chain of layers needs no Transpose. */
typedef enum axis_order { AS_IN_FILE, CHANNELS_FIRST } axis_order;

/* What an operator takes the integers of a quantized operand for. */
typedef enum reading {
    REAL_VALUES,  /* the real values that they stand for */
    LIKE_RESULT,  /* real values in the first result's encoding, for an operator that moves bytes */
    STORED_VALUES /* plain integers, which the result's encoding then labels */
} reading;

/* What one of the file's tensors has become. */
typedef struct slot {
    value in_order[2];
    axis_order computed;
    struct variable *variable; /* what a resource handle or a variable tensor refers to */
} slot;

/* State that TensorFlow Lite keeps from one invocation to the next. */
typedef struct variable {
    struct variable *next, *next_fed;
    const char *container, *name;
    uint32_t subgraph; /* of a variable tensor */
    int64_t tensor;    /* -1 for a resource variable */
    value current;
    flat_table like;        /* the tensor whose encoding `current` has */
    bool changes;           /* runs assign it, and not only CALL_ONCE */
    bool read, assigned;    /* so far in the run; only a read before any assignment counts */
    nnc_state_spec carried; /* its input is NULL if it needs none */
    flat_table input_like;
} variable;

/* The setting `state`. */
typedef enum state_mode { STATE_CARRIED, STATE_RESET, STATE_EXPOSED } state_mode;

/* One reading of a subgraph. */
typedef struct scope {
    uint32_t index;
    flat_vector tensors;
    slot *slots;
    uint64_t depth;
} scope;

typedef struct reader {
    const nnc_host *host;
    nnc_pool *pool;
    flat_file file;
    flat_table model;
    nnc_status status;
    bool blamed;        /* the message names an operator already */
    uint64_t work_left; /* shared tables could make a small file describe an endless graph */
    uint64_t depth_limit;
    bool in_body;  /* of a branch or a loop */
    bool starting; /* within CALL_ONCE */
    bool has_open_inputs;

    state_mode state;
    variable *variables;
    variable *first_fed, *last_fed; /* those with an input, in its order */
    value started;                  /* state that is false in a context's first run */

    nnc_graph *graph; /* where nodes go */
    scope *scope;

    /* The operator being converted. */
    const char *op_name;
    const char *node_name;
    int32_t version;
    flat_vector inputs, outputs;
    flat_table options;
    flat_vector custom_options;
    reading reading;
} reader;

/* ---- emit.c: failures, and adding to the graph ---- */

bool reader_ok(reader *r);
void reader_fail(reader *r, nnc_status status, const char *format, ...) NNC_PRINTF(3);
/* Work is counted in units of about one byte handled. A file may ask for WORK_ALLOWANCE, and
 * WORK_PER_FILE_BYTE more for each of its bytes. */
enum {
    WORK_PER_TENSOR = 16,
    WORK_PER_NODE = 64,
    WORK_PER_FILE_BYTE = 128,
    WORK_ALLOWANCE = 4 << 20,
};
/* False, with the reader failed, once the model has asked for too much work. */
bool reader_spend(reader *r, uint64_t work);
/* Zeroed, and freed when reading ends. */
void *reader_allocate(reader *r, size_t count, size_t size);

value add_constant(reader *r, nnc_tensor_spec spec);
value constant(reader *r, nnc_type type, nnc_shape shape, const void *data);
value int_list(reader *r, size_t count, const int64_t *values);
value int_scalar(reader *r, int64_t number);
value float_scalar(reader *r, float number);
/* In the type that the current operator computes its result in. */
value typed_scalar(reader *r, double number);
#define INT_LIST(r, ...)                                                                           \
    int_list(r, NNC_LIST_COUNT(int64_t, __VA_ARGS__), NNC_LIST(int64_t, __VA_ARGS__))

/* Fills `outputs`, with NULLs on failure. */
void add_node(reader *r, nnc_node_spec spec, value *outputs);
value apply(reader *r, const char *op, uint32_t input_count, const value *inputs,
            uint32_t attr_count, const nnc_attr *attrs);
#define APPLY(r, op, ...) apply(r, op, NNC_INPUTS(__VA_ARGS__), NNC_NO_ATTRS)
#define JOIN(r, axis, ...)                                                                         \
    apply(r, "Concat", NNC_INPUTS(__VA_ARGS__), NNC_ATTRS(NNC_INTS("axis", axis)))
#define TRANSPOSE(r, x, ...)                                                                       \
    apply(r, "Transpose", NNC_INPUTS(x), NNC_ATTRS(NNC_INTS("perm", __VA_ARGS__)))

value cast(reader *r, value x, nnc_type type);
value bit_cast(reader *r, value x, nnc_type type);
value gather(reader *r, value x, value indices, int64_t axis);
value slice(reader *r, value x, int64_t axis, int64_t start, int64_t end);
/* A size of zero means just that. */
value reshape(reader *r, value x, value shape);
/* Adds an axis of size one. */
value with_axis(reader *r, value x, int64_t axis);
/* Fails unless `x` has that rank and those axes. */
value swap_axes(reader *r, value x, int64_t rank, int64_t a, int64_t b);
/* As a list of one. */
value rank_of(reader *r, value x);
/* Adds `count` axes of size one after the last. */
value with_trailing_axes(reader *r, value x, value count);
/* 0, 1, 2 and so on, as int64. */
value counting_to(reader *r, value limit);
/* The absolute value, rounded with halves going up. */
value round_magnitude(reader *r, value x);
value round_half_away(reader *r, value x);
/* Of a float; true of -0 as well. */
value has_sign(reader *r, value x);
value clip(reader *r, value x, float low, float high);
value reduce(reader *r, const char *op, value x, value axes, bool keep);
/* Applies one of the FUSED_ activations. Most of LiteRT's kernels only clamp their results, and
 * ignore an activation that is no clamp; recurrent and fully connected ones activate. */
value clamp(reader *r, value x, int32_t fused);
value activate(reader *r, value x, int32_t fused);

/* ---- tensors.c: the file's tensors, by their index in the current subgraph ---- */

flat_table tensor_table(reader *r, int64_t index);
/* NNC_TYPE_UNKNOWN for a type that nncore lacks. */
nnc_type tensor_type(flat_table tensor);
/* Of each element, if several share a byte; else 0. */
unsigned packed_bits(flat_table tensor);
/* Whether these are weights with a scale for each block, which their spec leaves out. */
bool has_blocks(flat_table tensor);
/* As declared. That of a computed tensor may be a placeholder, good for its rank alone. */
nnc_shape tensor_shape(reader *r, flat_table tensor);
/* Whether the size of that axis is only a placeholder. */
bool is_open(flat_table tensor, uint32_t axis);
nnc_tensor_spec tensor_spec(reader *r, flat_table tensor);
/* A buffer's bytes; NULL if it has none. */
const uint8_t *buffer_bytes(reader *r, uint32_t buffer, size_t *size);
/* Gives the spec a constant's dense elements. False if the tensor is not a constant. */
bool tensor_elements(reader *r, flat_table tensor, nnc_tensor_spec *spec);
value tensor_value(reader *r, int64_t index, axis_order order);

/* ---- encodings.c ---- */

/* Only tensors of 8 or 16 bits carry their quantization in the graph. */
bool is_quantized(const nnc_tensor_spec *spec);
/* Quantizes floats, or labels plain integers, if the spec has a quantization. */
value encode(reader *r, value x, const nnc_tensor_spec *spec);
/* The same, for a value of this tensor. */
value quantize_as(reader *r, flat_table tensor, value x);
/* A value of this tensor, as plain integers. */
value stored_values(reader *r, flat_table tensor, value x);
/* The bytes of one tensor as a value of another, if they have the same type. */
value relabel(reader *r, flat_table from, flat_table to, value x);
/* A matrix that has_blocks(), as floats. */
value block_operand(reader *r, uint32_t position);
enum { AXIS_AS_STATED = -1 };
/* Several scales go along the channels. Symmetric bytes are signed, and their zero point is 0. */
value weights_operand(reader *r, uint32_t position, int32_t channel_axis, bool symmetric);
/* As a list, in the steps of the product of two other operands. NULL if it is left out. */
value bias_operand(reader *r, uint32_t position, uint32_t input, uint32_t weights);

/* ---- sparse.c ---- */

/* Replaces the spec's stored elements with all of them. */
void densify(reader *r, flat_table sparsity, nnc_tensor_spec *spec);

/* ---- operands.c: the current operator's inputs and outputs, by position ---- */

bool has_operand(reader *r, uint32_t position);
flat_table operand_table(reader *r, uint32_t position);
flat_table result_table(reader *r, uint32_t position);
slot *operand_slot(reader *r, uint32_t position);
nnc_shape operand_shape(reader *r, uint32_t position);
bool operand_is_quantized(reader *r, uint32_t position);
/* A complex tensor is kept with a last axis of two, which the file's sizes and axes leave out. */
bool is_complex(reader *r, uint32_t position);
/* Whether the first result is computed in integers that stand for themselves. */
bool computes_integers(reader *r);
/* The order that spares the first `count` operands a Transpose. */
axis_order best_order(reader *r, uint32_t count);
/* Where an axis of the file's NHWC, which may be negative, is found in `order`. */
int64_t axis_in(axis_order order, int64_t axis);

value operand(reader *r, uint32_t position);
value operand_in(reader *r, uint32_t position, axis_order order);
/* NULL if it is left out. */
value optional_operand(reader *r, uint32_t position);
/* As int64. */
value index_operand(reader *r, uint32_t position);

typedef struct integers {
    uint32_t count;
    int64_t items[2 * NNC_MAX_RANK];
} integers;

/* False unless the operand is a short constant list of integers, each of which fits 32 bits. */
bool constant_operand(reader *r, uint32_t position, integers *list);

/* From a custom operator's map of options. */
float float_option(reader *r, const char *key);
int64_t whole_option(reader *r, const char *key, int64_t least, int64_t fallback);

void set_result(reader *r, uint32_t position, value x, axis_order order);
/* Stands in for an operator that cannot be converted, so that the core lists it with all others.
 * `variant` says which use of a known operator is meant, and may be NULL. */
void refuse(reader *r, const char *variant);

/* ---- variables.c ---- */

/* Both add the variable if it is new. The options are those of a VAR_HANDLE. */
variable *resource_variable(reader *r, flat_table options);
variable *tensor_variable(reader *r, int64_t index);
/* `like` is the tensor that gets, or that gives, the value. */
value read_variable(reader *r, variable *v, flat_table like);
void write_variable(reader *r, variable *v, flat_table like, value x);
/* Makes `x` the next value of the variable tensor that is this operand. */
void update_operand(reader *r, uint32_t position, value x);
void finish_variables(reader *r);

/* ---- subgraph.c ---- */

/* Adds a subgraph's nodes to the current graph. It must have that many inputs and outputs. Those
 * of all but the main graph are stored values. */
void read_subgraph(reader *r, uint32_t index, uint32_t input_count, const value *inputs,
                   uint32_t output_count, value *outputs);

#endif
