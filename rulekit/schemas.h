/* Attributes that a canonical operator shares with its older versions and its relatives. */
#ifndef RULEKIT_SCHEMAS_H
#define RULEKIT_SCHEMAS_H

#include "rulekit/rule.h"

/* These two concern only 8-bit floats. */
#define CAST_OPTIONS OPTIONAL(INTS, "saturate"), OPTIONAL(STRINGS, "round_mode")

#define SCATTER_REDUCTION CHOICE("reduction", "none", "add", "mul", "max", "min", "mean")

#define DRAW OPTIONAL(INTS, "dtype"), OPTIONAL(FLOATS, "seed")
#define NORMAL DRAW, REAL("mean", 0), REAL("scale", 1)
#define UNIFORM DRAW, REAL("low", 0), REAL("high", 1)

#define ROI_ALIGN                                                                                  \
    ATTRS(CHOICE("coordinate_transformation_mode", "half_pixel", "output_half_pixel"),             \
          CHOICE("mode", "avg", "max"), INT("output_height", 1), INT("output_width", 1),           \
          INT("sampling_ratio", 0), REAL("spatial_scale", 1))

#define RECURRENCE                                                                                 \
    LIST_OF(STRINGS, "activations"), LIST_OF(FLOATS, "activation_alpha"),                          \
        LIST_OF(FLOATS, "activation_beta"), OPTIONAL(FLOATS, "clip"),                              \
        CHOICE("direction", "forward", "reverse", "bidirectional"), OPTIONAL(INTS, "hidden_size"), \
        INT("layout", 0)

#define FOURIER                                                                                    \
    ATTRS(OPTIONAL(INTS, "axis"), OPTIONAL(INTS, "dft_length"), INT("inverse", 0),                 \
          INT("onesided", 0))

#endif
