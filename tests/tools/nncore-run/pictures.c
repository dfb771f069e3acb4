/* Turning pictures into inputs. */
#include "data/image.h"
#include "support/scratch.h"

#include <stb/stb_image_write.h>

#include <math.h>
#include <stdio.h>

typedef struct file {
    size_t size;
    uint8_t bytes[4096];
} file;

static void append(void *to, void *data, int size) {
    file *growing = to;
    REQUIRE(growing->size + size <= sizeof growing->bytes);
    memcpy(growing->bytes + growing->size, data, size);
    growing->size += size;
}

/* Checksums are left as zeros, since the decoder reads none. */
static void add_chunk(file *png, const char *kind, const void *data, size_t size) {
    append(png, (uint8_t[]){0, 0, 0, (uint8_t)size}, 4);
    append(png, (void *)kind, 4);
    append(png, (void *)data, (int)size);
    png->size += 4;
}

enum { GREY = 0, RGB = 2, PALETTE = 3, GREY_ALPHA = 4, RGBA = 6 };

/* One row of two pixels, stored without compression. */
static file two_pixels(uint8_t colour, uint8_t bits, uint32_t size, const uint8_t *samples) {
    file png = {8, "\x89PNG\r\n\x1a\n"};
    file stream = {8, {0x78, 1, 1, size + 1, 0, ~(size + 1), 0xff, 0}};
    append(&stream, (void *)samples, (int)size);
    add_chunk(&png, "IHDR", (uint8_t[]){0, 0, 0, 2, 0, 0, 0, 1, bits, colour, 0, 0, 0}, 13);
    if (colour == PALETTE)
        add_chunk(&png, "PLTE", (uint8_t[]){200, 200, 200, 10, 10, 10}, 6);
    add_chunk(&png, "IDAT", stream.bytes, stream.size + 4);
    add_chunk(&png, "IEND", "", 0);
    return png;
}

#define LISTED(type, ...) NNC_LIST_COUNT(type, __VA_ARGS__), NNC_LIST(type, __VA_ARGS__)

static bool gives(const file *picture, pixel_format format, nnc_tensor input, size_t count,
                  const float *expected) {
    array values = {0};
    input.name = "x";
    input.type = input.type ? input.type : NNC_FLOAT32;
    const nnc_status status =
        picture_to_array(picture->bytes, picture->size, &format, &input, &values);
    bool same = status == NNC_OK && (size_t)nnc_shape_count(&values.shape) == count;
    for (size_t i = 0; same && i < count; i++) {
        const float actual = (float)element_get(values.type, values.data, i);
        same = fabsf(actual - expected[i]) < 0.01F;
        if (!same)
            printf("\n    element %zu is %g, not %g\n", i, actual, expected[i]);
    }
    array_release(&values);
    return same;
}

static nnc_tensor shaped(nnc_shape shape) {
    return (nnc_tensor){.shape = shape};
}

TEST(grey_palette_deep_and_alpha_pictures_give_the_same_pixels) {
    const file variants[] = {
        two_pixels(RGB, 8, LISTED(uint8_t, 10, 10, 10, 200, 200, 200)),
        two_pixels(GREY, 8, LISTED(uint8_t, 10, 200)),
        two_pixels(GREY, 16, LISTED(uint8_t, 10, 10, 200, 200)),
        two_pixels(PALETTE, 1, LISTED(uint8_t, 0x80)),
        two_pixels(GREY_ALPHA, 8, LISTED(uint8_t, 10, 255, 200, 128)),
        two_pixels(
            RGBA, 16,
            LISTED(uint8_t, 10, 10, 10, 10, 10, 10, 0, 0, 200, 200, 200, 200, 200, 200, 255, 255)),
    };
    for (size_t i = 0; i < NNC_COUNT(variants); i++) {
        CU_ASSERT(gives(&variants[i], (pixel_format){0}, shaped(NNC_SHAPE(1, 3, 1, 2)),
                        LISTED(float, 10, 200, 10, 200, 10, 200)));
        CU_ASSERT(gives(&variants[i], (pixel_format){0}, shaped(NNC_SHAPE(1, 1, 1, 2)),
                        LISTED(float, 10, 200)));
    }
}

