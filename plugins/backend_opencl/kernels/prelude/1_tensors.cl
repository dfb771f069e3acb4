/* Tensor arguments. Each is a memory object and a byte offset into it. The build option
 * NAME_storage says how the tensor NAME is kept: f32, f16 or image. */

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define UNROLL _Pragma("unroll")

/* Every function but a kernel is inlined before it is optimised. Otherwise Mesa's rusticl passes
 * structs and images wrongly, and PoCL 3.1 shares a kernel's local array among work-groups. */
#define HELPER static inline __attribute__((always_inline))

/* The type in which a GEMM multiplies. COARSE_HALVES says that the device's arithmetic in halves
 * does not round to nearest, or lacks denormals or infinities. */
#if defined(HALF_MATH) && !defined(COARSE_HALVES)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define MULTIPLIES_HALVES
#define real half
#else
#define real float
#endif
#define real4 JOIN(real, 4)
#define to_real4 JOIN(convert_, real4)

#define READ_f32(promise) __global const float4 *promise
#define READ_f16(promise) __global const half *promise
#define READ_image(promise) __read_only image2d_t
#define WRITE_f32(promise) __global float4 *promise
#define WRITE_f16(promise) __global half *promise
#define WRITE_image(promise) __write_only image2d_t

/* Tensors that do not overlap what the kernel writes. */
#define INPUT(t) JOIN(READ_, t##_storage)(restrict) t, uint t##_offset
#define OUTPUT(t) JOIN(WRITE_, t##_storage)(restrict) t, uint t##_offset
/* Without that promise: for a kernel that works in place, and for helper functions. */
#define ANY_INPUT(t) JOIN(READ_, t##_storage)() t, uint t##_offset
#define ANY_OUTPUT(t) JOIN(WRITE_, t##_storage)() t, uint t##_offset
#define PASS(t) t, t##_offset

typedef struct pixel {
    int batch, y, x;
} pixel;

/* Where a pixel's first vec4 lies. In a buffer, x alone says it. */
typedef struct place {
    int x, y;
} place;

HELPER pixel pixel_at(int index, int height, int width) {
    pixel at = {0, 0, index};
    if (index >= width) {
        const int row = (uint)index / (uint)width;
        at.x = index - row * width;
        at.batch = (uint)row / (uint)height;
        at.y = row - at.batch * height;
    }
    return at;
}

HELPER place locate_image(nc4hw4_layout layout, pixel at) {
    const place found = {layout.left + at.x * layout.column,
                         layout.top + at.batch * layout.batch + at.y * layout.row};
    return found;
}

HELPER place locate_f32(nc4hw4_layout layout, pixel at) {
    const place parts = locate_image(layout, at);
    const place found = {parts.x + parts.y, 0};
    return found;
}

#define locate_f16 locate_f32
#define locate(t, layout, at) JOIN(locate_, t##_storage)(layout, at)

/* The place that load_or_zero() reads as zeros. */
HELPER place nowhere(void) {
    const place outside = {-1, 0};
    return outside;
}

HELPER bool inside(int index, int size) {
    return (uint)index < (uint)size;
}

/* `skip` is the slice times the layout's slice stride. */
#define load(t, at, skip) JOIN(load_, t##_storage)(t, t##_offset, at, skip)
#define load_f32(t, offset, at, skip) (t + offset / 16 + (skip))[(at).x]
#define load_f16(t, offset, at, skip) vloada_half4((at).x + (skip), t + offset / 2)
#define load_image(t, offset, at, skip) read_imagef(t, bordered, (int2)((at).x, (at).y + (skip)))

#define load_real(t, at, skip) to_real4(load(t, at, skip))
#define load_or_zero(t, at, skip) JOIN(or_zero_, t##_storage)(at, load_real(t, at, skip))
#define or_zero_f32(at, four) ((at).x < 0 ? (real4)(0) : (four))
#define or_zero_f16 or_zero_f32
#define or_zero_image(at, four) (four)

#define store(t, at, skip, four) JOIN(store_, t##_storage)(t, t##_offset, at, skip, four)
#define store_f32(t, offset, at, skip, four) ((t + offset / 16 + (skip))[(at).x] = (four))
#define store_f16(t, offset, at, skip, four)                                                       \
    vstorea_half4_rte(four, (at).x + (skip), t + offset / 2)
#define store_image(t, offset, at, skip, four)                                                     \
    write_imagef(t, (int2)((at).x, (at).y + (skip)), as_texel(four))

/* An image may round to halves toward zero, which would shrink the values at every layer. */
HELPER float4 as_texel(float4 four) {
#ifdef WRITES_HALF_IMAGE
    ushort4 halves;
    vstore_half4_rte(four, 0, (half *)&halves);
    four = vload_half4(0, (const half *)&halves);
#endif
    return four;
}

#ifdef USES_IMAGES
__constant sampler_t bordered = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
#endif

/* The first `count` lanes of a vec4, and `rest` in the others. */
HELPER float4 first_lanes(float4 four, int count, float rest) {
    return select((float4)(rest), four, (int4)(0, 1, 2, 3) < count);
}

HELPER int pixel_count(nchw_shape shape) {
    return shape.batch * shape.height * shape.width;
}

/* Starts a kernel in which each work item makes one vec4: of `slice`, at the pixel `at`. */
#define TAKE_VEC4(shape)                                                                           \
    const int slice = get_global_id(1);                                                            \
    if ((int)get_global_id(0) >= pixel_count(shape) || slice * 4 >= (shape).channels)              \
        return;                                                                                    \
    const pixel at = pixel_at(get_global_id(0), (shape).height, (shape).width)
