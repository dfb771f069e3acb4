/* Pictures as a model's input. */
#ifndef NNCORE_RUN_DATA_IMAGE_H
#define NNCORE_RUN_DATA_IMAGE_H

#include "data/array.h"
#include "options.h"

/* By its first bytes, or else its name. */
bool is_picture(const char *path, const void *bytes, size_t size);

/* Decodes a picture, turns it upright, resizes it to `shape` and applies --mean, --std and --bgr.
 * Sides that the shape leaves open are the picture's own, to the nearest multiple of 32. */
nnc_status picture_to_array(const void *bytes, size_t size, const options *given,
                            const nnc_tensor *input, const nnc_shape *shape, array *values);

/* A JPEG's Exif orientation, from 1 (upright, also if it has none) to 8. */
int exif_orientation(const uint8_t *bytes, size_t size);

#endif