TEST(layouts_channel_orders_and_types_are_followed) {
    const file png = two_pixels(RGB, 8, LISTED(uint8_t, 10, 20, 30, 40, 50, 255));
    const pixel_format scaled = {.bgr = true, .mean = {3, {30, 0, 10}}, .std = {1, {10}}};
    nnc_tensor input = {.layout = NNC_LAYOUT_NHWC, .shape = NNC_SHAPE(1, 1, 2, 3)};
    CU_ASSERT(gives(&png, (pixel_format){0}, shaped(NNC_SHAPE(-1, 3, 1, 2)),
                    LISTED(float, 10, 40, 20, 50, 30, 255)));
    CU_ASSERT(
        gives(&png, (pixel_format){0}, shaped(NNC_SHAPE(1, 1, 2)), LISTED(float, 18.15F, 70.38F)));
    input.type = NNC_FLOAT16;
    CU_ASSERT(gives(&png, scaled, input, LISTED(float, 0, 2, 0, 22.5F, 5, 3)));
    input.quantization = (nnc_quantization){1, 0, NNC_LIST(float, 0.5F), NNC_LIST(int32_t, 100)};
    input.type = NNC_UINT8;
    CU_ASSERT(gives(&png, (pixel_format){0}, input, LISTED(float, 10, 20, 30, 40, 50, 255)));
    input.type = NNC_INT8;
    CU_ASSERT(gives(&png, (pixel_format){0}, input, LISTED(float, -118, -108, -98, -88, -78, 127)));
    CU_ASSERT(gives(&png, scaled, input, LISTED(float, 100, 104, 100, 127, 110, 106)));
    CU_ASSERT(!gives(&png, scaled, shaped(NNC_SHAPE(1, 1, 1, 2)), 0, NULL));
    CU_ASSERT(text_contains(failure_message(TOOL_USAGE),
                            "--mean gives 3 values, but the input has 1 channel"));
    CU_ASSERT(!gives(&png, scaled, shaped(NNC_SHAPE(1, 784)), 0, NULL));
    CU_ASSERT(text_contains(failure_message(TOOL_FAILED), "not the shape of a picture"));
}

TEST(resizing_interpolates_and_averages) {
    const file png = two_pixels(GREY, 8, LISTED(uint8_t, 0, 200));
    CU_ASSERT(gives(&png, (pixel_format){0}, shaped(NNC_SHAPE(2, 4)),
                    LISTED(float, 0, 50, 150, 200, 0, 50, 150, 200)));
    CU_ASSERT(gives(&png, (pixel_format){0}, shaped(NNC_SHAPE(1, 1, 1, 1)), LISTED(float, 100)));
    array values = {0};
    const nnc_tensor open = {.name = "x", .type = NNC_FLOAT32, .shape = NNC_SHAPE(-1, 3, -1, -1)};
    CU_ASSERT(picture_to_array(png.bytes, png.size, &(pixel_format){0}, &open, &values) == NNC_OK);
    CU_ASSERT(nnc_shape_equal(&values.shape, &NNC_SHAPE(1, 3, 32, 32)));
    array_release(&values);
}

TEST(a_jpeg_is_turned_upright) {
    enum { SIDE = 16 };
    /* Where the bright top-left quarter is shown, as 0 1 above 2 3, and where the dim top-right. */
    static const int corners[][2] = {{0, 1}, {1, 0}, {3, 2}, {2, 3},
                                     {0, 2}, {1, 3}, {3, 1}, {2, 0}};
    uint8_t pixels[SIDE * SIDE] = {0};
    for (int i = 0; i < SIDE * SIDE / 2; i++)
        pixels[i] = i % SIDE < SIDE / 2 ? 240 : 120;
    file plain = {0};
    REQUIRE(stbi_write_jpg_to_func(append, &plain, SIDE, SIDE, 1, pixels, 100));
    for (size_t turn = 0; turn < NNC_COUNT(corners); turn++) {
        file jpeg = {38, "\xff\xd8\xff\xe1\0\x22"
                         "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01"};
        jpeg.bytes[31] = (uint8_t)(turn + 1);
        append(&jpeg, plain.bytes + 2, (int)plain.size - 2);
        array values = {0};
        const nnc_tensor input = {.name = "x", .type = NNC_UINT8, .shape = NNC_SHAPE(2, 2)};
        REQUIRE(picture_to_array(jpeg.bytes, jpeg.size, &(pixel_format){0}, &input, &values) ==
                NNC_OK);
        const uint8_t *shown = values.data;
        CU_ASSERT(shown[corners[turn][0]] > 170 && shown[corners[turn][1]] > 90 &&
                  shown[corners[turn][1]] < 150);
        array_release(&values);
    }
}

TEST(other_kinds_of_picture_are_refused) {
    const file deep_pgm = {17, "P5 2 1 65535\n\x0a\x01\xc8\x01"};
    CU_ASSERT(is_picture("a.PGM", deep_pgm.bytes, deep_pgm.size));
    CU_ASSERT(!gives(&deep_pgm, (pixel_format){0}, shaped(NNC_SHAPE(1, 1, 1, 2)), 0, NULL));
    CU_ASSERT(text_contains(failure_message(TOOL_FAILED), "neither PNG nor JPEG"));
}

TEST(a_truncated_picture_is_refused) {
    file png = two_pixels(GREY, 8, LISTED(uint8_t, 0, 200));
    for (png.size -= 20; png.size > 0; png.size--) {
        CU_ASSERT(
            !gives(&png, (pixel_format){0}, shaped(NNC_SHAPE(1, 1, 1, 2)), LISTED(float, 0, 200)));
        CU_ASSERT(text_contains(failure_message(TOOL_FAILED), "damaged"));
    }
}
