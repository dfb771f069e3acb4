/* Tensors in the tool's own memory, and the files that hold them. */
#ifndef NNCORE_RUN_DATA_ARRAY_H
#define NNCORE_RUN_DATA_ARRAY_H

#include "support/failure.h"
#include "support/text.h"

/* Dense, in the host's byte order, last axis fastest. All zeros is an empty slot. */
typedef struct array {
    nnc_type type;
    nnc_shape shape;
    void *data;
    char *name; /* that a .pb file gives; may be NULL */
} array;

/* Allocates zeros for the type and shape that are set. */
nnc_status array_allocate(array *values);
void array_release(array *values);

double element_get(nnc_type type, const void *data, size_t index);
/* a[i] - b[j]. Unlike element_get(), it tells all 64-bit integers apart. */
double element_difference(const array *a, size_t i, const array *b, size_t j);
/* Rounds and saturates. False if an integer type does not hold the value exactly. */
bool element_set(nnc_type type, void *data, size_t index, double value);

/* What a stored element of this tensor stands for, and the other way round. */
double element_real(const nnc_tensor *tensor, const void *data, size_t index);
void element_set_real(const nnc_tensor *tensor, void *data, size_t index, double real);
/* The same as text: a real number to so many digits, and an integer in full. */
short_text element_text(const nnc_tensor *tensor, const void *data, size_t index, int digits);

/* Floats from [-1, 1), 8-bit integers from their whole range, and ones for other integers, which
 * suit masks and indices alike. */
void fill_seeded(nnc_type type, size_t count, void *data, uint64_t *seed);

/* Writes the values in the tensor's type; floats are quantized for a quantized tensor. The shapes
 * must agree. */
nnc_status array_convert(const array *values, const nnc_tensor *tensor, void *data);

/* The parsers do not trust the bytes. Release the array whatever the outcome. */
nnc_status npy_parse(const void *bytes, size_t size, array *values);
/* An ONNX TensorProto. */
nnc_status pb_parse(const void *bytes, size_t size, array *values);
/* A .pb file, or else a .npy. */
nnc_status array_read(const char *path, array *values);

/* NumPy has no bfloat16, so those are written as float32. */
nnc_status npy_write(const char *path, const nnc_tensor *tensor, const void *data);

#endif
