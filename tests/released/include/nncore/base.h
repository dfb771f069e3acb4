/* Types that applications and plugins share.
 *
 * A struct that starts with `struct_size` may gain fields at its end, and is passed by pointer. Set
 * that field to the struct's sizeof and zero what you do not use: zero is every field's default.
 * The elements of an array that comes with a stride may grow too. All other structs are frozen.
 * Enumerations may gain values, so expect ones that you do not know. */
#ifndef NNCORE_BASE_H
#define NNCORE_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define NNC_BEGIN_DECLS extern "C" {
#define NNC_END_DECLS }
#else
#define NNC_BEGIN_DECLS
#define NNC_END_DECLS
#endif

#define NNC_API __attribute__((visibility("default")))
#define NNC_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

NNC_BEGIN_DECLS

/* Every status but NNC_OK comes with a message: see nnc_last_error(). */
typedef int32_t nnc_status;
enum {
    NNC_OK = 0,
    NNC_ERROR_ARGUMENT = 1,    /* the caller passed something wrong */
    NNC_ERROR_NO_MEMORY = 2,   /* an allocation failed */
    NNC_ERROR_IO = 3,          /* a file could not be read or written */
    NNC_ERROR_MODEL = 4,       /* the model is damaged, or breaks an operator's rules */
    NNC_ERROR_UNSUPPORTED = 5, /* valid, but nothing that is loaded can do it */
    NNC_ERROR_STATE = 6,       /* not allowed now, such as finalizing twice */
    NNC_ERROR_CONFIG = 7,      /* a wrong setting */
    NNC_ERROR_PLUGIN = 8,      /* a plugin did not load, or broke its contract */
    NNC_ERROR_LIMIT = 9,       /* past a configured limit, or a size that overflows */
    NNC_ERROR_NO_FIT = 10,     /* no plan within the budget or capacity */
    NNC_ERROR_DEVICE = 11,     /* a device or its driver failed */
    NNC_ERROR_CANCELLED = 12,  /* by nnc_context_cancel() */
};

/* Element types, numbered as in ONNX's TensorProto. A bool is one byte, 0 or 1. */
typedef int32_t nnc_type;
enum {
    NNC_TYPE_UNKNOWN = 0,
    NNC_FLOAT32 = 1,
    NNC_UINT8 = 2,
    NNC_INT8 = 3,
    NNC_UINT16 = 4,
    NNC_INT16 = 5,
    NNC_INT32 = 6,
    NNC_INT64 = 7,
    NNC_BOOL = 9,
    NNC_FLOAT16 = 10,
    NNC_FLOAT64 = 11,
    NNC_UINT32 = 12,
    NNC_UINT64 = 13,
    NNC_BFLOAT16 = 16,
};

enum {
    NNC_MAX_RANK = 8,
    NNC_UNKNOWN = -1, /* a rank or dimension that finalizing will settle */
};

typedef struct nnc_shape {
    int64_t rank;
    int64_t dims[NNC_MAX_RANK];
} nnc_shape;

/* What the axes of an image tensor mean. Elements are always stored densely, last axis fastest. */
enum { NNC_LAYOUT_UNKNOWN = 0, NNC_LAYOUT_NCHW = 1, NNC_LAYOUT_NHWC = 2 };

/* real = scale * (stored - zero_point), for the whole tensor or for each index along `axis`. */
typedef struct nnc_quantization {
    size_t count; /* 0: not quantized; 1: per tensor */
    int64_t axis;
    const float *scales;
    const int32_t *zero_points;
} nnc_quantization;

/* A level takes in those before it. */
enum {
    NNC_LOG_ERROR = 0,
    NNC_LOG_WARNING = 1,
    NNC_LOG_PROGRESS = 2, /* of work that keeps the user waiting */
    NNC_LOG_INFO = 3,
    NNC_LOG_DEBUG = 4,
};

NNC_END_DECLS
#endif
